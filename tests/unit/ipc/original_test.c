#include "ipc/original.h"

#include "unit.h"

/* Returns the size of the packed form. */
static size_t round_trip(cgw_text bytes, cgw_text data)
{
    CGW_AUTO_BUF(packed);
    CGW_AUTO_BUF(space);
    cgw_original_pack(&packed, &(cgw_body){bytes, CGW_TEXT("a/b\0hidden")}, data);
    cgw_body body = cgw_original_unpack(cgw_buf_text(&packed), data, &space);
    assert_true(cgw_text_equals(body.bytes, bytes));
    assert_string_equal(body.content_type.at, "a/b");
    assert_int_equal(body.content_encoding.len, 0);
    return packed.len;
}

TEST(the_bytes_are_kept_only_where_the_data_does_not_give_them)
{
    size_t labels = round_trip(CGW_TEXT("{\"a\":1}"), CGW_TEXT("{\"a\":1}"));
    assert_int_equal(round_trip(CGW_TEXT("a\nb"), CGW_TEXT("\"a\\nb\"")), labels);
    assert_int_equal(round_trip(CGW_TEXT("\"a\""), CGW_TEXT("\"a\"")), labels);
    assert_int_equal(round_trip(CGW_TEXT(""), CGW_TEXT("null")), labels);
    assert_int_equal(round_trip(CGW_TEXT("[ 1 ]"), CGW_TEXT("[1]")), labels + 5);
    assert_int_equal(round_trip(CGW_TEXT("\0\xff"), CGW_TEXT("{\"base64\":\"AP8=\"}")), labels + 2);
}

TEST(without_a_whole_original_the_data_decides)
{
    CGW_AUTO_BUF(space);
    cgw_body text = cgw_original_unpack(CGW_NO_TEXT, CGW_TEXT("\"a\""), &space);
    assert_true(cgw_text_is(text.bytes, "a") && cgw_text_is(text.content_type, "text/plain"));
    cgw_body json = cgw_original_unpack(CGW_TEXT("fcut\0short"), CGW_TEXT("[1]"), &space);
    assert_true(cgw_text_is(json.bytes, "[1]") && cgw_text_is(json.content_type, "application/json"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_bytes_are_kept_only_where_the_data_does_not_give_them),
        cmocka_unit_test(without_a_whole_original_the_data_decides),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
