#include "router/java_object.h"

#include "router/java_stream.h"
#include "unit.h"

/* The pieces of a stream. The broker suite has the ones that a JVM writes. */
#define STREAM "\xAC\xED\x00\x05"
#define VERSION "12345678"
#define CLASS(len, name, flags_and_fields) "\x72\x00" len name VERSION flags_and_fields "\x78"
#define OBJECT "\x73"
#define NOTHING "\x70"
#define END "\x78"
#define HANDLE(n) "\x71\x00\x7E\x00" n
#define STRING(len, text) "\x74\x00" len text
#define BOX(len, name, type) OBJECT CLASS(len, "java.lang." name, "\x02\x00\x01" type "\x00\x05value") NOTHING
#define INTEGER BOX("\x11", "Integer", "I")
#define LIST OBJECT CLASS("\x14", "java.util.LinkedList", "\x03\x00\x00") NOTHING "\x77\x04size"
#define MAP OBJECT CLASS("\x11", "java.util.HashMap", "\x03\x00\x00") NOTHING

static cgw_buf out, stream;

static const char *json_of(cgw_text bytes, size_t most)
{
    out.len = 0;
    if (cgw_java_object_to_json(bytes, &out, most))
        return cgw_buf_string(&out);
    assert_int_equal(out.len, 0);
    return "opaque";
}

#define expect(bytes, json) assert_string_equal(json_of(CGW_TEXT(STREAM bytes), 1000), json)

TEST(strings_and_boxes_keep_their_values)
{
    expect(NOTHING, "null");
    expect(NOTHING "\x79", "null"); /* and a reset */
    expect(STRING("\x09", "\"\xC0\x80\xED\xA0\xBD\xED\xBA\x80"), "\"\\\"\\u0000\xF0\x9F\x9A\x80\"");
    expect("\x7C\x00\x00\x00\x00\x00\x00\x00\x02hi", "\"hi\"");
    expect(INTEGER "\xFF\xFF\xFF\xFE", "-2");
    expect(BOX("\x0E", "Long", "J") "\x7F\xFF\xFF\xFF\xFF\xFF\xFF\xFF", "9223372036854775807");
    expect(BOX("\x0F", "Float", "F") "\x3D\xCC\xCC\xCD", "0.1");
    expect(BOX("\x11", "Boolean", "Z") "\x01", "true");
}

TEST(a_reference_repeats_its_value)
{
    expect(LIST STRING("\x01", "x") HANDLE("\x02") NOTHING END, "[\"x\",\"x\",null]");
    expect(MAP STRING("\x01", "k") OBJECT HANDLE("\x00") END END, "{\"k\":{}}");
    expect(LIST HANDLE("\x02") END, "opaque"); /* not given yet */
    expect(LIST HANDLE("\x00") END, "opaque"); /* a class */
    expect(LIST HANDLE("\x01") END, "opaque"); /* itself */
}

TEST(keys_must_be_of_one_class)
{
    expect(MAP INTEGER "\x00\x00\x00\x01" NOTHING END, "{\"1\":null}");
    expect(MAP INTEGER "\x00\x00\x00\x01" NOTHING STRING("\x01", "1") NOTHING END, "opaque");
    expect(MAP STRING("\x01", "1") NOTHING INTEGER "\x00\x00\x00\x01" NOTHING END, "opaque");
    expect(MAP NOTHING NOTHING END, "opaque");
    expect(MAP LIST END NOTHING END, "opaque");
    expect(MAP STRING("\x01", "k") END, "opaque");
}

TEST(anything_else_is_left_alone)
{
    expect(BOX("\x13", "Character", "C") "\x00x", "opaque");
    expect(OBJECT CLASS("\x05", "Order", "\x02\x00\x00") CLASS("\x11", "java.util.HashMap", "\x03\x00\x00")
               NOTHING END,
           "opaque");
    expect(OBJECT CLASS("\x11", "java.util.HashMap", "\x0C\x00\x00") NOTHING END,
           "opaque"); /* externalizable */
    expect(OBJECT CLASS("\x11", "java.util.HashMap", "\x03\x00\x00") HANDLE("\x00") END,
           "opaque");                                 /* its own superclass */
    expect(STRING("\x03", "\xED\xA0\xBD"), "opaque"); /* half a character */
    expect(NOTHING NOTHING, "opaque");
}

TEST(a_stream_that_is_cut_short_is_left_alone)
{
    cgw_text whole = CGW_TEXT(STREAM MAP STRING("\x01", "k") LIST INTEGER "\x00\x00\x00\x07" END END);
    assert_string_equal(json_of(whole, 1000), "{\"k\":[7]}");
    for (size_t len = 0; len < whole.len; len++)
        assert_string_equal(json_of((cgw_text){whole.at, len}, 1000), "opaque");
    assert_string_equal(json_of(whole, 9), "{\"k\":[7]}");
    assert_string_equal(json_of(whole, 8), "opaque");
}

static void begin_list(void)
{
    stream.len = 0;
    cgw_buf_add(&stream, CGW_TEXT(STREAM LIST));
}

static void repeat(cgw_text piece, size_t times)
{
    while (times--)
        cgw_buf_add(&stream, piece);
}

static bool converts(void)
{
    return strcmp(json_of(cgw_buf_text(&stream), 10 << 20), "opaque") != 0;
}

TEST(depth_and_size_have_limits)
{
    for (size_t past = 0; past <= 1; past++) {
        begin_list();
        repeat(CGW_TEXT(OBJECT HANDLE("\x00")), CGW_JAVA_DEPTH_MAX - 1 + past);
        repeat(CGW_TEXT(END), CGW_JAVA_DEPTH_MAX + past);
        assert_int_equal(converts(), !past);

        begin_list();
        repeat(CGW_TEXT(NOTHING), CGW_JAVA_NODES_MAX - 2 + past); /* the list and its class are two */
        repeat(CGW_TEXT(END), 1);
        assert_int_equal(converts(), !past);
    }
}

TEST(references_cannot_ask_for_endless_work)
{
    begin_list();
    for (char list = 2; list < 64; list++) { /* each holds the one before it twice */
        repeat(CGW_TEXT(OBJECT HANDLE("\x00")), 1);
        repeat(CGW_KEY(((char[]){0x71, 0, 0x7E, 0, (char)(list - 1)})), list > 2 ? 2 : 0);
        repeat(CGW_TEXT(END), 1);
    }
    repeat(CGW_TEXT(END), 1);
    assert_string_equal(json_of(cgw_buf_text(&stream), SIZE_MAX), "opaque");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(strings_and_boxes_keep_their_values),
        cmocka_unit_test(a_reference_repeats_its_value),
        cmocka_unit_test(keys_must_be_of_one_class),
        cmocka_unit_test(anything_else_is_left_alone),
        cmocka_unit_test(a_stream_that_is_cut_short_is_left_alone),
        cmocka_unit_test(depth_and_size_have_limits),
        cmocka_unit_test(references_cannot_ask_for_endless_work),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    cgw_buf_free(&out);
    cgw_buf_free(&stream);
    return failures;
}
