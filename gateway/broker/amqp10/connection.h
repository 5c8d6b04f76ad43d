/* connection.h: one broker's connection, kept open through outages by trying its URLs in turn. The pool owns
 * it. Proton's objects may be touched only while their connection's events are handled. So whatever lives on
 * a connection is a task: it notes what it wants, schedules itself, and is called to do it. */
#pragma once

#include "broker/amqp10/dial.h"
#include "broker/amqp10/link.h"
#include "broker/amqp10/loop.h"
#include "broker/amqp10/redirect.h"

typedef struct cgw_amqp_connection cgw_amqp_connection;
typedef struct cgw_task cgw_task;

/* Lives inside its owner, which sets the first two members. */
struct cgw_task {
    /* Once it is scheduled, and when the connection opens or retires. The connection may be down. */
    void (*work)(cgw_task *task);
    /* The connection is lost, or an attempt has failed. The task's links are over, and it may free itself.
     * May be NULL. */
    void (*disconnected)(cgw_task *task, const cgw_fault *fault);

    cgw_amqp_connection *connection;
    cgw_list in_connection, in_scheduled;
    cgw_timer timer;
    bool timer_fired; /* since the timer was last set */
};

struct cgw_amqp_connection {
    cgw_loop *loop;
    cgw_config *config;
    const cgw_broker *broker;
    const cgw_dialect *dialect;  /* NULL unless it is open */
    cgw_sessions sessions;       /* while it is open */
    bool retiring;               /* tasks finish what they have begun, and end their links */
    bool receivers_wait;         /* for the check in transformer.h */
    const cgw_dialect *detected; /* from the open frame, whatever the configuration says */
    char product[96];            /* and its version, from the open frame */
    cgw_error fault;             /* the last one */
    unsigned failed_rounds;      /* through all URLs, since it was last open */
    /* It has opened, or is lost. Not called once it retires. */
    void (*changed)(cgw_amqp_connection *connection);

    char *container;
    cgw_broker_stats *stats;
    cgw_list tasks, scheduled;
    pn_connection_t *pn;
    cgw_dial *dial;
    cgw_redirect redirect;
    size_t url, address, urls_tried;
    uint64_t *logged; /* for each URL, a hash of the last fault */
    bool timed_out;
    cgw_backoff backoff;
    cgw_timer timer;
};

/* Starts connecting. Keeps a reference to `config`, which owns `broker`. The broker knows durable
 * subscriptions by `instance`; with NULL the connection gets a random name. */
void cgw_amqp_connection_init(cgw_amqp_connection *connection, cgw_loop *loop, cgw_config *config,
                              const cgw_broker *broker, const char *instance);
/* Closes once its tasks have ended their links, or else after a second. */
void cgw_amqp_connection_retire(cgw_amqp_connection *connection);
bool cgw_amqp_connection_is_over(const cgw_amqp_connection *connection);
/* Once it is over, and its tasks have left. */
void cgw_amqp_connection_destroy(cgw_amqp_connection *connection);

/* Outside any batch, before the proactor waits: takes up a finished dial, and sees to scheduled tasks. */
void cgw_amqp_connection_prepare(cgw_amqp_connection *connection);
void cgw_amqp_connection_handle(cgw_amqp_connection *connection, pn_event_t *event);
/* At the end of the connection's batch. */
void cgw_amqp_connection_flush(cgw_amqp_connection *connection);
/* Where it is connected or connecting: one of the broker's URLs, or where that redirected it. */
const cgw_broker_url *cgw_amqp_connection_url(const cgw_amqp_connection *connection);

/* Also schedules it. */
void cgw_task_join(cgw_task *task, cgw_amqp_connection *connection);
/* Schedules the task after a delay, instead of any earlier one. CGW_NEVER only stops the timer. */
void cgw_task_set_timer(cgw_task *task, int64_t delay_ms);
void cgw_task_leave(cgw_task *task);

static inline void cgw_task_schedule(cgw_task *task)
{
    if (!cgw_list_is_linked(&task->in_scheduled))
        cgw_list_append(&task->connection->scheduled, &task->in_scheduled);
}
