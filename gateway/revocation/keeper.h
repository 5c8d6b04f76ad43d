/* keeper.h: the thread that owns the revocations. It answers the requests of ipc/revocation_events.h, tells
 * the workers of each change, and stores it where there is a `data_dir`. The main thread starts and stops it.
 */
#pragma once

#include "ipc/ipc.h"

typedef struct cgw_keeper cgw_keeper;

/* Takes a reference to `config`, whose `data_dir` is locked by now. What was stored waits in the workers'
 * mailboxes when this returns. On failure returns NULL and fills `err`. */
cgw_keeper *cgw_keeper_start(cgw_config *config, cgw_ipc *ipc, cgw_error *err);
/* Accepts NULL. */
void cgw_keeper_stop(cgw_keeper *keeper);
