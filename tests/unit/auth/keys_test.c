#include <openssl/pem.h>

#include "auth/discovery.h"
#include "auth/keys.h"
#include "base/alloc.h"
#include "base/buf.h"
#include "unit.h"

/* The generator of P-256, which is a valid public key. */
#define POINT                                                                                                \
    "\"x\":\"axfR8uEsQkf4vOblY6RA8ncDfYEt6zOg9KE5RdiYwpY\",\"y\":\"T-NC4v4af5uO5-tKfA-eFivOM1drMV7Oy7ZAaDe_" \
    "UfU\""

static cgw_error err;

/* The algorithms of the one key in a set, or 0 if it is skipped. */
static unsigned algorithms_of(const char *members)
{
    cgw_keys keys = {0};
    char *document = cgw_format("{\"keys\":[7,{%s}]}", members);
    assert_true(cgw_keys_from_jwks(&keys, cgw_text_of(document), &err));
    unsigned algorithms = keys.count ? keys.at[0].algorithms : 0;
    cgw_keys_free(&keys);
    free(document);
    return algorithms;
}

/* A modulus is only a number here: each "_" stands for six bits that are set. */
static unsigned rsa_algorithms(size_t bytes, const char *more)
{
    cgw_buf members = {0};
    cgw_buf_printf(&members, "\"kty\":\"RSA\",\"e\":\"AQAB\"%s,\"n\":\"", more);
    for (size_t bits = 0; bits < 8 * bytes; bits += 6)
        cgw_buf_putc(&members, '_');
    cgw_buf_puts(&members, "==\"");
    unsigned algorithms = algorithms_of(cgw_buf_string(&members));
    cgw_buf_free(&members);
    return algorithms;
}

TEST(a_key_allows_what_it_says_or_else_what_its_type_can_do)
{
    assert_int_equal(rsa_algorithms(256, ""), CGW_RSA_PKCS1 | CGW_RSA_PSS);
    assert_int_equal(rsa_algorithms(256, ",\"alg\":\"PS256\",\"use\":\"sig\""), CGW_ONLY(CGW_PS256));
    assert_int_equal(rsa_algorithms(256, ",\"alg\":\"RS256\",\"key_ops\":[\"verify\"]"), CGW_ONLY(CGW_RS256));
    assert_int_equal(algorithms_of("\"kty\":\"EC\",\"crv\":\"P-256\"," POINT), CGW_ONLY(CGW_ES256));
}

TEST(keys_that_are_not_for_signatures_are_skipped)
{
    assert_int_equal(rsa_algorithms(256, ",\"use\":\"enc\""), 0);
    assert_int_equal(rsa_algorithms(256, ",\"alg\":\"RSA-OAEP\""), 0);
    assert_int_equal(rsa_algorithms(256, ",\"alg\":\"HS256\""), 0);
    assert_int_equal(rsa_algorithms(256, ",\"key_ops\":[\"wrapKey\"]"), 0);
    assert_int_equal(algorithms_of("\"kty\":\"OKP\",\"crv\":\"X25519\"," POINT), 0);
    assert_int_equal(algorithms_of("\"kty\":\"EC\",\"crv\":\"P-256\",\"alg\":\"ES384\"," POINT), 0);
    assert_int_equal(algorithms_of("\"kty\":\"oct\",\"k\":\"c2VjcmV0\",\"alg\":\"HS256\""), 0);
}

TEST(weak_huge_and_broken_keys_are_skipped)
{
    assert_int_equal(rsa_algorithms(255, ""), 0);
    assert_int_equal(rsa_algorithms(256, ",\"e\":\"AQ\""), 0);
    assert_int_equal(algorithms_of("\"kty\":\"OKP\",\"crv\":\"Ed448\"," POINT), 0);
    char *bits_2047 = cgw_format("\"kty\":\"RSA\",\"e\":\"AQAB\",\"n\":\"f%0*dw\"", 340, 0);
    assert_int_equal(algorithms_of(bits_2047), 0);
    free(bits_2047);
    assert_int_not_equal(rsa_algorithms(1024, ""), 0);
    assert_int_equal(rsa_algorithms(1025, ""), 0);
    assert_int_equal(algorithms_of("\"kty\":\"RSA\",\"e\":\"AQAB\",\"n\":\"A=AA\""), 0);
    assert_int_equal(algorithms_of("\"kty\":\"EC\",\"crv\":\"P-384\"," POINT), 0);
    assert_int_equal(algorithms_of("\"kty\":\"EC\",\"crv\":\"P-256\",\"x\":\"AQ\",\"y\":\"AQ\""), 0);
    assert_int_equal(algorithms_of("\"kty\":\"EC\",\"crv\":\"P-256\""), 0);
}

