/* hub.h: a proactor and a connection to each broker, offered as a wire. One thread. Private to amqp/. */
#pragma once

#include "amqp/connection.h"

typedef struct cgw_hub cgw_hub;

/* Lives inside the hub's owner. Either call may be NULL. */
typedef struct cgw_hub_calls {
    /* The proactor has woken, and nothing has been handled yet. */
    void (*woke)(struct cgw_hub_calls *calls, cgw_moment now);
    /* A broker's connection has opened, or is lost. */
    void (*changed)(struct cgw_hub_calls *calls, uint64_t broker);
    bool quiet; /* connections log nothing, as the owner reports for them */
} cgw_hub_calls;

/* On failure returns NULL and fills `err`. */
cgw_hub *cgw_hub_new(cgw_hub_calls *calls, cgw_error *err);
/* Once every inlet is closed. Closes the connections, and gives a silent broker one second. */
void cgw_hub_free(cgw_hub *hub);

cgw_wire *cgw_hub_wire(cgw_hub *hub);
cgw_moment cgw_hub_now(const cgw_hub *hub);
/* Connects to `broker` of `config`, unless it already does. `instance` is NULL if nothing is durable. */
void cgw_hub_connect(cgw_hub *hub, cgw_config *config, const cgw_broker *broker, const char *instance);
/* Closes the connections to all brokers but those of `config`, whose inlets must be closed already. */
void cgw_hub_keep_only(cgw_hub *hub, const cgw_config *config);
const cgw_connection *cgw_hub_connection(cgw_hub *hub, uint64_t broker);

/* Waits for one batch of events, though not past `deadline_ms`, and handles it. True if it was interrupted.
 */
bool cgw_hub_turn(cgw_hub *hub, int64_t deadline_ms);
/* Any thread. */
void cgw_hub_interrupt(void *hub);
