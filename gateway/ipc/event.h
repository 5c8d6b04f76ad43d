/* event.h: everything that threads say to each other. An event owns what it points to (take a pointer by
 * setting it to NULL), and names sessions and feeds by id, because they may be gone when it is read.
 * Events from one thread to another arrive in the order sent. Whoever takes an event frees it.
 *
 * A feed is one worker's interest in one source of messages: a standing route, one link on demand, or one
 * session's place among the takers of a queue. The worker picks its id, and never uses an id twice.
 * A ticket is the asker's own number for a question; it comes back with the answer. */
#pragma once

#include "access/identity.h"
#include "base/stats.h"
#include "config/config.h"
#include "ipc/checkpoint.h"
#include "ipc/mailbox.h"
#include "ipc/message.h"
#include "ipc/output.h"
#include "ipc/request.h"

typedef enum {
    /* From main, to any thread. The router and auth get a snapshot before any worker does. */
    CGW_EVENT_CONFIG,
    CGW_EVENT_DRAIN, /* workers only */
    CGW_EVENT_STOP,

    /* From a worker to the router. */
    CGW_EVENT_WANT,    /* answered by FEED, now and at each change, until UNWANT */
    CGW_EVENT_UNWANT,  /* whatever the feed has not settled goes to another taker, or back to the broker */
    CGW_EVENT_PAUSE,   /* a queue feed's session is away, or back; such a feed starts paused */
    CGW_EVENT_SETTLE,  /* with a ticket, answered by one OUTCOME within CGW_BROKER_WAIT_MS */
    CGW_EVENT_PUBLISH, /* answered by one OUTCOME within CGW_BROKER_WAIT_MS */
    CGW_EVENT_READ,    /* answered by one PAGE */

    /* To a worker, from the router or a history. */
    CGW_EVENT_FEED,
    CGW_EVENT_DELIVER,
    CGW_EVENT_OUTCOME,
    CGW_EVENT_ANSWER, /* follows a good OUTCOME on a reply route, until one is `last` */
    CGW_EVENT_PAGE,

    /* From a history to the router. */
    CGW_EVENT_STORED,

    /* Between a worker and auth. Each question is answered by one VERDICT. */
    CGW_EVENT_VERIFY,
    CGW_EVENT_ASK,
    CGW_EVENT_VERDICT,

    /* Between admin and a worker. Each question is answered by one REPORT. */
    CGW_EVENT_INSPECT,
    CGW_EVENT_EVICT,
    CGW_EVENT_REPORT,

    /* Between workers. */
    CGW_EVENT_ADOPT,     /* a new connection */
    CGW_EVENT_BROADCAST, /* a publish on a local route without a history */
    CGW_EVENT_SHED,      /* limits.total_queued is reached, and the reader holds the most */
    CGW_EVENT_REQUEST,   /* these four join a connection to a session on another worker */
    CGW_EVENT_OUTPUT,
    CGW_EVENT_WRITTEN,
    CGW_EVENT_CLOSED,
} cgw_event_kind;

/* How long a publish waits for its outcome, and a subscribe for its link. CometD gives up at 10 s. */
enum { CGW_BROKER_WAIT_MS = 5000 };

typedef enum {
    CGW_FEED_UP,      /* every later message will come */
    CGW_FEED_DOWN,    /* not yet, or no longer; the router keeps trying */
    CGW_FEED_GAP,     /* still up, but messages were skipped */
    CGW_FEED_REFUSED, /* over max_links (429), or the route is gone (503); the router forgot the feed */
} cgw_feed_state;

typedef enum {
    CGW_SETTLE_ACCEPT,
    CGW_SETTLE_RELEASE, /* it goes back as it came, since no client was handed it */
    CGW_SETTLE_FAIL,    /* it goes back after a failed attempt: AMQP's modified, with delivery-failed */
    CGW_SETTLE_REJECT,
} cgw_settlement;

/* Where a replay starts. */
typedef enum {
    CGW_FROM_CURSOR, /* a client's cursor, which may be aged out or another gateway's */
    CGW_FROM_OLDEST,
    CGW_FROM_LAST,   /* the last `count` messages that match */
    CGW_FROM_LATEST, /* the last message of each channel (and recipient) that matches */
    CGW_FROM_PAGE,   /* just after `cursor.sequence`, which was an earlier page's `through` */
} cgw_read_from;

