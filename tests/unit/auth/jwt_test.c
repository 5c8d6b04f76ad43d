/* Tokens under a shared secret. tests/e2e/identity has the other algorithms, from another library. */
#include <openssl/hmac.h>

#include "auth/jwt.h"
#include "base/alloc.h"
#include "unit.h"

#define SECRET "0123456789abcdef0123456789abcdef"
#define HEADER "{\"alg\":\"HS256\"}"

enum { NOW_MS = 1000000 };

static cgw_jwt_config config;
static cgw_error cause;
static cgw_identity *identity;

static int reset(__attribute__((unused)) void **state)
{
    config = (cgw_jwt_config){.secret = SECRET, .user_claim = "sub"};
    cgw_identity_unref(identity);
    identity = NULL;
    return 0;
}

static void add_base64url(cgw_buf *out, const void *bytes, size_t len)
{
    char *text = NULL;
    size_t text_len = 0;
    assert_true(cjose_base64url_encode(bytes, len, &text, &text_len, NULL));
    cgw_buf_add(out, (cgw_text){text, text_len});
    free(text);
}

static char *token_of(const char *header, const char *claims)
{
    cgw_buf token = {0};
    uint8_t signature[32];
    add_base64url(&token, header, strlen(header));
    cgw_buf_putc(&token, '.');
    add_base64url(&token, claims, strlen(claims));
    HMAC(EVP_sha256(), SECRET, strlen(SECRET), (const uint8_t *)token.at, token.len, signature, NULL);
    cgw_buf_putc(&token, '.');
    add_base64url(&token, signature, sizeof signature);
    return cgw_buf_take(&token);
}

static cgw_jwt_result verify(const char *token)
{
    cgw_keys keys = {0};
    assert_true(cgw_keys_from_secret(&keys, SECRET, &cause));
    cgw_identity_unref(identity);
    cgw_jwt_result result = cgw_jwt_verify(token, &keys, &config, NOW_MS, &identity, &cause);
    cgw_keys_free(&keys);
    assert_int_equal(identity != NULL, result == CGW_JWT_GOOD);
    return result;
}

static cgw_jwt_result verify_parts(const char *header, const char *claims)
{
    char *token = token_of(header, claims);
    cgw_jwt_result result = verify(token);
    free(token);
    return result;
}

static cgw_jwt_result verify_claims(const char *claims)
{
    return verify_parts(HEADER, claims);
}

TEST(a_good_token_gives_its_user_claims_and_times)
{
    assert_int_equal(
        verify_claims("{\"sub\": \"Zo\\u00eb\", \"iat\": 900, \"exp\": 1000.5, \"n\": 18446744073709551616}"),
        CGW_JWT_GOOD);
    assert_string_equal(identity->user, "Zo\xC3\xAB");
    assert_string_equal(identity->claims,
                        "{\"sub\":\"Zo\\u00eb\",\"iat\":900,\"exp\":1000.5,\"n\":18446744073709551616}");
    assert_int_equal(identity->issued_ms, 900000);
    assert_int_equal(identity->expires_ms, 1000500);
}

TEST(exp_is_exact_and_nbf_has_an_allowance)
{
    assert_int_equal(verify_claims("{\"sub\":\"a\",\"exp\":1001}"), CGW_JWT_GOOD);
    assert_int_equal(verify_claims("{\"sub\":\"a\",\"exp\":1000}"), CGW_JWT_EXPIRED);
    assert_string_equal(cause.text, "it has expired: its \"exp\" is 1000; expected later than 1000");
    assert_int_equal(verify_claims("{\"sub\":\"a\",\"exp\":0}"), CGW_JWT_EXPIRED);
    assert_int_equal(verify_claims("{\"sub\":\"a\",\"exp\":-1e300}"), CGW_JWT_EXPIRED);
    assert_int_equal(verify_claims("{\"sub\":\"a\",\"exp\":1e300}"), CGW_JWT_GOOD);
    assert_int_equal(verify_claims("{\"sub\":\"a\",\"exp\":\"2000\"}"), CGW_JWT_MALFORMED);
    assert_int_equal(verify_claims("{\"sub\":\"a\",\"exp\":null}"), CGW_JWT_MALFORMED);
    assert_int_equal(verify_claims("{\"sub\":\"a\",\"nbf\":1030}"), CGW_JWT_GOOD);
    assert_int_equal(identity->expires_ms, 0);
    assert_int_equal(verify_claims("{\"sub\":\"a\",\"nbf\":1031}"), CGW_JWT_UNFIT);
}

