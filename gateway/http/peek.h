/* peek.h: looks at the request that waits in a socket, without reading it. So a connection needs no memory
 * pool until its first head is complete, and the fast path can choose a pool that fits. */
#pragma once

#include "base/text.h"
#include "config/config.h"

typedef enum {
    CGW_PEEK_NOTHING, /* or too little to tell */
    CGW_PEEK_OTHER,   /* TLS, a rare method, or the rest of a head: the library must judge it */
    CGW_PEEK_INCOMPLETE,
    CGW_PEEK_COMPLETE,
    CGW_PEEK_TOO_LARGE,
} cgw_peek_kind;

typedef struct {
    cgw_peek_kind kind;
    int64_t waiting;       /* bytes in the socket, or -1 if there may be more than were seen */
    cgw_text head;         /* with its empty line, if it is COMPLETE */
    cgw_text after_get;    /* what follows the head of a GET, such as an eager WebSocket client's frames */
    bool may_be_pipelined; /* another request follows, or too much follows to tell */
} cgw_peek;

/* `seen` is at most `head_max` long, and the result borrows from it. */
cgw_peek cgw_peek_bytes(cgw_text seen, size_t head_max);
/* The result's texts last until this thread's next call. */
cgw_peek cgw_peek_socket(int fd, const cgw_config *config);
