/* message.h: one delivery, serialized once and shared by every thread. Immutable and counted. */
#pragma once

#include <stdatomic.h>

#include "post/cursor.h"
#include "post/refusal.h"

/* What a message is made from. All is borrowed, and only `channel` and `data` must be given. */
typedef struct {
    const char *channel;
    cgw_text data;            /* compact JSON (cgw_json_compact) */
    cgw_text headers;         /* a compact JSON object, for ext.headers */
    cgw_text broker_id;       /* any bytes, for ext.id */
    cgw_text reply_id;        /* compact JSON: the id of the request that this answers */
    const cgw_cursor *cursor; /* for ext.cursor */
    uint64_t delivery;        /* for ext.delivery, which is a decimal string */
    uint32_t attempt;         /* for ext.attempt: of a queue's message, from 1 */
    bool binary;              /* relays ext.binary */
    const char *recipient;    /* the one user who may see it */
    int64_t expires_ms;       /* since 1970 */
    int64_t received_us;      /* monotonic, for the latency histogram */
    cgw_refusal failure;      /* in place of data: why a request got no answer */
} cgw_draft;

typedef struct {
    atomic_uint refs;
    atomic_uint queuing_workers; /* so that limits.total_queued counts it once */
    uint64_t sequence;           /* of its cursor, or 0 */
    int64_t time_ms;             /* of its cursor, or 0 */
    int64_t expires_ms;          /* 0: never */
    int64_t received_us;         /* 0: read from a store */
    bool by_hand;                /* it has an ext.delivery */
    const char *channel;
    const char *recipient; /* NULL: anyone */
    cgw_text json;         /* the Bayeux message, on one line */
    size_t size;           /* what it counts for in a limit */
} cgw_message;

cgw_message *cgw_message_new(const cgw_draft *draft);
/* Copies a message whose fields were read from a store. */
cgw_message *cgw_message_restore(const cgw_message *stored);
/* Returns `message`. */
cgw_message *cgw_message_hold(cgw_message *message);
/* Accepts NULL. */
void cgw_message_release(cgw_message *message);
