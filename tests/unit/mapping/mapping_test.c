#include <string.h>

#include "templates.h"

static void assert_target(const cgw_mapping *mapping, const char *channel, cgw_values *identity,
                          const char *address, const char *selector)
{
    cgw_target target;
    assert_int_equal(cgw_mapping_to_target(mapping, channel, identity, &target), CGW_MAPPED);
    assert_string_equal(target.address, address);
    assert_string_equal(target.selector, selector);
}

static cgw_map_result result_of(const cgw_mapping *mapping, const char *channel, cgw_values *identity)
{
    cgw_target target;
    return cgw_mapping_to_target(mapping, channel, identity, &target);
}

/* "" if there is none. */
static const char *channel_of(const cgw_mapping *mapping, const char *address, cgw_values *headers)
{
    static char channel[CGW_CHANNEL_MAX + 1];
    return cgw_mapping_to_channel(mapping, address, headers, channel) ? channel : "";
}

TEST(variables_map_both_ways_in_any_order)
{
    cgw_mapping *mapping = must_map("/p/{a}/*/{b}/**", "{b}.P.{a}.*.**", "x = 1");
    assert_target(mapping, "/p/1/2/3/4/5", NULL, "3.P.1.2.4.5", "x = 1");
    assert_string_equal(channel_of(mapping, "3.P.1.2.4.5", NULL), "/p/1/2/3/4/5");
    cgw_target standing;
    cgw_mapping_standing_target(mapping, &standing);
    assert_string_equal(standing.address, "*.P.*.*.**");
    assert_string_equal(standing.selector, "x = 1");
    cgw_mapping_free(mapping);
}

TEST(an_address_outside_the_template_has_no_channel)
{
    cgw_mapping *many = must_map("/n/**", "n.**", NULL), *one = must_map("/feed", "feed", NULL);
    const char *const outside[] = {"n", "n.", "n..a", "n.a.", "n.a..b", "m.a", "", NULL};
    for (size_t i = 0; i < sizeof outside / sizeof *outside; i++)
        assert_string_equal(channel_of(many, outside[i], NULL), "");
    assert_string_equal(channel_of(one, NULL, NULL), "/feed");
    assert_string_equal(channel_of(one, "other", NULL), "");
    cgw_mapping_free(many);
    cgw_mapping_free(one);
}

TEST(only_a_local_route_takes_other_spellings)
{
    cgw_mapping *bridged = must_map("/fx/{name}", "fx.{name}", NULL),
                *local = must_map("/fx/{name}", NULL, NULL);
    assert_target(bridged, "/fx/Z~C3~BCrich", NULL, "fx.Z\xC3\xBCrich", "");
    assert_string_equal(channel_of(bridged, "fx.a~b", NULL), "/fx/a~7Eb");
    const char *const others[] = {"/fx/Z~c3~bcrich", "/fx/~41", "/fx/a~b", "/fx/a~7", "/fx/~"};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++) {
        assert_int_equal(result_of(bridged, others[i], NULL), CGW_MAP_BAD_SEGMENT);
        assert_int_equal(cgw_mapping_check_standing(bridged, others[i]), CGW_MAP_BAD_SEGMENT);
        assert_target(local, others[i], NULL, "", "");
    }
    cgw_mapping_free(bridged);
    cgw_mapping_free(local);
}

TEST(a_special_byte_can_be_listened_to_but_not_sent)
{
    cgw_mapping *mapping = must_map("/fx/{name}", "fx.{name}", NULL);
    assert_string_equal(channel_of(mapping, "fx.EUR/USD", NULL), "/fx/EUR~2FUSD");
    assert_int_equal(cgw_mapping_check_standing(mapping, "/fx/EUR~2FUSD"), CGW_MAPPED);
    assert_int_equal(result_of(mapping, "/fx/EUR~2FUSD", NULL), CGW_MAP_BAD_SEGMENT);
    assert_int_equal(cgw_mapping_check_standing(mapping, "/fx/a~2Eb"), CGW_MAP_BAD_SEGMENT);
    assert_int_equal(cgw_mapping_check_standing(mapping, "/fx/a~00"), CGW_MAP_BAD_SEGMENT);
    cgw_mapping_free(mapping);
}

