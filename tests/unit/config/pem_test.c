#include <openssl/core_names.h>
#include <openssl/pem.h>

#include "base/alloc.h"
#include "config/file.h"
#include "sample.h"

/* Writes NAME.crt, NAME.key, NAME.pub and NAME.locked, and frees `key`. */
static void write_identity(const char *name, EVP_PKEY *key, long lifetime_s)
{
    X509 *cert = X509_new();
    X509_set_pubkey(cert, key);
    X509_gmtime_adj(X509_getm_notBefore(cert), -7200);
    X509_gmtime_adj(X509_getm_notAfter(cert), lifetime_s);
    assert_true(X509_sign(cert, key, EVP_sha256()));
    static const char *const endings[] = {"crt", "key", "pub", "locked"};
    BIO *files[CGW_COUNT(endings)];
    for (size_t i = 0; i < CGW_COUNT(files); i++) {
        char *path = cgw_format("%s.%s", name, endings[i]);
        files[i] = BIO_new_file(path, "w");
        free(path);
    }
    assert_true(PEM_write_bio_X509(files[0], cert));
    assert_true(PEM_write_bio_PrivateKey(files[1], key, NULL, NULL, 0, NULL, NULL));
    assert_true(PEM_write_bio_PUBKEY(files[2], key));
    assert_true(PEM_write_bio_PrivateKey(files[3], key, EVP_aes_128_cbc(), NULL, 0, NULL, "passphrase"));
    for (size_t i = 0; i < CGW_COUNT(files); i++)
        BIO_free(files[i]);
    X509_free(cert);
    EVP_PKEY_free(key);
}

static void write_usual(const char *name)
{
    write_identity(name, EVP_EC_gen("P-256"), 3600);
}

TEST(the_bad_half_of_a_tls_pair_is_named)
{
    write_usual("a");
    write_usual("b");
    write_identity("old", EVP_EC_gen("P-256"), -3600);
    const cgw_config *config = must_parse("tls: {cert: a.crt, key_file: a.key}");
    assert_has(config->tls.cert, "BEGIN CERTIFICATE");
    assert_has(config->tls.key, "BEGIN PRIVATE KEY");
    assert_int_equal(config->sources.count, 3);
    assert_fault("tls: {cert: ^a.key, key: a.crt}", "a.key holds no certificate (OpenSSL: no start line)");
    assert_fault("tls: {cert: a.crt, key: ^a.pub}", "a.pub holds no private key");
    assert_fault("tls: {cert: ^~/a.crt, key: a.key}", "${HOME}");
    assert_fault("brokers: {a: {url: 'amqps://a', ca: ^$CERTS/a.crt}}", "${NAME}");
    assert_fault("tls: {cert: a.crt, key: ^a.locked}", "a.locked has a passphrase");
    assert_fault("tls: {cert: a.crt, key: ^b.key}", "does not belong");
    assert_fault("tls: {cert: ^absent.crt, key: a.key}", "absent.crt: No such file");
    assert_fault("tls: ^{cert: a.crt}", "\"key\" is missing");
    assert_warning(ROUTE "tls: {cert: ^old.crt, key: old.key}", "has expired");
}

TEST(a_tls_pair_must_suit_the_library_that_serves_it)
{
    static const char *const unserved[] = {"brainpoolP256r1", "secp256k1", "P-224"};
    for (size_t i = 0; i < CGW_COUNT(unserved); i++) {
        write_identity("a", EVP_EC_gen(unserved[i]), 3600);
        assert_fault("tls: {cert: a.crt, key: ^a.key}", "GnuTLS");
        must_parse("brokers: {a: {url: 'amqps://a', cert: a.crt, key: a.key}}");
    }
    EVP_PKEY *served[] = {EVP_EC_gen("P-384"), EVP_EC_gen("P-521"), EVP_RSA_gen(2048)};
    for (size_t i = 0; i < CGW_COUNT(served); i++) {
        write_identity("a", served[i], 3600);
        must_parse("tls: {cert: a.crt, key: a.key}");
    }
}

TEST(a_new_certificate_needs_no_restart_but_tls_itself_does)
{
    write_usual("a");
    write_usual("b");
    cgw_config *running = cgw_config_ref((cgw_config *)must_parse("tls: {cert: a.crt, key: a.key}"));
    assert_null(cgw_config_restart_key(running, must_parse("tls: {cert: b.crt, key: b.key}")));
    assert_string_equal(cgw_config_restart_key(running, must_parse(ROUTE)), "tls");
    cgw_config_unref(running);
}

TEST(a_public_key_is_taken_in_each_form)
{
    write_usual("a");
    char *expected = cgw_strdup(must_parse("auth: {jwt: {public_key: a.pub}}")->auth.jwt.at->public_key);
    assert_has(expected, "BEGIN PUBLIC KEY");
    setenv("KEY", expected, 1);
    assert_string_equal(must_parse("auth: {jwt: {public_key: '${KEY}'}}")->auth.jwt.at->public_key, expected);
    assert_string_equal(must_parse("auth: {jwt: {public_key_file: a.crt}}")->auth.jwt.at->public_key,
                        expected);
    free(expected);
}

TEST(a_public_key_that_cannot_verify_is_refused)
{
    write_identity("curve", EVP_EC_gen("secp256k1"), 3600);
    write_identity("small", EVP_RSA_gen(1024), 3600);
    assert_fault("auth: {jwt: {public_key: ^curve.pub}}", "P-256");
    assert_fault("auth: {jwt: {public_key: ^small.pub}}", "2048 to 8192 bits");
    assert_fault("auth: {jwt: {public_key: ^small.key}}", "holds a private key");
    assert_fault("auth: {jwt: {public_key: ^-----BEGIN PUBLIC KEY-----}}", "holds no public key");
    write_file("words.txt", "a key");
    assert_fault("auth: {jwt: {public_key: ^words.txt}}", "holds no public key");
    assert_fault("auth: {jwt: {secret: a, ca: ^small.crt}}", "jwks_url");
}

