/* What a request's headers say about its client, and whether its origin may use the gateway. */
#include <arpa/inet.h>

#include "base/alloc.h"
#include "config/load.h"
#include "http/head.h"
#include "unit.h"

static cgw_config *configure(const char *settings)
{
    char *yaml = cgw_format("{routes: [{channel: /a}], %s}", settings);
    cgw_config *config = cgw_config_parse("test.yaml", yaml, strlen(yaml), &(cgw_error){0});
    free(yaml);
    assert_non_null(config);
    return config;
}

static void assert_client(const char *peer, const char *forwarded_for, const char *expected)
{
    cgw_config *config = configure("trusted_proxies: [10.0.0.0/9]");
    struct in6_addr address;
    char text[INET6_ADDRSTRLEN];
    assert_int_equal(inet_pton(AF_INET6, peer, &address), 1);
    address = cgw_head_request(&(cgw_head){.forwarded_for = forwarded_for}, config, &address).address;
    assert_string_equal(inet_ntop(AF_INET6, &address, text, sizeof text), expected);
    cgw_config_unref(config);
}

TEST(the_client_is_the_last_address_that_is_no_trusted_proxy)
{
    assert_client("::ffff:10.0.0.1", "192.0.2.1, 192.0.2.2,\t10.127.0.1", "::ffff:192.0.2.2");
    assert_client("::ffff:10.0.0.1", "192.0.2.1, 10.128.0.1", "::ffff:10.128.0.1");
    assert_client("::ffff:10.0.0.1", "2001:db8::1", "2001:db8::1");
    assert_client("::ffff:192.0.2.9", "192.0.2.1", "::ffff:192.0.2.9");
}

TEST(an_unreadable_address_leaves_the_nearest_proxy)
{
    assert_client("::ffff:10.0.0.1", "192.0.2.1, unknown", "::ffff:10.0.0.1");
    assert_client("::ffff:10.0.0.1", "192.0.2.1,", "::ffff:10.0.0.1");
    assert_client("::ffff:10.0.0.1", NULL, "::ffff:10.0.0.1");
}

TEST(only_the_bearer_scheme_gives_a_token)
{
    cgw_config *config = configure("auth: {jwt: {secret: 0123456789abcdef0123456789abcdef}}");
    cgw_head head = {.authorization = "bearer  a.b.c"};
    assert_true(cgw_text_is(cgw_head_request(&head, config, &in6addr_loopback).bearer, "a.b.c"));
    head.authorization = "Basic YTpi";
    assert_null(cgw_head_request(&head, config, &in6addr_loopback).bearer.at);
    cgw_config_unref(config);
}

TEST(an_origin_is_allowed_if_it_is_our_own_or_listed)
{
    static const struct {
        cgw_head head;
        bool is_get, is_allowed;
    } cases[] = {
        {{"app"}, false, true},
        {{"app", "http://app"}, false, true},
        {{"APP:443", "https://app"}, false, true},
        {{"app", "https://friend.example"}, false, true},
        {{"inner", "https://app", .forwarded_host = "app, edge"}, false, true},
        {{"app", .referer = "http://app/page?a"}, true, true},
        {{"app", .fetch_site = "none"}, true, true},
        {{"app", "http://app:81"}, false, false},
        {{"app", "http://app.example"}, false, false},
        {{"app", "http://friend.example"}, false, false},
        {{"app", "null"}, false, false},
        {{"app", "http://app", .forwarded_proto = "https"}, false, false},
        {{"app", .referer = "http://other/http://app"}, true, false},
        {{"app", .fetch_site = "cross-site"}, true, false},
    };
    cgw_config *strict = configure("origins: ['https://friend.example']");
    cgw_config *open = configure("origins: ['https://friend.example', '*']");
    for (size_t i = 0; i < CGW_COUNT(cases); i++) {
        assert_int_equal(cgw_origin_check(&cases[i].head, strict, cases[i].is_get),
                         cases[i].is_allowed ? CGW_ORIGIN_ALLOWED : CGW_ORIGIN_REFUSED);
        assert_int_equal(cgw_origin_check(&cases[i].head, open, cases[i].is_get),
                         cases[i].is_allowed ? CGW_ORIGIN_ALLOWED : CGW_ORIGIN_WILDCARD);
    }
    cgw_config_unref(strict);
    cgw_config_unref(open);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_client_is_the_last_address_that_is_no_trusted_proxy),
        cmocka_unit_test(an_unreadable_address_leaves_the_nearest_proxy),
        cmocka_unit_test(only_the_bearer_scheme_gives_a_token),
        cmocka_unit_test(an_origin_is_allowed_if_it_is_our_own_or_listed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
