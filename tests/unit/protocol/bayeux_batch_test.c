/* A request's body, as JSON or as a form, becomes one array of messages. */
#include "protocol/bayeux/batch.h"
#include "unit.h"

/* Posts `body`, and returns the HTTP status of its refusal, or 0. */
static int post_body(const char *body, const char *expected)
{
    cgw_buf scratch = {0};
    cgw_request request = {0};
    cgw_http_request http = {CGW_HTTP_POST, .body = cgw_text_of(body)};
    cgw_status status = cgw_batch_read_request(&http, &request, &scratch);
    if (expected && *expected)
        assert_true(!status.code && cgw_text_is(request.body, expected));
    else if (expected)
        assert_string_equal(status.reason, "the request holds no Bayeux message");
    cgw_buf_free(&scratch);
    return status.code;
}

#define assert_read(body, expected) post_body(body, expected)
#define status_of(body) post_body(body, NULL)

TEST(json_is_an_array_or_one_message)
{
    assert_read(" \r\n[{\"a\":\"1+%41\"}]\n", "[{\"a\":\"1+%41\"}]");
    assert_read("{\"a\":1}", "[{\"a\":1}]");
    assert_read("[ ]", "[]");
}

TEST(a_form_joins_its_message_parameters)
{
    assert_read("a=1&message=%7B%22a%22:%22b+%2B%22%7D&messages=2&message=[{},{}]",
                "[{\"a\":\"b +\"},{},{}]");
    assert_read("message=[]", "[]");
    assert_read("a=1", "");
}

TEST(one_bad_part_refuses_the_whole)
{
    assert_int_equal(status_of("[{}"), 400);
    assert_int_equal(status_of("[\"\xff\"]"), 400);
    assert_int_equal(status_of("message=7&message={}"), 400);
    assert_int_equal(status_of("message={}%00"), 400);
}

TEST(a_batch_may_reach_the_limit_but_not_pass_it)
{
    for (int extra = 0; extra <= 1; extra++) {
        cgw_buf body = {0};
        for (int i = 0; i < CGW_BATCH_MESSAGES_MAX + extra; i++)
            cgw_buf_puts(&body, i ? ",0" : "[0");
        cgw_buf_putc(&body, ']');
        assert_int_equal(status_of(cgw_buf_string(&body)), extra ? 413 : 0);
        cgw_buf_free(&body);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_is_an_array_or_one_message),
        cmocka_unit_test(a_form_joins_its_message_parameters),
        cmocka_unit_test(one_bad_part_refuses_the_whole),
        cmocka_unit_test(a_batch_may_reach_the_limit_but_not_pass_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
