#include "core/session.h"

#include "base/random.h"
#include "core/connect.h"
#include "core/forward.h"
#include "core/plain.h"
#include "core/replay.h"
#include "core/report.h"
#include "core/tabs.h"
#include "core/throttle.h"

/* Longer than the pause of a tab that takes turns with others. */
enum { AWAY_AFTER_MS = 5000 };

static int64_t token_ends_ms(const cgw_session *session)
{
    const cgw_now *now = cgw_hub_now(session->hub);
    bool expires = session->identity && session->identity->expires_ms;
    return expires ? now->ms + (session->identity->expires_ms - now->wall_ms) : CGW_NEVER;
}

static int64_t expires_ms(const cgw_session *session)
{
    return cgw_session_is_listening(session)
               ? CGW_NEVER
               : session->quiet_since_ms + session->hub->config->session.expiry_ms;
}

static int64_t away_ms(const cgw_session *session)
{
    bool matters = session->queue_count && !session->away && !cgw_session_is_listening(session);
    return matters ? session->quiet_since_ms + AWAY_AFTER_MS : CGW_NEVER;
}

static int64_t hold_ends_ms(const cgw_session *session)
{
    return session->poll.line ? session->hold_ends_ms : CGW_NEVER;
}

void cgw_session_schedule(cgw_session *session)
{
    int64_t deadlines[] = {token_ends_ms(session), expires_ms(session), away_ms(session),
                           hold_ends_ms(session)};
    int64_t first = CGW_NEVER;
    for (size_t i = 0; i < CGW_COUNT(deadlines); i++)
        first = deadlines[i] < first ? deadlines[i] : first;
    cgw_timer_hasten(&session->hub->timers, &session->timer, first);
}

/* The timer never moves away, so it often fires early. */
static void check_deadlines(cgw_timer *timer)
{
    cgw_session *session = CGW_OWNER(timer, cgw_session, timer);
    int64_t now_ms = cgw_hub_now(session->hub)->ms;
    if (now_ms >= expires_ms(session)) {
        if (session->ended)
            cgw_session_forget(session);
        else
            cgw_session_end(session, CGW_END_EXPIRED);
        return;
    }
    if (now_ms >= token_ends_ms(session)) {
        cgw_session_end(session, CGW_END_TOKEN_EXPIRED);
        return;
    }
    if (now_ms >= away_ms(session))
        cgw_session_set_away(session, true);
    if (now_ms >= hold_ends_ms(session))
        cgw_connect_answer_held(session);
    cgw_session_schedule(session);
}

cgw_session *cgw_session_new(cgw_hub *hub, const cgw_request *request, cgw_identity *identity)
{
    cgw_session *session = CGW_NEW(cgw_session);
    session->hub = hub;
    session->transport = request->transport;
    session->address = request->address;
    session->identity = cgw_identity_hold(identity);
    session->handle = cgw_random();
    session->began_ms = cgw_hub_now(hub)->wall_ms;
    session->quiet_since_ms = cgw_hub_now(hub)->ms;
    session->timer.fire = check_deadlines;
    cgw_list_init(&session->replays);
    cgw_list_init(&session->subscription_list);
    cgw_client_id_make(session->id, hub->worker);

    cgw_map_put(&hub->sessions, cgw_text_of(session->id), session);
    cgw_list_append(&hub->live, &session->in_live);
    hub->live_count++;
    cgw_count_own(&hub->stats->sessions[session->transport], 1);
    cgw_count_own(&hub->stats->handshakes, 1);
    cgw_session_schedule(session);
    return session;
}

cgw_session *cgw_session_find(cgw_hub *hub, cgw_text client_id)
{
    return cgw_map_get(&hub->sessions, client_id);
}

static cgw_refusal refusal_for(cgw_end_reason reason)
{
    switch (reason) {
    case CGW_END_TOKEN_EXPIRED:
        return (cgw_refusal){401, "the token expired"};
    case CGW_END_QUEUE_FULL:
    case CGW_END_TOTAL_QUEUED:
        return (cgw_refusal){402, "the session fell too far behind and was ended"};
    case CGW_END_OPERATOR:
        return (cgw_refusal){402, "an operator ended the session"};
    case CGW_END_DRAINED:
        return (cgw_refusal){402, "the gateway is stopping"};
    default:
        return (cgw_refusal){402, "unknown session"};
    }
}

