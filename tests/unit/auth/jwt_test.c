/* Tokens under a shared secret. tests/e2e/identity has the other algorithms, from another library. */
#include <openssl/hmac.h>

#include "auth/base64url.h"
#include "auth/jwt.h"
#include "base/alloc.h"
#include "unit.h"

#define SECRET "0123456789abcdef0123456789abcdef"
#define HEADER "{\"alg\":\"HS256\"}"

enum { NOW_MS = 1000000 };

static cgw_jwt_config config;
static cgw_token_use use;
static cgw_error cause;
static cgw_identity *identity;

static int reset(__attribute__((unused)) void **state)
{
    config = (cgw_jwt_config){{.user_claim = "sub"}, SECRET, .algorithms = CGW_ALL_ALGORITHMS};
    use = CGW_ACCESS_TOKEN;
    cgw_identity_unref(identity);
    identity = NULL;
    return 0;
}

static char *token_of(const char *header, const char *claims)
{
    cgw_buf token = {0};
    uint8_t signature[32];
    cgw_base64url_encode(&token, cgw_text_of(header));
    cgw_buf_putc(&token, '.');
    cgw_base64url_encode(&token, cgw_text_of(claims));
    HMAC(EVP_sha256(), SECRET, strlen(SECRET), (const uint8_t *)token.at, token.len, signature, NULL);
    cgw_buf_putc(&token, '.');
    cgw_base64url_encode(&token, CGW_KEY(signature));
    return cgw_buf_take(&token);
}

static cgw_token_result verify(const char *token)
{
    cgw_keys keys = {0};
    cgw_keys_from_secret(&keys, SECRET);
    cgw_identity_unref(identity);
    identity = NULL;
    cgw_jwt jwt;
    cgw_token_result result = cgw_jwt_parse(&jwt, token, use, &cause)
                                  ? cgw_jwt_verify(&jwt, &keys, &config, NOW_MS, &identity, &cause)
                                  : CGW_TOKEN_MALFORMED;
    cgw_jwt_free(&jwt);
    cgw_keys_free(&keys);
    assert_int_equal(identity != NULL, result == CGW_TOKEN_GOOD);
    return result;
}

static cgw_token_result verify_parts(const char *header, const char *claims)
{
    char *token = token_of(header, claims);
    cgw_token_result result = verify(token);
    free(token);
    return result;
}

static cgw_token_result verify_claims(const char *claims)
{
    return verify_parts(HEADER, claims);
}

TEST(a_good_token_gives_its_user_claims_and_times)
{
    assert_int_equal(
        verify_claims("{\"sub\": \"Zo\\u00eb\", \"iat\": 900, \"exp\": 1000.5, \"n\": 18446744073709551616}"),
        CGW_TOKEN_GOOD);
    assert_string_equal(identity->user, "Zo\xC3\xAB");
    assert_string_equal(identity->claims,
                        "{\"sub\":\"Zo\\u00eb\",\"iat\":900,\"exp\":1000.5,\"n\":18446744073709551616}");
    assert_int_equal(identity->issued_ms, 900000);
    assert_int_equal(identity->expires_ms, 1000500);
}

TEST(exp_is_exact_and_nbf_has_an_allowance)
{
    assert_int_equal(verify_claims("{\"sub\":\"a\",\"exp\":1001}"), CGW_TOKEN_GOOD);
    assert_int_equal(verify_claims("{\"sub\":\"a\",\"exp\":1000}"), CGW_TOKEN_TOO_OLD);
    assert_string_equal(cause.text, "it has expired: its \"exp\" is 1000; expected later than 1000");
    assert_int_equal(verify_claims("{\"sub\":\"a\",\"exp\":0}"), CGW_TOKEN_TOO_OLD);
    assert_int_equal(verify_claims("{\"sub\":\"a\",\"exp\":-1e300}"), CGW_TOKEN_TOO_OLD);
    assert_int_equal(verify_claims("{\"sub\":\"a\",\"exp\":1e300}"), CGW_TOKEN_GOOD);
    assert_int_equal(verify_claims("{\"sub\":\"a\",\"exp\":\"2000\"}"), CGW_TOKEN_MALFORMED);
    assert_int_equal(verify_claims("{\"sub\":\"a\",\"exp\":null}"), CGW_TOKEN_MALFORMED);
    assert_int_equal(verify_claims("{\"sub\":\"a\",\"nbf\":1030}"), CGW_TOKEN_GOOD);
    assert_int_equal(identity->expires_ms, 0);
    assert_int_equal(verify_claims("{\"sub\":\"a\",\"nbf\":1031}"), CGW_TOKEN_UNFIT);
}

