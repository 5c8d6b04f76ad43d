/* interface.h: the types that pass between core/ and a protocol. A protocol calls the core to open sessions,
 * subscribe and publish. The core calls back only through the structs here, on the same thread. */
#pragma once

#include "base/stats.h"
#include "ipc/output.h"
#include "ipc/status.h"

typedef struct cgw_session_manager cgw_session_manager;
typedef struct cgw_session cgw_session;
typedef struct cgw_message_handle cgw_message_handle;

/* Writes a message in a protocol's own form. */
typedef void cgw_encoder(cgw_output *out, cgw_message *message);

/* What a protocol does for its sessions. Each protocol has one, which is constant. */
typedef struct {
    size_t data_size; /* of its own state for each session: see cgw_session_data */
    /* The turn is ending, and the session's outbox may have news: write what the client can take.
     * It must not end the session. */
    void (*flush)(cgw_session *session);
    /* The session has ended: tell its client. True keeps it findable for session.expiry, to tell it later. */
    bool (*ended)(cgw_session *session, cgw_end_reason reason);
    void (*alarm)(cgw_session *session);    /* for cgw_session_set_alarm; may be NULL */
    void (*prefetch)(cgw_session *session); /* a flush follows, so warm the cache; may be NULL */
    bool gets_all_notices;                  /* without subscribing to CGW_NOTICE_CHANNEL */
    /* The reasons to give for a route with `require_ack`, and for a queue. The second is NULL in a protocol
     * whose clients can confirm a queue's messages. */
    const char *needs_acks, *cannot_confirm;
} cgw_session_handler;

/* The tokens that came with a request, the preferred one first. Any may be absent. */
typedef struct {
    cgw_text at[3];
} cgw_tokens;

static inline cgw_text cgw_tokens_first(const cgw_tokens *tokens)
{
    return tokens->at[0].len ? tokens->at[0] : tokens->at[1].len ? tokens->at[1] : tokens->at[2];
}

/* What a client publishes. Each text is valid JSON, or absent. */
typedef struct {
    const char *channel; /* a valid name, and no pattern; needed only until the call returns */
    cgw_text data;
    cgw_text headers; /* ignored unless it is an object */
    cgw_text id;      /* the client's own. A repeat reaches the broker once, and an answer carries it back. */
    bool binary;
    cgw_text key;      /* an idempotency key: a repeat under it, in any session, gets the first outcome */
    cgw_text original; /* no JSON: see ipc/original.h. If it is given, the broker gets that body. */
} cgw_publication;

typedef struct {
    cgw_status status;
    bool session_ended;   /* it was refused because its session ended while it waited */
    cgw_session *session; /* of cgw_session_open */
    /* Of a subscribe: where its histories start, and whether all since the positions given will come. */
    cgw_text cursors;
    bool had_position, recovered;
    cgw_text latest;    /* the routes with `on_subscribe: latest`, as cursors name them, joined by commas */
    cgw_message *reply; /* of a publish without a session, on a reply route; lent */
} cgw_result;

/* How a call that may have to wait ends. The caller owns it, and keeps it and all else that it lent until
 * `done`. `done` runs once: before the call returns if nothing had to wait, and else straight from the
 * session manager's loop. Either way it may call the core again. */
typedef struct cgw_completion {
    void (*done)(struct cgw_completion *completion, const cgw_result *result);
    /* A publish or a settlement has gone to the router, so the client's next may begin. May be NULL. */
    void (*forwarded)(struct cgw_completion *completion);
    int64_t asked_ms; /* when the client asked. Waits for a link or the webhook count from it. */
    struct cgw_operation *operation; /* the core's own: not NULL while the call waits */
} cgw_completion;

/* Completes a call that had no need to wait. */
static inline void cgw_complete(cgw_completion *completion, cgw_status status)
{
    completion->done(completion, &(cgw_result){status});
}
