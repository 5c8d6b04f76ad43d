/* store.h: `data_dir`, its lock and format version, and the thread that reads and writes it. */
#pragma once

#include "ipc/ipc.h"

typedef struct cgw_store cgw_store;

/* Start-up only, as it waits for the disk. Makes the folder if need be. A store that is locked, newer or
 * damaged is left untouched: returns NULL, and `err` gives its path and what to do. */
cgw_store *cgw_store_open(const char *data_dir, cgw_error *err);
/* Once its histories are closed. Finishes their writes. Accepts NULL. */
void cgw_store_close(cgw_store *store);
/* The name that was made once and is kept in the folder. */
const char *cgw_store_instance(const cgw_store *store);
/* For history.h. */
struct cgw_history *cgw_store_open_history(cgw_store *store, cgw_ipc *ipc, const cgw_route *route);
/* For a route that is served without its stored history, if it has one: that history will have a gap. */
void cgw_store_mark_gap(cgw_store *store, const char *channel_template);
/* Deletes a route's stored history, waiting for the disk. For `cometgw forget`. */
bool cgw_store_forget(cgw_store *store, const char *channel_template, cgw_error *err);
