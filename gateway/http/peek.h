/* peek.h: looks at a request before libmicrohttpd reads it, to find the memory pool that it needs. All of a
 * pool is resident, so it is most of what a held poll costs. Plain TCP only. */
#pragma once

#include "base/buf.h"

typedef enum {
    CGW_PEEK_NOTHING, /* or too little to tell */
    CGW_PEEK_FOREIGN, /* no start of a request: for the library to refuse, or to add to what it holds */
    CGW_PEEK_INCOMPLETE,
    CGW_PEEK_COMPLETE,
    CGW_PEEK_TOO_LARGE,
} cgw_peek_head;

typedef struct {
    cgw_peek_head head;
    size_t pool_size; /* SIZE_MAX unless it is COMPLETE */
    int64_t bytes;    /* all that wait in the socket, or -1 if there may be more */
} cgw_peek;

/* `after_get` receives what follows the head of a GET. The library would not hand that over. */
cgw_peek cgw_peek_request(int fd, size_t head_max, cgw_buf *after_get);
