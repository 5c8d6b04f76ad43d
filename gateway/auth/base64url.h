/* base64url.h: base64 with the URL's alphabet and no padding, as JOSE uses it. Both functions append. */
#pragma once

#include "base/buf.h"

void cgw_base64url_encode(cgw_buf *out, cgw_text bytes);
/* False if `text` is anything else. */
bool cgw_base64url_decode(cgw_buf *out, cgw_text text);