TEST(a_wrong_issuer_or_audience_is_named_beside_the_right_one)
{
    config.provider.issuer = "https://id";
    config.provider.audience = (cgw_strings){(char *[]){"app", "desk"}, 2};
    assert_int_equal(verify_claims("{\"sub\":\"a\",\"iss\":\"https://id\",\"aud\":[\"x\",\"desk\"]}"),
                     CGW_TOKEN_GOOD);
    assert_int_equal(verify_claims("{\"sub\":\"a\",\"iss\":\"https://id/\",\"aud\":\"app\"}"),
                     CGW_TOKEN_UNFIT);
    assert_string_equal(cause.text, "its \"iss\" is \"https://id/\"; expected \"https://id\"");
    assert_int_equal(verify_claims("{\"sub\":\"a\",\"iss\":[\"https://id\"],\"aud\":\"app\"}"),
                     CGW_TOKEN_UNFIT);
    assert_int_equal(verify_claims("{\"sub\":\"a\",\"iss\":\"https://id\",\"aud\":[\"apps\"]}"),
                     CGW_TOKEN_UNFIT);
    assert_string_equal(cause.text, "its \"aud\" is [\"apps\"]; expected \"app\" or \"desk\"");
    assert_int_equal(verify_claims("{\"sub\":\"a\",\"iss\":\"https://id\"}"), CGW_TOKEN_UNFIT);
    assert_string_equal(cause.text, "its \"aud\" is missing; expected \"app\" or \"desk\"");
}

TEST(the_user_is_one_unambiguous_name)
{
    const char *unfit[] = {"{}",
                           "{\"sub\":\"\"}",
                           "{\"sub\":[\"a\"]}",
                           "{\"sub\":null}",
                           "{\"sub\":true}",
                           "{\"sub\":\"a\\u0000b\"}",
                           "{\"sub\":\"\\ud800\"}",
                           "{\"sub\":\"a\",\"sub\":\"b\"}",
                           "[]",
                           "",
                           "{"};
    for (size_t i = 0; i < CGW_COUNT(unfit); i++)
        assert_int_not_equal(verify_claims(unfit[i]), CGW_TOKEN_GOOD);
    config.provider.user_claim = "account.id";
    assert_int_equal(verify_claims("{\"sub\":\"a\",\"account\":{\"id\":42}}"), CGW_TOKEN_GOOD);
    assert_string_equal(identity->user, "42");
}

TEST(the_key_decides_the_algorithm)
{
    assert_int_equal(verify_parts("{\"alg\":\"RS256\"}", "{\"sub\":\"a\"}"), CGW_TOKEN_NO_KEY);
    assert_string_equal(cause.text, "its algorithm is RS256; expected HS256");
    const char *headers[] = {"{\"alg\":\"none\"}",
                             "{\"alg\":\"HS512\"}",
                             "{\"alg\":\"hs256\"}",
                             "{\"alg\":1}",
                             "{}",
                             "[]",
                             "{\"alg\":\"HS256\",\"crit\":[\"b64\"]}"};
    for (size_t i = 0; i < CGW_COUNT(headers); i++)
        assert_int_equal(verify_parts(headers[i], "{\"sub\":\"a\"}"), CGW_TOKEN_MALFORMED);
}

TEST(no_part_of_a_token_can_be_cut_or_changed)
{
    char *token = token_of(HEADER, "{\"sub\":\"alice\"}");
    size_t len = strlen(token);
    for (size_t at = 0; at < len; at++) {
        char original = token[at];
        const char replacements[] = {'\0', '=', '.', ' ', '\xFF', original == 'A' ? 'g' : 'A'};
        for (size_t i = 0; i < sizeof replacements; i++) {
            token[at] = replacements[i];
            assert_int_equal(verify(token) == CGW_TOKEN_GOOD, token[at] == original);
        }
        token[at] = original;
    }
    free(token);
}

TEST(the_size_limit_holds_to_the_byte)
{
    for (int padding = 12200; padding < 12260; padding++) {
        char *claims = cgw_format("{\"sub\":\"%0*d\"}", padding, 0);
        char *token = token_of(HEADER, claims);
        assert_int_equal(verify(token),
                         strlen(token) <= CGW_TOKEN_MAX ? CGW_TOKEN_GOOD : CGW_TOKEN_MALFORMED);
        free(token);
        free(claims);
    }
    assert_non_null(strstr(cause.text, "the limit is 16384"));
}

