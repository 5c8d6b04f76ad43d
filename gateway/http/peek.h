/* peek.h: looks at the first bytes of a request before libmicrohttpd reads it. So a connection needs no
 * memory pool until its first head is complete, and the fast path can choose a pool that fits. */
#pragma once

#include "base/text.h"
#include "config/config.h"

typedef enum {
    CGW_PEEK_NOTHING, /* or too little to tell */
    CGW_PEEK_OTHER,   /* a rare method, or the rest of a head: the library must judge it */
    CGW_PEEK_INCOMPLETE,
    CGW_PEEK_COMPLETE,
    CGW_PEEK_TOO_LARGE,
} cgw_peek_kind;

typedef struct {
    cgw_peek_kind kind;
    cgw_text head; /* with its empty line, if it is COMPLETE */
    cgw_text rest; /* what follows that: a body, another request, or an eager WebSocket client's frames */
    bool is_cut;   /* so much has come that there may be more */
} cgw_peek;

size_t cgw_peek_head_max(const cgw_config *config);
/* The result borrows from `seen`. */
cgw_peek cgw_peek_bytes(cgw_text seen, size_t head_max);
/* Leaves the bytes in the socket. The result's texts last until this thread's next call. */
cgw_peek cgw_peek_socket(int fd, const cgw_config *config);
