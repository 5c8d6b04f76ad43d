/* session.h: one client, from its handshake to its end, whatever connections it uses meanwhile. */
#pragma once

#include "core/envelope.h"
#include "core/id.h"
#include "core/line.h"
#include "core/outbox.h"

enum { CGW_TOKENS_REMEMBERED = 4 };

/* A connect that has not been answered yet. */
typedef struct {
    cgw_line *line; /* NULL if there is none */
    char *id;       /* raw JSON, or NULL */
    cgw_timesync timesync;
    bool multiple_clients;
} cgw_poll;

struct cgw_session {
    /* What a delivery touches comes first. */
    cgw_hub *hub;
    uint64_t last_fan_out; /* so that overlapping subscriptions get one copy */
    cgw_list in_ready;
    cgw_outbox outbox;
    cgw_line *stream;        /* its socket or event stream */
    struct cgw_plain *plain; /* NULL but for a plain stream */
    cgw_list replays;
    cgw_poll poll;
    bool acks;
    bool has_connected;
    bool away;        /* broker queues pass it by */
    bool queues_wait; /* it joined one between two connects, which starts to flow with the next */
    bool ended;
    cgw_end_reason end_reason;
    cgw_transport transport;

    char id[CGW_CLIENT_ID_LEN + 1];
    uint64_t last_connect; /* a hash of its id */
    int64_t hold_ends_ms, quiet_since_ms;
    cgw_timer timer;
    struct cgw_browser *browser;

    cgw_identity *identity;
    uint64_t tokens_seen[CGW_TOKENS_REMEMBERED]; /* hashes, the most recent first */

    cgw_map subscriptions; /* by name */
    cgw_list subscription_list;
    uint32_t pattern_count, queue_count;
    struct cgw_throttle *throttles;

    cgw_counter publish_pace;
    struct cgw_publisher *publisher;

    cgw_list in_live;
    uint64_t handle; /* names it to an operator, which the clientId must not */
    int64_t began_ms;
    struct in6_addr address;
};

/* The caller has counted it in `post->sessions`. Holds `identity`, which may be NULL. */
cgw_session *cgw_session_new(cgw_hub *hub, const cgw_request *request, cgw_identity *identity);
/* It may be one that has ended, and stays only so that its client can learn why. */
cgw_session *cgw_session_find(cgw_hub *hub, cgw_text client_id);
/* Releases all that it holds, and tells its client. It may be freed at once. */
void cgw_session_end(cgw_session *session, cgw_end_reason reason);
/* Frees a session that has ended. */
void cgw_session_forget(cgw_session *session);
/* Why a request for a session that has ended, or for none (NULL), is refused. */
cgw_refusal cgw_session_refusal(const cgw_session *session);

static inline bool cgw_session_is_listening(const cgw_session *session)
{
    return session->poll.line || session->plain;
}

/* Asks for a flush. */
static inline void cgw_session_wake(cgw_session *session)
{
    if (!cgw_list_is_linked(&session->in_ready))
        cgw_list_append(&session->hub->ready, &session->in_ready);
}

/* Writes what can be written now. The session may end. */
void cgw_session_flush(cgw_session *session);
/* Call it after any deadline of the session has come closer. */
void cgw_session_schedule(cgw_session *session);
void cgw_session_set_away(cgw_session *session, bool away);
void cgw_session_set_transport(cgw_session *session, cgw_transport transport);

/* Makes `line` its stream, or with NULL leaves it without one. An event stream that is replaced ends. */
void cgw_session_set_stream(cgw_session *session, cgw_line *line);
/* Its poll or stream can carry nothing more. A plain stream's session ends. */
void cgw_session_lose_line(cgw_session *session, cgw_line *line);
