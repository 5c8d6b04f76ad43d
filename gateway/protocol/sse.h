/* sse.h: writes Server-Sent Events. Pure; any thread. */
#pragma once

#include "ipc/output.h"

/* An event whose data is a JSON object with `channel` and `data`, and with `ext` if the route passes headers
 * on. */
void cgw_sse_encode(cgw_output *out, cgw_message *message);
/* An event that is named after its channel, and has the bare data: a string's text, or else JSON. */
void cgw_sse_encode_named(cgw_output *out, cgw_message *message);

/* An EventSource stops for good at a status that is not 200. So in place of a refusal that may pass, it gets
 * this as the whole stream: a notice, and a time after which it tries again. */
static inline bool cgw_sse_should_retry(cgw_status refusal)
{
    return refusal.code == 429 || refusal.code >= 500;
}
void cgw_sse_write_retry(cgw_output *out, cgw_status refusal, bool named);
