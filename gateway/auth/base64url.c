#include "auth/base64url.h"

#include <ctype.h>
#include <openssl/evp.h>

void cgw_base64url_encode(cgw_buf *out, cgw_text bytes)
{
    char *digit = cgw_buf_room(out, (bytes.len + 2) / 3 * 4);
    EVP_EncodeBlock((unsigned char *)digit, (const unsigned char *)bytes.at, (int)bytes.len);
    for (; *digit && *digit != '='; digit++, out->len++)
        if (*digit == '+' || *digit == '/')
            *digit = *digit == '+' ? '-' : '_';
}

bool cgw_base64url_decode(cgw_buf *out, cgw_text text)
{
    CGW_AUTO_BUF(usual);
    cgw_buf_add(&usual, text);
    for (size_t i = 0; i < usual.len; i++) {
        if (usual.at[i] == '-' || usual.at[i] == '_')
            usual.at[i] = usual.at[i] == '-' ? '+' : '/';
        else if (!isalnum((unsigned char)usual.at[i]))
            return false;
    }
    while (usual.len % 4) /* OpenSSL wants whole groups */
        cgw_buf_putc(&usual, '=');
    unsigned char *room = (unsigned char *)cgw_buf_room(out, usual.len);
    if (text.len % 4 == 1 ||
        EVP_DecodeBlock(room, (const unsigned char *)cgw_buf_string(&usual), (int)usual.len) < 0)
        return false;
    out->len += text.len * 3 / 4;
    return true;
}
