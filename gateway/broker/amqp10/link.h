/* link.h: the links of one open connection, and their sessions, which the connection owns. A broker may
 * answer one link's mistake by ending its whole session, so links have one each for as long as there are
 * enough. Only while the connection's events are handled. */
#pragma once

#include <proton/engine.h>

#include "base/buf.h"
#include "base/list.h"
#include "broker/amqp10/loop.h"
#include "mapping/dialect.h"

typedef struct {
    cgw_loop *loop;
    pn_connection_t *connection;
    const cgw_dialect *dialect;
    cgw_list all;
    unsigned count, own_count; /* of all sessions, and of those that one link has to itself */
    uint64_t last_name;
    bool keeps_empty; /* a session that has no links is kept for the next one, instead of ended */
    /* Where the dialect `crosses_sessions`, new ones are deferred for as long as others are leaving. */
    cgw_list deferred, leaving;
    cgw_timer timer;
} cgw_sessions;

typedef struct cgw_link cgw_link;
typedef struct {
    /* The broker has attached its end. This and the next may be NULL. */
    void (*opened)(cgw_link *link);
    /* The link has credit, or one of its deliveries has news; `delivery` is NULL for the first. */
    void (*moved)(cgw_link *link, pn_delivery_t *delivery);
    /* The broker has refused or ended the link or its session. The link is over, as after cgw_link_end. */
    void (*lost)(cgw_link *link, pn_condition_t *why);
} cgw_link_calls;

/* Lives inside its owner. A zeroed one is ended. */
struct cgw_link {
    void *owner;
    cgw_link_calls calls;
    pn_link_t *pn; /* NULL while there is none */
    cgw_list in_session;
    bool maybe_bystander; /* it was lost with a session that it shared, perhaps over another link */
};

typedef struct {
    void *owner;
    cgw_link_calls calls;
    const char *name; /* NULL: a new one */
    bool sends;
    bool risky;             /* it gets a session of its own, even when others no longer do */
    const cgw_link *beside; /* or NULL: the link whose session it must share */
    /* Of the broker's end, which is a sender's target or a receiver's source. Each may be NULL. */
    const char *address, *capability, *selector;
    bool dynamic, durable;
} cgw_link_plan;

#define CGW_NO_SESSION_LEFT "the broker allows no more sessions on one connection; lower \"max_links\""

/* False if the broker allows no more sessions, which cannot happen `beside` another link. The attach leaves
 * after the current event at the earliest, so the caller may still describe `link->pn` further. */
bool cgw_link_open(cgw_link *link, cgw_sessions *sessions, cgw_link_plan plan);
/* No call follows. A close deletes a durable subscription; `keep` only detaches. Accepts an ended link. */
void cgw_link_end(cgw_link *link, bool keep);
/* As cgw_link_end without `keep`, but `lost` follows once the broker has answered, unless the link is over
 * on return. No other call follows. */
void cgw_link_close(cgw_link *link);
/* Appends what has come of a receiver's current delivery. False, with `out` cut short, if that makes
 * more than `most` bytes. */
bool cgw_link_read(cgw_link *link, cgw_buf *out, size_t most);
/* Starts a delivery on a sender, with a tag of its own. */
pn_delivery_t *cgw_link_new_delivery(cgw_link *link);

void cgw_sessions_init(cgw_sessions *sessions, cgw_loop *loop, pn_connection_t *connection,
                       const cgw_dialect *dialect);
/* Whether cgw_sessions_begin_deferred would begin any. At any time. */
bool cgw_sessions_have_work(const cgw_sessions *sessions);
void cgw_sessions_begin_deferred(cgw_sessions *sessions);
/* Takes any event of the connection, and acts on those of sessions, links and deliveries. */
void cgw_sessions_handle(cgw_sessions *sessions, pn_event_t *event);
/* From now on a session ends with its last link, so that `count` comes down to 0. */
void cgw_sessions_wind_up(cgw_sessions *sessions);
/* The connection is gone: every link is over, without a call. */
void cgw_sessions_forget(cgw_sessions *sessions);
