#include "core/publish_key.h"

#include <openssl/sha.h>

#include "base/hash.h"
#include "base/json.h"
#include "ipc/shares.h"

bool cgw_publish_key_read(cgw_text key, const cgw_identity *identity, const struct in6_addr *address,
                          cgw_publish_key *out)
{
    CGW_AUTO_BUF(name);
    if (!cgw_json_unquote(&name, key) || name.len == 0 || name.len > CGW_PUBLISH_KEY_MAX)
        return false;
    cgw_text owner = identity ? cgw_text_of(identity->user) : cgw_address_bytes(address);
    CGW_AUTO_BUF(whole);
    cgw_buf_printf(&whole, "%zu:", name.len);
    cgw_buf_add(&whole, cgw_buf_text(&name));
    if (identity || name.len < CGW_UNIQUE_KEY_MIN) {
        cgw_buf_puts(&whole, identity ? "user:" : "address:");
        cgw_buf_add(&whole, owner);
    }
    unsigned char digest[SHA256_DIGEST_LENGTH];
    SHA256((const unsigned char *)whole.at, whole.len, digest);
    *out = (cgw_publish_key){.is_given = true, .owner = cgw_hash(owner)};
    memcpy(out->id, digest, sizeof out->id);
    return true;
}
