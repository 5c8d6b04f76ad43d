#include "base/alloc.h"
#include "broker/amqp10/decode.h"
#include "broker/amqp10/encode.h"
#include "unit.h"

#define DATA "\x00\x53\x75"
#define SEQUENCE "\x00\x53\x76"
#define VALUE "\x00\x53\x77"

static cgw_decoder decoder;
static pn_rwbytes_t encoded;
static cgw_buf scratch;
static const cgw_terminus any_topic = {CGW_TERMINUS_TOPIC, "**", NULL, NULL, NULL};

static cgw_inbound_message *decode_as(cgw_dialect_id dialect, cgw_text bytes)
{
    cgw_inbound_message *inbound =
        cgw_decoder_load(&decoder, bytes, cgw_dialect_get(dialect), &any_topic, 1000);
    return inbound->decode(inbound) ? inbound : NULL;
}

static const char *string_of(cgw_text text)
{
    scratch.len = 0;
    cgw_buf_add(&scratch, text);
    return cgw_buf_string(&scratch);
}

static const char *body_of(cgw_text bytes)
{
    cgw_inbound_message *inbound = decode_as(CGW_DIALECT_GENERIC, bytes);
    return inbound ? string_of(inbound->body) : "malformed";
}

#define expect_body(bytes, json) assert_string_equal(body_of(CGW_TEXT(bytes)), json)

static const char *header_of(cgw_inbound_message *inbound, const char *name)
{
    scratch.len = 0;
    return inbound->header(inbound, name, &scratch) ? cgw_buf_string(&scratch) : "absent";
}

/* Proton writes, so what is read here is checked against another implementation. */
static cgw_text encode(pn_message_t *message)
{
    ssize_t size = pn_message_encode2(message, &encoded);
    pn_message_free(message);
    assert_true(size > 0);
    return (cgw_text){encoded.start, (size_t)size};
}

static cgw_inbound_message *there_and_back(cgw_dialect_id id, cgw_outbound_message outbound)
{
    cgw_spelling target;
    outbound.terminus = (cgw_terminus){CGW_TERMINUS_TOPIC, "a.b", NULL, NULL, NULL};
    cgw_dialect_target(cgw_dialect_get(id), &outbound.terminus, &target);
    pn_message_t *message = pn_message();
    cgw_encode_message(message, &outbound, cgw_dialect_get(id), &target, 1000);
    cgw_inbound_message *inbound = decode_as(id, encode(message));
    assert_non_null(inbound);
    return inbound;
}

TEST(a_outbound_comes_back_as_it_was_sent)
{
    cgw_outbound_message outbound = {
        .id = "m1",
        .user = "alice",
        .form = CGW_FORM_TEXT,
        .body = CGW_TEXT("hello"),
        .content_type = "text/plain",
        .headers = CGW_TEXT("{\"JMSType\":\"t\",\"n\":-7,\"JMSXGroupID\":5,\"JMSCorrelationID\":\"c\"}"),
        .binary = true,
        .expires_ms = 4000};
    const cgw_dialect_id dialects[] = {CGW_DIALECT_ACTIVEMQ, CGW_DIALECT_ARTEMIS, CGW_DIALECT_RABBITMQ3};
    for (size_t i = 0; i < CGW_COUNT(dialects); i++) {
        cgw_inbound_message *inbound = there_and_back(dialects[i], outbound);
        assert_string_equal(inbound->topic, "a.b");
        assert_string_equal(string_of(inbound->id), "m1");
        assert_string_equal(string_of(inbound->body), "hello");
        assert_string_equal(string_of(inbound->content_type), "text/plain");
        assert_true(inbound->binary && inbound->expires_ms == 4000 && inbound->ttl_ms == 3000);
        assert_string_equal(header_of(inbound, "cometgw_user"), "\"alice\"");
        assert_string_equal(header_of(inbound, "JMSType"), "\"t\"");
        assert_string_equal(header_of(inbound, "JMSXGroupID"), "\"5\"");
        assert_string_equal(header_of(inbound, "JMSCorrelationID"), "\"c\"");
        assert_string_equal(header_of(inbound, "n"), "-7");
        assert_string_equal(header_of(inbound, "other"), "absent");
    }
}

