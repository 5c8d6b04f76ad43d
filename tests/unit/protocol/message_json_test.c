#include "protocol/message_json.h"

#include "unit.h"

static void expect_json(cgw_draft draft, bool with_ext, const char *expected)
{
    cgw_message *message = cgw_message_new(&draft);
    cgw_output output = {0};
    cgw_message_json(&output, message, with_ext);
    assert_string_equal(cgw_buf_string(&output.text), expected);
    cgw_output_free(&output);
    cgw_message_unref(message);
}

TEST(all_but_the_channel_and_the_data_goes_in_ext)
{
    cgw_draft draft = {"/a", CGW_TEXT("1")};
    expect_json(draft, true, "{\"channel\":\"/a\",\"data\":1}");
    draft = (cgw_draft){"/a",
                        CGW_TEXT("1"),
                        CGW_TEXT("{\"c\":true}"),
                        CGW_TEXT("m\"1"),
                        .cursor = &(cgw_cursor){10, 11, 12, 13},
                        .delivery = 3,
                        .attempt = 2,
                        .binary = true};
    expect_json(draft, false, "{\"channel\":\"/a\",\"data\":1}");
    expect_json(draft, true,
                "{\"channel\":\"/a\",\"data\":1,\"ext\":{\"cursor\":\"a.b.c.d\",\"id\":\"m\\\"1\","
                "\"delivery\":\"3\",\"attempt\":2,\"headers\":{\"c\":true},\"binary\":{}}}");
}

TEST(data_and_headers_are_not_escaped)
{
    expect_json((cgw_draft){"/a", CGW_TEXT("\"\xc3\xa9\""), CGW_TEXT("{\"a\":\"\xc3\xa9\"}")}, true,
                "{\"channel\":\"/a\",\"data\":\"\xC3\xA9\",\"ext\":{\"headers\":{\"a\":\"\xC3\xA9\"}}}");
}

TEST(an_answer_names_its_request)
{
    expect_json((cgw_draft){"/a", CGW_TEXT("1"), .reply_id = CGW_TEXT("7")}, true,
                "{\"channel\":\"/a\",\"id\":7,\"data\":1}");
    expect_json((cgw_draft){"/a", .reply_id = CGW_TEXT("7"), .failure = {504, "no reply"}}, true,
                "{\"channel\":\"/a\",\"id\":7,\"successful\":false,\"error\":\"504::no reply\"}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_but_the_channel_and_the_data_goes_in_ext),
        cmocka_unit_test(data_and_headers_are_not_escaped),
        cmocka_unit_test(an_answer_names_its_request),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
