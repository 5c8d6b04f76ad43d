/* router_thread.h: the thread that runs the router and its driver, the pool of AMQP 1.0 connections. */
#pragma once

#include "history/store.h"

typedef struct cgw_router_thread cgw_router_thread;

/* Takes a reference to `config`, and returns without waiting for a broker. `store` is NULL without a
 * `data_dir`. On failure returns NULL and fills `err`. */
cgw_router_thread *cgw_router_thread_start(cgw_config *config, cgw_ipc *ipc, cgw_store *store,
                                           cgw_error *err);
/* Reads the events posted so far, sends their settlements and closes each connection, keeping durable
 * subscriptions. Gives a silent broker one second. Then joins the thread. Accepts NULL. */
void cgw_router_thread_stop(cgw_router_thread *router_thread);