TEST(a_map_comes_back_digit_for_digit)
{
    const char *json =
        "{\"a\":[1,-2147483649,9007199254740993,0.1,1e+300],\"b\":{\"c\":null,\"d\":false},\"e\":\"\"}";
    cgw_outbound_message outbound = {.form = CGW_FORM_MAP, .body = cgw_text_of(json)};
    assert_string_equal(string_of(there_and_back(CGW_DIALECT_ACTIVEMQ, outbound)->body), json);
}

TEST(values_that_json_lacks_take_the_nearest_form)
{
    pn_message_t *message = pn_message();
    pn_data_t *body = pn_message_body(message);
    pn_data_put_list(body);
    pn_data_enter(body);
    pn_data_fill(body, "Lfdz{iS}@T[hh]DsS", UINT64_MAX, 0.1, __builtin_nan(""), (size_t)1, "\xFF", 7, "seven",
                 PN_SHORT, -1, 2, "described", "plain");
    pn_data_put_char(body, 0x1F600);
    pn_data_put_uuid(body, (pn_uuid_t){"0123456789abcdef"});
    assert_string_equal(
        body_of(encode(message)),
        "[18446744073709551615,0.1,null,"
        "{\"base64\":\"/w==\",\"contentType\":\"application/octet-stream\"},{\"7\":\"seven\"},"
        "[-1,2],\"plain\",\"\\ud83d\\ude00\",\"30313233-3435-3637-3839-616263646566\"]");
}

TEST(ids_of_every_type_become_text)
{
    const struct {
        pn_msgid_t id;
        const char *text;
    } rows[] = {{{PN_ULONG, .u.as_ulong = 0}, "0"}, {{PN_BINARY, .u.as_bytes = {2, "\x01\xFF"}}, "01ff"}};
    for (size_t i = 0; i < CGW_COUNT(rows); i++) {
        pn_message_t *message = pn_message();
        pn_message_set_id(message, rows[i].id);
        assert_string_equal(string_of(decode_as(CGW_DIALECT_GENERIC, encode(message))->id), rows[i].text);
    }
}

TEST(a_redelivery_is_told_by_the_count_or_on_rabbitmq_by_first_acquirer)
{
    const struct {
        cgw_dialect_id dialect;
        bool first_acquirer;
        uint32_t count;
        bool redelivered;
    } rows[] = {{CGW_DIALECT_ACTIVEMQ, false, 0, false}, {CGW_DIALECT_ACTIVEMQ, false, 2, true},
                {CGW_DIALECT_ARTEMIS, false, 0, false},  {CGW_DIALECT_RABBITMQ4, true, 0, false},
                {CGW_DIALECT_RABBITMQ4, false, 0, true}, {CGW_DIALECT_RABBITMQ3, false, 0, true}};
    for (size_t i = 0; i < CGW_COUNT(rows); i++) {
        pn_message_t *message = pn_message();
        pn_message_set_durable(message, true);
        pn_message_set_first_acquirer(message, rows[i].first_acquirer);
        pn_message_set_delivery_count(message, rows[i].count);
        cgw_inbound_message *inbound = decode_as(rows[i].dialect, encode(message));
        assert_int_equal(inbound->delivery_count, rows[i].count);
        assert_int_equal(inbound->redelivered, rows[i].redelivered);
    }
}

TEST(several_sections_make_one_body)
{
    expect_body("", "null");
    expect_body(DATA "\xA0\x01x" DATA "\xA0\x00" DATA "\xA0\x02yz", "xyz");
    expect_body(SEQUENCE "\x45" SEQUENCE "\xC0\x02\x01\x41" SEQUENCE "\x45" SEQUENCE "\xC0\x02\x01\x40",
                "[true,null]");
    expect_body("\x00\xA3\x11"
                "amqp:amqp-value:*\x43",
                "0");
    expect_body(DATA "\xA0\x01x" VALUE "\x40", "malformed");
    expect_body(VALUE "\x40" VALUE "\x40", "malformed");
}

