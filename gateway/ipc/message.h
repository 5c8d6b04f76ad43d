/* message.h: one message on its way to clients, in no protocol's form. Its content is immutable and it is
 * counted, so every thread shares one copy. A protocol encodes it when it first sends it: see
 * core/message_handle.h. */
#pragma once

#include <stdatomic.h>

#include "base/stats.h"
#include "ipc/cursor.h"
#include "ipc/status.h"

/* The gateway's own channel. It carries notices to a client, and a client's settlements back. */
#define CGW_NOTICE_CHANNEL "/service/cometgw"

/* What a message is made from. All is borrowed, and only `channel` must be given. */
typedef struct {
    const char *channel;
    cgw_text data;            /* compact JSON (cgw_json_compact); absent only with a `failure` */
    cgw_text headers;         /* a compact JSON object */
    cgw_text broker_id;       /* any bytes */
    cgw_text reply_id;        /* compact JSON: the id of the request that this answers */
    const cgw_cursor *cursor; /* its place in its route's history */
    uint64_t delivery;        /* the number by which the application settles it, with `confirm: manual` */
    uint32_t attempt;         /* of a queue's message, from 1 */
    bool binary;              /* its publisher marked the data as binary */
    cgw_status failure;       /* why the request got no answer */
    const char *recipient;    /* the one user who may see it */
    int64_t expires_ms;       /* since 1970 */
    int64_t received_us;      /* monotonic, for the latency histogram and for history.age */
    cgw_text original;        /* any bytes: how its publisher spelt and labelled the body */
} cgw_draft;

/* The same, with 0 or NULL for what was not given. */
typedef struct {
    atomic_uint refs;
    atomic_uint queuing_workers; /* so that limits.total_queued counts it once */
    size_t size;                 /* what it counts for in a limit: about its bytes as a client gets it */
    uint64_t sequence, epoch;    /* these five are its cursor */
    int64_t time_ms;
    cgw_mark mark;
    uint32_t route;
    uint32_t attempt;
    uint64_t delivery;
    int64_t expires_ms, received_us;
    const char *channel, *recipient;
    cgw_text data, headers, broker_id, reply_id, original;
    cgw_status failure;
    bool binary;
    bool stale; /* a `latest` value from before a gap, so a newer one may have been missed */
    /* With a recipient: the workers that have yet to find no session for it, and what the last one counts. */
    atomic_uint seekers;
    cgw_counter *no_session;
} cgw_message;

static inline cgw_cursor cgw_message_cursor(const cgw_message *message)
{
    return (cgw_cursor){message->route, message->epoch, message->sequence, message->time_ms, message->mark};
}

/* A worker that was offered the message has no session to give it to. */
static inline void cgw_message_found_nobody(cgw_message *message)
{
    if (message->no_session && atomic_fetch_sub(&message->seekers, 1) == 1)
        cgw_count(message->no_session, 1);
}

cgw_message *cgw_message_new(const cgw_draft *draft);
/* A copy that is `stale`. */
cgw_message *cgw_message_to_stale(const cgw_message *message);
/* A reference to the message with `data` and `headers` escaped to ASCII, for encoding only. If that takes a
 * copy, the copy counts against limits.total_queued while it lasts. */
cgw_message *cgw_message_to_ascii(cgw_message *message);
/* It counts against limits.total_queued, once, while more calls of the first have been made than of the
 * second. */
void cgw_message_count_in(cgw_message *message);
void cgw_message_count_out(cgw_message *message);
/* Returns `message`. */
cgw_message *cgw_message_ref(cgw_message *message);
/* Accepts NULL. */
void cgw_message_unref(cgw_message *message);
