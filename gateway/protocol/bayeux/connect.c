#include "protocol/bayeux/connect.h"

#include <sys/param.h>

#include "base/hash.h"
#include "base/timer.h"
#include "core/id.h"
#include "core/outbox.h"
#include "protocol/bayeux/delivery.h"
#include "protocol/bayeux/reply.h"
#include "protocol/bayeux/tabs.h"

/* How often a tab polls while another of its browser holds a connect. */
enum { OTHER_TAB_INTERVAL_MS = 2000 };
/* The longest pause between connects that a client may ask for. */
enum { INTERVAL_MAX_MS = 300000 };

cgw_client *cgw_client_find(const cgw_peer *peer, cgw_text client_id)
{
    cgw_session *session = cgw_session_find(peer->ref.host->manager, client_id, &cgw_bayeux_handler);
    return session ? cgw_session_data(session) : NULL;
}

cgw_status cgw_client_refusal(const cgw_client *ended)
{
    switch (ended ? ended->end_reason : CGW_END_EXPIRED) {
    case CGW_END_TOKEN_EXPIRED:
        return (cgw_status){401, "the token expired"};
    case CGW_END_REVOKED:
        return (cgw_status){401, "the token was revoked"};
    case CGW_END_QUEUE_FULL:
    case CGW_END_TOTAL_QUEUED:
        return (cgw_status){402, "the session fell too far behind and was ended"};
    case CGW_END_OPERATOR:
        return (cgw_status){402, "an operator ended the session"};
    case CGW_END_DRAINED:
        return (cgw_status){402, "the gateway is stopping"};
    default:
        return (cgw_status){402, "unknown session"};
    }
}

/* A WebSocket stays open for the next handshake, unless its client must move on or is slow. */
static bool keeps_websocket(cgw_end_reason reason)
{
    return reason == CGW_END_DISCONNECTED || reason == CGW_END_TOKEN_EXPIRED;
}

/* Once told to shake hands, CometD 2.9 gives up WebSocket for good if a socket closes or fails to open before
 * the next is up. A CometD server that stops only closes the socket: the client connects again, with its
 * back-off, and hears `handshake` from a server that is there. So that is the way for a client that has no
 * other transport, and for CometD's next tries, which ask for no hold. */
static const char *next_step(const cgw_client *ended, cgw_peer *peer, const cgw_envelope *request)
{
    if (peer->ref.transport != CGW_TRANSPORT_WEBSOCKET)
        return "handshake";
    if (ended)
        return ended->is_cometd_js && ended->is_websocket_only && !keeps_websocket(ended->end_reason)
                   ? "retry"
                   : "handshake";
    peer->closing |= cgw_session_manager_is_draining(peer->ref.host->manager) &&
                     cgw_text_is(cgw_json_member(request->advice, "timeout"), "0");
    return peer->closing ? "retry" : "handshake";
}

/* Behind a balancer without affinity each new session is lost at once, so a pause keeps its client from
 * spinning. aiocometd would take it for seconds: its connects have no advice, and a decimal id. */
static int64_t pause_ms(const cgw_envelope *request)
{
    cgw_text id = cgw_envelope_scalar(request->id);
    bool may_be_aiocometd = !request->advice.at;
    for (size_t i = 0; i < id.len; i++)
        may_be_aiocometd &= id.at[i] >= '0' && id.at[i] <= '9';
    bool is_foreign = cgw_session_id_is_foreign(cgw_envelope_scalar(request->client_id));
    return is_foreign && !may_be_aiocometd ? cgw_retry_after_ms() / 2 : 0;
}

static void add_failure(const cgw_client *ended, cgw_peer *peer, const cgw_envelope *request,
                        cgw_output *output)
{
    cgw_reply reply = cgw_reply_begin(peer->ref.host, output, request, cgw_client_refusal(ended));
    cgw_reply_advise(&reply, next_step(ended, peer, request), pause_ms(request), false);
    cgw_reply_end(&reply);
}

void cgw_connect_refuse(cgw_client *ended, cgw_peer *peer, const cgw_envelope *request, cgw_output *output)
{
    add_failure(ended, peer, request, output);
    if (ended)
        cgw_session_forget(ended->session);
}

