#include "mapping/wildcard.h"

#include <stdio.h>
#include <string.h>

#include "unit.h"

static const char *name_of(const char *channel, const char *address, const char *filter)
{
    static char name[CGW_CHANNEL_MAX + 1];
    cgw_mapping_fault fault;
    cgw_mapping *mapping = cgw_mapping_new((cgw_templates){channel, address}, &fault);
    assert_non_null(mapping);
    bool has_name = cgw_wildcard_to_name(mapping, filter, NULL, name);
    cgw_mapping_free(mapping);
    return has_name ? name : "none";
}

TEST(a_star_is_one_segment_and_a_hash_is_any_number)
{
    static const struct {
        const char *filter, *address;
        bool matches;
    } cases[] = {{"a.*", "a.b", true},     {"a.*", "a", false},          {"a.*", "a.b.c", false},
                 {"a.#", "a", true},       {"a.#", "a.b.c", true},       {"a.#", "ab", false},
                 {"#.c", "a.c.c", true},   {"#.c", "a.c.d", false},      {"a.#.#", "a", true},
                 {"#.b.*", "b.b.c", true}, {"a.#.c.#.e", "a.c.e", true}, {"a*", "ab", false}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (cgw_wildcard_matches(cases[i].filter, cases[i].address) != cases[i].matches)
            fail_msg("%s on %s", cases[i].filter, cases[i].address);
}

TEST(a_filter_becomes_the_narrowest_name_that_covers_it)
{
    assert_string_equal(name_of("/fx/{pair}", "FX.{pair}", "FX.EUR/USD"), "/fx/EUR~2FUSD");
    assert_string_equal(name_of("/fx/{pair}", "FX.{pair}", "*.EUR"), "/fx/EUR");
    assert_string_equal(name_of("/fx/{pair}", "FX.{pair}", "#"), "/fx/*");
    assert_string_equal(name_of("/n/**", "N.**", "N.a.*"), "/n/a/*");
    assert_string_equal(name_of("/n/**", "N.**", "N.a.*.c"), "/n/a/**");
    assert_string_equal(name_of("/{b}/{a}", "N.{a}.{b}", "N.*.y"), "/y/*");
    assert_string_equal(name_of("/{b}/{a}", "N.{a}.{b}", "N.x.*"), "/**");
    assert_string_equal(name_of("/ticks/{headers.symbol}", "ticks", "ticks"), "/ticks/*");
}

TEST(a_filter_outside_the_template_has_no_name)
{
    static const char *const filters[] = {"FX", "FX.a.b", "FX.", "fx.a", "", "FX..", "GX.#"};
    for (size_t i = 0; i < sizeof filters / sizeof *filters; i++)
        assert_string_equal(name_of("/fx/{pair}", "FX.{pair}", filters[i]), "none");
    assert_string_equal(name_of("/**", "N.**", "N.meta.connect"), "none");
}

static void random_address(char *out, size_t room, uint32_t kinds)
{
    size_t len = 0;
    for (uint32_t left = 1 + random_below(4); left; left--)
        len +=
            (size_t)snprintf(out + len, room - len, "%c%s", "ab*#"[random_below(kinds)], left > 1 ? "." : "");
}

/* The filter, or the filter without its last `#`s, must give a name that takes the channel. */
TEST(no_address_that_a_filter_takes_is_left_out)
{
    static const cgw_templates templates[] = {
        {"/n/**", "a.**"}, {"/n/{y}/{x}", "{x}.b.{y}"}, {"/n", "a.b"}, {"/n/{x}/**", "{x}.a.**"}};
    for (int round = 0; round < 20000; round++) {
        cgw_mapping_fault fault;
        cgw_mapping *mapping = cgw_mapping_new(templates[random_below(4)], &fault);
        char filter[16], address[16], channel[CGW_CHANNEL_MAX + 1], name[CGW_CHANNEL_MAX + 1];
        random_address(filter, sizeof filter, 4);
        random_address(address, sizeof address, 2);
        if (cgw_wildcard_matches(filter, address) &&
            cgw_mapping_to_channel(mapping, address, NULL, channel)) {
            bool is_taken =
                cgw_wildcard_to_name(mapping, filter, NULL, name) && cgw_channel_matches(name, channel);
            for (size_t len; (len = strlen(filter)) > 2 && filter[len - 1] == '#';)
                filter[len - 2] = '\0';
            if (!is_taken &&
                !(cgw_wildcard_to_name(mapping, filter, NULL, name) && cgw_channel_matches(name, channel)))
                fail_msg("%s misses %s, which is %s", filter, address, channel);
        }
        cgw_mapping_free(mapping);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_star_is_one_segment_and_a_hash_is_any_number),
        cmocka_unit_test(a_filter_becomes_the_narrowest_name_that_covers_it),
        cmocka_unit_test(a_filter_outside_the_template_has_no_name),
        cmocka_unit_test(no_address_that_a_filter_takes_is_left_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
