/* connection_pool.h: a proactor and a connection to each broker, as a wire. One thread. Private to amqp10/.
 */
#pragma once

#include "broker/amqp10/management.h"
#include "broker/amqp10/transformer.h"

typedef struct cgw_switchboard cgw_switchboard;

/* Lives inside the board's owner. Either call may be NULL. */
typedef struct cgw_switchboard_calls {
    /* The proactor has woken, and nothing has been handled yet. */
    void (*woke)(struct cgw_switchboard_calls *calls, cgw_moment now);
    /* A broker's connection has opened, or is lost. */
    void (*changed)(struct cgw_switchboard_calls *calls, uint64_t broker);
    bool quiet; /* connections log nothing, as the owner reports for them */
} cgw_switchboard_calls;

/* On failure returns NULL and fills `err`. */
cgw_switchboard *cgw_switchboard_new(cgw_switchboard_calls *calls, cgw_error *err);
/* Once every inlet is closed. Closes the connections, and gives a silent broker one second. */
void cgw_switchboard_free(cgw_switchboard *board);

cgw_wire *cgw_switchboard_wire(cgw_switchboard *board);
cgw_moment cgw_switchboard_now(const cgw_switchboard *board);
/* Connects to `broker` of `config`, unless it already does. `instance` is NULL if nothing is durable. */
void cgw_switchboard_connect(cgw_switchboard *board, cgw_config *config, const cgw_broker *broker,
                             const char *instance);
/* Closes the connections to all brokers but those of `config`, whose inlets must be closed already. */
void cgw_switchboard_keep_only(cgw_switchboard *board, const cgw_config *config);
const cgw_uplink *cgw_switchboard_uplink(cgw_switchboard *board, uint64_t broker);
cgw_manager *cgw_switchboard_manager(cgw_switchboard *board, uint64_t broker);
const cgw_transformer_check *cgw_switchboard_transformer(cgw_switchboard *board, uint64_t broker);

/* Waits for one batch of events, at most to `deadline_ms`, and handles it. True if it was interrupted. */
bool cgw_switchboard_turn(cgw_switchboard *board, int64_t deadline_ms);
/* Any thread. */
void cgw_switchboard_interrupt(void *board);
