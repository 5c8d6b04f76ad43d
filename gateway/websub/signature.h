/* signature.h: the value of X-Hub-Signature, which is `METHOD=HEX` of a body's HMAC. Pure; any thread. */
#pragma once

#include "base/buf.h"

/* Appends it, with sha256. */
void cgw_websub_sign(cgw_buf *out, cgw_text secret, cgw_text body);
/* Takes sha1, sha256, sha384 and sha512, and compares in constant time. `signature` may be any bytes. */
bool cgw_websub_signature_is_valid(cgw_text signature, cgw_text secret, cgw_text body);