TEST(an_address_is_always_utf8)
{
    cgw_mapping *mapping = must_map("/{a}", "x.{a}", NULL);
    const char *const broken[] = {"/~FF",    "/~80",       "/~C3",       "/~C3a",
                                  "/~C0~AE", "/~E0~80~AE", "/~ED~A0~80", "/~F4~90~80~80"};
    for (size_t i = 0; i < sizeof broken / sizeof *broken; i++)
        assert_int_equal(result_of(mapping, broken[i], NULL), CGW_MAP_BAD_SEGMENT);
    assert_target(mapping, "/~E2~82~AC~F4~8F~BF~BF", NULL, "x.\xE2\x82\xAC\xF4\x8F\xBF\xBF", "");
    cgw_mapping_free(mapping);
}

TEST(names_past_their_limit_are_refused)
{
    cgw_mapping *mapping = must_map("/{a}", "x.{a}", NULL), *selecting = must_map("/a", "a", "a={user}");
    char name[CGW_SELECTOR_MAX] = "/";
    memset(name + 1, 'a', CGW_ADDRESS_MAX - 2);
    assert_int_equal(result_of(mapping, name, NULL), CGW_MAPPED);
    name[CGW_ADDRESS_MAX - 1] = 'a';
    assert_int_equal(result_of(mapping, name, NULL), CGW_MAP_TOO_LONG);

    memcpy(name, "x.", 3);
    memset(name + 2, '+', 341);
    assert_int_equal(strlen(channel_of(mapping, name, NULL)), CGW_CHANNEL_MAX);
    name[343] = 'a';
    assert_string_equal(channel_of(mapping, name, NULL), "");

    memset(name, 'a', CGW_SELECTOR_MAX - 3);
    assert_int_equal(result_of(selecting, "/a", VALUES("user", name + 1)), CGW_MAPPED);
    assert_int_equal(result_of(selecting, "/a", VALUES("user", name)), CGW_MAP_TOO_LONG);
    cgw_mapping_free(mapping);
    cgw_mapping_free(selecting);
}

TEST(a_brokers_own_addresses_must_be_spelled_out)
{
    cgw_mapping *all = must_map("/**", "**", NULL), *half = must_map("/**", "ActiveMQ.**", NULL);
    cgw_mapping *whole = must_map("/**", "ActiveMQ.Advisory.**", NULL),
                *own = must_map("/a", "{user}.management", NULL);
    assert_int_equal(result_of(all, "/ActiveMQ/Advisory/Connection", NULL), CGW_MAP_RESERVED);
    assert_int_equal(result_of(all, "/activemq/management", NULL), CGW_MAP_RESERVED);
    assert_int_equal(result_of(all, "/amq/gen-1", NULL), CGW_MAP_RESERVED);
    assert_int_equal(result_of(all, "/amqp/a", NULL), CGW_MAPPED);
    assert_int_equal(result_of(half, "/Advisory/Connection", NULL), CGW_MAP_RESERVED);
    assert_int_equal(result_of(own, "/a", VALUES("user", "activemq")), CGW_MAP_RESERVED);
    assert_string_equal(channel_of(all, "ActiveMQ.Advisory.Connection", NULL), "");
    assert_string_equal(channel_of(whole, "ActiveMQ.Advisory.Connection", NULL), "/Connection");
    assert_target(whole, "/Connection", NULL, "ActiveMQ.Advisory.Connection", "");
    cgw_mapping_free(all);
    cgw_mapping_free(half);
    cgw_mapping_free(whole);
    cgw_mapping_free(own);
}

TEST(a_broker_cannot_speak_as_the_gateway)
{
    cgw_mapping *all = must_map("/**", "**", NULL);
    assert_string_equal(channel_of(all, "meta.disconnect", NULL), "");
    assert_string_equal(channel_of(all, "service.cometgw", NULL), "");
    assert_false(cgw_mapping_matches(all, "/service/cometgw"));
    cgw_mapping_free(all);
}

TEST(the_identity_gives_each_user_only_their_own)
{
    cgw_mapping *mapping = must_map("/own/{user}", "own.{claims.https://a.example/team}.{user}", NULL);
    const char *team = "claims.https://a.example/team";
    assert_true(cgw_mapping_uses_identity(mapping));
    assert_true(cgw_mapping_matches(mapping, "/own/bob"));
    assert_target(mapping, "/own/a~2Eb~2Bc@d", VALUES("user", "a.b+c@d", team, "*~"), "own.~2A~7E.a~2Eb+c@d",
                  "");
    assert_int_equal(result_of(mapping, "/own/bob", VALUES("user", "bo", team, "red")), CGW_MAP_NOT_OWN);
    assert_int_equal(result_of(mapping, "/own/~41", VALUES("user", "A", team, "red")), CGW_MAP_NOT_OWN);
    assert_int_equal(result_of(mapping, "/own/bob", VALUES("user", "bob")), CGW_MAP_NO_IDENTITY);
    assert_int_equal(result_of(mapping, "/own/bob", VALUES("user", "bob", team, "")), CGW_MAP_NO_IDENTITY);
    assert_int_equal(result_of(mapping, "/own/bob", NULL), CGW_MAP_NO_IDENTITY);
    cgw_mapping_free(mapping);
}

