#include "config/algorithm.h"

#include <openssl/evp.h>

enum { RSA_BITS_LEAST = 2048, RSA_BITS_MOST = 8192 };

#define AS_NAME(id, name, digest) name,
const char *const cgw_algorithm_names[] = {CGW_ALGORITHMS(AS_NAME) NULL};

cgw_algorithm cgw_algorithm_named(const char *name)
{
    cgw_text given = cgw_text_of(name);
    if (cgw_text_is(given, "Ed25519") || cgw_text_is(given, "Ed448")) /* newer names for it */
        return CGW_EDDSA;
    cgw_algorithm each = 0;
    while (each < CGW_NO_ALGORITHM && !cgw_text_is(given, cgw_algorithm_names[each]))
        each++;
    return each;
}

cgw_algorithms cgw_algorithms_of_key(const EVP_PKEY *key)
{
    char curve[32] = "";
    if (!key)
        return 0;
    int bits = EVP_PKEY_get_bits(key);
    if (EVP_PKEY_is_a(key, "RSA"))
        return bits >= RSA_BITS_LEAST && bits <= RSA_BITS_MOST ? CGW_RSA_PKCS1 | CGW_RSA_PSS : 0;
    if (EVP_PKEY_is_a(key, "ED25519") || EVP_PKEY_is_a(key, "ED448"))
        return CGW_ONLY(CGW_EDDSA);
    if (!EVP_PKEY_is_a(key, "EC") || !EVP_PKEY_get_group_name(key, curve, sizeof curve, NULL))
        return 0;
    return strcmp(curve, SN_X9_62_prime256v1) == 0 ? CGW_ONLY(CGW_ES256)
           : strcmp(curve, SN_secp384r1) == 0      ? CGW_ONLY(CGW_ES384)
           : strcmp(curve, SN_secp521r1) == 0      ? CGW_ONLY(CGW_ES512)
                                                   : 0;
}

const char *cgw_algorithms_print(cgw_buf *out, cgw_algorithms set)
{
    for (cgw_algorithm each = 0; each < CGW_NO_ALGORITHM; each++) {
        if (!(set & CGW_ONLY(each)))
            continue;
        set &= ~CGW_ONLY(each);
        cgw_buf_printf(out, "%s%s", !out->len ? "" : set ? ", " : " or ", cgw_algorithm_names[each]);
    }
    return cgw_buf_string(out);
}
