#include "protocol/bayeux/calls.h"

#include "core/publish.h"
#include "core/subscribe.h"
#include "protocol/bayeux/connect.h"
#include "protocol/bayeux/reply.h"
#include "protocol/names.h"

#define CONNECTION_TYPES \
    "[\"websocket\",\"eventsource\",\"long-polling\",\"cross-origin-long-polling\",\"callback-polling\"]"

/* A token keeps its JSON escapes until it is verified. What is no string fails as a token. */
cgw_tokens cgw_tokens_of(const cgw_request *request, const cgw_envelope *message)
{
    return (cgw_tokens){
        {cgw_envelope_scalar(cgw_json_member(message->ext, "token")), request->bearer, request->cookie}};
}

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

static bool offers_acks(const cgw_envelope *message)
{
    return cgw_text_is(cgw_json_member(message->ext, "ack"), "true");
}

void cgw_call_handshake(cgw_peer *peer, const cgw_request *request, const cgw_envelope *message,
                        cgw_completion *completion)
{
    cgw_applicant applicant = {&cgw_bayeux_handler, request->transport, request->address,
                               cgw_tokens_of(request, message), offers_acks(message)};
    if (shares_a_transport(message->connection_types))
        cgw_session_open(peer->ref.host->manager, &applicant, completion);
    else
        cgw_complete(completion, (cgw_status){400, "no connection type in common"});
}

static bool offers_only_websocket(const cgw_envelope *message)
{
    cgw_json_walk walk = {message->connection_types};
    cgw_text type;
    return walk.rest.at && cgw_json_next_element(&walk, &type) && cgw_text_is(type, "\"websocket\"") &&
           !cgw_json_next_element(&walk, &type);
}

/* aiocometd takes an interval for seconds. Each of its handshakes has the id "0". Of the other clients only
 * Dojo uses that id, and it backs off by itself. */
static int64_t retry_interval(const cgw_envelope *message)
{
    int64_t ms = cgw_retry_after_ms();
    return cgw_text_is(message->id, "\"0\"") ? ms / 1000 : ms;
}

void cgw_handshake_reply(cgw_peer *peer, const cgw_request *request, const cgw_envelope *message,
                         const cgw_result *result, cgw_output *output)
{
    cgw_reply reply = cgw_reply_begin(peer->ref.host, output, message, result->status);
    cgw_buf_puts(reply.text, ",\"version\":\"1.0\",\"supportedConnectionTypes\":" CONNECTION_TYPES);
    if (result->session) {
        cgw_client *client = cgw_session_data(result->session);
        *client = (cgw_client){result->session, .acks = offers_acks(message),
                               .is_cometd_js = message->advice.at != NULL, /* no other client sends it here */
                               .is_websocket_only = offers_only_websocket(message)};
        if (peer->ref.is_stream)
            cgw_client_set_stream(client, peer);
        else if (!request->browser.at)
            output->new_cookie = request->protocol->browser_cookie;
        cgw_buf_printf(reply.text, ",\"clientId\":\"%s\"", cgw_session_id(client->session));
        cgw_reply_advise(&reply, "retry", 0, false);
        cgw_buf_puts(cgw_reply_ext(&reply, "replay"), "true");
        if (client->acks)
            cgw_buf_puts(cgw_reply_ext(&reply, "ack"), "true");
    } else if (result->status.code == 400) {
        cgw_reply_advise(&reply, "none", 0, false);
    } else {
        cgw_reply_advise(&reply, "handshake", retry_interval(message), false);
    }
    cgw_reply_end(&reply);
    /* A WebSocket would keep its client from trying another gateway. */
    peer->closing |= cgw_session_manager_is_draining(peer->ref.host->manager) && peer->ref.is_stream;
}

void cgw_call_subscribe(cgw_session *session, const cgw_envelope *message, cgw_completion *completion)
{
    if (!cgw_names_are_valid(message->subscription)) {
        cgw_complete(completion, CGW_BAD_NAMES);
        return;
    }
    cgw_subscribe *subscribe = cgw_subscribe_new(session, completion, false);
    char name[CGW_CHANNEL_MAX + 1];
    for (cgw_names names = cgw_names_of(message->subscription); cgw_names_next(&names, name);)
        cgw_subscribe_add(subscribe, name);

    cgw_text replay = cgw_json_member(message->ext, "replay");
    cgw_text key;
    cgw_text value;
    for (cgw_json_walk walk = {replay};
         cgw_json_is_object(replay) && cgw_json_next_member(&walk, &key, &value);) {
        cgw_name_read(key, name);
        cgw_subscribe_from(subscribe, name, cgw_envelope_scalar(value));
    }
    if (cgw_text_is(cgw_json_member(message->ext, "presence"), "true"))
        cgw_subscribe_watch_presence(subscribe);
    if (cgw_text_is(cgw_json_member(message->ext, "positions"), "true"))
        cgw_subscribe_follow_positions(subscribe);
    cgw_subscribe_run(subscribe);
}

cgw_status cgw_call_unsubscribe(cgw_session *session, const cgw_envelope *message)
{
    if (!cgw_names_are_valid(message->subscription))
        return CGW_BAD_NAMES;
    char name[CGW_CHANNEL_MAX + 1];
    for (cgw_names names = cgw_names_of(message->subscription); cgw_names_next(&names, name);)
        cgw_unsubscribe(session, name);
    return CGW_OK;
}

/* Clients may send the id back as the string that they got, or as a number. */
static void settle(cgw_session *session, cgw_text data, cgw_completion *completion)
{
    static const struct {
        const char *verb;
        cgw_settlement how;
    } verbs[] = {{"accept", CGW_SETTLE_ACCEPT}, {"release", CGW_SETTLE_FAIL}, {"reject", CGW_SETTLE_REJECT}};
    for (size_t i = 0; i < CGW_COUNT(verbs); i++) {
        int64_t id = 0;
        if (cgw_json_integer(cgw_envelope_scalar(cgw_json_member(data, verbs[i].verb)), &id)) {
            cgw_settle(session, (uint64_t)id, verbs[i].how, completion);
            return;
        }
    }
    cgw_complete(completion, (cgw_status){400, "expected accept or release or reject with a delivery id"});
}

static cgw_publication publication_of(const cgw_envelope *message, char channel[CGW_CHANNEL_MAX + 1])
{
    cgw_text key = cgw_json_member(message->ext, "key");
    cgw_name_read(message->channel, channel);
    return (cgw_publication){channel,
                             message->data,
                             cgw_json_member(message->ext, "headers"),
                             message->id,
                             cgw_json_member(message->ext, "binary").at != NULL,
                             cgw_text_is(key, "null") ? CGW_NO_TEXT : key};
}

void cgw_call_publish(cgw_session *session, const cgw_envelope *message, cgw_completion *completion)
{
    char channel[CGW_CHANNEL_MAX + 1];
    cgw_publication publication = publication_of(message, channel);
    if (strcmp(channel, CGW_NOTICE_CHANNEL) == 0)
        settle(session, message->data, completion);
    else
        cgw_publish(session, &publication, completion);
}

void cgw_call_publish_sessionless(cgw_peer *peer, const cgw_request *request, const cgw_envelope *message,
                                  cgw_completion *completion)
{
    char channel[CGW_CHANNEL_MAX + 1];
    cgw_publication publication = publication_of(message, channel);
    cgw_tokens tokens = cgw_tokens_of(request, message);
    if (request->may_be_form)
        tokens.at[2] = CGW_NO_TEXT;
    cgw_publish_sessionless(peer->ref.host->manager, &request->address, &tokens, &publication, completion);
}