/* A page of the messages up to sequence `upto` that `subscription` takes and `user` may see, oldest first,
 * without the expired ones. FROM_LATEST is paged too: it leaves out sequences up to `cursor.sequence`. */
typedef struct {
    uint64_t route;
    cgw_read_from from;
    cgw_cursor cursor;
    int64_t count;
    uint64_t upto;
    char *subscription;
    char *user;       /* NULL without a token */
    size_t max_bytes; /* by the messages' sizes; a page may always hold one message */
} cgw_read;

typedef struct {
    cgw_message **messages;
    size_t count;
    uint64_t after;   /* the sequence that the page starts after */
    uint64_t through; /* the last sequence looked at; `upto` when nothing is left */
    /* Nothing is missing from the position asked for up to `upto`: no retention, link outage, changed source
     * or other epoch lies between. FROM_PAGE looks at retention only. The other starts never lose it. */
    bool recovered;
} cgw_page;

struct cgw_event {
    cgw_event *next;
    cgw_event_kind kind;
    unsigned worker;      /* the sender, if that is a worker */
    uint64_t id;          /* the feed, the ticket, or the transport */
    cgw_counter *backlog; /* if not NULL, lowered by `weight` when the event is freed */
    int64_t weight;
    union {
        cgw_config *config;

        /* For a standing route, or a local one with a history, the three strings are NULL. */
        struct {
            uint64_t route;
            char *channel, *address, *selector;
        } want;
        uint64_t sent_through; /* UNWANT of a queue's feed: the last delivery that went to its client */
        bool paused;
        struct {
            uint64_t delivery, ticket;
            cgw_settlement how;
        } settle;
        struct {
            uint64_t route;
            char *channel;
            char *address;  /* NULL on a local route with a history */
            char *data;     /* compact JSON */
            char *headers;  /* the client's headers as a compact JSON object, not yet filtered; or NULL */
            char *user;     /* or NULL */
            char *reply_id; /* on a reply route: the request's id as compact JSON, or NULL */
            bool binary;
        } publish;
        cgw_read read;

        struct {
            cgw_feed_state state;
            bool gap;            /* UP after DOWN: messages may be missing */
            cgw_cursor position; /* UP or GAP with a history: the last message that will not come live */
            cgw_status refusal;  /* REFUSED; also DOWN when waiting is useless, as the dialect cannot do it */
        } feed;
        /* A queue's message has a `delivery`, and counts against `prefetch` until it is settled. With
         * `persistence: none` the broker is told on receipt, and SETTLE only makes room.
         * For BROADCAST, `id` is the route's. */
        struct {
            cgw_message *message;
            uint64_t delivery;
        } deliver;
        cgw_status outcome;
        /* `message` is NULL when the wait is over; then `refusal` is 504 if no reply came at all. */
        struct {
            cgw_message *message;
            cgw_status refusal;
            bool last;
        } answer;
        cgw_page page;

        /* `id` is the route's. Everything up to `position` is safe; the first one says that the history is
         * open. With `fault`, nothing more is safe until another comes: the history keeps trying. */
        struct {
            cgw_cursor position;
            cgw_checkpoint checkpoint; /* in the first: what the history had kept */
            char *fault;
        } stored;

        char *token;
        struct {
            bool publish; /* else subscribe */
            char *channel;
            cgw_identity *identity; /* or NULL */
        } ask;
        /* VERIFY: an identity, or 401, or 503 while no keys could be fetched. ASK: success, or 403 or 503. */
        struct {
            cgw_identity *identity;
            cgw_status refusal;
        } verdict;

        /* INSPECT: text to find in user names ("" finds all). EVICT: a session's "handle" from a report. */
        char *query;
        /* JSON. For EVICT, true or false. For INSPECT, with at most 100 in each list:
         * {"matched": N, "sessions": [SESSION], "ended": [SESSION with "ended_ms" and "reason"]}, where
         * SESSION is
         * {"handle", "user" (or null), "address", "transport", "began_ms", "acks", "queued", "queued_bytes",
         * "subscriptions": [TEXT]}. */
        char *report;

        struct {
            int fd;
            struct in6_addr peer;
        } adopt;
        cgw_request *request;
        cgw_output output;
    };
};

/* Zeroed, but for the arguments. */
cgw_event *cgw_event_new(cgw_event_kind kind, uint64_t id);
/* Frees one event and all that it still owns. */
void cgw_event_free(cgw_event *event);
