/* net.h: non-blocking sockets, plain or TLS, and the one loop that serves them. */
#pragma once

#include <openssl/ssl.h>

#include "base/buf.h"
#include "options.h"

/* A zeroed one is closed. */
typedef struct net_socket {
    int fd;
    SSL *tls;
    SSL_SESSION *session;     /* the server's last ticket, which the next net_open offers */
    long bytes_in, bytes_out; /* above TLS */
    bool unsent;              /* `out` was left with something in it */
    bool blocked;             /* waiting for room to write */
    cgw_buf out;              /* append to it, then call net_flush */
    /* Gets each read, with a NUL after it. Absent text means that the connection has ended. */
    void (*received)(struct net_socket *socket, cgw_text bytes);
} net_socket;

/* How many sockets have output that has not gone yet, as during a TLS handshake. */
extern long net_unsent;

void net_start(long connections);
void net_open(net_socket *socket, const endpoint *to);
void net_flush(net_socket *socket);
void net_close(net_socket *socket);
/* The next net_open makes a full handshake. */
void net_forget_session(net_socket *socket);
/* Serves one batch of events, waiting for it until `deadline_us` at the latest. */
void net_poll(int64_t deadline_us);
/* True if standard input can be read. */
bool net_has_command(void);
/* Serves the sockets until standard input can be read. */
void net_await_command(void);