/* Writes `before`, and then the file `name` with `line_end` for each line break, to "saved.pem". */
static void save_again(const char *before, const char *name, const char *line_end)
{
    cgw_buf clean = {0};
    cgw_buf saved = {0};
    assert_true(cgw_file_read(name, &clean, &(cgw_error){0}));
    cgw_buf_puts(&saved, before);
    for (size_t i = 0; i < clean.len; i++)
        cgw_buf_add(&saved, clean.at[i] == '\n' ? cgw_text_of(line_end) : (cgw_text){clean.at + i, 1});
    write_file("saved.pem", cgw_buf_string(&saved));
    cgw_buf_free(&clean);
    cgw_buf_free(&saved);
}

TEST(a_file_that_was_saved_again_is_read_or_refused)
{
    static const char *const uses[][2] = {
        {"a.crt", "tls: {cert: ^saved.pem, key: a.key}"},
        {"a.key", "tls: {cert: a.crt, key: ^saved.pem}"},
        {"a.pub", "auth: {jwt: {public_key: ^saved.pem}}"},
    };
    static const char *const bad_line_ends[] = {"\r", "\\n", " ", "\n\t"};
    write_usual("a");
    for (size_t use = 0; use < CGW_COUNT(uses); use++) {
        save_again("\uFEFFBag Attributes\r\n", uses[use][0], " \r\n");
        must_parse(uses[use][1]);
        for (size_t end = 0; end < CGW_COUNT(bad_line_ends); end++) {
            save_again("", uses[use][0], bad_line_ends[end]);
            assert_fault(uses[use][1], "LF or CR LF line breaks");
        }
    }
}

TEST(every_certificate_of_a_chain_must_be_whole)
{
    static const char text[] = "tls: {cert: ^saved.pem, key: a.key}";
    write_usual("a");
    write_usual("b");
    char *first = cgw_strdup(must_parse("tls: {cert: a.crt, key: a.key}")->tls.cert);
    save_again(first, "b.crt", "\n");
    must_parse(text);
    save_again(first, "b.crt", "\n>");
    assert_fault(text, "damaged");
    first[strlen(first) - 1] = '\0';
    save_again(first, "b.crt", "\n");
    assert_fault(text, "damaged");
    free(first);
}

/* Only the public half, which need not be a product of primes. */
static void write_rsa_of(int bits)
{
    unsigned char modulus[1025] = {0};
    unsigned exponent = 65537;
    BIGNUM *number = BN_new();
    assert_true(BN_set_bit(number, bits - 1) && BN_bn2nativepad(number, modulus, sizeof modulus) > 0);
    OSSL_PARAM parts[] = {OSSL_PARAM_BN(OSSL_PKEY_PARAM_RSA_N, modulus, sizeof modulus),
                          OSSL_PARAM_uint(OSSL_PKEY_PARAM_RSA_E, &exponent), OSSL_PARAM_END};
    EVP_PKEY_CTX *maker = EVP_PKEY_CTX_new_from_name(NULL, "RSA", NULL);
    EVP_PKEY *key = NULL;
    BIO *file = BIO_new_file("rsa.pub", "w");
    assert_true(EVP_PKEY_fromdata_init(maker) && EVP_PKEY_fromdata(maker, &key, EVP_PKEY_PUBLIC_KEY, parts) &&
                PEM_write_bio_PUBKEY(file, key));
    BIO_free(file);
    EVP_PKEY_free(key);
    EVP_PKEY_CTX_free(maker);
    BN_free(number);
}

TEST(an_rsa_key_has_2048_to_8192_bits)
{
    static const char text[] = "auth: {jwt: {public_key: ^rsa.pub}}";
    static const int edges[][2] = {{2048, 2047}, {8192, 8193}};
    for (size_t i = 0; i < CGW_COUNT(edges); i++) {
        write_rsa_of(edges[i][0]);
        must_parse(text);
        write_rsa_of(edges[i][1]);
        assert_fault(text, "2048 to 8192 bits");
    }
}

TEST(a_brokers_tls_files_are_checked_and_are_part_of_its_id)
{
    static const char text[] = "brokers: {b: {url: 'amqps://a', ca: ca.crt, cert: a.crt, key: a.key}}";
    write_usual("a");
    write_usual("ca");
    uint64_t id = must_parse(text)->brokers[0].id;
    assert_true(must_parse(text)->brokers[0].id == id);
    write_usual("ca");
    assert_true(must_parse(text)->brokers[0].id != id);
    assert_fault("brokers: {b: {url: 'amqp://a', ca: ^ca.crt}}", "amqps://");
    assert_fault("brokers: {b: {url: 'amqps://a', cert: ^a.crt}}", "both");
    assert_fault("brokers: {b: {url: 'amqps://a', cert: a.crt, key: ^ca.key}}", "does not belong");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_bad_half_of_a_tls_pair_is_named),
        cmocka_unit_test(a_tls_pair_must_suit_the_library_that_serves_it),
        cmocka_unit_test(a_new_certificate_needs_no_restart_but_tls_itself_does),
        cmocka_unit_test(a_public_key_is_taken_in_each_form),
        cmocka_unit_test(a_public_key_that_cannot_verify_is_refused),
        cmocka_unit_test(a_file_that_was_saved_again_is_read_or_refused),
        cmocka_unit_test(every_certificate_of_a_chain_must_be_whole),
        cmocka_unit_test(an_rsa_key_has_2048_to_8192_bits),
        cmocka_unit_test(a_brokers_tls_files_are_checked_and_are_part_of_its_id),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
