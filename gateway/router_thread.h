/* router_thread.h: the thread that runs proton and the router. It reads `post->router`. */
#pragma once

#include "history/store.h"

typedef struct cgw_bridge cgw_bridge;

/* Holds `config`, and returns without waiting for a broker. `store` is NULL without a `data_dir`.
 * On failure returns NULL and fills `err`. */
cgw_bridge *cgw_bridge_start(cgw_config *config, cgw_post *post, cgw_store *store, cgw_error *err);
/* Reads the letters posted so far, sends their settlements and closes each connection, keeping durable
 * subscriptions. Gives a silent broker one second. Then joins the thread. Accepts NULL. */
void cgw_bridge_stop(cgw_bridge *bridge);
