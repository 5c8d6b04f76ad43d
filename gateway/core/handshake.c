#include "core/handshake.h"

#include "base/random.h"
#include "core/rate_limit.h"
#include "core/reply.h"
#include "core/token.h"

/* A refused client waits at least the first, and up to the second more, so that a crowd spreads out. */
enum { RETRY_AFTER_MS = 1000, RETRY_SPREAD_MS = 2000 };

#define CONNECTION_TYPES \
    "[\"websocket\",\"eventsource\",\"long-polling\",\"cross-origin-long-polling\",\"callback-polling\"]"

/* Dojo names none. */
static bool shares_a_transport(cgw_text offered)
{
    if (!cgw_json_is_array(offered))
        return !offered.at;
    cgw_text theirs;
    cgw_text ours;
    for (cgw_json_walk client = {offered}; cgw_json_next_element(&client, &theirs);)
        for (cgw_json_walk server = {CGW_TEXT(CONNECTION_TYPES)}; cgw_json_next_element(&server, &ours);)
            if (cgw_text_equals(theirs, ours))
                return true;
    return false;
}

static bool reserve_session(cgw_hub *hub)
{
    int64_t before = atomic_fetch_add(&hub->post->sessions, 1);
    bool has_room = !hub->config->limits.sessions || before < hub->config->limits.sessions;
    if (!has_room) {
        cgw_count(&hub->post->sessions, -1);
        cgw_log(CGW_LOG_WARN,
                "a handshake was refused: limits.sessions is reached; raise it, or add a gateway");
    }
    return has_room;
}

bool cgw_handshake_admit(cgw_exchange *exchange, cgw_text ext, cgw_session **session, cgw_refusal *refusal)
{
    cgw_hub *hub = exchange->hub;
    cgw_identity *identity = NULL;
    *session = NULL;
    if (hub->drain.begun)
        *refusal = (cgw_refusal){503, "the gateway is stopping"};
    else if (!exchange->verdict.arrived &&
             !cgw_pace_allows(&hub->post->handshake_pace, hub->config->limits.handshake_rate,
                              cgw_hub_now(hub)))
        *refusal = (cgw_refusal){429, "over limits.handshake_rate"};
    else if (!cgw_token_identify(exchange, ext, &identity, refusal))
        return false;
    if (!refusal->code && !reserve_session(hub))
        *refusal = (cgw_refusal){429, "over limits.sessions"};
    if (!refusal->code) {
        *session = cgw_session_new(hub, exchange->request, identity);
        cgw_token_remember(exchange, *session, ext);
    }
    return true;
}

static void welcome(cgw_exchange *exchange, cgw_session *session, cgw_reply *reply, cgw_text ext)
{
    session->acks = cgw_text_is(cgw_json_member(ext, "ack"), "true");
    if (exchange->line->is_stream)
        cgw_session_set_stream(session, exchange->line);
    else
        exchange->replies.needs_cookie = !exchange->request->browser.at;
    cgw_buf_printf(reply->text, ",\"clientId\":\"%s\"", session->id);
    cgw_reply_advise(reply, "retry", 0, false);
    cgw_buf_puts(cgw_reply_ext(reply, "replay"), "true");
    if (session->acks)
        cgw_buf_puts(cgw_reply_ext(reply, "ack"), "true");
}

bool cgw_handshake_run(cgw_exchange *exchange, const cgw_envelope *request)
{
    cgw_session *session = NULL;
    cgw_refusal refusal = {400, "no connection type in common"};
    if (shares_a_transport(request->connection_types) &&
        !cgw_handshake_admit(exchange, request->ext, &session, &refusal))
        return false;

    cgw_reply reply = cgw_reply_begin(exchange->hub, &exchange->replies, request, refusal);
    cgw_buf_puts(reply.text, ",\"version\":\"1.0\",\"supportedConnectionTypes\":" CONNECTION_TYPES);
    if (session)
        welcome(exchange, session, &reply, request->ext);
    else if (refusal.code == 400)
        cgw_reply_advise(&reply, "none", 0, false);
    else
        cgw_reply_advise(&reply, "handshake", RETRY_AFTER_MS + (int64_t)(cgw_random() % RETRY_SPREAD_MS),
                         false);
    cgw_reply_end(&reply);

    /* A socket would keep its client from trying another gateway. */
    exchange->line->closing |= exchange->hub->drain.begun && exchange->line->is_stream;
    /* A handshake travels alone: whatever follows it is ignored. */
    while (cgw_json_next_element(&exchange->rest, &(cgw_text){0}))
        ;
    return true;
}