/* With acknowledgements, the reply vouches for every batch so far, so it comes after the deliveries. */
static void add_reply(const cgw_client *client, const cgw_poll *poll, cgw_output *output)
{
    cgw_envelope request = {CGW_TEXT("\"/meta/connect\""), cgw_text_of(poll->id), .timesync = poll->timesync};
    if (!client || (client->ended && client->end_reason != CGW_END_DISCONNECTED)) {
        add_failure(client, poll->peer, &request, output);
        return;
    }
    cgw_reply reply = cgw_reply_begin(poll->peer->ref.host, output, &request, CGW_OK);
    cgw_reply_advise(&reply, client->ended ? "none" : "retry", poll->interval_ms, poll->multiple_clients);
    if (client->acks)
        cgw_buf_number(cgw_reply_ext(&reply, "ack"), (uint64_t)client->batch);
    cgw_reply_end(&reply);
}

/* Forgets the held connect, and returns its peer. */
static cgw_peer *release_held(cgw_client *client)
{
    cgw_peer *peer = client->poll.peer;
    if (peer != client->stream)
        peer->ref.session = NULL;
    free(client->poll.id);
    client->poll = (cgw_poll){0};
    cgw_session_set_alarm(client->session, CGW_NEVER);
    cgw_session_set_listening(client->session, false);
    return peer;
}

/* Answers the held connect, if any, and takes nothing from the outbox. Nothing is unconfirmed while a connect
 * is held, so the last batch's number vouches for nothing new. */
static void answer_held(cgw_client *client)
{
    if (!client->poll.peer)
        return;
    cgw_output *output = &client->poll.peer->ref.host->output;
    add_reply(client, &client->poll, output);
    cgw_array_close(output);
    cgw_transport_ref_send(&release_held(client)->ref, output);
}

static void answer_with_batch(cgw_session *session)
{
    cgw_client *client = cgw_session_data(session);
    cgw_deliveries_add_batch(client, client->poll.peer, &client->poll.peer->ref.host->output);
    answer_held(client);
}

/* Ends a stream or a WebSocket, now or once its requests are answered. */
static void close_peer(cgw_peer *peer)
{
    peer->closing = true;
    if (cgw_peer_is_idle(peer))
        cgw_transport_ref_send(&peer->ref, &(cgw_output){.last = true});
}

void cgw_client_set_stream(cgw_client *client, cgw_peer *peer)
{
    cgw_peer *before = client->stream;
    if (before == peer)
        return;
    if (before && before == client->poll.peer)
        answer_held(client);
    if (peer) {
        cgw_peer_leave_client(peer);
        peer->ref.session = client->session;
    }
    client->stream = peer;
    cgw_session_set_streaming(client->session, peer != NULL);
    if (before) {
        before->ref.session = NULL;
        if (before->ref.transport != CGW_TRANSPORT_WEBSOCKET)
            close_peer(before);
    }
    cgw_session_wake(client->session);
}

void cgw_peer_leave_client(cgw_peer *peer)
{
    if (!peer->ref.session)
        return;
    cgw_client *client = cgw_session_data(peer->ref.session);
    peer->ref.session = NULL;
    if (client->stream == peer) {
        client->stream = NULL;
        cgw_session_set_streaming(client->session, false);
        cgw_session_wake(client->session);
    }
    if (client->poll.peer == peer) {
        release_held(client);
        cgw_session_set_away(client->session, true);
    }
}

/* Without the ack extension, a connect confirms the last reply unless it is a retry. */
static void confirm(cgw_client *client, const cgw_envelope *request, bool looks_like_retry)
{
    uint64_t id = request->id.at ? cgw_hash(request->id) : 0;
    int64_t batch = client->batch;
    if (client->acks ? cgw_json_integer(cgw_json_member(request->ext, "ack"), &batch)
                     : !looks_like_retry && (!id || id != client->last_connect))
        cgw_outbox_confirm(client->session, batch);
    client->last_connect = id;
    client->in_transit = false;
}

/* A client may ask for a shorter hold, for this request only. */
static int64_t hold_ms(const cgw_peer *peer, const cgw_envelope *request)
{
    int64_t longest = cgw_session_manager_config(peer->ref.host->manager)->session.timeout_ms;
    int64_t asked = longest;
    cgw_json_integer(cgw_json_member(request->advice, "timeout"), &asked);
    return asked >= 0 && asked < longest ? asked : longest;
}

/* And for a pause after it, by which its session then outlasts session.expiry. A handshake's interval does
 * not count, as CometD repeats there whatever it was last advised. */
