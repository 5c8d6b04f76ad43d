#include "router/content.h"

#include <zlib.h>

#include "router/payload.h"
#include "unit.h"

#define JAVA "application/x-java-serialized-object"
#define JAVA_HI "\xAC\xED\x00\x05\x74\x00\x02hi"
#define GZIP_HI "\x1F\x8B\x08\0\0\0\0\0\0\x03\xCB\xC8\x04\x00\xAC\x2A\x93\xD8\x02\0\0\0"
#define BYTES(base64, labels) "{\"base64\":\"" base64 "\",\"contentType\":" labels "}"

static cgw_content content;
static cgw_buf data;
static cgw_error why;

/* What a client gets, or why it gets nothing. */
static const char *outcome_of(cgw_body_mode mode, const char *type, const char *encoding, cgw_text body,
                              size_t most)
{
    cgw_inbound_message inbound = {
        .content_type = cgw_text_of(type), .content_encoding = cgw_text_of(encoding), .body = body};
    cgw_content_outcome outcome = cgw_content_decode(&content, mode, &inbound, most, &why);
    if (outcome != CGW_CONTENT_READY)
        return outcome == CGW_CONTENT_UNFIT ? why.text : "too large";
    data.len = 0;
    return cgw_payload_to_client(mode, &inbound, &data) ? cgw_buf_string(&data) : "misfit";
}

#define expect(mode, type, encoding, body, outcome) \
    assert_string_equal(outcome_of(CGW_BODY_##mode, type, encoding, CGW_TEXT(body), 1000), outcome)

TEST(compression_is_undone_or_named)
{
    expect(AUTO, NULL, "GZIP", GZIP_HI, "\"hi\"");
    expect(AUTO, NULL, "x-gzip", GZIP_HI GZIP_HI, "\"hihi\"");
    expect(AUTO, NULL, "gzip:UTF-8", GZIP_HI, "\"hi\"");
    expect(AUTO, NULL, "identity", "hi", "\"hi\"");
    expect(AUTO, "image/png", "gzip", GZIP_HI, BYTES("aGk=", "\"image/png\""));
    expect(AUTO, NULL, "gzip", GZIP_HI "junk",
           "its content-encoding is gzip, but its body does not inflate (incorrect header check)");
    expect(AUTO, NULL, "deflate", "\x78\x9C",
           "its content-encoding is deflate, but its body does not inflate (it is cut short)");
}

TEST(an_unknown_encoding_goes_to_the_client_unless_the_route_overrides_it)
{
    expect(AUTO, "text/plain", "br", "12", BYTES("MTI=", "\"text/plain\",\"contentEncoding\":\"br\""));
    expect(AUTO, "a/b", "gzip,gzip", "12", BYTES("MTI=", "\"a/b\",\"contentEncoding\":\"gzip,gzip\""));
    expect(JSON, NULL, "json", "12", "12");
    expect(JSON, NULL, "br", "\xFF", "misfit");
}

TEST(a_charset_is_followed_and_never_guessed)
{
    expect(AUTO, "text/plain; a=\"b;charset=c\"; Charset=\"latin1\"", NULL, "\xC3\xA9",
           "\"\xC3\x83\xC2\xA9\"");
    expect(AUTO, "text/plain; charset=windows-1252", "UTF-8", "\x80", "\"\xE2\x82\xAC\"");
    expect(AUTO, "text/plain; charset=windows-1258", NULL, "ca",
           "\"ca\""); /* iconv holds back the last event */
    expect(AUTO, "application/json; charset=UTF-16", NULL, "\xFE\xFF\x00\x37", "7");
    expect(AUTO, "text/a;charset=ascii", NULL, "\xC3\xA9", BYTES("w6k=", "\"text/a;charset=ascii\""));
    expect(AUTO, "image/a;charset=latin1", NULL, "\xFF", BYTES("/w==", "\"image/a;charset=latin1\""));
    expect(TEXT, "text/a;charset=ascii", NULL, "\xC3\xA9", "its body is not in its charset, \"ascii\"");
    expect(TEXT, "text/a;charset=ascii//IGNORE", NULL, "a", "its charset, \"ascii//IGNORE\", is unknown");
    expect(BASE64, "text/a;charset=latin1", NULL, "\xFF", BYTES("/w==", "\"text/a;charset=latin1\""));
}

TEST(a_java_object_follows_the_mode)
{
    expect(AUTO, JAVA, NULL, JAVA_HI, "\"hi\"");
    expect(JSON, JAVA, NULL, JAVA_HI, "\"hi\"");
    expect(TEXT, JAVA, NULL, JAVA_HI, "\"hi\"");
    expect(BASE64, JAVA, NULL, JAVA_HI, BYTES("rO0ABXQAAmhp", "\"" JAVA "\""));
    expect(AUTO, JAVA, NULL, "[1]", BYTES("WzFd", "\"" JAVA "\""));
}

TEST(the_limit_applies_to_the_result)
{
    enum { SIZE = 200000 };
    static Bytef plain[SIZE], packed[1000];
    memset(plain, 'x', SIZE);
    uLongf len = sizeof packed;
    assert_int_equal(compress(packed, &len, plain, SIZE), Z_OK);
    cgw_text body = {(const char *)packed, len};
    assert_int_equal(strlen(outcome_of(CGW_BODY_AUTO, NULL, "deflate", body, SIZE)), SIZE + strlen("\"\""));
    assert_string_equal(outcome_of(CGW_BODY_AUTO, NULL, "deflate", body, SIZE - 1), "too large");
    assert_string_equal(outcome_of(CGW_BODY_AUTO, NULL, "latin1", CGW_TEXT("\xE9"), 2), "\"\xC3\xA9\"");
    assert_string_equal(outcome_of(CGW_BODY_AUTO, NULL, "latin1", CGW_TEXT("\xE9"), 1), "too large");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(compression_is_undone_or_named),
        cmocka_unit_test(an_unknown_encoding_goes_to_the_client_unless_the_route_overrides_it),
        cmocka_unit_test(a_charset_is_followed_and_never_guessed),
        cmocka_unit_test(a_java_object_follows_the_mode),
        cmocka_unit_test(the_limit_applies_to_the_result),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    cgw_content_free(&content);
    cgw_buf_free(&data);
    return failures;
}
