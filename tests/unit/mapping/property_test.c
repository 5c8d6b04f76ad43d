/* Seeded properties of escapes, addresses, selectors and the route table. */
#include <stdio.h>
#include <string.h>

#include "mapping/table.h"
#include "templates.h"

enum { ROUNDS = 20000, TEXT_MAX = 200 };

#define PICK(...) \
    ((const char *const[]){__VA_ARGS__})[random_below(sizeof(const char *[]){__VA_ARGS__} / sizeof(char *))]

static void append(char *text, const char *more)
{
    size_t len = strlen(text);
    snprintf(text + len, TEXT_MAX - len, "%s", more);
}

static void make_awkward(char *text)
{
    text[0] = '\0';
    for (uint32_t left = 1 + random_below(5); left; left--) {
        char any[] = {(char)(1 + random_below(255)), '\0'};
        append(text, PICK("a", "2E", "7E", "~", ".", "'", "''", "*", ">", "#", ",", "%", " ", "/", "\xC3\xBC",
                          any));
    }
}

static size_t count_of(const char *text, char byte)
{
    size_t count = 0;
    for (; *text; text++)
        count += *text == byte;
    return count;
}

static void assert_plain(const char *address, size_t dots)
{
    assert_int_equal(count_of(address, '.'), dots);
    assert_null(strpbrk(address, ",?:*>#/% \x7F"));
    for (; *address; address++)
        assert_true((unsigned char)*address > ' ');
}

TEST(every_address_has_a_channel_that_leads_back_or_is_refused)
{
    cgw_mapping *mapping = must_map("/x/**", "x.**", NULL);
    size_t returned = 0;
    for (int round = 0; round < ROUNDS; round++) {
        char address[TEXT_MAX + 2] = "x.", channel[CGW_CHANNEL_MAX + 1];
        make_awkward(address + 2);
        bool has_empty_segment = strstr(address, "..") || address[strlen(address) - 1] == '.';
        assert_int_equal(cgw_mapping_to_channel(mapping, address, NULL, channel), !has_empty_segment);
        if (has_empty_segment)
            continue;
        assert_int_equal(cgw_channel_classify(channel, strlen(channel)), CGW_NAME_CHANNEL);
        assert_int_equal(cgw_mapping_check_standing(mapping, channel), CGW_MAPPED);
        cgw_target target;
        if (cgw_mapping_to_target(mapping, channel, NULL, &target) != CGW_MAPPED)
            continue;
        assert_string_equal(target.address, address);
        returned++;
    }
    assert_true(returned > ROUNDS / 10);
    cgw_mapping_free(mapping);
}

TEST(no_channel_widens_an_address_and_each_address_has_one_channel)
{
    cgw_mapping *mapping = must_map("/x/{a}", "x.{a}", NULL);
    size_t mapped = 0;
    for (int round = 0; round < ROUNDS; round++) {
        char channel[TEXT_MAX] = "/x/", escape[4], back[CGW_CHANNEL_MAX + 1];
        for (uint32_t left = 1 + random_below(3); left; left--) {
            snprintf(escape, sizeof escape, random_below(8) ? "~%02X" : "~%02x", random_below(160) & 255);
            append(channel, PICK("a", "~", "2", "E", "$", "~C3~BC", escape, escape, escape));
        }
        cgw_target target;
        if (cgw_mapping_to_target(mapping, channel, NULL, &target) != CGW_MAPPED)
            continue;
        assert_plain(target.address, 1);
        assert_true(cgw_mapping_to_channel(mapping, target.address, NULL, back));
        assert_string_equal(back, channel);
        mapped++;
    }
    assert_true(mapped > ROUNDS / 10);
    cgw_mapping_free(mapping);
}

/* Reads a JMS string literal as a broker would, and returns what follows it. */
static const char *read_literal(const char *text, char *value)
{
    assert_int_equal(*text++, '\'');
    for (; *text && (text[0] != '\'' || text[1] == '\''); text += *text == '\'' ? 2 : 1)
        *value++ = *text;
    *value = '\0';
    assert_int_equal(*text, '\'');
    return text + 1;
}

