/* content.h: undoes what a producer did to a body: compression, a charset, and Java's serialization. */
#pragma once

#include "base/error.h"
#include "broker/driver.h"

/* Room for a decoded body. A zeroed one is ready, and serves one message after another. */
typedef struct {
    cgw_buf inflated, converted;
} cgw_content;

typedef enum {
    CGW_CONTENT_READY,
    CGW_CONTENT_TOO_LARGE, /* it decodes to more than `most` bytes */
    CGW_CONTENT_UNFIT,     /* it is damaged, or `mode` needs text and it cannot be read; `why` says which */
} cgw_content_outcome;

/* Rewrites a decoded inbound message's `body` and `as`, and takes what it undid out of `content_encoding`.
 * The new body lasts until the next call. With CGW_BODY_BASE64 nothing changes. */
cgw_content_outcome cgw_content_decode(cgw_content *content, cgw_body_mode mode, cgw_inbound_message *inbound,
                                       size_t most, cgw_error *why);
void cgw_content_free(cgw_content *content);
