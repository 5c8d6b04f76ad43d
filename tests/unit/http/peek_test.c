/* What the first bytes in a socket say about a request, and the pool that the fast path picks for it. */
#include "http/fast_path.h"
#include "http/pool_size.h"
#include "unit.h"

enum { HEAD_MAX = 200 };

static cgw_peek peek_at(const char *bytes)
{
    return cgw_peek_bytes(cgw_text_of(bytes), HEAD_MAX);
}

TEST(a_head_is_complete_only_with_its_last_byte)
{
    static const char *const heads[] = {"POST /a HTTP/1.1\r\nHost: a\r\n\r\n",
                                        "POST /a HTTP/1.1\nHost: a\n\n"};
    for (size_t i = 0; i < CGW_COUNT(heads); i++) {
        for (size_t len = 0; len < strlen(heads[i]); len++)
            assert_int_equal(cgw_peek_bytes((cgw_text){heads[i], len}, HEAD_MAX).kind,
                             len < strlen("POST ") ? CGW_PEEK_NOTHING : CGW_PEEK_INCOMPLETE);
        assert_int_equal(peek_at(heads[i]).kind, CGW_PEEK_COMPLETE);
        assert_true(cgw_text_is(peek_at(heads[i]).head, heads[i]));
    }
}

TEST(what_starts_with_no_known_method_is_left_to_the_library)
{
    assert_int_equal(peek_at("\x16\x03\x01").kind, CGW_PEEK_OTHER);
    assert_int_equal(peek_at("OST /a HTTP/1.1\r\n\r\n").kind, CGW_PEEK_OTHER);
    assert_int_equal(peek_at("POSTS /a HTTP/1.1\r\n\r\n").kind, CGW_PEEK_OTHER);
}

TEST(a_head_may_fill_the_limit_but_not_pass_it)
{
    cgw_text head = CGW_TEXT("GET / HTTP/1.1\r\n\r\n");
    assert_false(cgw_peek_bytes(head, head.len + 1).is_cut);
    assert_int_equal(cgw_peek_bytes(head, head.len).kind, CGW_PEEK_COMPLETE);
    assert_true(cgw_peek_bytes(head, head.len).is_cut);
    assert_int_equal(cgw_peek_bytes(head, head.len - 1).kind, CGW_PEEK_TOO_LARGE);
    head.len--;
    assert_int_equal(cgw_peek_bytes(head, head.len).kind, CGW_PEEK_TOO_LARGE);
}

TEST(what_follows_a_head_is_kept)
{
    assert_true(cgw_text_is(peek_at("GET / HTTP/1.1\r\n\r\nframe").rest, "frame"));
}

static size_t pool_for(const char *bytes)
{
    cgw_peek peek = peek_at(bytes);
    return cgw_pool_size_for(&peek);
}

TEST(a_pool_grows_with_each_entry_that_the_library_keeps)
{
    size_t usual = pool_for("POST /?a=b HTTP/1.1\r\ncookie: a=b=c\r\nAccept: a=b\r\n\r\n");
    assert_true(usual < 4096);
    assert_true(pool_for("POST /?a&b HTTP/1.1\r\ncookie: a=b=c\r\nAccept: a=b\r\n\r\n") > usual);
    assert_true(pool_for("POST /?a=b HTTP/1.1\r\ncookie: a=b;c\r\nAccept: a=b\r\n\r\n") > usual);
    assert_true(pool_for("POST /?a=b HTTP/1.1\r\ncookie: a=b,c\r\nAccept: a=b\r\n\r\n") > usual);
    assert_int_equal(pool_for("POST /?a=b HTTP/1.1\r\ncookie: a=b=c\r\nAccept: a;b\r\n\r\n"), usual);
    assert_int_equal(pool_for("POST /?a=b HTTP/1.1\r\n"), SIZE_MAX);
}

TEST(a_request_that_has_all_come_needs_less_and_one_with_another_behind_it_needs_the_most)
{
#define SIZED "POST / HTTP/1.1\r\nContent-Length: 2\r\n\r\n"
#define CHUNKED "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n[]\r\n0\r\n\r\n"
    assert_true(pool_for(SIZED "[]") < pool_for(SIZED "["));
    assert_true(pool_for(SIZED "[") < 4096 && pool_for(CHUNKED) < 4096);
    assert_int_equal(pool_for(SIZED "[]G"), SIZE_MAX);
    assert_int_equal(pool_for(CHUNKED "GET / HTTP/1.1\r\n"), SIZE_MAX);
}

TEST(a_head_that_cannot_be_measured_needs_the_most)
{
    assert_int_equal(pool_for("POST / HTTP/1.1\r\nContent-Length:\r\n2: 2\r\n\r\n"), SIZE_MAX);
    assert_int_equal(pool_for("POST / HTTP/1.1\r\nContent-Length: 99999999999999999999\r\n\r\n"), SIZE_MAX);
    assert_int_equal(pool_for("POST / HTTP/1.1\r\nContent-Length: 2\r\nContent-Length: 3\r\n\r\n"), SIZE_MAX);
    assert_int_equal(pool_for("POST / HTTP/1.1\r\nAccept: a,\r\n b\r\n\r\n"), SIZE_MAX);
}

TEST(the_fast_path_takes_only_the_very_versions_that_were_tested)
{
    assert_true(cgw_fast_path_flags("0.9.75") && cgw_fast_path_flags("1.0.10"));
    assert_false(cgw_fast_path_flags("0.9.7") || cgw_fast_path_flags("1.0.100") ||
                 cgw_fast_path_flags("1.0.10-git") || cgw_fast_path_flags("2.0.0"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_head_is_complete_only_with_its_last_byte),
        cmocka_unit_test(what_starts_with_no_known_method_is_left_to_the_library),
        cmocka_unit_test(a_head_may_fill_the_limit_but_not_pass_it),
        cmocka_unit_test(what_follows_a_head_is_kept),
        cmocka_unit_test(a_pool_grows_with_each_entry_that_the_library_keeps),
        cmocka_unit_test(
            a_request_that_has_all_come_needs_less_and_one_with_another_behind_it_needs_the_most),
        cmocka_unit_test(a_head_that_cannot_be_measured_needs_the_most),
        cmocka_unit_test(the_fast_path_takes_only_the_very_versions_that_were_tested),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