TEST(a_signed_token_passes_the_same_configuration)
{
    cgw_required_claim required = {"client_id", {(char *[]){"desk"}, 1}};
    config.provider = (cgw_provider){"id", {(char *[]){"app"}, 1}, {&required, 1}, .user_claim = "a.b"};
    char *token = cgw_jwt_sign(&config, "alice", "{\"roles\": [\"x\"]}", NOW_MS, 60000, &cause);
    assert_int_equal(verify(token), CGW_TOKEN_GOOD);
    assert_string_equal(identity->user, "alice");
    assert_non_null(strstr(identity->claims, "\"roles\":[\"x\"]"));
    assert_int_equal(identity->expires_ms, NOW_MS + 60000);
    free(token);

    assert_null(cgw_jwt_sign(&config, "alice", "roles=x", NOW_MS, 60000, &cause));
    assert_non_null(strstr(cause.text, "--claims must be a JSON object"));
    assert_null(cgw_jwt_sign(&config, "\xFF", NULL, NOW_MS, 60000, &cause));
    assert_null(cgw_jwt_sign(&config, "", NULL, NOW_MS, 60000, &cause));
}

#define EVENT "\"events\":{\"http://schemas.openid.net/event/backchannel-logout\":{}}"

static cgw_token_result verify_typed(const char *type, const char *claims)
{
    CGW_AUTO_FREE char *header = cgw_format("{\"alg\":\"HS256\",\"typ\":%s}", type);
    return verify_parts(header, claims);
}

TEST(a_token_of_another_type_is_no_access_token)
{
    const char *good[] = {"\"JWT\"", "\"at+jwt\"", "\"application/AT+JWT\"", "null", "\"access\"",
                          "\"\"",    "[\"JWT\"]"};
    const char *bad[] = {"\"logout+jwt\"", "\"Application/SecEvent+JWT\"", "\"dpop+jwt\"", "\"cat+jwt\"",
                         "\"logout+jwt; v=1\""};
    for (size_t i = 0; i < CGW_COUNT(good); i++)
        assert_int_equal(verify_typed(good[i], "{\"sub\":\"a\",\"typ\":\"Bearer\"}"), CGW_TOKEN_GOOD);
    for (size_t i = 0; i < CGW_COUNT(bad); i++)
        assert_int_equal(verify_typed(bad[i], "{\"sub\":\"a\"}"), CGW_TOKEN_MALFORMED);
    const char *marks[] = {"\"typ\":\"Refresh\"",
                           "\"typ\":\"Offline\"",
                           "\"typ\":\"Logout\"",
                           "\"typ\":\"reset-credentials\"",
                           "\"token_type\":\"refresh\"",
                           "\"token_use\":\"refresh_token\"",
                           "\"events\":{\"https://example.com/account-disabled\":{}}",
                           "\"events\":{\"urn:ietf:params:scim:event:create\":{}}",
                           (EVENT)};
    for (size_t i = 0; i < CGW_COUNT(marks); i++) {
        CGW_AUTO_FREE char *claims = cgw_format("{\"sub\":\"a\",%s}", marks[i]);
        assert_int_equal(verify_claims(claims), CGW_TOKEN_UNFIT);
    }
    const char *harmless[] = {"\"typ\":\"ID\"", "\"typ\":\"staff\"", "\"token_use\":\"id\"",
                              "\"events\":[\"https://example.com/gala\"]", "\"events\":{\"gala\":{}}"};
    for (size_t i = 0; i < CGW_COUNT(harmless); i++) {
        CGW_AUTO_FREE char *claims = cgw_format("{\"sub\":\"a\",%s}", harmless[i]);
        assert_int_equal(verify_claims(claims), CGW_TOKEN_GOOD);
    }
    cgw_required_claim required = {"typ", {(char *[]){"Offline"}, 1}};
    config.provider.claims = (cgw_required_claims){&required, 1};
    assert_int_equal(verify_claims("{\"sub\":\"a\",\"typ\":\"Offline\"}"), CGW_TOKEN_GOOD);
    assert_int_equal(verify_claims("{\"sub\":\"a\",\"typ\":\"Refresh\"}"), CGW_TOKEN_UNFIT);
    assert_string_equal(cause.text, "its \"typ\" is \"Refresh\"; expected \"Offline\"");
}

TEST(a_prefix_goes_before_the_user_and_cannot_be_spelled_by_another_issuer)
{
    config.provider.user_prefix = "p:";
    config.provider.longer_prefixes = (cgw_strings){(char *[]){"p:q:"}, 1};
    assert_int_equal(verify_claims("{\"sub\":\"q\",\"iss\":\"id\",\"sid\":\"s\",\"jti\":7}"), CGW_TOKEN_GOOD);
    assert_string_equal(identity->user, "p:q");
    assert_string_equal(identity->subject, "q");
    assert_string_equal(identity->issuer, "id");
    assert_string_equal(identity->sid, "s");
    assert_string_equal(identity->jti, "7");
    assert_int_equal(verify_claims("{\"sub\":\"q:a\"}"), CGW_TOKEN_UNFIT);
}

