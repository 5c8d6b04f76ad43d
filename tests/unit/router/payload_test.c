#include "base/json.h"
#include "router/payload.h"

#include "base/alloc.h"
#include "unit.h"

#define BYTES(base64, type) "{\"base64\":\"" base64 "\",\"contentType\":\"" type "\"}"

TEST(bodies_follow_the_table)
{
    const struct {
        cgw_body_mode mode;
        unsigned as;
        const char *type;
        cgw_text body;
        const char *data; /* NULL: it cannot be delivered */
    } rows[] = {
        {CGW_BODY_AUTO, CGW_ARRIVED_BYTES, "application/json", CGW_TEXT(" {\"n\": 0.10}\n"), "{\"n\":0.10}"},
        {CGW_BODY_AUTO, CGW_ARRIVED_BYTES, "application/json", CGW_TEXT("\xEF\xBB\xBF[1]"), "[1]"},
        {CGW_BODY_AUTO, CGW_ARRIVED_BYTES, "application/json", CGW_TEXT(""), NULL},
        {CGW_BODY_AUTO, CGW_ARRIVED_TEXT, NULL, CGW_TEXT("42"), "\"42\""},
        {CGW_BODY_AUTO, CGW_ARRIVED_BYTES, NULL, CGW_TEXT(""), "\"\""},
        {CGW_BODY_AUTO, CGW_ARRIVED_VALUE, "text/plain", CGW_TEXT("42"), "42"},
        {CGW_BODY_AUTO, CGW_ARRIVED_TEXT, NULL, CGW_TEXT("a\0"), "\"a\\u0000\""},
        {CGW_BODY_AUTO, CGW_ARRIVED_BYTES, NULL, CGW_TEXT("a\0"), BYTES("YQA=", "application/octet-stream")},
        {CGW_BODY_AUTO, CGW_ARRIVED_BYTES, "image/png", CGW_TEXT("\xFF"), BYTES("/w==", "image/png")},
        {CGW_BODY_AUTO, CGW_ARRIVED_TEXT, "image/png", CGW_TEXT("/w=="), "\"/w==\""},
        {CGW_BODY_TEXT, CGW_ARRIVED_VALUE, NULL, CGW_TEXT("[1]"), "\"[1]\""},
        {CGW_BODY_TEXT, CGW_ARRIVED_BYTES, NULL, CGW_TEXT("\xFF"), NULL},
        {CGW_BODY_BASE64, CGW_ARRIVED_TEXT, "text/plain", CGW_TEXT("hi"), BYTES("aGk=", "text/plain")},
    };
    for (size_t i = 0; i < CGW_COUNT(rows); i++) {
        cgw_inbound_message inbound = {
            .content_type = cgw_text_of(rows[i].type), .body = rows[i].body, .as = rows[i].as};
        cgw_buf out = {0};
        assert_int_equal(cgw_payload_to_client(rows[i].mode, &inbound, &out), rows[i].data != NULL);
        if (rows[i].data)
            assert_string_equal(cgw_buf_string(&out), rows[i].data);
        cgw_buf_free(&out);
    }
}

TEST(publishes_follow_the_table)
{
    const struct {
        cgw_body_mode mode;
        const char *data, *type, *body; /* without a type it is refused */
    } rows[] = {
        {CGW_BODY_AUTO, "\"h\\u00e9\"", "text/plain", "h\xC3\xA9"},
        {CGW_BODY_AUTO, "\"\"", "text/plain", ""},
        {CGW_BODY_AUTO, "0.10", "application/json", "0.10"},
        {CGW_BODY_JSON, "\"a\"", "application/json", "\"a\""},
        {CGW_BODY_TEXT, "[1]", "text/plain", "[1]"},
        {CGW_BODY_BASE64, "\"aGk\"", "application/octet-stream", "hi"},
        {CGW_BODY_BASE64, BYTES("aGk=", "image/png"), "image/png", "hi"},
        {CGW_BODY_BASE64, BYTES("aGk=", "Application/X-Java-Serialized-Object"), NULL, NULL},
        {CGW_BODY_BASE64, BYTES("aGk=", "a\\u0000b"), NULL, NULL},
        {CGW_BODY_BASE64, "\"a=Gk\"", NULL, NULL},
        {CGW_BODY_BASE64, "\"aGk==\"", NULL, NULL},
        {CGW_BODY_BASE64, "{}", NULL, NULL},
        {CGW_BODY_BASE64, "7", NULL, NULL},
    };
    for (size_t i = 0; i < CGW_COUNT(rows); i++) {
        cgw_buf space = {0};
        cgw_outbound_message outbound = {0};
        const char *refusal =
            cgw_payload_to_broker(rows[i].mode, cgw_text_of(rows[i].data), &space, &outbound);
        assert_int_equal(refusal == NULL, rows[i].type != NULL);
        if (!refusal) {
            assert_string_equal(outbound.content_type, rows[i].type);
            assert_true(cgw_text_is(outbound.body, rows[i].body));
        }
        cgw_buf_free(&space);
    }
}

TEST(any_bytes_survive_base64_there_and_back)
{
    for (int round = 0; round < 500; round++) {
        char bytes[40];
        cgw_text text = {bytes, random_below(sizeof bytes)};
        for (size_t i = 0; i < text.len; i++)
            bytes[i] = (char)random_below(256);
        cgw_buf json = {0}, space = {0};
        cgw_outbound_message outbound = {0};
        cgw_json_base64(&json, text, CGW_NO_TEXT, CGW_NO_TEXT);
        assert_null(cgw_payload_to_broker(CGW_BODY_BASE64, cgw_buf_text(&json), &space, &outbound));
        assert_true(cgw_text_equals(outbound.body, text));
        cgw_buf_free(&json);
        cgw_buf_free(&space);
    }
}

static bool is_packed(cgw_body_mode mode, cgw_buf *data)
{
    cgw_buf space = {0};
    bool packed = !cgw_payload_to_broker(mode, cgw_buf_text(data), &space, &(cgw_outbound_message){0});
    cgw_buf_free(&space);
    cgw_buf_free(data);
    return packed;
}

TEST(a_map_may_have_30000_values_and_a_content_type_255_bytes)
{
    for (int past = 0; past <= 1; past++) {
        cgw_buf data = {0};
        cgw_buf_puts(&data, "{\"a\":[0");
        for (int values = 3; values < 30000 + past; values++)
            cgw_buf_puts(&data, ",0");
        cgw_buf_puts(&data, "]}");
        assert_int_equal(is_packed(CGW_BODY_MAP, &data), !past);
        cgw_buf_printf(&data, BYTES("", "%0*d"), 255 + past, 0);
        assert_int_equal(is_packed(CGW_BODY_BASE64, &data), !past);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bodies_follow_the_table),
        cmocka_unit_test(publishes_follow_the_table),
        cmocka_unit_test(any_bytes_survive_base64_there_and_back),
        cmocka_unit_test(a_map_may_have_30000_values_and_a_content_type_255_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
