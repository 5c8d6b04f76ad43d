#include "websub/signature.h"

#include <ctype.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>

#include "base/alloc.h"

static const struct {
    const char *label;
    const EVP_MD *(*digest)(void);
} methods[] = {
    {"sha256=", EVP_sha256}, {"sha1=", EVP_sha1}, {"sha384=", EVP_sha384}, {"sha512=", EVP_sha512}};

/* False if OpenSSL refuses the method, as it may SHA-1. */
static bool sign(cgw_buf *out, size_t method, cgw_text secret, cgw_text body)
{
    static const char digits[] = "0123456789abcdef";
    unsigned char mac[EVP_MAX_MD_SIZE];
    unsigned len = 0;
    if (!HMAC(methods[method].digest(), secret.len ? secret.at : "", (int)secret.len,
              (const unsigned char *)body.at, body.len, mac, &len))
        return false;
    cgw_buf_puts(out, methods[method].label);
    for (unsigned i = 0; i < len; i++) {
        cgw_buf_putc(out, digits[mac[i] >> 4]);
        cgw_buf_putc(out, digits[mac[i] & 0xf]);
    }
    return true;
}

void cgw_websub_sign(cgw_buf *out, cgw_text secret, cgw_text body)
{
    if (!sign(out, 0, secret, body))
        abort(); /* out of memory */
}

bool cgw_websub_signature_is_valid(cgw_text signature, cgw_text secret, cgw_text body)
{
    CGW_AUTO_BUF(given);
    CGW_AUTO_BUF(wanted);
    for (size_t i = 0; i < signature.len; i++)
        cgw_buf_putc(&given, (char)tolower((unsigned char)signature.at[i]));
    for (size_t i = 0; i < CGW_COUNT(methods); i++)
        if (cgw_text_starts(cgw_buf_text(&given), cgw_text_of(methods[i].label)))
            return sign(&wanted, i, secret, body) && wanted.len == given.len &&
                   CRYPTO_memcmp(wanted.at, given.at, given.len) == 0;
    return false;
}
