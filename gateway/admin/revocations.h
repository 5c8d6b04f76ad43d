/* revocations.h: reads what an operator asks of /api/revocations. Pure. */
#pragma once

#include "access/revocation.h"
#include "base/error.h"

/* `body` may be any bytes. It must be a JSON object that names one user, sid, jti or sub, perhaps with
 * `issuer` and `until`. Returns a new revocation, or NULL with `err` filled. */
cgw_revocation *cgw_revocation_parse(cgw_text body, int64_t now_ms, cgw_error *err);
