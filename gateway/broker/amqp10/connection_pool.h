/* connection_pool.h: the AMQP 1.0 driver: a proton proactor, and a connection to each broker. All else in
 * amqp10/ but probe.h is private to it, and runs on the thread that calls cgw_connection_pool_turn: the
 * router's, or a command's. */
#pragma once

#include "broker/amqp10/receiver.h"
#include "broker/amqp10/sender.h"
#include "broker/amqp10/transformer.h"

typedef struct cgw_connection_pool cgw_connection_pool;

/* One broker's connection, and the tasks that last as long as it does. */
typedef struct {
    cgw_amqp_connection connection;
    cgw_connection_pool *pool;
    cgw_list in_pool;
    cgw_receivers receivers;
    cgw_sender *sender;
    cgw_transformer_check transformer;
} cgw_pooled_connection;

/* Lives inside the pool's owner. Either call may be NULL. */
typedef struct cgw_connection_pool_calls {
    /* The proactor has woken, and nothing has been handled yet. */
    void (*woke)(struct cgw_connection_pool_calls *calls, cgw_moment now);
    /* A broker's connection has opened, or is lost. */
    void (*changed)(struct cgw_connection_pool_calls *calls, uint64_t broker);
    bool quiet; /* connections log nothing, as the owner reports for them */
} cgw_connection_pool_calls;

/* On failure returns NULL and fills `err`. */
cgw_connection_pool *cgw_connection_pool_new(cgw_connection_pool_calls *calls, cgw_error *err);
/* Once every receiver is closed. Closes the connections, and gives a silent broker one second. */
void cgw_connection_pool_free(cgw_connection_pool *pool);

cgw_broker_driver *cgw_connection_pool_driver(cgw_connection_pool *pool);
cgw_moment cgw_connection_pool_now(const cgw_connection_pool *pool);
/* Connects to `broker` of `config`, unless it already does. `instance` is NULL if nothing is durable. The
 * result lasts until cgw_connection_pool_keep_only drops that broker. */
cgw_pooled_connection *cgw_connection_pool_connect(cgw_connection_pool *pool, cgw_config *config,
                                                   const cgw_broker *broker, const char *instance);
/* Closes the connections to all brokers but those of `config`, whose receivers must be closed already. */
void cgw_connection_pool_keep_only(cgw_connection_pool *pool, const cgw_config *config);

/* Waits for one batch of events, at most to `deadline_ms`, and handles it. True if it was interrupted. */
bool cgw_connection_pool_turn(cgw_connection_pool *pool, int64_t deadline_ms);
/* Any thread. */
void cgw_connection_pool_interrupt(void *pool);