TEST(a_set_is_cut_off_at_its_limit)
{
    cgw_buf document = {0};
    cgw_buf_puts(&document, "\xEF\xBB\xBF{\"keys\":[null");
    for (int i = 0; i <= CGW_KEYS_MAX; i++)
        cgw_buf_puts(&document, ",{\"kty\":\"EC\",\"crv\":\"P-256\"," POINT "}");
    cgw_buf_puts(&document, "]}");
    cgw_keys keys = {0};
    assert_true(cgw_keys_from_jwks(&keys, cgw_buf_text(&document), &err));
    assert_int_equal(keys.count, CGW_KEYS_MAX);
    cgw_keys_free(&keys);
    cgw_buf_free(&document);
}

TEST(another_document_gets_its_fix)
{
    cgw_keys keys = {0};
    assert_false(cgw_keys_from_jwks(&keys, CGW_TEXT("<html>"), &err));
    assert_false(cgw_keys_from_jwks(&keys, CGW_TEXT("{\"jwks_uri\":\"https://id/certs\"}"), &err));
    assert_string_equal(err.text, "it is a discovery document; use its jwks_uri, https://id/certs");
}

static bool discovers(const char *issuer, const char *named, const char *jwks_uri)
{
    CGW_AUTO_FREE char *document = cgw_format("{\"issuer\":\"%s\",\"jwks_uri\":\"%s\"}", named, jwks_uri);
    CGW_AUTO_FREE char *url = cgw_discovery_read(cgw_text_of(document), issuer, &err);
    return cgw_text_is(cgw_text_of(url), jwks_uri);
}

TEST(discovery_believes_only_its_own_issuer_and_stays_on_https)
{
    assert_true(discovers("https://id", "https://id", "https://keys/certs"));
    assert_true(discovers("http://id", "http://id", "http://id/certs"));
    assert_false(discovers("https://id", "https://id", "http://id/certs"));
    assert_false(discovers("http://id", "http://id", "ftp://id/certs"));
    assert_false(discovers("https://id", "https://id/", "https://id/certs"));
    assert_string_equal(err.text,
                        "its \"issuer\" is \"https://id/\"; expected \"https://id\", to the letter");
    assert_null(cgw_discovery_read(CGW_TEXT("{\"issuer\":\"https://id\"}"), "https://id", &err));
}

/* Takes `key`. */
static bool pem_is_accepted(EVP_PKEY *key)
{
    BIO *text = BIO_new(BIO_s_mem());
    char *pem = NULL;
    PEM_write_bio_PUBKEY(text, key);
    BIO_write(text, "", 1);
    BIO_get_mem_data(text, &pem);
    cgw_keys keys = {0};
    bool accepted = cgw_keys_from_pem(&keys, pem, &err);
    cgw_keys_free(&keys);
    BIO_free(text);
    EVP_PKEY_free(key);
    return accepted;
}

TEST(a_pem_key_must_suit_an_algorithm)
{
    assert_true(pem_is_accepted(EVP_PKEY_Q_keygen(NULL, NULL, "EC", "P-256")));
    assert_false(pem_is_accepted(EVP_PKEY_Q_keygen(NULL, NULL, "EC", "secp256k1")));
    assert_true(pem_is_accepted(EVP_PKEY_Q_keygen(NULL, NULL, "ED25519")));
    assert_false(pem_is_accepted(EVP_PKEY_Q_keygen(NULL, NULL, "X25519")));
    assert_false(pem_is_accepted(EVP_PKEY_Q_keygen(NULL, NULL, "RSA", (size_t)1024)));
    assert_non_null(strstr(err.text, "auth.jwt.public_key must be"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_key_allows_what_it_says_or_else_what_its_type_can_do),
        cmocka_unit_test(keys_that_are_not_for_signatures_are_skipped),
        cmocka_unit_test(weak_huge_and_broken_keys_are_skipped),
        cmocka_unit_test(a_set_is_cut_off_at_its_limit),
        cmocka_unit_test(another_document_gets_its_fix),
        cmocka_unit_test(discovery_believes_only_its_own_issuer_and_stays_on_https),
        cmocka_unit_test(a_pem_key_must_suit_an_algorithm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
