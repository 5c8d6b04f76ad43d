/* hub_events.h: between a worker and the WebSub thread, for the gateway as a hub. The worker has the
 * subscription and decides everything. The thread makes its calls, and keeps it in `data_dir`. It stores all
 * that was posted before a call first. */
#pragma once

#include <netinet/in.h>

#include "ipc/event.h"
#include "ipc/output.h"

enum { CGW_HUB_KEY_LEN = 64 };

/* What one request to subscribe asked for. It is immutable and counted, so any thread may use it. */
typedef struct {
    int64_t id;                 /* random */
    const char *topic;          /* the URL, as the subscriber spelt it */
    const char *channel;        /* a valid name or pattern */
    const char *callback;       /* in normal form: see config/url_prefix.h */
    const char *secret, *token; /* or empty */
    int64_t lease_ms;           /* that it wants, or 0 */
    struct in6_addr address;
    /* Set by cgw_hub_terms_new. */
    atomic_uint refs;
    char key[CGW_HUB_KEY_LEN + 1];
} cgw_hub_terms;

/* Names the subscription of a callback to a channel on every gateway, and gives neither away. */
void cgw_hub_key(const char *channel, const char *callback, char key[CGW_HUB_KEY_LEN + 1]);
/* A number for cgw_id_of_worker, which is below CGW_WORKERS_MAX. */
unsigned cgw_hub_key_worker(const char *key);

/* Copies `fields` and its strings. */
cgw_hub_terms *cgw_hub_terms_new(const cgw_hub_terms *fields);
cgw_hub_terms *cgw_hub_terms_ref(cgw_hub_terms *terms);
/* Accepts NULL. */
void cgw_hub_terms_unref(cgw_hub_terms *terms);

/* How far a subscription has come. Times are since 1970. */
typedef struct {
    int64_t verified_ms, ends_ms; /* the first is 0 until it is verified */
    char *cursors;                /* after which its next message comes; or NULL */
    bool is_first;                /* nothing has been delivered yet */
    bool has_gap;                 /* messages before the next one may be missing */
} cgw_hub_progress;

/* How a callback has behaved, which decides whom its call may hold up. */
typedef enum { CGW_CALLBACK_PROMPT, CGW_CALLBACK_SLOW, CGW_CALLBACK_UNPROVEN } cgw_callback_record;

typedef struct {
    char *query;     /* of a GET: what follows the terms' callback */
    char *headers;   /* of a POST, as for a cgw_call_request. It is signed with the terms' secret. */
    cgw_output body; /* in one piece */
    cgw_callback_record record;
} cgw_hub_call;

enum { CGW_HUB_NO_ANSWER = 0, CGW_HUB_NOT_LISTED = -1 };

typedef struct {
    int status; /* of HTTP, or one of the above */
    char *text; /* the start of the response's body, or why there is none */
    int64_t took_ms;
} cgw_hub_answer;

typedef struct {
    cgw_event head;
    enum cgw_hub_kind {
        CGW_HUB_CALL,   /* gets one ANSWER with the same ticket */
        CGW_HUB_CANCEL, /* an ANSWER may still be on its way */
        CGW_HUB_SAVE,
        CGW_HUB_FORGET,
        CGW_HUB_ANSWER,
        CGW_HUB_RESTORE, /* at start, for each that was saved */
    } kind;
    uint64_t ticket; /* its lowest byte is the worker */
    cgw_hub_terms *terms;
    cgw_hub_progress progress;
    cgw_hub_call call;
    cgw_hub_answer answer;
} cgw_hub_event;

#define CGW_NEW_HUB_EVENT(...) CGW_EVENT_NEW(cgw_hub_event, CGW_HUB_EVENT, __VA_ARGS__)
void cgw_hub_event_clear(cgw_event *head);