TEST(a_message_that_is_cut_short_is_malformed)
{
    cgw_text whole = CGW_TEXT(VALUE "\xD1\x00\x00\x00\x0C\x00\x00\x00\x02\xA1\x01k\x71\x00\x00\x00\x07");
    assert_string_equal(body_of(whole), "{\"k\":7}");
    for (size_t len = 1; len < whole.len; len++)
        assert_string_equal(body_of((cgw_text){whole.at, len}), "malformed");
}

TEST(a_few_bytes_cannot_ask_for_endless_work)
{
    expect_body(VALUE "\xF0\x00\x00\x00\x05\xFF\xFF\xFF\xFF\x40", "malformed"); /* four billion nulls */
    expect_body("\x00\x53\x73\xF0\x00\x00\x00\x05\xFF\xFF\xFF\xFF\x40", "null");

    enum { DEPTH = 100000, LEVEL = 9 };
    cgw_buf nested = {0};
    cgw_buf_add(&nested, CGW_TEXT(VALUE));
    for (uint32_t level = DEPTH; level > 0; level--) {
        uint32_t size = level * LEVEL - 4;
        char list[LEVEL] = {(char)0xD0, 0, (char)(size >> 16), (char)(size >> 8), (char)size, 0, 0, 0, 1};
        cgw_buf_add(&nested, (cgw_text){list, sizeof list});
    }
    cgw_buf_putc(&nested, 0x40);
    assert_string_equal(body_of(cgw_buf_text(&nested)), "malformed");
    cgw_buf_free(&nested);
}

static const char *through_classic(const char *content_type, const char *body)
{
    cgw_outbound_message outbound = {
        .form = CGW_FORM_BYTES, .body = cgw_text_of(body), .content_type = content_type};
    return string_of(there_and_back(CGW_DIALECT_ACTIVEMQ, outbound)->body);
}

TEST(only_text_in_javas_utf8_is_mended)
{
    const char *wave = "a\xED\xA0\xBD\xED\xB1\x8B", *half = "\xC0\x80\xED\xA0\xBD\xED\xB1";
    assert_string_equal(through_classic("text/plain", wave), "a\xF0\x9F\x91\x8B");
    assert_string_equal(through_classic("application/json", "\xED\xAF\xBF\xED\xBF\xBF"), "\xF4\x8F\xBF\xBF");
    assert_string_equal(through_classic("image/png", wave), wave);
    assert_string_equal(through_classic(NULL, wave), wave);
    assert_string_equal(through_classic("text/plain", half), half);
}

TEST(an_id_may_have_1024_bytes)
{
    char id[1026] = "";
    memset(id, 'i', 1025);
    cgw_outbound_message outbound = {.id = id + 1, .form = CGW_FORM_TEXT, .body = CGW_TEXT("x")};
    assert_int_equal(there_and_back(CGW_DIALECT_GENERIC, outbound)->id.len, 1024);
    outbound.id = id;
    assert_null(there_and_back(CGW_DIALECT_GENERIC, outbound)->id.at);
}

TEST(a_value_may_be_127_deep)
{
    for (int depth = 127; depth <= 128; depth++) {
        pn_message_t *message = pn_message();
        for (int level = 0; level < depth; level++) {
            pn_data_put_list(pn_message_body(message));
            pn_data_enter(pn_message_body(message));
        }
        assert_int_equal(decode_as(CGW_DIALECT_GENERIC, encode(message)) != NULL, depth == 127);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_outbound_comes_back_as_it_was_sent),
        cmocka_unit_test(a_map_comes_back_digit_for_digit),
        cmocka_unit_test(values_that_json_lacks_take_the_nearest_form),
        cmocka_unit_test(ids_of_every_type_become_text),
        cmocka_unit_test(a_redelivery_is_told_by_the_count_or_on_rabbitmq_by_first_acquirer),
        cmocka_unit_test(several_sections_make_one_body),
        cmocka_unit_test(a_message_that_is_cut_short_is_malformed),
        cmocka_unit_test(a_few_bytes_cannot_ask_for_endless_work),
        cmocka_unit_test(only_text_in_javas_utf8_is_mended),
        cmocka_unit_test(an_id_may_have_1024_bytes),
        cmocka_unit_test(a_value_may_be_127_deep),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    cgw_decoder_free(&decoder);
    cgw_buf_free(&scratch);
    free(encoded.start);
    return failures;
}
