/* store.h: websub.db in `data_dir`: the hub's subscriptions, and the secret from which the feeds' callbacks
 * are derived. It holds subscribers' secrets and tokens, so only the gateway's user may read it. Without a
 * `data_dir` it keeps nothing. */
#pragma once

#include "ipc/hub_events.h"
#include "websub/loop.h"

typedef struct cgw_websub_store cgw_websub_store;

/* Posts a RESTORE to a worker for each subscription in the file. On failure returns NULL and fills `err`. */
cgw_websub_store *cgw_websub_store_open(cgw_websub_loop *loop, cgw_error *err);
/* Random. It is lent until the store closes. */
const char *cgw_websub_store_secret(const cgw_websub_store *store);
/* Takes a SAVE or a FORGET. */
void cgw_websub_store_take(cgw_websub_store *store, cgw_hub_event *event);
/* Writes what it has taken, and waits for the disk. After a failure it keeps that, and lets a second pass
 * unless `is_last`. */
void cgw_websub_store_commit(cgw_websub_store *store, bool is_last);
void cgw_websub_store_close(cgw_websub_store *store);
