/* mhd_private.h: the few members of libmicrohttpd's private structs that the fast path reads and writes.
 * Their order is known from the source of the tested versions; their offsets depend on the build, so a trial
 * connection finds them. After that, each worker calls it for its own connections. */
#pragma once

#include "http/mhd.h"

/* As recv(2), but an error is one of the library's own negative codes. */
typedef ssize_t cgw_mhd_receiver(cgw_mhd_connection *mhd, void *to, size_t room);

/* Start-up only, and only for a tested version. False if a member is not found: then call nothing below. */
bool cgw_mhd_private_find(unsigned fast_flags);

/* As cgw_mhd_suspend and cgw_mhd_resume, but in between the connection is not in its daemon's list, all of
 * which the daemon walks after any resume. The suspend may also come between two runs. */
void cgw_mhd_private_suspend(cgw_mhd_connection *mhd);
void cgw_mhd_private_resume(cgw_mhd_connection *mhd);

/* Has the library read through `receiver`. Returns its own, which a read that would block must reach. */
cgw_mhd_receiver *cgw_mhd_private_set_receiver(cgw_mhd_connection *mhd, cgw_mhd_receiver *receiver);
/* Gives a new connection of a TLS daemon a session whose handshake is done, in place of its own. The library
 * then leaves the socket's options alone. */
void cgw_mhd_private_give_session(cgw_mhd_connection *mhd, struct gnutls_session_int *session);
/* Takes the socket and any TLS session back from a connection that cgw_mhd_private_suspend has suspended. The
 * daemon frees the rest in its next run. */
void cgw_mhd_private_release(cgw_mhd_connection *mhd);

/* What cgw_mhd_add was given. Once it is forgotten, `closed` gets NULL. */
struct cgw_connection *cgw_mhd_private_context(const cgw_mhd_connection *mhd);
void cgw_mhd_private_forget_context(cgw_mhd_connection *mhd);
