#include "protocol/bayeux/handshake.h"

#include "base/random.h"
#include "protocol/bayeux/connect.h"
#include "protocol/bayeux/reply.h"

/* A refused client waits at least the first, and up to the second more, so that a crowd spreads out. */
enum { RETRY_AFTER_MS = 1000, RETRY_SPREAD_MS = 2000 };

#define CONNECTION_TYPES \
    "[\"websocket\",\"eventsource\",\"long-polling\",\"cross-origin-long-polling\",\"callback-polling\"]"

/* A token has no character that needs an escape. What is no string fails as a token. */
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

void cgw_handshake_begin(cgw_peer *peer, const cgw_request *request, const cgw_envelope *message,
                         cgw_completion *completion)
{
    cgw_applicant applicant = {&cgw_bayeux_handler, request->transport, request->address,
                               cgw_tokens_of(request, message), offers_acks(message)};
    if (shares_a_transport(message->connection_types))
        cgw_session_open(peer->ref.host->manager, &applicant, completion);
    else
        cgw_complete(completion, (cgw_status){400, "no connection type in common"});
}

void cgw_handshake_reply(cgw_peer *peer, const cgw_request *request, const cgw_envelope *message,
                         const cgw_result *result, cgw_output *output)
{
    cgw_reply reply = cgw_reply_begin(peer->ref.host, output, message, result->status);
    cgw_buf_puts(reply.text, ",\"version\":\"1.0\",\"supportedConnectionTypes\":" CONNECTION_TYPES);
    if (result->session) {
        cgw_client *client = cgw_session_data(result->session);
        *client = (cgw_client){result->session, .acks = offers_acks(message)};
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
        cgw_reply_advise(&reply, "handshake", RETRY_AFTER_MS + (int64_t)(cgw_random() % RETRY_SPREAD_MS),
                         false);
    }
    cgw_reply_end(&reply);
    /* A WebSocket would keep its client from trying another gateway. */
    peer->closing |= cgw_session_manager_is_draining(peer->ref.host->manager) && peer->ref.is_stream;
}
