#include "websub/discovery.h"

#include "base/buf.h"
#include "unit.h"

#define ATOM " xmlns='http://www.w3.org/2005/Atom'"

/* The hubs and then the topic, for a response from http://a.test/dir/feed. */
static void assert_found(const char *headers, const char *document, const char *expected)
{
    cgw_links links = cgw_discover("http://a.test/dir/feed", headers, cgw_text_of(document));
    CGW_AUTO_BUF(found);
    for (size_t i = 0; i < links.hub_count; i++)
        cgw_buf_printf(&found, "%s ", links.hubs[i]);
    cgw_buf_puts(&found, links.self);
    cgw_links_free(&links);
    assert_string_equal(cgw_buf_string(&found), expected);
}

#define NOTHING "http://a.test/dir/feed"

TEST(a_header_may_have_several_links_and_relations)
{
    assert_found("<h1>; REL=hub, </h2>;title=\"a;b,\\\"c\";rel=\"self hub\", <h3>; rel=hubs", "",
                 "http://a.test/dir/h1 http://a.test/h2 http://a.test/h2");
    assert_found("<h>; rel=other; rel=hub, <h>; rel=hub; anchor=\"#x\", <ftp://h>; rel=hub, <h; rel=hub", "",
                 NOTHING);
}

TEST(a_feed_counts_its_own_links_under_their_base)
{
    assert_found(NULL,
                 "\xEF\xBB\xBF\n<?xml version='1.0' encoding='windows-1252'?><feed" ATOM " xml:base='/b/'>"
                 "<title>\xE9&nbsp;</title><entry><link rel='hub' href='entry'/></entry>"
                 "<link rel='hub' href='h?a=1&amp;b=2'/><link xml:base='//c.test/' rel='self' href='s'/><cut",
                 "http://a.test/b/h?a=1&b=2 http://c.test/s");
    assert_found(NULL, "<rss><channel><item><link" ATOM " rel='hub' href='h'/></item></channel></rss>",
                 NOTHING);
}

TEST(a_feed_that_declares_an_entity_or_a_default_is_not_read)
{
    assert_found(NULL, "<!DOCTYPE feed [<!ENTITY e 'h'>]><feed><link rel='hub' href='&e;'/></feed>", NOTHING);
    assert_found(NULL, "<!DOCTYPE feed [<!ATTLIST link rel CDATA 'hub'>]><feed><link href='h'/></feed>",
                 NOTHING);
}

TEST(a_page_counts_only_its_head)
{
    assert_found(
        NULL,
        "<!doctype html><base href=/b/><script>'<div><link rel=hub href=script>'</script>"
        "<!-- <link rel=hub href=comment> --><LINK REL=Hub HREF='h?a&amp;b'><body><link rel=self href=body>",
        "http://a.test/b/h?a&b " NOTHING);
    assert_found(NULL, "<title>t</title><table><link rel=hub href=h>", NOTHING);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_header_may_have_several_links_and_relations),
        cmocka_unit_test(a_feed_counts_its_own_links_under_their_base),
        cmocka_unit_test(a_feed_that_declares_an_entity_or_a_default_is_not_read),
        cmocka_unit_test(a_page_counts_only_its_head),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
