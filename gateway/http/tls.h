/* tls.h: the server's side of a TLS connection, on GnuTLS. Credentials and sessions belong to one worker. The
 * secret behind session tickets is the process's, so a ticket is good on every worker and after a reload. */
#pragma once

#include "base/buf.h"
#include "base/stats.h"
#include "config/config.h"

typedef struct cgw_tls_credentials cgw_tls_credentials;

/* A zeroed one is a connection without TLS, or before its handshake. The session writes through it, so it
 * must not move, and whoever takes an established session away gives that a push function of their own. */
typedef struct {
    struct gnutls_session_int *session;
    int fd;
    bool is_established;
    /* Set it before two writes that follow at once, and their records leave in one system call. */
    bool joins_next;
    cgw_buf unsent; /* the first of those records */
} cgw_tls;

/* Of `tls.cert` and `tls.key`. NULL if GnuTLS refuses them. */
cgw_tls_credentials *cgw_tls_credentials_new(const cgw_config *config);
/* They last until the handshakes that use them have ended. Accepts NULL. */
void cgw_tls_credentials_unref(cgw_tls_credentials *credentials);

/* Before a handshake, ours or libmicrohttpd's: lets it take and issue tickets, and counts it when it ends. */
void cgw_tls_offer_resumption(struct gnutls_session_int *session, cgw_worker_stats *stats);

/* Borrows `fd`. False if GnuTLS fails, and then `tls` must still be freed. */
bool cgw_tls_start(cgw_tls *tls, cgw_tls_credentials *credentials, int fd);
/* Goes as far as the socket allows, and may set `is_established`. False if it has failed. */
bool cgw_tls_handshake(cgw_tls *tls);
/* Whether an unfinished handshake can go on at once. GnuTLS stops after a record that ends no message, and no
 * event follows for the records that are in the socket already. */
bool cgw_tls_handshake_has_input(const cgw_tls *tls);
/* Appends the cleartext of `records`, which the caller has read from the socket. GnuTLS keeps an unfinished
 * record. False if the peer has ended the session, or broken it. */
bool cgw_tls_decrypt(cgw_tls *tls, cgw_text records, cgw_buf *to);
/* Whether a read of the session has left cleartext in it. */
bool cgw_tls_has_pending(const cgw_tls *tls);
void cgw_tls_free(cgw_tls *tls);
