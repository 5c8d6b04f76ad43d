/* worker_router.h: what a worker asks of the router, and what comes back.
 * A feed is one worker's subscription to one source of messages: a standing route, one link on demand, or one
 * session's place among the consumers of a queue. The worker picks its id, and never uses an id twice. */
#pragma once

#include "ipc/event.h"
#include "ipc/message.h"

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

/* What a client asks of one subscription. With all of it zero, the route decides. */
typedef struct {
    /* Not 0: the subscription stands apart from the session's others, however they overlap. It has its own
     * copy of each message, which bears this tag, its own replay, and its own place among a queue's
     * consumers. */
    uint32_t tag;
    uint32_t prefetch; /* not 0: it counts if it is below the route's */
    bool settles;      /* the client settles a queue's messages, as with `confirm: manual` */
} cgw_terms;

/* Where a replay starts. */
typedef enum {
    CGW_FROM_CURSOR, /* a client's cursor, which may be aged out or another gateway's */
    CGW_FROM_OLDEST,
    CGW_FROM_LAST,   /* the last `count` messages that match */
    CGW_FROM_LATEST, /* the last message of each channel (and recipient) that matches */
    CGW_FROM_PAGE,   /* just after `cursor.sequence`, which was an earlier page's `through` */
} cgw_read_from;

/* The part of a replay that a client from another gateway may have had, or have had newer values than. */
typedef struct {
    uint64_t seen;      /* up to this sequence, stale values are left out */
    uint64_t conflated; /* up to this one, so is a message that has a later one on its channel */
} cgw_overlap;

/* How far a history has come in looking for another gateway's cursor. Each `first` is a sequence, or 0. */
typedef struct {
    uint64_t next;
    uint64_t names, first_name; /* the messages with the cursor's name */
    uint64_t runs, first_run;   /* those of them at which its run ends */
    uint64_t opening;           /* the first with the name of the read's `opening` */
} cgw_lookup;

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
    uint64_t session; /* its handle, so that sessions can take turns */

    /* These matter only to a replay from another gateway's cursor. */
    cgw_mark opening;    /* of the message after which the subscription began, or zeroed */
    bool is_throttled;   /* the route has a max_rate */
    bool may_wait;       /* the page may be `is_early` */
    cgw_overlap overlap; /* as the first page gave it */
    cgw_lookup lookup;   /* zeroed, or as an early page gave it */

    /* It is for another gateway: see history/export.h. It has no `subscription` or `user`, and its PAGE goes
     * to the router's mailbox. */
    bool for_peer;
} cgw_read;

typedef struct {
    cgw_message **messages;
    size_t count;
    uint64_t after;   /* the sequence that the page starts after */
    uint64_t through; /* the last sequence looked at; `upto` when nothing is left */
    /* Nothing is missing from the position asked for up to `upto`: no retention, link outage, changed source
     * or unproved move lies between. FROM_PAGE looks at retention only. The other starts never lose it. */
    bool recovered;
    bool is_early;       /* the cursor's message may be yet to come: the page says nothing, so ask again */
    uint64_t after_name; /* of the message at `after`, or 0 */
    cgw_overlap overlap;
    cgw_lookup lookup; /* of an early page, so that the next read looks only at what is new */
    struct {
        uint64_t upto, gap_sequence;
        int64_t whole_since_ms; /* from the page's start or that gap on, it has all that came since */
        uint64_t continuity;    /* the same in each page until the next gap; 0 if the page is of no use */
    } for_peer;
} cgw_page;

void cgw_page_clear(cgw_page *page);

/* What an idempotency key stands for. */
typedef struct {
    bool is_given;
    unsigned char id[16]; /* it also makes the message's id */
    uint64_t owner;       /* stands for the user, or else the address */
} cgw_publish_key;

#define CGW_NO_REPLY ((cgw_status){504, "No reply came in time"})

