/* linger.h: a lingering close. Closing a socket with input unread would reset the connection, and the peer
 * might never see why it was refused. The worker owns the socket meanwhile. */
#pragma once

#include "http/worker.h"

struct gnutls_session_int;

/* Takes `fd`, which descriptors.h counts and the worker does not watch. Discards input until the peer closes,
 * or for a short while. Takes `*share` too, as the socket still counts against its address. */
void cgw_linger(cgw_worker *worker, int fd, cgw_share **share);
void cgw_lingerers_close(cgw_worker *worker);
/* Closes a socket that need not linger, and frees any TLS session of it, as a chore. Takes `fd` as above. */
void cgw_close_soon(cgw_worker *worker, int fd, struct gnutls_session_int *tls);
/* Makes the coming close drop whatever the kernel still holds for a peer that does not read. */
void cgw_discard_unsent(int fd);
/* For a peer whose session was ended for being slow. Returns when to give up on it. The kernel gives up too,
 * on what it still holds after the close. */
int64_t cgw_hurry_close(const cgw_worker *worker, int fd);
