#include "base/alloc.h"
#include "protocol/stomp/frame.h"
#include "unit.h"

enum { HEAD_MAX = 64, BODY_MAX = 8 };

static cgw_stomp_frame frame;

static int forget(void **state)
{
    (void)state;
    cgw_buf_free(&frame.bytes);
    frame = (cgw_stomp_frame){0};
    return 0;
}

/* A byte at a time. Returns the refusal's code, 0 for a whole frame, or -1 for part of one. */
static int read_as(cgw_stomp_version version, cgw_text bytes)
{
    forget(NULL);
    for (size_t i = 0; i < bytes.len; i++) {
        cgw_stomp_syntax syntax = {version, HEAD_MAX, BODY_MAX};
        cgw_status status = cgw_stomp_frame_read(&frame, &(cgw_text){bytes.at + i, 1}, &syntax);
        if (status.code)
            return status.code;
    }
    return frame.stage == CGW_STOMP_WHOLE ? 0 : -1;
}

#define READ(version, literal) read_as(CGW_STOMP_##version, CGW_TEXT(literal))
#define assert_header(name, value) assert_string_equal(cgw_stomp_header(&frame, name), value)

TEST(the_first_of_a_repeated_header_counts_and_heart_beats_are_skipped)
{
    assert_int_equal(READ(1_2, "\n\r\nSEND\r\na:1:2\r\na:3\nb:\n\r\nbody\0"), 0);
    assert_string_equal(cgw_stomp_command(&frame), "SEND");
    assert_header("a", "1:2");
    assert_header("b", "");
    assert_null(cgw_stomp_header(&frame, "body"));
    assert_true(cgw_text_is(cgw_stomp_body(&frame), "body"));
}

TEST(each_version_has_its_own_escapes)
{
    assert_int_equal(READ(1_2, "SEND\na\\c: \\n\\r\\\\n \n\n\0"), 0);
    assert_header("a:", " \n\r\\n ");
    assert_int_equal(READ(1_1, "SEND\na:\\c\r\n\n\0"), 0);
    assert_header("a", ":\r");
    assert_int_equal(READ(1_1, "SEND\na:\\r\n\n\0"), 400);
    assert_int_equal(READ(1_0, "SEND\na: \\c\\t \n\n\0"), 0);
    assert_header("a", "\\c\\t");
}

TEST(a_content_length_lets_a_body_hold_nuls)
{
    assert_int_equal(READ(1_2, "SEND\ncontent-length:3\n\n\0\xff\0"), -1);
    assert_int_equal(READ(1_2, "SEND\ncontent-length:3\n\n\0\xff\0\0"), 0);
    assert_true(cgw_text_equals(cgw_stomp_body(&frame), CGW_TEXT("\0\xff\0")));
}

TEST(a_malformed_frame_is_refused)
{
    assert_int_equal(READ(1_2, "SEND\na\n"), 400);
    assert_int_equal(READ(1_2, "SEND\n:a\n"), 400);
    assert_int_equal(READ(1_2, "SEND\na:\\t\n"), 400);
    assert_int_equal(READ(1_2, "SEND\na:b\\\n"), 400);
    assert_int_equal(READ(1_2, "SEND\na:\xff\n"), 400);
    assert_int_equal(READ(1_2, "SEND\na:b\0"), 400);
    assert_int_equal(READ(1_2, "SEND\ncontent-length:-1\n\n"), 400);
    assert_int_equal(READ(1_2, "SEND\ncontent-length:1\n\nab"), 400);
}

TEST(a_frame_is_refused_at_the_byte_that_passes_a_limit)
{
    assert_int_equal(READ(1_2, "SEND\n\n12345678\0"), 0);
    assert_int_equal(READ(1_2, "SEND\n\n123456789"), 413);
    assert_int_equal(READ(1_2, "SEND\ncontent-length:8\n\n"), -1);
    assert_int_equal(READ(1_2, "SEND\nreceipt:r\ncontent-length:9\n\n"), 413);
    assert_header("receipt", "r");
    assert_int_equal(READ(1_2, "SEND\ncontent-length:18446744073709551617\n\n"), 413);
    CGW_AUTO_FREE char *longest = cgw_format("SEND\na:%0*d\n\n", HEAD_MAX - 9, 0);
    CGW_AUTO_FREE char *longer = cgw_format("SEND\na:%0*d\n\n", HEAD_MAX - 8, 0);
    assert_int_equal(read_as(CGW_STOMP_1_2, cgw_text_of(longest)), -1);
    assert_int_equal(read_as(CGW_STOMP_1_2, cgw_text_of(longer)), 431);
}

#define LOST "\xEF\xBF\xBD"

TEST(written_text_stays_inside_its_header_in_every_version)
{
    static const char *const expected[] = {"a" LOST ":é:\\" LOST LOST LOST LOST "\n",
                                           "a\\c:é\\c\\\\\\n" LOST LOST LOST "\n",
                                           "a\\c:é\\c\\\\\\n\\r" LOST LOST "\n"};
    for (cgw_stomp_version version = CGW_STOMP_1_0; version <= CGW_STOMP_1_2; version++) {
        CGW_AUTO_BUF(out);
        cgw_stomp_write_header(&out, version, "a:", CGW_TEXT("é:\\\n\r\0\xff"));
        assert_string_equal(cgw_buf_string(&out), expected[version]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_of_a_repeated_header_counts_and_heart_beats_are_skipped),
        cmocka_unit_test(each_version_has_its_own_escapes),
        cmocka_unit_test(a_content_length_lets_a_body_hold_nuls),
        cmocka_unit_test(a_malformed_frame_is_refused),
        cmocka_unit_test(a_frame_is_refused_at_the_byte_that_passes_a_limit),
        cmocka_unit_test(written_text_stays_inside_its_header_in_every_version),
    };
    return cmocka_run_group_tests(tests, NULL, forget);
}