typedef struct {
    uint64_t route;
    char *channel;
    char *address;     /* NULL on a local route, which comes here only with a history or a key */
    char *data;        /* compact JSON */
    char *headers;     /* the client's headers as a compact JSON object, not yet filtered; or NULL */
    char *user;        /* or NULL */
    char *web_feed;    /* for the property cometgw_feed, or NULL */
    char *reply_id;    /* on a reply route: the request's id as compact JSON, or NULL */
    cgw_text original; /* the request owns it too; or absent */
    bool binary;
    bool awaits_replies;
    cgw_publish_key key;
} cgw_publish_request;

typedef enum {
    CGW_EVENT_SUBSCRIBE,   /* answered by FEED, now and at each change, until UNSUBSCRIBE */
    CGW_EVENT_UNSUBSCRIBE, /* whatever the feed has not settled goes to another, or back to the broker */
    CGW_EVENT_PAUSE,       /* a queue feed's session is away, or back; such a feed starts paused */
    CGW_EVENT_SETTLE,      /* with a ticket, answered by one OUTCOME within CGW_BROKER_WAIT_MS */
    CGW_EVENT_PUBLISH,     /* answered by one OUTCOME within CGW_BROKER_WAIT_MS */
    CGW_EVENT_READ,        /* answered by one PAGE, which a durable history posts from the store's thread */
    CGW_EVENT_CANCEL_READ, /* has the READ's ticket and `read.route`; its PAGE may be on its way already */
} cgw_router_request_kind;

typedef struct {
    cgw_event head;
    cgw_router_request_kind kind;
    unsigned worker;
    uint64_t id; /* the feed; for PUBLISH and READ, the ticket */
    union {
        /* For a standing route, or a local one with a history, the three strings are NULL. */
        struct {
            uint64_t route;
            char *channel, *address, *selector;
            uint64_t session; /* stands for the session that asked first, so that sessions can take turns */
        } subscribe;
        uint64_t sent_through; /* UNSUBSCRIBE of a queue's feed: the last delivery that went to its client */
        struct {
            bool paused;
            cgw_terms terms;
        };
        struct {
            uint64_t delivery, ticket;
            cgw_settlement how;
            bool unconfirmed; /* sent with `persistence: none`; it fills its place until a second SETTLE */
        } settle;
        cgw_publish_request publish;
        cgw_read read;
    };
} cgw_router_request;

/* Names a READ among those of all workers. */
typedef struct {
    uint64_t id, worker;
} cgw_read_ticket;

static inline cgw_read_ticket cgw_read_ticket_of(const cgw_router_request *request)
{
    return (cgw_read_ticket){request->id, request->worker};
}

typedef struct {
    cgw_event head;
    enum {
        CGW_EVENT_FEED,
        /* A queue's message has a `delivery`, and counts against `prefetch` until it is settled. With
         * `persistence: none` the worker settles it as it sends it to the client. */
        CGW_EVENT_DELIVER,
        CGW_EVENT_DELIVER_LOCAL, /* on a local route without a history, which `id` names */
        CGW_EVENT_OUTCOME,
        /* Follows a good OUTCOME on a reply route, until one is `last`. It has no message when the wait is
         * over; then `status` is 504 if no reply came at all. */
        CGW_EVENT_REPLY,
        CGW_EVENT_PAGE,
    } kind;
    uint64_t id;       /* the feed, or the ticket */
    cgw_status status; /* of a FEED: why it is REFUSED, or DOWN where waiting is useless */
    cgw_message *message;
    union {
        struct {
            cgw_feed_state state;
            bool gap;            /* UP after DOWN: messages may be missing */
            cgw_cursor position; /* UP or GAP with a history: the last message that will not come live */
        } feed;
        uint64_t delivery;
        bool is_repeat; /* of an OUTCOME: it is that of an earlier publish with the same key */
        bool last;
        cgw_page page;
    };
} cgw_router_event;

#define CGW_NEW_ROUTER_REQUEST(...) CGW_EVENT_NEW(cgw_router_request, CGW_ROUTER_REQUEST, __VA_ARGS__)
#define CGW_NEW_ROUTER_EVENT(...) CGW_EVENT_NEW(cgw_router_event, CGW_ROUTER_EVENT, __VA_ARGS__)
void cgw_router_request_clear(cgw_event *head);
void cgw_router_event_clear(cgw_event *head);