TEST(a_wrong_issuer_or_audience_is_named_beside_the_right_one)
{
    config.issuer = "https://id";
    config.audience = (cgw_strings){(char *[]){"app", "desk"}, 2};
    assert_int_equal(verify_claims("{\"sub\":\"a\",\"iss\":\"https://id\",\"aud\":[\"x\",\"desk\"]}"),
                     CGW_JWT_GOOD);
    assert_int_equal(verify_claims("{\"sub\":\"a\",\"iss\":\"https://id/\",\"aud\":\"app\"}"), CGW_JWT_UNFIT);
    assert_string_equal(cause.text, "its \"iss\" is \"https://id/\"; expected \"https://id\"");
    assert_int_equal(verify_claims("{\"sub\":\"a\",\"iss\":[\"https://id\"],\"aud\":\"app\"}"),
                     CGW_JWT_UNFIT);
    assert_int_equal(verify_claims("{\"sub\":\"a\",\"iss\":\"https://id\",\"aud\":[\"apps\"]}"),
                     CGW_JWT_UNFIT);
    assert_string_equal(cause.text, "its \"aud\" is [\"apps\"]; expected \"app\" or \"desk\"");
    assert_int_equal(verify_claims("{\"sub\":\"a\",\"iss\":\"https://id\"}"), CGW_JWT_UNFIT);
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
        assert_int_not_equal(verify_claims(unfit[i]), CGW_JWT_GOOD);
    config.user_claim = "account.id";
    assert_int_equal(verify_claims("{\"sub\":\"a\",\"account\":{\"id\":42}}"), CGW_JWT_GOOD);
    assert_string_equal(identity->user, "42");
}

TEST(the_key_decides_the_algorithm)
{
    assert_int_equal(verify_parts("{\"alg\":\"RS256\"}", "{\"sub\":\"a\"}"), CGW_JWT_NO_KEY);
    assert_string_equal(cause.text, "its algorithm is RS256; expected HS256");
    const char *headers[] = {"{\"alg\":\"none\"}",
                             "{\"alg\":\"HS512\"}",
                             "{\"alg\":\"hs256\"}",
                             "{\"alg\":1}",
                             "{}",
                             "[]",
                             "{\"alg\":\"HS256\",\"crit\":[\"b64\"]}"};
    for (size_t i = 0; i < CGW_COUNT(headers); i++)
        assert_int_equal(verify_parts(headers[i], "{\"sub\":\"a\"}"), CGW_JWT_MALFORMED);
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
            assert_int_equal(verify(token) == CGW_JWT_GOOD, token[at] == original);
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
        assert_int_equal(verify(token), strlen(token) <= CGW_TOKEN_MAX ? CGW_JWT_GOOD : CGW_JWT_MALFORMED);
        free(token);
        free(claims);
    }
    assert_non_null(strstr(cause.text, "the limit is 16384"));
}

TEST(a_signed_token_passes_the_same_configuration)
{
    config = (cgw_jwt_config){
        .secret = SECRET, .user_claim = "a.b", .issuer = "id", .audience = {(char *[]){"app"}, 1}};
    char *token = cgw_jwt_sign(&config, "alice", "{\"roles\": [\"x\"]}", NOW_MS, 60000, &cause);
    assert_int_equal(verify(token), CGW_JWT_GOOD);
    assert_string_equal(identity->user, "alice");
    assert_non_null(strstr(identity->claims, "\"roles\":[\"x\"]"));
    assert_int_equal(identity->expires_ms, NOW_MS + 60000);
    free(token);

    assert_null(cgw_jwt_sign(&config, "alice", "roles=x", NOW_MS, 60000, &cause));
    assert_non_null(strstr(cause.text, "--claims must be a JSON object"));
    assert_null(cgw_jwt_sign(&config, "\xFF", NULL, NOW_MS, 60000, &cause));
    assert_null(cgw_jwt_sign(&config, "", NULL, NOW_MS, 60000, &cause));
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
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
