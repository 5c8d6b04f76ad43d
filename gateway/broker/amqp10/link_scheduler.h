/* link_scheduler.h: lets only a few links on demand be set up or taken down at a time. A broker works through
 * a connection's frames in order, so whatever else is sent waits behind those few, and not behind thousands.
 * Each pooled connection has one. Only while the connection's tasks run. */
#pragma once

#include "broker/amqp10/connection.h"
#include "broker/amqp10/round_robin.h"

/* These take turns too. An attach leads to at most one of each of the others, so those cannot pile up. */
typedef enum { CGW_STEP_ATTACH, CGW_STEP_DETACH, CGW_STEP_UNBIND, CGW_STEP_DELETE } cgw_link_step;

/* What a turn is for. Turns go round by each member in this order. */
typedef struct {
    cgw_link_step step;
    uint64_t route;
    bool again; /* it is no first attempt, so no subscribe is likely to wait for it */
    uint64_t session;
} cgw_link_turn_purpose;

typedef struct {
    cgw_task task;
    cgw_round_robin waiting;
    cgw_list under_way; /* oldest first */
    unsigned under_way_count;
} cgw_link_scheduler;

/* Lives inside its owner, which sets the first two members. */
typedef struct {
    cgw_link_scheduler *scheduler; /* NULL: it never waits */
    cgw_task *task;

    cgw_round_robin_entry in_waiting;
    cgw_list in_under_way;
    int64_t began_ms;
    bool has_come;
} cgw_link_turn;

/* To free it, have its task leave. */
void cgw_link_scheduler_init(cgw_link_scheduler *scheduler, cgw_amqp_connection *connection);

/* True if the owner may go ahead. Otherwise its task is scheduled when it may, and should ask again.
 * Nothing waits on a connection that retires. */
bool cgw_link_turn_ask(cgw_link_turn *turn, cgw_link_turn_purpose purpose);
/* The broker has answered, or the turn is no longer wanted. Accepts a turn that was not asked for. */
void cgw_link_turn_end(cgw_link_turn *turn);
