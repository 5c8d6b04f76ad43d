/* upgraded_io.h: reads and writes a connection once it has left HTTP. The WebSocket on it owns it. It has one
 * of two forms: the descriptor of the library's upgrade, or on the fast path a socket and any TLS session of
 * our own. */
#pragma once

#include "http/connection.h"

/* The most that cgw_upgraded_io_write takes: the text of one TLS record. */
enum { CGW_UPGRADED_WRITE_MAX = 16 << 10 };

typedef struct cgw_upgraded_io {
    int fd;
    cgw_sender sender;
    cgw_send_batch *batch;
    cgw_buf unsent; /* what the socket did not take from the batch; with TLS it is encrypted */
    void (*stalled)(struct cgw_upgraded_io *io);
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

/* Comes first, and `io` must then stay where it is. `stalled` hears that the socket did not take all that it
 * had in the batch. That may be during any write of the worker's, so it must write nothing itself. */
void cgw_upgraded_io_start(cgw_upgraded_io *io, cgw_worker *worker, void (*stalled)(cgw_upgraded_io *io));
/* The worker must no longer watch `fd`. */
void cgw_upgraded_io_close(cgw_upgraded_io *io, cgw_worker *worker, cgw_close_mode mode);

/* Takes all of the bytes, for the send batch. Not while it is stalled. False if TLS has failed. */
bool cgw_upgraded_io_write(cgw_upgraded_io *io, cgw_text bytes);
/* Sends all that it has taken, now. If it cannot, returns false and sets errno. */
bool cgw_upgraded_io_flush(cgw_upgraded_io *io);
/* These two answer like send(2) and recv(2). A flush must follow the last send. */
ssize_t cgw_upgraded_io_send_output(cgw_upgraded_io *io, const cgw_output *output, size_t offset);
/* `room` is at least 16 KB, so that no part of a TLS record stays behind. */
ssize_t cgw_upgraded_io_receive(cgw_upgraded_io *io, char *to, size_t room);