static int64_t asked_interval_ms(const cgw_envelope *request)
{
    int64_t asked = 0;
    cgw_json_integer(cgw_json_member(request->advice, "interval"), &asked);
    return MAX(0, MIN(asked, INTERVAL_MAX_MS));
}

static void follow_transport(cgw_client *client, cgw_peer *peer)
{
    if (peer->ref.is_stream)
        cgw_client_set_stream(client, peer);
    else if (client->stream && client->stream->ref.transport == CGW_TRANSPORT_WEBSOCKET)
        cgw_client_set_stream(client, NULL);
    cgw_session_set_transport(client->session, (client->stream ? client->stream : peer)->ref.transport);
}

cgw_poll cgw_connect_run(cgw_client *client, cgw_peer *peer, const cgw_envelope *request, bool is_single,
                         cgw_text browser)
{
    cgw_session *session = client->session;
    int64_t hold = hold_ms(peer, request);
    answer_held(client);
    confirm(client, request, is_single && hold == 0);
    follow_transport(client, peer);
    cgw_session_set_away(session, false);
    if (cgw_session_is_replaying(session) || client->stream)
        cgw_session_wake(session);

    cgw_poll poll = {peer, cgw_text_dup(request->id), request->timesync, false, asked_interval_ms(request)};
    cgw_session_set_pause(session, poll.interval_ms);
    poll.multiple_clients = !peer->ref.is_stream && !cgw_tabs_take_turn(peer->ref.host, client, browser);
    if (poll.multiple_clients)
        poll.interval_ms = MAX(poll.interval_ms, OTHER_TAB_INTERVAL_MS);
    /* Some clients wait for their first connect before they subscribe. */
    bool holds = hold > 0 && client->has_connected && is_single && !poll.multiple_clients &&
                 !cgw_deliveries_want_connect(client);
    client->has_connected = true;
    cgw_session_set_listening(session, holds);
    if (!holds)
        return poll;
    peer->ref.session = session;
    client->poll = poll;
    cgw_session_set_alarm(session, peer->ref.host->now.ms + hold);
    return (cgw_poll){0};
}

void cgw_connect_finish(cgw_client *client, cgw_poll *poll, cgw_output *output)
{
    /* While this request waited for the broker, the session may have ended, or a newer connect have come. */
    if (client && !client->ended && !client->poll.peer) {
        cgw_deliveries_add_batch(client, poll->peer, output);
        cgw_session_set_listening(client->session, false);
    }
    add_reply(client, poll, output);
    if (client && client->ended)
        cgw_session_forget(client->session);
    free(poll->id);
    *poll = (cgw_poll){0};
}

static void flush(cgw_session *session)
{
    cgw_client *client = cgw_session_data(session);
    cgw_deliveries_push(client);
    if (client->poll.peer && !client->poll.peer->ref.busy && cgw_deliveries_want_connect(client)) {
        answer_with_batch(session);
        cgw_deliveries_push(client);
    }
}

static void prefetch(cgw_session *session)
{
    const cgw_client *client = cgw_session_data(session);
    const cgw_peer *peer = client->stream ? client->stream : client->poll.peer;
    if (peer)
        cgw_transport_ref_prefetch(&peer->ref);
}

static bool ended(cgw_session *session, cgw_end_reason reason)
{
    cgw_client *client = cgw_session_data(session);
    bool told = client->poll.peer != NULL;
    client->ended = true;
    client->end_reason = reason;
    cgw_tabs_leave(client);
    answer_held(client);
    cgw_peer *stream = client->stream;
    client->stream = NULL;
    if (stream) {
        stream->ref.session = NULL;
        cgw_transport_ref_note_end(&stream->ref, reason);
        if (!keeps_websocket(reason) || stream->ref.transport != CGW_TRANSPORT_WEBSOCKET)
            close_peer(stream);
    }
    /* For the other reasons, "unknown session" leads the client to do the right thing. */
    return !told &&
           (reason == CGW_END_TOKEN_EXPIRED || reason == CGW_END_REVOKED || reason == CGW_END_OPERATOR);
}

const cgw_session_handler cgw_bayeux_handler = {
    .data_size = sizeof(cgw_client),
    .flush = flush,
    .ended = ended,
    .alarm = answer_with_batch,
    .prefetch = prefetch,
    .needs_acks = "this channel needs the ack extension",
};
