#include "base/alloc.h"
#include "base/json.h"
#include "protocol/amf/envelope.h"
#include "protocol/amf/reader.h"
#include "protocol/amf/subtopic.h"
#include "protocol/amf/writer.h"
#include "unit.h"

/* The JSON of a value, or the reason for its refusal. It lasts until the next call. */
static const char *read_as_json(cgw_text bytes)
{
    static char result[1 << 16];
    CGW_AUTO_BUF(json);
    cgw_amf_reader reader = {bytes, &json, sizeof result - 1};
    cgw_amf_read_value(&reader);
    cgw_amf_reader_forget(&reader);
    assert_int_equal(reader.rest.len, 0);
    cgw_text text = cgw_text_of(reader.fault.code ? reader.fault.reason : cgw_buf_string(&json));
    return memcpy(result, text.at, text.len + 1);
}

#define assert_read(bytes, expected) assert_string_equal(read_as_json(CGW_TEXT(bytes)), expected)

TEST(each_table_of_references_is_followed)
{
    /* [{a: "x"} of the class T, another T by its traits and its string, the first again] */
    assert_read("\x09\x07\x01\x0a\x13\x03T\x03"
                "a\x06\x03x\x0a\x01\x06\x04\x0a\x02",
                "[{\"_explicitType\":\"T\",\"a\":\"x\"},{\"_explicitType\":\"T\",\"a\":\"x\"},"
                "{\"_explicitType\":\"T\",\"a\":\"x\"}]");
    assert_read("\x06\x00", CGW_AMF_MALFORMED.reason);
    assert_read("\x0a\x01", CGW_AMF_MALFORMED.reason);
    assert_read("\x09\x00", CGW_AMF_MALFORMED.reason);
}

TEST(what_json_lacks_becomes_plain_data)
{
    assert_read("\x00", "null");
    assert_read("\x0b\x09<a/>", "\"<a/>\"");
    assert_read("\x09\x03\x03k\x03\x01\x02", "{\"k\":true,\"0\":false}");
    assert_read("\x0d\x03\x00\xff\xff\xff\xff", "[-1]");
    assert_read("\x0e\x03\x00\xff\xff\xff\xff", "[4294967295]");
    assert_read("\x10\x03\x00\x03*\x01", "[null]");
    assert_read("\x11\x03\x00\x04\x01\x03", "[[1,true]]");
    assert_read("\x06\x03\xff", "a string is not valid Unicode");
}

static void add_random(cgw_buf *json, unsigned depth)
{
    unsigned kind = random_below(depth < 5 ? 6 : 4), count = random_below(5);
    if (kind == 0)
        cgw_buf_printf(json, "%lld",
                       ((1LL << random_below(33)) - random_below(2)) * (count % 2 ? -1 : 1) + count / 4);
    else if (kind == 1)
        cgw_buf_printf(json, "%u.5", random_below(1000));
    else if (kind == 2)
        cgw_buf_printf(json, "\"%*s\"", (int)random_below(130), count ? "\\n\xC3\xA9" : "");
    else if (kind == 3)
        cgw_buf_puts(json, (const char *[]){"null", "true", "false"}[count % 3]);
    if (kind < 4)
        return;
    cgw_buf_putc(json, kind == 4 ? '[' : '{');
    for (unsigned i = 0; i < count; i++) {
        cgw_buf_printf(json, kind == 4 ? "%s" : "%s\"%.*s\":", i ? "," : "", (int)random_below(3), "ab");
        add_random(json, depth + 1);
    }
    cgw_buf_putc(json, kind == 4 ? ']' : '}');
}

TEST(json_comes_back_as_it_was_and_no_shorter_input_reads)
{
    for (int round = 0; round < 500; round++) {
        CGW_AUTO_BUF(json);
        CGW_AUTO_BUF(bytes);
        add_random(&json, 0);
        cgw_amf_write_json(&bytes, cgw_buf_text(&json));
        assert_string_equal(read_as_json(cgw_buf_text(&bytes)), cgw_buf_string(&json));
        assert_string_equal(read_as_json((cgw_text){bytes.at, random_below((uint32_t)bytes.len)}),
                            CGW_AMF_MALFORMED.reason);
    }
}

TEST(references_cannot_nest_deeper_than_inline_values)
{
    for (unsigned count = CGW_AMF_DEPTH_MAX - 1; count <= CGW_AMF_DEPTH_MAX; count++) {
        CGW_AUTO_BUF(bytes);
        cgw_amf_begin_array(&bytes, count);
        cgw_amf_begin_array(&bytes, 0);
        for (unsigned i = 1; i < count; i++) { /* each holds the one before it */
            cgw_amf_begin_array(&bytes, 1);
            cgw_buf_add(&bytes,
                        (cgw_text){(char[]){CGW_AMF_ARRAY, (char)(0x80 | i >> 6), (char)(i << 1 & 0x7f)}, 3});
        }
        assert_int_equal(read_as_json(cgw_buf_text(&bytes))[0] == '[', count < CGW_AMF_DEPTH_MAX);
    }
}

#define BODY(value) "\0\4null\0\2/1\0\0\0\1" value

static void assert_envelope(cgw_text bytes, const char *expected)
{
    CGW_AUTO_BUF(json);
    cgw_status status = cgw_amf_envelope_read(bytes, &json, 1000);
    assert_string_equal(status.code ? status.reason : cgw_buf_string(&json), expected);
}

TEST(headers_are_passed_over_and_only_the_last_body_can_be_a_fault)
{
    assert_envelope(CGW_TEXT("\0\3\0\1\0\1H\0\xff\xff\xff\xff\3\0\1u\2\0\1v\0\0\x09\0\2" BODY(
                        "\x0a\0\0\0\1\x11\3") BODY("\x11\x09\3\1\2")),
                    "[{\"response\":\"/1\",\"message\":true},{\"response\":\"/1\",\"message\":false}]");
    assert_envelope(CGW_TEXT("\0\3\0\0\0\1" BODY("\x11\x09\3\1\x09\0")),
                    "[{\"response\":\"/1\",\"code\":400,\"fault\":\"a value contains itself\"}]");
    assert_envelope(CGW_TEXT("\0\3\0\0\0\2" BODY("\x11\x09\3\1\x09\0") BODY("\x11\3")),
                    "a value contains itself");
}

TEST(a_wildcard_is_one_segment_but_the_last_is_any)
{
    assert_true(cgw_amf_selection_takes("/d/*/b", "/d/a/b"));
    assert_false(cgw_amf_selection_takes("/d/*/b", "/d/a/a/b"));
    assert_false(cgw_amf_selection_takes("/d/*/b", "/d/a/bc"));
    assert_true(cgw_amf_selection_takes("/d/a/*", "/d/a/b/c"));
    assert_false(cgw_amf_selection_takes("/d/a/*", "/d/a"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_table_of_references_is_followed),
        cmocka_unit_test(what_json_lacks_becomes_plain_data),
        cmocka_unit_test(json_comes_back_as_it_was_and_no_shorter_input_reads),
        cmocka_unit_test(references_cannot_nest_deeper_than_inline_values),
        cmocka_unit_test(headers_are_passed_over_and_only_the_last_body_can_be_a_fault),
        cmocka_unit_test(a_wildcard_is_one_segment_but_the_last_is_any),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