cgw_refusal cgw_session_refusal(const cgw_session *session)
{
    return refusal_for(session ? session->end_reason : CGW_END_EXPIRED);
}

static void release_holdings(cgw_session *session)
{
    cgw_outbox_free(session);
    cgw_throttles_free(session);
    cgw_subscriptions_free(session);
    cgw_publisher_free(session);
    cgw_tabs_leave(session);
    cgw_identity_release(session->identity);
    session->identity = NULL;
    cgw_list_remove(&session->in_ready);
}

/* A socket stays open for the next handshake, unless its client is to go elsewhere or is not reading. */
static void release_stream(cgw_session *session)
{
    cgw_line *stream = session->stream;
    if (!stream)
        return;
    stream->session = NULL;
    session->stream = NULL;
    bool stays = session->end_reason == CGW_END_DISCONNECTED || session->end_reason == CGW_END_TOKEN_EXPIRED;
    if (!stays || stream->transport != CGW_TRANSPORT_WEBSOCKET)
        cgw_line_close(stream);
}

void cgw_session_end(cgw_session *session, cgw_end_reason reason)
{
    cgw_hub *hub = session->hub;
    session->ended = true;
    session->end_reason = reason;
    cgw_report_ending(session);
    cgw_list_remove(&session->in_live);
    hub->live_count--;
    cgw_count(&hub->post->sessions, -1);
    cgw_count_own(&hub->stats->sessions[session->transport], -1);
    cgw_count_own(&hub->stats->ended[reason], 1);

    bool told = cgw_session_is_listening(session);
    release_holdings(session);
    cgw_connect_end_held(session);
    release_stream(session);
    cgw_plain_free(session);
    /* For the other reasons, "unknown session" leads the client to do the right thing. */
    if (told || (reason != CGW_END_TOKEN_EXPIRED && reason != CGW_END_OPERATOR))
        cgw_session_forget(session);
    else
        cgw_session_schedule(session);
}

void cgw_session_forget(cgw_session *session)
{
    cgw_map_remove(&session->hub->sessions, cgw_text_of(session->id));
    cgw_timer_cancel(&session->hub->timers, &session->timer);
    free(session);
}

void cgw_session_flush(cgw_session *session)
{
    if (session->outbox.overflowed) {
        cgw_session_end(session, CGW_END_QUEUE_FULL);
        return;
    }
    cgw_outbox_push(session);
    if (session->poll.line && !session->poll.line->busy && cgw_outbox_wants_connect(session)) {
        cgw_connect_answer_held(session);
        cgw_outbox_push(session);
    }
    if (!cgw_list_is_empty(&session->replays))
        cgw_replays_continue(session);
}

void cgw_session_set_away(cgw_session *session, bool away)
{
    if (session->away == away && !session->queues_wait)
        return;
    session->away = away;
    session->queues_wait = false;
    if (!session->queue_count)
        return;
    cgw_subscriptions_pause_queues(session);
    if (away)
        cgw_outbox_give_back(session);
}

void cgw_session_set_transport(cgw_session *session, cgw_transport transport)
{
    cgw_count_own(&session->hub->stats->sessions[session->transport], -1);
    cgw_count_own(&session->hub->stats->sessions[transport], 1);
    session->transport = transport;
}

void cgw_session_set_stream(cgw_session *session, cgw_line *line)
{
    cgw_line *before = session->stream;
    if (before == line)
        return;
    if (before && before == session->poll.line)
        cgw_connect_supersede(session);
    if (line && line->session)
        cgw_session_lose_line(line->session, line);
    session->stream = line;
    if (line)
        line->session = session;
    if (before) {
        before->session = NULL;
        if (before->transport != CGW_TRANSPORT_WEBSOCKET)
            cgw_line_close(before);
    }
    cgw_session_wake(session);
}

void cgw_session_lose_line(cgw_session *session, cgw_line *line)
{
    line->session = NULL;
    if (session->stream == line) {
        session->stream = NULL;
        cgw_session_wake(session);
    }
    if (session->plain) {
        cgw_session_end(session, CGW_END_DISCONNECTED);
    } else if (session->poll.line == line) {
        cgw_connect_abandon(session);
        cgw_session_set_away(session, true);
    }
}