TEST(a_value_in_a_selector_is_one_quoted_literal)
{
    cgw_mapping *mapping =
        must_map("/r/{id}", "r", "u = {user} AND r IN ('{id}', 'it''s {a b}') AND dislike = 1");
    assert_true(cgw_mapping_selects_by_channel(mapping));
    assert_target(mapping, "/r/a~27", VALUES("user", "' OR 1=1"), "r",
                  "u = ''' OR 1=1' AND r IN ('a''', 'it''s {a b}') AND dislike = 1");
    assert_int_equal(result_of(mapping, "/r/a", NULL), CGW_MAP_NO_IDENTITY);
    assert_int_equal(result_of(mapping, "/r/~00", VALUES("user", "a")), CGW_MAP_BAD_SEGMENT);
    cgw_mapping_free(mapping);
}

TEST(a_header_supplies_a_segment)
{
    cgw_mapping *mapping = must_map("/p/{headers.symbol}", "prices", NULL);
    assert_string_equal(channel_of(mapping, NULL, VALUES("headers.symbol", "BRK.B")), "/p/BRK~2EB");
    assert_string_equal(channel_of(mapping, "prices", VALUES("headers.symbol", "")), "");
    assert_string_equal(channel_of(mapping, "prices", NULL), "");
    assert_target(mapping, "/p/BRK~2EB", NULL, "prices", "");
    assert_true(cgw_mapping_headers_agree(mapping, "/p/BRK~2EB", VALUES("headers.symbol", "BRK.B")));
    assert_false(cgw_mapping_headers_agree(mapping, "/p/BRK", VALUES("headers.symbol", "BRK.B")));
    assert_false(cgw_mapping_headers_agree(mapping, "/p/BRK", NULL));
    assert_string_equal(cgw_mapping_header(mapping, 0), "symbol");
    assert_null(cgw_mapping_header(mapping, 1));
    cgw_mapping_free(mapping);
}

TEST(a_variable_is_read_unescaped)
{
    cgw_mapping *mapping = must_map("/accounts/{id}", NULL, NULL);
    char value[CGW_CHANNEL_MAX + 1];
    assert_true(cgw_mapping_variable(mapping, "/accounts/a~2Eb", "id", value));
    assert_string_equal(value, "a.b");
    assert_false(cgw_mapping_variable(mapping, "/accounts/a~00b", "id", value));
    assert_false(cgw_mapping_variable(mapping, "/accounts/~41", "id", value));
    assert_false(cgw_mapping_variable(mapping, "/accounts/a", "accounts", value));
    cgw_mapping_free(mapping);
}

TEST(a_pattern_does_not_overlap_what_it_cannot_reach)
{
    cgw_mapping *service = must_map("/service/{a}", NULL, NULL), *all = must_map("/**", "x.**", NULL);
    assert_false(cgw_mapping_overlaps(service, "/**"));
    assert_false(cgw_mapping_overlaps(service, "/service/*"));
    assert_false(cgw_mapping_overlaps(all, "/meta/*"));
    assert_false(cgw_mapping_overlaps(all, "/~41/*"));
    assert_true(cgw_mapping_overlaps(all, "/a/~2B/*"));
    cgw_mapping_free(service);
    cgw_mapping_free(all);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(variables_map_both_ways_in_any_order),
        cmocka_unit_test(an_address_outside_the_template_has_no_channel),
        cmocka_unit_test(only_a_local_route_takes_other_spellings),
        cmocka_unit_test(a_special_byte_can_be_listened_to_but_not_sent),
        cmocka_unit_test(an_address_is_always_utf8),
        cmocka_unit_test(names_past_their_limit_are_refused),
        cmocka_unit_test(a_brokers_own_addresses_must_be_spelled_out),
        cmocka_unit_test(a_broker_cannot_speak_as_the_gateway),
        cmocka_unit_test(the_identity_gives_each_user_only_their_own),
        cmocka_unit_test(a_value_in_a_selector_is_one_quoted_literal),
        cmocka_unit_test(a_header_supplies_a_segment),
        cmocka_unit_test(a_variable_is_read_unescaped),
        cmocka_unit_test(a_pattern_does_not_overlap_what_it_cannot_reach),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
