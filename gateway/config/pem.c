/* pem.c: the types of key that hold a certificate or a key. A bad one is named before anything starts. */
#include <openssl/err.h>
#include <openssl/pem.h>

#include "config/checks.h"
#include "config/tls.h"
#include "config/types.h"

enum { PATH_LENGTH_LIKELY = 200 };

/* Keeps OpenSSL from asking for a passphrase on the terminal. */
static char no_passphrase[] = "";

/* Frees `in`, and empties this thread's queue of errors, which libcurl or proton would take for their own.
 * Returns OpenSSL's reason for the last error. */
static const char *end_parsing(BIO *in)
{
    const char *reason = ERR_reason_error_string(ERR_peek_last_error());
    BIO_free(in);
    ERR_clear_error();
    return reason ? reason : "unreadable";
}

typedef struct {
    const char *text;
    const char *name;   /* for a message */
    const char *kept;   /* what the configuration keeps: the text or the path */
    const char *reason; /* OpenSSL's, after parsing has failed */
} pem_source;

static X509 *parse_cert(pem_source *pem)
{
    BIO *in = BIO_new_mem_buf(pem->text, -1);
    X509 *cert = PEM_read_bio_X509(in, NULL, NULL, no_passphrase);
    pem->reason = end_parsing(in);
    return cert;
}

static EVP_PKEY *parse_private_key(pem_source *pem)
{
    BIO *in = BIO_new_mem_buf(pem->text, -1);
    EVP_PKEY *key = PEM_read_bio_PrivateKey(in, NULL, NULL, no_passphrase);
    pem->reason = end_parsing(in);
    return key;
}

/* From a public key in either of its usual forms, or from a certificate. */
static EVP_PKEY *parse_public_key(pem_source *pem)
{
    X509 *cert = parse_cert(pem);
    BIO *in = BIO_new_mem_buf(pem->text, -1);
    EVP_PKEY *key = cert ? X509_get_pubkey(cert) : PEM_read_bio_PUBKEY(in, NULL, NULL, no_passphrase);
    X509_free(cert);
    pem->reason = end_parsing(in);
    return key;
}

/* A `_path` type takes the path of a file only. The others take the PEM text itself too. */
static bool load(const cgw_value *value, pem_source *pem)
{
    const cgw_type *type = value->key->type;
    bool keeps_path = type == &cgw_type_cert_path || type == &cgw_type_private_key_path;
    const char *given = cgw_value_exact(value);
    *pem = (pem_source){.text = given, .name = "the value", .kept = given};
    if (given && !keeps_path && !value->names_file && strstr(given, "-----BEGIN"))
        return true;
    if (!given || !(given = cgw_value_text(value)))
        return false;
    if (strchr(given, '\n') || strstr(given, "-----") || strlen(given) > PATH_LENGTH_LIKELY)
        return cgw_value_refuse(value, "this looks like a key's contents; give the path of a PEM file");
    const char *path = cgw_value_path(value), *text = cgw_value_load(value);
    *pem = (pem_source){.text = text, .name = path, .kept = keeps_path ? path : text};
    return text != NULL;
}

static bool refuse_unreadable(const cgw_value *value, const pem_source *pem, const char *fault)
{
    return cgw_value_refuse(value,
                            "%s %s (OpenSSL: %s); PEM has its BEGIN and END lines each alone, at the "
                            "margin, and LF or CR LF line breaks",
                            pem->name, fault, pem->reason);
}

/* One that is damaged would make the library that loads the file refuse all of them, or drop that one. */
static bool has_damaged_cert(pem_source *pem)
{
    size_t unread = 0;
    for (const char *at = pem->text; (at = strstr(at, "-----BEGIN CERTIFICATE-----")); at++)
        unread++;
    BIO *in = BIO_new_mem_buf(pem->text, -1);
    for (X509 *cert; unread && (cert = PEM_read_bio_X509(in, NULL, NULL, no_passphrase)); unread--)
        X509_free(cert);
    pem->reason = end_parsing(in);
    return unread > 0;
}

