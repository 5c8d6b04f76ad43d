/* session_state.h: the inside of a session. Private to core/; protocols use session.h. */
#pragma once

#include "core/id.h"
#include "core/message_handle.h"
#include "core/resend.h"

enum { CGW_TOKENS_REMEMBERED = 4 };

typedef struct {
    cgw_queue waiting, unconfirmed;
    size_t prefetched_bytes; /* of a broker queue's messages, which `prefetch` bounds instead of queue_size */
    bool overflowed;
} cgw_outbox;

/* The shares that a session counts in: see quota.h. Each may be NULL. */
typedef struct {
    cgw_share *user, *address;
} cgw_session_shares;

struct cgw_session {
    /* What a delivery touches comes first. */
    cgw_session_manager *manager;
    const cgw_session_handler *handler;
    uint64_t last_fan_out; /* so that overlapping subscriptions get one copy */
    cgw_list in_ready;
    cgw_outbox outbox;
    cgw_list replays, throttles;
    bool acks, listening, streaming, away; /* see admission.h and session.h */
    bool queues_wait; /* it joined a queue while it was not listening, which starts to flow when it is back */
    bool ended;
    cgw_transport transport;

    char id[CGW_SESSION_ID_LEN + 1];
    int64_t alarm_ms, quiet_since_ms, pause_ms;
    cgw_timer timer;
    cgw_list operations;
    int64_t throttled_bytes; /* the memory of its throttles' slots */

    cgw_identity *identity;
    uint32_t watched_at;   /* one more than its place in revocations.c; 0 without an identity */
    unsigned char audited; /* the outputs of ipc/audit.h that were told of it */
    uint64_t tokens_seen[CGW_TOKENS_REMEMBERED]; /* hashes, the most recent first */

    cgw_map subscriptions; /* by name */
    cgw_list subscription_list;
    uint32_t pattern_count, queue_count;
    uint32_t
        link_count; /* its bindings to links on demand, and those that its waiting subscribes would add */

    cgw_session_shares shares;
    cgw_counter subscribe_allowance, publish_allowance;
    cgw_resends resends;
    int64_t publishing_bytes; /* of its publishes that still wait for an outcome or an answer */

    cgw_list in_live;
    uint64_t handle; /* names it to an operator, who must not learn its id */
    int64_t began_ms;
    struct in6_addr address;
    uint64_t data[]; /* the protocol's */
};

static inline size_t cgw_outbox_bytes(const cgw_outbox *outbox)
{
    return outbox->waiting.bytes + outbox->unconfirmed.bytes;
}

/* What it is judged by when limits.total_queued is reached. */
static inline size_t cgw_session_queued_bytes(const cgw_session *session)
{
    return cgw_outbox_bytes(&session->outbox) + (size_t)session->throttled_bytes;
}

/* Has the session flushed at the end of this turn. */
static inline void cgw_session_mark_ready(cgw_session *session)
{
    if (!cgw_list_is_linked(&session->in_ready) && !session->ended)
        cgw_list_append(&session->manager->ready, &session->in_ready);
}
