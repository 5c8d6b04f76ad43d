/* auth.h: the auth thread, which verifies tokens, and calls identity providers and the webhook, so that no
 * worker waits for a signature check or a server. The main thread starts and stops it. */
#pragma once

#include "ipc/ipc.h"

typedef struct cgw_auth cgw_auth;

/* Takes a reference to `config`, and does not wait for keys. On failure returns NULL and fills `err`. */
cgw_auth *cgw_auth_start(cgw_config *config, cgw_ipc *ipc, cgw_error *err);
/* Drops the calls in flight, and joins the thread. Accepts NULL. */
void cgw_auth_stop(cgw_auth *auth);
