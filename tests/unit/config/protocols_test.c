#include "base/alloc.h"
#include "config/sample.h"
#include "config/url_prefix.h"

#define HUBS "websub: {url: 'https://push.test/websub', hubs: ['https://hub.test']}\n"

static bool is_under(const char *url, const char *prefix)
{
    CGW_AUTO_FREE char *normal = cgw_url_normalize(cgw_text_of(url));
    CGW_AUTO_FREE char *listed = cgw_url_normalize(cgw_text_of(prefix));
    assert_non_null(listed);
    return normal && cgw_url_is_under(normal, &(cgw_strings){&listed, 1});
}

TEST(a_url_is_under_a_prefix_as_parsed_and_not_as_spelt)
{
    const char *inside[] = {"https://a.test/hooks", "HTTPS://A.test:443/hooks/1#x",
                            "https://a.test/hooks?x=/../", "https://a.test/x/../h%6Foks/1"};
    const char *outside[] = {"http://a.test/hooks",
                             "https://a.test:8443/hooks",
                             "https://a.test.b.test/hooks",
                             "https://a.test@b.test/hooks",
                             "https://u@a.test/hooks",
                             "https://a.test/hooksy",
                             "https://a.test/hooks/../x",
                             "https://a.test/hooks/%2e%2E/x",
                             "https://a.test/hooks/..;/x",
                             "https://a.test/hooks/..%2fx",
                             "https://a.test/hooks/%252e%252e/x",
                             "https://a.test/hooks\\..\\x",
                             "https://a.test/hooks/\r\nX: y",
                             "a.test/hooks"};
    for (size_t i = 0; i < CGW_COUNT(inside); i++)
        assert_true(is_under(inside[i], "https://a.test/hooks"));
    for (size_t i = 0; i < CGW_COUNT(outside); i++)
        if (is_under(outside[i], "https://a.test/hooks"))
            fail_msg("%s", outside[i]);
}

TEST(websub_needs_a_path_of_its_own_and_plain_prefixes)
{
    assert_string_equal(
        must_parse("websub: {url: 'https://push.test/websub/', callbacks: 'https://a.test'}\n" ROUTE)
            ->websub.path,
        "/websub");
    assert_fault("websub: {url: ^'https://push.test'}\n" ROUTE, "plain path");
    assert_fault("websub: {url: ^'https://push.test/cometd'}\n" ROUTE, "another protocol");
    assert_fault("websub: {url: 'https://push.test/w', callbacks: [^'https://*.a.test']}\n" ROUTE,
                 "no wildcard");
    assert_fault("blazeds: ^{path: /cometd}\n" ROUTE, "where Bayeux is served");
}

TEST(a_feed_needs_hubs_and_one_channel)
{
    assert_int_equal(must_parse(HUBS "routes: [{channel: /a, feed: 'https://a.test/f'}]")->websub.feeds.count,
                     1);
    assert_fault("routes: [{channel: /a, feed: ^'https://a.test/f'}]", "websub.url");
    assert_fault(HUBS "routes: [{channel: '/a/{x}', feed: ^'https://a.test/f'}]", "one channel");
    assert_fault(HUBS "routes: [{channel: /a, feed: ['https://a.test/f', ^'https://a.test/f']}]",
                 "already has");
    assert_warning("websub: ^{url: 'https://push.test/w', hubs: 'https://hub.test'}\n"
                   "routes: [{channel: /a, feed: 'https://a.test/f'}]",
                   "a restart changes");
}

TEST(no_client_can_pass_for_a_feed)
{
    assert_fault(BROKER HUBS
                 "routes: [{channel: /a, queue: q, publish: anyone, headers: ^{to_broker: cometgw_feed}}]",
                 "cometgw_feed");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_url_is_under_a_prefix_as_parsed_and_not_as_spelt),
        cmocka_unit_test(websub_needs_a_path_of_its_own_and_plain_prefixes),
        cmocka_unit_test(a_feed_needs_hubs_and_one_channel),
        cmocka_unit_test(no_client_can_pass_for_a_feed),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