TEST(a_logout_token_names_a_user_or_a_sign_in)
{
    use = CGW_LOGOUT_TOKEN;
    cgw_required_claim required = {"client_id", {(char *[]){"desk"}, 1}};
    config.provider = (cgw_provider){.claims = {&required, 1}, .user_claim = "sub", .user_prefix = "p:"};
    assert_int_equal(verify_typed("\"logout+jwt\"", "{\"sub\":\"a\",\"iat\":999," EVENT "}"), CGW_TOKEN_GOOD);
    assert_string_equal(identity->user, "p:a");
    assert_int_equal(identity->issued_ms, 999000);
    assert_int_equal(verify_claims("{\"sid\":\"s\",\"iat\":1030," EVENT "}"), CGW_TOKEN_GOOD);
    assert_null(identity->user);
    config.provider.user_claim = "email";
    assert_int_equal(verify_claims("{\"sub\":\"a\",\"iat\":999," EVENT "}"), CGW_TOKEN_GOOD);
    assert_null(identity->user);
    assert_string_equal(identity->subject, "a");
}

TEST(nothing_else_is_a_logout_token)
{
    use = CGW_LOGOUT_TOKEN;
    const char *bad[] = {"{\"sub\":\"a\",\"iat\":999}",
                         "{\"sub\":\"a\",\"iat\":999,\"events\":{\"other\":{}}}",
                         "{\"sub\":\"a\"," EVENT "}",
                         "{\"iat\":999," EVENT "}",
                         "{\"sub\":\"a\",\"iat\":1031," EVENT "}",
                         "{\"sub\":\"a\",\"iat\":999,\"exp\":1000," EVENT "}",
                         "{\"sub\":\"a\",\"iat\":999,\"nonce\":\"n\"," EVENT "}"};
    for (size_t i = 0; i < CGW_COUNT(bad); i++)
        assert_int_not_equal(verify_claims(bad[i]), CGW_TOKEN_GOOD);
    const char *for_desk = "{\"sub\":\"a\",\"iat\":999,\"aud\":\"desk\"," EVENT "}";
    assert_int_equal(verify_typed("\"at+jwt\"", for_desk), CGW_TOKEN_MALFORMED);
    config.provider.audience = (cgw_strings){(char *[]){"app"}, 1};
    assert_int_equal(verify_claims(for_desk), CGW_TOKEN_UNFIT);
    config.logout_audience = (cgw_strings){(char *[]){"desk"}, 1};
    assert_int_equal(verify_claims(for_desk), CGW_TOKEN_GOOD);
    config.provider.issuer = "id";
    assert_int_equal(verify_claims(for_desk), CGW_TOKEN_UNFIT);
}

TEST(a_damaged_jwt_is_still_no_opaque_token)
{
    assert_true(cgw_token_is_jwt("eyJhbGciOiJub25lIn0.e30."));
    assert_true(cgw_token_is_jwt("eyJhbGciOiJub25lIn0=.!"));
    assert_true(cgw_token_is_jwt("eyJhbGciOiJub25lIn0.a.b.c.d"));
    assert_false(cgw_token_is_jwt("eyJlbmMiOiJ4In0..b.c.d")); /* {"enc":"x"} */
    assert_false(cgw_token_is_jwt("v1.abcd.efgh"));
    assert_false(cgw_token_is_jwt("e30"));
    assert_false(cgw_token_is_jwt(".."));
}

#define FRESH(name) cmocka_unit_test_setup_teardown(name, reset, reset)

int main(void)
{
    const struct CMUnitTest tests[] = {
        FRESH(a_good_token_gives_its_user_claims_and_times),
        FRESH(exp_is_exact_and_nbf_has_an_allowance),
        FRESH(a_wrong_issuer_or_audience_is_named_beside_the_right_one),
        FRESH(the_user_is_one_unambiguous_name),
        FRESH(the_key_decides_the_algorithm),
        FRESH(no_part_of_a_token_can_be_cut_or_changed),
        FRESH(the_size_limit_holds_to_the_byte),
        FRESH(a_signed_token_passes_the_same_configuration),
        FRESH(a_token_of_another_type_is_no_access_token),
        FRESH(a_prefix_goes_before_the_user_and_cannot_be_spelled_by_another_issuer),
        FRESH(a_logout_token_names_a_user_or_a_sign_in),
        FRESH(nothing_else_is_a_logout_token),
        FRESH(a_damaged_jwt_is_still_no_opaque_token),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
