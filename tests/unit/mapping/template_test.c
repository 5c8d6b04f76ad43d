#include <stdio.h>
#include <string.h>

#include "templates.h"

static void assert_refused(cgw_templates templates, int place, const char *words)
{
    cgw_mapping_fault fault;
    if (cgw_mapping_new(templates, &fault))
        fail_msg("nothing was refused, but expected: %s", words);
    if (!strstr(fault.text, words))
        fail_msg("expected \"%s\" in: %s", words, fault.text);
    assert_int_equal(fault.place, place);
}

TEST(a_bad_channel_is_refused_with_its_fix)
{
    static const char *const cases[][2] = {
        {"prices", "as in /prices"},
        {"/", "segment is empty"},
        {"/a/", "segment is empty"},
        {"/a/**/b", "must be the last"},
        {"/a/b*", "whole segment"},
        {"/a/x-{id}", "whole segment"},
        {"/a/{id", "whole segment"},
        {"/a/{}", "is no variable"},
        {"/a/{claim.team}", "{claims.NAME}"},
        {"/a/{id}/{id}", "appears twice"},
        {"/fx/Z\xC3\xBCrich", "Z~C3~BCrich"},
        {"/meta/a", "belong to the gateway"},
        {"/service/cometgw", "belong to the gateway"},
        {"/a/{headers.b}", "add a topic"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_refused((cgw_templates){.channel = cases[i][0]}, CGW_IN_CHANNEL, cases[i][1]);
}

TEST(a_bad_address_is_refused_with_its_fix)
{
    static const char *const cases[][3] = {
        {"/a/**", "a.>", "write ** instead of >"},
        {"/a/**", "a.#", "write ** instead of #"},
        {"/a", "topic://a", "leave out \"topic://\""},
        {"/a", "/queues/a", "leave out \"/queues/\""},
        {"/a", "a,b", "one plain address"},
        {"/a", "a?x=1", "one plain address"},
        {"/a", "a..b", "segment is empty"},
        {"/a", "a. b", "space"},
        {"/a", "a\nb", "control character"},
        {"/a", "a.{x}", "{x} has no counterpart in the channel"},
        {"/a/{x}", "a", "{x} has no counterpart in the address"},
        {"/a/{x}", "a.{x}.{x}", "once in both"},
        {"/a/**", "a.*", "* has no counterpart"},
        {"/a/{x}", "a/{x}", "whole segment"},
        {"/a/{headers.x}", "a.{headers.x}", "channel only"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_refused((cgw_templates){cases[i][0], cases[i][1], NULL}, CGW_IN_ADDRESS, cases[i][2]);
}

TEST(a_selector_that_a_value_could_widen_is_refused)
{
    static const char *const cases[][2] = {
        {"a LIKE {user}", "after LIKE"},           {"a like  '{user}'", "after LIKE"},
        {"a LIKE '{user}%'", "inside one"},        {"a = \"{user}\"", "inside one"},
        {"a LIKE 'x'{user}", "cannot touch"},      {"a = {user}'x'", "cannot touch"},
        {"a = {user}{user}", "cannot touch"},      {"a = 'open", "never closed"},
        {"a = '{user}x", "never closed"},          {"a = {other}", "{other} is not"},
        {"a = {headers.a}", "{headers.a} is not"}, {"a = {user", "brace"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_refused((cgw_templates){"/a", "a", cases[i][0]}, CGW_IN_SELECTOR, cases[i][1]);
}

TEST(a_template_may_have_32_segments_and_no_more)
{
    char channel[80] = "";
    for (size_t i = 0; i < 32; i++)
        memcpy(channel + 2 * i, "/a", 3);
    cgw_mapping_free(must_map(channel, NULL, NULL));
    memcpy(channel + 64, "/a", 3);
    assert_refused((cgw_templates){.channel = channel}, CGW_IN_CHANNEL, "more than 32 segments");
}

TEST(addresses_and_selectors_have_a_longest_length)
{
    char address[CGW_ADDRESS_MAX + 2] = "", selector[CGW_SELECTOR_MAX + 2] = "";
    memset(address, 'a', CGW_ADDRESS_MAX + 1);
    memset(selector, 'a', CGW_SELECTOR_MAX + 1);
    cgw_mapping_free(must_map("/a", address + 1, selector + 1));
    assert_refused((cgw_templates){"/a", address, NULL}, CGW_IN_ADDRESS, "longer than 255");
    assert_refused((cgw_templates){"/a", "a", selector}, CGW_IN_SELECTOR, "longer than 4096");
}

TEST(a_variable_may_have_200_bytes_and_no_more)
{
    char channel[210];
    (void)snprintf(channel, sizeof channel, "/{v%0199d}", 0);
    cgw_mapping_free(must_map(channel, NULL, NULL));
    (void)snprintf(channel, sizeof channel, "/{v%0200d}", 0);
    assert_refused((cgw_templates){.channel = channel}, CGW_IN_CHANNEL, "is no variable");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bad_channel_is_refused_with_its_fix),
        cmocka_unit_test(a_bad_address_is_refused_with_its_fix),
        cmocka_unit_test(a_selector_that_a_value_could_widen_is_refused),
        cmocka_unit_test(a_template_may_have_32_segments_and_no_more),
        cmocka_unit_test(addresses_and_selectors_have_a_longest_length),
        cmocka_unit_test(a_variable_may_have_200_bytes_and_no_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
