/* upgraded_io.h: a connection's bytes, once they are no longer HTTP.
 *
 * libmicrohttpd's own upgrade is not used. It would keep a plain connection's pool, and with TLS it relays
 * through two more descriptors: in version 0.9.75, four bytes at a time. So a plain socket is duplicated and
 * the library forgets it, and a TLS connection stays suspended and lends us its session. */
#pragma once

#include "http/connection.h"

typedef struct {
    int fd;
    bool is_mid_record;
    struct gnutls_session_int *tls;
    cgw_connection *connection;
} cgw_upgraded_io;

/* From the library's request handler. The worker stops watching the socket. False if descriptors ran out. */
bool cgw_upgraded_io_take(cgw_upgraded_io *io, cgw_connection *connection);
/* With `lingers`, the peer gets time to read what was sent. */
void cgw_upgraded_io_close(cgw_upgraded_io *io, cgw_worker *worker, bool lingers);

/* These three answer like send(2) and recv(2). After EAGAIN, the next send must start with the same bytes. */
ssize_t cgw_upgraded_io_send(cgw_upgraded_io *io, cgw_text bytes);
ssize_t cgw_upgraded_io_send_output(cgw_upgraded_io *io, const cgw_output *output, size_t offset);
/* `room` is at least 16 KB, so that no part of a TLS record stays behind. */
ssize_t cgw_upgraded_io_receive(cgw_upgraded_io *io, char *to, size_t room);
