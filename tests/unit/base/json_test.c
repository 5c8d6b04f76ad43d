#include "base/json.h"

#include <jansson.h>

#include "base/alloc.h"
#include "unit.h"

static bool is_valid(const char *text)
{
    return cgw_json_validate(cgw_text_of(text)).at != NULL;
}

static void assert_writes(void (*write)(cgw_buf *, cgw_text), const char *input, const char *expected)
{
    cgw_buf out = {0};
    write(&out, cgw_text_of(input));
    assert_string_equal(cgw_buf_string(&out), expected);
    cgw_buf_free(&out);
}

TEST(takes_what_a_browser_can_write_and_a_tree_parser_refuses)
{
    const char *texts[] = {"123456789012345678901234567890", "1e999", "\"\\ud800\"", "{\"\\u0000\":-0.0}"};
    for (size_t i = 0; i < CGW_COUNT(texts); i++)
        assert_true(is_valid(texts[i]));
}

TEST(refuses_what_is_not_one_value_in_utf8)
{
    const char *texts[] = {"",
                           "1 2",
                           "[1,]",
                           "{\"a\"}",
                           "01",
                           "1.",
                           "-",
                           "tru",
                           "\"\\x\"",
                           "\"\\u12g4\"",
                           "\"\n\"",
                           "\"\xC0\xAF\"",
                           "\"\xED\xA0\x80\"",
                           "\xEF\xBB\xBF{}",
                           "[1}"};
    for (size_t i = 0; i < CGW_COUNT(texts); i++)
        if (is_valid(texts[i]))
            fail_msg("took %s", texts[i]);
}

TEST(nesting_ends_at_the_limit)
{
    char text[2 * (CGW_JSON_DEPTH_MAX + 1)];
    memset(text, '[', sizeof text / 2);
    memset(text + sizeof text / 2, ']', sizeof text / 2);
    assert_null(cgw_json_validate((cgw_text){text, sizeof text}).at);
    assert_non_null(cgw_json_validate((cgw_text){text + 1, sizeof text - 2}).at);
}

TEST(the_last_member_of_a_name_counts_however_it_is_escaped)
{
    cgw_text object = CGW_TEXT("{\"a\": 1, \"b\": {\"a\": \"}\\\"\"}, \"\\u0061\" : [ 2 ] }");
    assert_true(cgw_text_is(cgw_json_member(object, "a"), "[ 2 ]"));
    assert_null(cgw_json_member(object, "c").at);
    assert_null(cgw_json_member(CGW_TEXT("[\"a\",1]"), "a").at);
}

TEST(an_integer_must_be_plain_and_fit)
{
    int64_t number = 0;
    assert_true(cgw_json_integer(CGW_TEXT("-9223372036854775808"), &number));
    assert_true(number == INT64_MIN);
    assert_false(cgw_json_integer(CGW_TEXT("9223372036854775808"), &number));
    assert_false(cgw_json_integer(CGW_TEXT("1.0"), &number));
    assert_false(cgw_json_integer(CGW_TEXT("-"), &number));
}

TEST(what_is_written_is_safe_in_a_script_and_an_event_stream)
{
    assert_writes(cgw_json_compact, "{ \"a b\" :\r\n [1, \"\xE2\x80\xA8\"] }", "{\"a b\":[1,\"\\u2028\"]}");
    assert_writes(cgw_json_quote, "\"\n\x01\xFF\xE2\x80\xA9", "\"\\\"\\n\\u0001\\ufffd\\u2029\"");
    assert_writes(cgw_json_ascii, "\"\xC3\xBC\xF0\x9F\x98\x80\"", "\"\\u00fc\\ud83d\\ude00\"");
}

static void add_random_text(cgw_buf *text)
{
    static const char *const pieces[] = {"[",     "]",    "{",    "}",       ",",        ":",  " ",
                                         "\"a\"", "\"",   "\\",   "\\u00e9", "\xC3\xA9", "0",  "-1",
                                         "2.5e3", "true", "null", "{\"k\":", "[[]]",     "\n", "\xC3"};
    for (uint32_t left = 1 + random_below(7); left; left--)
        cgw_buf_puts(text, pieces[random_below(CGW_COUNT(pieces))]);
}

TEST(agrees_with_jansson_on_random_text)
{
    int valid = 0;
    for (int round = 0; round < 50000; round++) {
        cgw_buf text = {0};
        add_random_text(&text);
        json_error_t error;
        json_t *tree = json_loadb(text.at, text.len, JSON_DECODE_ANY, &error);
        bool is_json = tree || json_error_code(&error) == json_error_numeric_overflow;
        if (tree ? !is_valid(cgw_buf_string(&text)) : !is_json && is_valid(cgw_buf_string(&text)))
            fail_msg("disagreed on %s", text.at);
        valid += tree != NULL;
        json_decref(tree);
        cgw_buf_free(&text);
    }
    assert_in_range(valid, 1000, 49000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(takes_what_a_browser_can_write_and_a_tree_parser_refuses),
        cmocka_unit_test(refuses_what_is_not_one_value_in_utf8),
        cmocka_unit_test(nesting_ends_at_the_limit),
        cmocka_unit_test(the_last_member_of_a_name_counts_however_it_is_escaped),
        cmocka_unit_test(an_integer_must_be_plain_and_fit),
        cmocka_unit_test(what_is_written_is_safe_in_a_script_and_an_event_stream),
        cmocka_unit_test(agrees_with_jansson_on_random_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