/* Undoes ~XX, so it shows that no two users share a segment. */
static void read_segment(const char *text, char *value)
{
    static const char digits[] = "0123456789ABCDEF";
    for (; *text; text += *text == '~' ? 3 : 1)
        *value++ = (char)(*text == '~' ? strcspn(digits, (char[]){text[1], 0}) * 16 +
                                             strcspn(digits, (char[]){text[2], 0})
                                       : (unsigned char)*text);
    *value = '\0';
}

TEST(no_user_name_widens_an_address_or_a_selector)
{
    cgw_mapping *mapping = must_map("/in", "in.{user}", "to={user} AND b=1");
    for (int round = 0; round < ROUNDS; round++) {
        char user[TEXT_MAX], seen[TEXT_MAX];
        cgw_target target;
        make_awkward(user);
        assert_int_equal(cgw_mapping_to_target(mapping, "/in", VALUES("user", user), &target), CGW_MAPPED);
        assert_plain(target.address, 1);
        read_segment(target.address + strlen("in."), seen);
        assert_string_equal(seen, user);
        assert_string_equal(read_literal(target.selector + strlen("to="), seen), " AND b=1");
        assert_string_equal(seen, user);
    }
    cgw_mapping_free(mapping);
}

/* Templates have up to three segments from a, b and wildcards. So the 120 channels of up to four segments
 * from a, b and c stand for all channels. */
enum { ROUTES = 6, CHANNELS = 3 + 9 + 27 + 81 };

static void make_template(char *text, bool as_pattern)
{
    text[0] = '\0';
    for (uint32_t left = random_below(3); left; left--)
        append(text, as_pattern ? PICK("/a", "/b") : PICK("/a", "/b", "/*"));
    append(text, as_pattern ? PICK("/*", "/**") : PICK("/a", "/b", "/*", "/**"));
}

static const char *nth_channel(int nth)
{
    static char text[TEXT_MAX];
    text[0] = '\0';
    for (nth++; nth; nth = (nth - 1) / 3)
        append(text, (char[]){'/', (char)('a' + (nth - 1) % 3), '\0'});
    return text;
}

static size_t first_match(cgw_mapping *const *routes, size_t count, const char *channel)
{
    for (size_t i = 0; i < count; i++)
        if (cgw_mapping_matches(routes[i], channel))
            return i;
    return CGW_NO_ROUTE;
}

TEST(the_table_agrees_with_trying_each_route_in_turn)
{
    for (int round = 0; round < 500; round++) {
        cgw_route_table *table = cgw_route_table_new();
        cgw_mapping *routes[ROUTES];
        for (size_t i = 0; i < ROUTES; i++) {
            char template[TEXT_MAX];
            make_template(template, false);
            routes[i] = must_map(template, NULL, NULL);
            bool shadowed = cgw_route_table_shadow(table, routes[i]) != CGW_NO_ROUTE, owns_any = false;
            assert_true(cgw_route_table_add(table, routes[i], i));
            for (int nth = 0; nth < CHANNELS; nth++) {
                size_t owner = first_match(routes, i + 1, nth_channel(nth));
                assert_int_equal(cgw_route_table_find(table, nth_channel(nth)), owner);
                owns_any |= owner == i;
            }
            assert_int_equal(shadowed, !owns_any);
        }
        cgw_route_table_free(table);
        for (size_t i = 0; i < ROUTES; i++)
            cgw_mapping_free(routes[i]);
    }
}

TEST(a_pattern_overlaps_a_template_if_they_share_a_channel)
{
    for (int round = 0; round < 2000; round++) {
        char template[TEXT_MAX], pattern[TEXT_MAX];
        make_template(template, false);
        make_template(pattern, true);
        cgw_mapping *mapping = must_map(template, NULL, NULL);
        bool shared = false;
        for (int nth = 0; nth < CHANNELS; nth++)
            shared |= cgw_mapping_matches(mapping, nth_channel(nth)) &&
                      cgw_channel_matches(pattern, nth_channel(nth));
        assert_int_equal(cgw_mapping_overlaps(mapping, pattern), shared);
        cgw_mapping_free(mapping);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_address_has_a_channel_that_leads_back_or_is_refused),
        cmocka_unit_test(no_channel_widens_an_address_and_each_address_has_one_channel),
        cmocka_unit_test(no_user_name_widens_an_address_or_a_selector),
        cmocka_unit_test(the_table_agrees_with_trying_each_route_in_turn),
        cmocka_unit_test(a_pattern_overlaps_a_template_if_they_share_a_channel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
