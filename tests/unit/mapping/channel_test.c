#include "mapping/channel.h"

#include <stdio.h>
#include <string.h>

#include "unit.h"

static void assert_kind(cgw_name_kind expected, const char *const *names)
{
    for (; *names; names++)
        if (cgw_channel_classify(*names, strlen(*names)) != expected)
            fail_msg("\"%s\" is not of kind %d", *names, expected);
}

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

TEST(names_follow_the_bayeux_grammar)
{
    assert_kind(CGW_NAME_CHANNEL, NAMES("/a", "/a/b/c", "/Az09-_!~()$@"));
    assert_kind(CGW_NAME_PATTERN, NAMES("/*", "/**", "/a/*", "/a/b/**"));
    assert_kind(CGW_NAME_INVALID, NAMES("", "/", "a", "//a", "/a/", "/a//b", "/a.b", "/a b", "/\xC3\xBC",
                                        "/a*", "/*a", "/*/a", "/**/a", "/***", "/a/*/*", "*", "/a/{b}"));
    assert_int_equal(cgw_channel_classify("/a\0b", 4), CGW_NAME_INVALID);
}

TEST(a_name_may_be_as_long_as_the_limit_and_no_longer)
{
    char name[CGW_CHANNEL_MAX + 1];
    memset(name, 'a', sizeof name);
    name[0] = '/';
    assert_int_equal(cgw_channel_classify(name, CGW_CHANNEL_MAX), CGW_NAME_CHANNEL);
    assert_int_equal(cgw_channel_classify(name, CGW_CHANNEL_MAX + 1), CGW_NAME_INVALID);
}

TEST(wildcards_match_by_segment)
{
    assert_true(cgw_channel_matches("/a/b", "/a/b"));
    assert_false(cgw_channel_matches("/a/b", "/a/bc"));
    assert_true(cgw_channel_matches("/a/*", "/a/b"));
    assert_false(cgw_channel_matches("/a/*", "/a/b/c"));
    assert_false(cgw_channel_matches("/a/*", "/ab/c"));
    assert_true(cgw_channel_matches("/a/**", "/a/b/c"));
    assert_false(cgw_channel_matches("/a/**", "/a"));
}

TEST(a_pattern_never_reaches_service_or_meta)
{
    assert_false(cgw_channel_matches("/**", "/service/a"));
    assert_false(cgw_channel_matches("/*", "/service"));
    assert_false(cgw_channel_matches("/service/*", "/service/a"));
    assert_false(cgw_channel_matches("/**", "/meta/connect"));
    assert_true(cgw_channel_matches("/service/a", "/service/a"));
    assert_true(cgw_channel_matches("/**", "/services/a"));
    assert_true(cgw_channel_matches("/**", "/metal"));
}

static void assert_patterns(const char *channel, const char *expected)
{
    char all[100] = "";
    cgw_channel_patterns walk;
    for (cgw_channel_patterns_start(&walk, channel); cgw_channel_patterns_next(&walk);)
        (void)snprintf(all + strlen(all), sizeof all - strlen(all), "%.*s;", (int)walk.len, walk.name);
    assert_string_equal(all, expected);
}

TEST(a_walk_gives_each_pattern_that_takes_a_channel)
{
    assert_patterns("/a", "/*;/**;");
    assert_patterns("/a/bcd/e", "/a/bcd/*;/a/bcd/**;/a/**;/**;");
    assert_patterns("/service/a", "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_follow_the_bayeux_grammar),
        cmocka_unit_test(a_name_may_be_as_long_as_the_limit_and_no_longer),
        cmocka_unit_test(wildcards_match_by_segment),
        cmocka_unit_test(a_walk_gives_each_pattern_that_takes_a_channel),
        cmocka_unit_test(a_pattern_never_reaches_service_or_meta),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
