/* upgraded_io.h: reads and writes a connection once it has left HTTP. The WebSocket on it owns it. It has one
 * of three forms: the descriptor of the library's upgrade, or on the fast path a socket of our own, or the
 * socket and any TLS session of a suspended connection. */
#pragma once

#include "http/connection.h"

typedef struct {
    int fd;
    bool is_mid_record;             /* a TLS record is partly sent */
    cgw_connection *connection;     /* NULL if the socket is our own */
    cgw_share *share;               /* of a socket of our own: what it counts against, or NULL */
    cgw_mhd_upgrade *upgrade;       /* or NULL */
    struct gnutls_session_int *tls; /* or NULL */
} cgw_upgraded_io;

/* The client's socket, of which `fd` may be a relay. */
static inline int cgw_upgraded_io_socket(const cgw_upgraded_io *io)
{
    return io->connection ? io->connection->fd : io->fd;
}

typedef enum {
    CGW_CLOSE_LINGERING, /* the peer gets time to read what was sent */
    CGW_CLOSE_AT_ONCE,
    CGW_CLOSE_RESET, /* the peer does not read, so what the kernel holds for it is dropped */
} cgw_close_mode;

/* The worker must no longer watch `fd`. */
void cgw_upgraded_io_close(cgw_upgraded_io *io, cgw_worker *worker, cgw_close_mode mode);

/* These three answer like send(2) and recv(2). After EAGAIN, the next send must start with the same bytes. */
ssize_t cgw_upgraded_io_send(cgw_upgraded_io *io, cgw_text bytes);
ssize_t cgw_upgraded_io_send_output(cgw_upgraded_io *io, const cgw_output *output, size_t offset);
/* `room` is at least 16 KB, so that no part of a TLS record stays behind. */
ssize_t cgw_upgraded_io_receive(cgw_upgraded_io *io, char *to, size_t room);
