/* connection.h: one broker's connection, kept open through outages by trying its URLs in turn.
 * Proton's objects may be touched only while their connection's events are handled. So whatever lives on a
 * connection is an agent: it notes what it wants, rings, and is called to do it. Private to amqp10/. */
#pragma once

#include "broker/amqp10/dial.h"
#include "broker/amqp10/link.h"
#include "broker/amqp10/loop.h"
#include "broker/amqp10/redirect.h"

typedef struct cgw_uplink cgw_uplink;
typedef struct cgw_agent cgw_agent;

typedef struct {
    /* After a ring, and when the connection opens or retires. It may be called with the connection down. */
    void (*work)(cgw_agent *agent);
    /* The connection is lost, or an attempt has failed. The agent's links are over. It may free itself. */
    void (*cut_off)(cgw_agent *agent, const cgw_fault *fault);
} cgw_agent_calls;

struct cgw_agent {
    const cgw_agent_calls *calls;
    cgw_uplink *uplink;
    cgw_list in_uplink, in_outbox;
};

struct cgw_uplink {
    cgw_loop *loop;
    cgw_config *config;
    const cgw_broker *broker;
    const cgw_dialect *dialect;  /* NULL unless it is open */
    cgw_sessions sessions;       /* while it is open */
    bool retiring;               /* agents finish what they have begun, and end their links */
    const cgw_dialect *detected; /* from the open frame, whatever the configuration says */
    char product[96];            /* and its version, from the open frame */
    cgw_error fault;             /* the last one */
    unsigned failed_rounds;      /* through all URLs, since it was last open */
    /* It has opened, or is lost. Not called once it retires. */
    void (*changed)(cgw_uplink *uplink);

    char *container;
    cgw_broker_stats *stats;
    cgw_list agents, outbox;
    pn_connection_t *pn;
    cgw_dial *dial;
    cgw_redirect redirect;
    size_t url, address, urls_tried;
    uint64_t *logged; /* for each URL, a hash of the last fault */
    bool timed_out;
    cgw_backoff backoff;
    cgw_timer timer;
};

/* Starts connecting. Holds `config`, which owns `broker`. The broker knows durable subscriptions by
 * `instance`; with NULL the connection gets a random name. */
void cgw_uplink_init(cgw_uplink *uplink, cgw_loop *loop, cgw_config *config, const cgw_broker *broker,
                     const char *instance);
/* Closes once its agents have ended their links, or else after a second. */
void cgw_uplink_retire(cgw_uplink *uplink);
bool cgw_uplink_is_over(const cgw_uplink *uplink);
/* Once it is over, and its agents have left. */
void cgw_uplink_destroy(cgw_uplink *uplink);

/* Outside any batch, before the proactor waits: takes up a finished dial, and serves agents that rang. */
void cgw_uplink_prepare(cgw_uplink *uplink);
void cgw_uplink_handle(cgw_uplink *uplink, pn_event_t *event);
/* At the end of the connection's batch. */
void cgw_uplink_flush(cgw_uplink *uplink);
/* Where it is connected or connecting: one of the broker's URLs, or where that redirected it. */
const cgw_broker_url *cgw_uplink_url(const cgw_uplink *uplink);
/* For cgw_broker_stats.links. */
void cgw_uplink_count_link(cgw_uplink *uplink, int change);

/* Joining rings. */
void cgw_agent_join(cgw_agent *agent, cgw_uplink *uplink, const cgw_agent_calls *calls);
void cgw_agent_leave(cgw_agent *agent);

static inline void cgw_agent_ring(cgw_agent *agent)
{
    if (!cgw_list_is_linked(&agent->in_outbox))
        cgw_list_append(&agent->uplink->outbox, &agent->in_outbox);
}
