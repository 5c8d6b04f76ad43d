/* server.h: the main port and the worker threads that serve it, each with its own event loop and its own
 * mailbox in `ipc`. This is all that the rest of the gateway uses of http/; the main thread owns it. */
#pragma once

#include "ipc/ipc.h"

typedef struct cgw_server cgw_server;

/* Takes the listening socket, and a reference to `config`. On failure returns NULL and fills `err`. */
cgw_server *cgw_server_start(cgw_config *config, cgw_ipc *ipc, int listener, cgw_error *err);
/* After DRAIN events: whether every session is released and every answer written. */
bool cgw_server_is_drained(const cgw_server *server);
/* Closes whatever is still open, and joins the threads. Accepts NULL. */
void cgw_server_stop(cgw_server *server);
