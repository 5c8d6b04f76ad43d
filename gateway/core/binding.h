/* binding.h: a subscription is a channel or pattern that a session listens to, and a binding joins it to one
 * feed. A pattern has a binding for each route that it overlaps. A feed indexes its bindings by name, so a
 * fan-out costs no more than its subscribers. Private to core/; subscription.h makes and frees both. */
#pragma once

#include "core/feed.h"

typedef enum { CGW_WEBHOOK_NOT_ASKED, CGW_WEBHOOK_ALLOWED, CGW_WEBHOOK_REFUSED } cgw_webhook_answer;

typedef struct {
    cgw_list link;
    cgw_session_manager *manager;
    cgw_session *session; /* NULL until it is active */
    struct cgw_binding *bindings;
    uint64_t serial; /* rises in the order in which they became active */
    uint64_t ticket; /* while the webhook is asked again */
    cgw_terms terms;
    cgw_webhook_answer webhook;
    bool is_pattern;
    unsigned char audited; /* see audit.h */
    bool asks_again;       /* the token changed once more meanwhile */
    bool lost;             /* something after its position may be missing */
    bool wants_presence, wants_positions;
    struct cgw_member *member; /* on a route with `presence` */
    cgw_text position;         /* where its replay is to start; lent by the protocol, until it has started */
    char name[];               /* its tag follows */
} cgw_subscription;

/* Its key in its session. */
static inline cgw_text cgw_subscription_key(const cgw_subscription *subscription)
{
    size_t tag_len = subscription->terms.tag ? 1 + sizeof subscription->terms.tag : 0;
    return (cgw_text){subscription->name, strlen(subscription->name) + tag_len};
}

/* The bindings of one feed that have the same name or pattern. */
typedef struct {
    cgw_list bindings;
    uint64_t through; /* the last sequence that they all had, as a message or as a position */
    char name[];
} cgw_subscriber_set;

typedef struct cgw_binding {
    cgw_list in_set;
    cgw_session *session; /* NULL until the subscribe has succeeded */
    struct cgw_replay *replay;
    bool overlapped; /* an earlier subscription of the session may take the same messages */
    uint32_t tag;    /* its subscription's */
    uint64_t since;  /* with a history: it takes the sequences after this one */
    cgw_feed *feed;
    cgw_subscriber_set *set;
    cgw_subscription *subscription;
    struct cgw_binding *next;
} cgw_binding;

/* Start and stop its deliveries. `subscription` is active. */
void cgw_binding_start(cgw_binding *binding, cgw_subscription *subscription);
void cgw_binding_stop(cgw_binding *binding);
/* Drops a reference to a feed. After the last, the router takes back what a queue's session still has. */
void cgw_binding_unref_feed(cgw_feed *feed);
/* Queues a live message for its session, within the route's max_rate. */
void cgw_binding_deliver(const cgw_binding *binding, cgw_message_handle *ref);
/* Whether an earlier subscription of the session brings it this message of a history, live or by replay. */
bool cgw_binding_is_covered(const cgw_binding *binding, const cgw_message *message);
/* A binding is going in mid-replay: sends `gap` for the later subscriptions that counted on it. */
void cgw_binding_notify_covered(const cgw_binding *binding);