static bool read_cert(const cgw_value *value)
{
    pem_source pem;
    if (!load(value, &pem))
        return false;
    if (has_damaged_cert(&pem))
        return refuse_unreadable(value, &pem, "holds a certificate that is damaged");
    X509 *cert = parse_cert(&pem);
    if (!cert)
        return refuse_unreadable(value, &pem, "holds no certificate");
    bool stands_alone = !strstr(strstr(pem.text, "-----END"), "-----BEGIN CERT");
    if (stands_alone && X509_cmp_current_time(X509_get0_notAfter(cert)) < 0)
        cgw_reader_warn(value->reader, value->node, "the certificate in %s has expired; renew it", pem.name);
    X509_free(cert);
    return cgw_value_keep(value, pem.kept);
}

static bool read_private_key(const cgw_value *value)
{
    pem_source pem;
    if (!load(value, &pem))
        return false;
    EVP_PKEY *key = parse_private_key(&pem);
    bool found = key != NULL;
    EVP_PKEY_free(key);
    if (!found && strstr(pem.text, "ENCRYPTED"))
        return cgw_value_refuse(value, "%s has a passphrase; remove it with `openssl pkey -in OLD -out NEW`",
                                pem.name);
    return found ? cgw_value_keep(value, pem.kept) : refuse_unreadable(value, &pem, "holds no private key");
}

/* Always as BEGIN PUBLIC KEY, whatever form it came in. */
static bool keep_public_key(const cgw_value *value, EVP_PKEY *key)
{
    BIO *out = BIO_new(BIO_s_mem());
    char *text = NULL;
    bool written = out && PEM_write_bio_PUBKEY(out, key) && BIO_write(out, "", 1) == 1 &&
                   BIO_get_mem_data(out, &text) > 0;
    cgw_value_keep(value, text);
    BIO_free(out);
    return written || cgw_value_refuse(value, "OpenSSL cannot write this key");
}

static bool read_public_key(const cgw_value *value)
{
    pem_source pem;
    if (!load(value, &pem))
        return false;
    if (strstr(pem.text, "PRIVATE KEY"))
        return cgw_value_refuse(
            value, "%s holds a private key; give its public half, from `openssl pkey -pubout`", pem.name);
    EVP_PKEY *key = parse_public_key(&pem);
    if (!key)
        return refuse_unreadable(value, &pem, "holds no public key");
    bool ok = cgw_algorithms_of_key(key) ? keep_public_key(value, key)
                                         : cgw_value_refuse(value, "%s must be " CGW_KEY_KINDS, pem.name);
    EVP_PKEY_free(key);
    return ok;
}

bool cgw_pem_check_pair(const cgw_value *key, const char *cert_text, const char *key_text)
{
    X509 *cert = parse_cert(&(pem_source){.text = cert_text});
    EVP_PKEY *private_key = parse_private_key(&(pem_source){.text = key_text});
    bool is_pair = cert && private_key && X509_check_private_key(cert, private_key) == 1;
    EVP_PKEY_free(private_key);
    X509_free(cert);
    ERR_clear_error();
    if (!is_pair)
        return cgw_value_refuse(key, "this key does not belong to the first certificate of `cert`; "
                                     "give the matching one, and put a chain's own certificate first");
    /* A broker's pair is given as paths, and is OpenSSL's to use. */
    const char *fault = key->key->type == &cgw_type_private_key ? cgw_tls_try(cert_text, key_text) : NULL;
    return !fault || cgw_value_refuse(key,
                                      "GnuTLS, which serves TLS, cannot use this key and `cert` (%s); "
                                      "use an RSA key of 2048 bits or more, or an EC key on P-256 or P-384",
                                      fault);
}

const cgw_type cgw_type_cert = {"PEM file or text", .read = read_cert};
const cgw_type cgw_type_private_key = {"PEM file or text", .read = read_private_key};
const cgw_type cgw_type_public_key = {"PEM file or text", .read = read_public_key};
const cgw_type cgw_type_cert_path = {"PEM file", .read = read_cert};
const cgw_type cgw_type_private_key_path = {"PEM file", .read = read_private_key};
