/* input.h: the cleartext that the fast path has read from a connection ahead of libmicrohttpd, to see which
 * memory pool its request needs. The library's reads drain it first. */
#pragma once

#include <sys/types.h>

#include "http/tls.h"

/* A zeroed one is empty, and holds no memory. */
typedef struct {
    cgw_buf bytes;
    size_t taken;  /* by the library */
    bool has_more; /* more may wait in the socket, and no edge-triggered event will say so */
} cgw_input;

/* Reads the socket once. Without TLS it holds no more than `most` after that; with TLS, 48 KB more. False if
 * the peer has closed, or the connection has failed. */
bool cgw_input_read(cgw_input *input, int fd, cgw_tls *tls, size_t most);
/* Returns how many bytes it copied. */
size_t cgw_input_take(cgw_input *input, void *to, size_t room);
void cgw_input_free(cgw_input *input);
