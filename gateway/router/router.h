/* router.h: every route at run time. It reads events, talks to brokers through a driver, and posts events to
 * the workers. One thread; no I/O and no clock. */
#pragma once

#include "broker/driver.h"
#include "history/store.h"

typedef struct cgw_router cgw_router;

/* Has no routes until it is configured. `store` is NULL without a `data_dir`. */
cgw_router *cgw_router_new(cgw_ipc *ipc, cgw_store *store, cgw_broker_driver *driver, cgw_moment now);
/* Closes every receiver, and fails the publishes that still wait. */
void cgw_router_free(cgw_router *router);

/* Takes a reference to `config`. The driver must know each of its brokers. A route whose id stays loses
 * nothing. */
void cgw_router_configure(cgw_router *router, cgw_config *config);
/* Takes an event from a worker or the store. */
void cgw_router_read(cgw_router *router, cgw_event *event);
/* A broker's connection has opened, or is lost. */
void cgw_router_broker_changed(cgw_router *router, uint64_t broker);

/* Sets the time for all calls and callbacks that follow, and does what is due. */
void cgw_router_advance(cgw_router *router, cgw_moment now);
/* When to advance next, in monotonic milliseconds. */
int64_t cgw_router_deadline(const cgw_router *router);
/* Before it is freed: sends the events that wait, and takes leave of the fleet. True while a broker that is
 * there has yet to take some of that. */
bool cgw_router_flush_events(cgw_router *router);
