#include "core/connect.h"

#include "base/hash.h"
#include "core/exchange.h"
#include "core/reply.h"
#include "core/tabs.h"

/* How often a tab polls while another of its browser holds a connect. */
enum { OTHER_TAB_INTERVAL_MS = 2000 };

static cgw_envelope request_of(const cgw_poll *poll)
{
    return (cgw_envelope){
        .channel = CGW_TEXT("\"/meta/connect\""), .id = cgw_text_of(poll->id), .timesync = poll->timesync};
}

/* With acknowledgements, the reply vouches for everything up to `batch`, so it comes after the deliveries. */
static void add_success(cgw_session *session, cgw_output *output, const cgw_poll *poll, int64_t batch)
{
    cgw_envelope request = request_of(poll);
    cgw_reply reply = cgw_reply_begin(session->hub, output, &request, CGW_GRANTED);
    cgw_reply_advise(&reply, session->ended ? "none" : "retry",
                     poll->multiple_clients ? OTHER_TAB_INTERVAL_MS : 0, poll->multiple_clients);
    if (session->acks)
        cgw_buf_number(cgw_reply_ext(&reply, "ack"), (uint64_t)batch);
    cgw_reply_end(&reply);
}

static void add_answer(cgw_session *session, cgw_output *output, const cgw_poll *poll)
{
    cgw_outbox_fill_batch(session, output);
    add_success(session, output, poll, session->outbox.batch);
    session->quiet_since_ms = cgw_hub_now(session->hub)->ms;
    if (!cgw_list_is_empty(&session->replays) || !cgw_queue_is_empty(&session->outbox.waiting))
        cgw_session_wake(session);
}

static void add_failure(cgw_hub *hub, cgw_output *output, const cgw_session *ended,
                        const cgw_envelope *request)
{
    cgw_reply reply = cgw_reply_begin(hub, output, request, cgw_session_refusal(ended));
    cgw_reply_advise(&reply, ended && ended->end_reason == CGW_END_OPERATOR ? "none" : "handshake", 0, false);
    cgw_reply_end(&reply);
}

void cgw_connect_refuse(cgw_hub *hub, cgw_output *output, cgw_session *ended, const cgw_envelope *request)
{
    add_failure(hub, output, ended, request);
    if (ended)
        cgw_session_forget(ended);
}

/* Forgets the held connect, and returns its line. */
static cgw_line *release(cgw_session *session)
{
    cgw_line *line = session->poll.line;
    if (line != session->stream)
        line->session = NULL;
    free(session->poll.id);
    session->poll = (cgw_poll){0};
    session->quiet_since_ms = cgw_hub_now(session->hub)->ms;
    cgw_session_schedule(session);
    return line;
}

static void send_held(cgw_session *session)
{
    cgw_output *output = &session->hub->output;
    cgw_array_close(output);
    cgw_line_send(release(session), output);
}

void cgw_connect_answer_held(cgw_session *session)
{
    add_answer(session, &session->hub->output, &session->poll);
    send_held(session);
}

void cgw_connect_abandon(cgw_session *session)
{
    release(session);
}

void cgw_connect_supersede(cgw_session *session)
{
    if (!session->poll.line)
        return;
    /* Nothing is unconfirmed while a connect is held, so the last number vouches for nothing new. */
    add_success(session, &session->hub->output, &session->poll, session->outbox.batch);
    send_held(session);
}

void cgw_connect_end_held(cgw_session *session)
{
    if (!session->poll.line)
        return;
    if (session->end_reason == CGW_END_DISCONNECTED) {
        cgw_connect_supersede(session);
        return;
    }
    cgw_envelope request = request_of(&session->poll);
    add_failure(session->hub, &session->hub->output, session, &request);
    send_held(session);
}

/* Without the ack extension, a connect confirms the last reply unless it is a retry. */
static void confirm(cgw_session *session, const cgw_envelope *request, bool looks_like_retry)
{
    uint64_t id = request->id.at ? cgw_hash(request->id) : 0;
    int64_t batch = session->outbox.batch;
    if (session->acks ? cgw_json_integer(cgw_json_member(request->ext, "ack"), &batch)
                      : !looks_like_retry && (!id || id != session->last_connect))
        cgw_outbox_confirm(session, batch);
    session->last_connect = id;
    session->outbox.in_transit = false;
}

/* A client may ask for a shorter hold, for this request only. */
static int64_t hold_ms(const cgw_session *session, const cgw_envelope *request)
{
    int64_t longest = session->hub->config->session.timeout_ms;
    int64_t asked = longest;
    cgw_json_integer(cgw_json_member(request->advice, "timeout"), &asked);
    return asked >= 0 && asked < longest ? asked : longest;
}

static void follow_transport(cgw_session *session, cgw_line *line)
{
    if (line->is_stream)
        cgw_session_set_stream(session, line);
    else if (session->stream && session->stream->transport == CGW_TRANSPORT_WEBSOCKET)
        cgw_session_set_stream(session, NULL);
    cgw_session_set_transport(session, (session->stream ? session->stream : line)->transport);
}

void cgw_connect_run(cgw_exchange *exchange, cgw_session *session, const cgw_envelope *request)
{
    cgw_line *line = exchange->line;
    int64_t hold = hold_ms(session, request);
    exchange->has_connect = true;
    cgw_connect_supersede(session);
    confirm(session, request, exchange->is_single && hold == 0);
    follow_transport(session, line);
    cgw_session_set_away(session, false);
    session->quiet_since_ms = cgw_hub_now(session->hub)->ms;
    if (!cgw_list_is_empty(&session->replays) || session->stream)
        cgw_session_wake(session);

    cgw_poll poll = {line, cgw_text_dup(request->id), request->timesync, false};
    poll.multiple_clients = !line->is_stream && !cgw_tabs_take_turn(session, exchange->request->browser);
    /* Some clients wait for their first connect before they subscribe. */
    bool holds = hold > 0 && session->has_connected && exchange->is_single && !poll.multiple_clients &&
                 !cgw_outbox_wants_connect(session);
    session->has_connected = true;
    if (holds) {
        line->session = session;
        session->poll = poll;
        session->hold_ends_ms = cgw_hub_now(session->hub)->ms + hold;
        exchange->is_held = true;
    } else {
        exchange->connect = poll;
        memcpy(exchange->client_id, session->id, sizeof session->id);
    }
    cgw_session_schedule(session);
}

void cgw_connect_finish(cgw_exchange *exchange)
{
    cgw_poll *poll = &exchange->connect;
    if (!poll->line)
        return;
    cgw_session *session = cgw_session_find(exchange->hub, cgw_text_of(exchange->client_id));
    cgw_envelope request = request_of(poll);
    if (!session || session->ended)
        cgw_connect_refuse(exchange->hub, &exchange->replies, session, &request);
    else if (session->poll.line) /* a newer connect came while this batch waited for the broker */
        add_success(session, &exchange->replies, poll, session->outbox.batch);
    else
        add_answer(session, &exchange->replies, poll);
    free(poll->id);
    *poll = (cgw_poll){0};
}

/* The connect is answered first: in the other order, CometD leaves its socket open. */
void cgw_disconnect_run(cgw_exchange *exchange, cgw_session *session, const cgw_envelope *request)
{
    cgw_connect_finish(exchange);
    cgw_session_end(session, CGW_END_DISCONNECTED);
    cgw_reply_plain(exchange->hub, &exchange->replies, request, CGW_GRANTED);
}
