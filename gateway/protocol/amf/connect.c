/* connect.c: ping, login, logout and disconnect, and the session that any other message needs. */
#include <limits.h>

#include "base/alloc.h"
#include "core/admission.h"
#include "core/renewal.h"
#include "protocol/amf/commands.h"
#include "protocol/amf/push.h"
#include "protocol/amf/writer.h"

#define SUCCESS CGW_TEXT("\"success\"")

static cgw_amf_request *request_of(cgw_completion *completion)
{
    return CGW_OWNER(completion, cgw_amf_request, completion);
}

/* A channel connects again after a fault, so the response to its last poll may be lost. Ending a subscription
 * gives a queue's messages back to the broker. */
static void greet(cgw_amf_request *request, cgw_amf_client *client)
{
    unsigned endpoint = request->opening.endpoint;
    client->is_small = cgw_json_member(request->call->headers, "DSMessagingVersion").at;
    client->in_step |= 1U << endpoint;
    for (uint32_t i = client->subscription_count; i--;) {
        if (client->subscriptions[i]->endpoint == endpoint && client->subscriptions[i]->has_unconfirmed) {
            cgw_amf_subscription_remove(client, i);
            client->in_step &= ~(1U << endpoint);
        }
    }
}

static bool has_consumers(const cgw_amf_client *client, const cgw_session *session)
{
    for (uint32_t i = 0; i < client->subscription_count; i++)
        if (client->subscriptions[i]->session == session)
            return true;
    return false;
}

static void disconnect(cgw_amf_request *request, cgw_amf_client *client)
{
    cgw_amf_endpoint endpoint = request->opening.endpoint;
    for (uint32_t i = client->subscription_count; i--;)
        if (client->subscriptions[i]->endpoint == endpoint && !client->subscriptions[i]->starter)
            cgw_amf_subscription_remove(client, i);
    client->used &= ~(1U << endpoint);
    cgw_amf_release(client, endpoint);
    for (; client && !client->used; client = cgw_amf_request_client(request))
        cgw_session_end(cgw_amf_client_session(client), CGW_END_DISCONNECTED);
}

static void leave(cgw_amf_request *request, cgw_amf_client *client)
{
    bool is_logout = request->call->operation == CGW_AMF_LOGOUT;
    if (client && !is_logout)
        disconnect(request, client);
    else if (client && client->sessions[CGW_AMF_LOGGED_IN])
        cgw_session_end(client->sessions[CGW_AMF_LOGGED_IN], CGW_END_DISCONNECTED);
    cgw_amf_acknowledge_json(request, is_logout ? SUCCESS : CGW_NO_TEXT);
}

static void dispatch(cgw_amf_request *request, cgw_amf_client *client)
{
    const cgw_amf_call *call = request->call;
    client->used |= 1U << request->opening.endpoint;
    cgw_amf_client_touch(client);
    if (call->operation == CGW_AMF_PING)
        greet(request, client);
    if (call->operation == CGW_AMF_PING || call->operation == CGW_AMF_TRIGGER_CONNECT)
        cgw_amf_acknowledge(request, NULL);
    else if (call->operation == CGW_AMF_POLL)
        cgw_amf_poll(request, client);
    else if (call->operation == CGW_AMF_SUBSCRIBE)
        cgw_amf_subscribe(request, client);
    else if (call->operation == CGW_AMF_UNSUBSCRIBE)
        cgw_amf_unsubscribe(request, client);
    else if (call->operation == CGW_AMF_MULTI_SUBSCRIBE)
        cgw_amf_multi_subscribe(request, client);
    else if (cgw_json_string_is(call->type, CGW_TEXT(CGW_AMF_MESSAGES "AsyncMessage")))
        cgw_amf_publish(request, client);
    else if (cgw_json_string_is(call->type, CGW_TEXT(CGW_AMF_MESSAGES "RemotingMessage")))
        cgw_amf_invoke(request, client);
    else
        cgw_amf_refuse(request, NULL, (cgw_status){400, "this kind of message or command is not supported"});
}

/* NULL after a refusal. Another request of the client may have opened the same session meanwhile. */
static cgw_amf_client *admit(cgw_amf_request *request, const cgw_result *result, unsigned slot)
{
    if (!result->session) {
        cgw_amf_refuse(request, NULL, result->status);
        return NULL;
    }
    cgw_amf_client *client = cgw_amf_request_client(request);
    if (!client) {
        client = cgw_amf_client_new(request->ref.host, &request->opening.client_id);
        client->in_step = request->opening.is_new_id ? UCHAR_MAX : 0;
        request->opening.is_new_id = false;
    }
    if (client->sessions[slot])
        cgw_session_end(result->session, CGW_END_DISCONNECTED);
    else
        cgw_amf_client_attach(client, slot, result->session);
    return client;
}

static void open_session(cgw_amf_request *request, cgw_tokens tokens,
                         void (*done)(cgw_completion *completion, const cgw_result *result))
{
    cgw_applicant applicant = {&cgw_amf_session_handler, CGW_TRANSPORT_AMF, request->http->address, tokens};
    cgw_session_open(request->ref.host->manager, &applicant, cgw_amf_request_await(request, done));
}

static void opened(cgw_completion *completion, const cgw_result *result)
{
    cgw_amf_client *client = admit(request_of(completion), result, CGW_AMF_BASE);
    if (client)
        dispatch(request_of(completion), client);
}

static void renewed(cgw_completion *completion, const cgw_result *result)
{
    cgw_amf_request *request = request_of(completion);
    cgw_amf_client *client = cgw_amf_request_client(request);
    if (client && !result->status.code)
        dispatch(request, client);
    else
        cgw_amf_refuse(request, NULL, (cgw_status){503, "the session has ended"});
}

/* The password. The user's name in front of it is the token's business. */
static const char *token_of(cgw_amf_call *call)
{
    const char *colon = strchr(cgw_buf_string(&call->lent), ':');
    return colon && strlen(call->lent.at) == call->lent.len ? colon + 1 : "";
}

static void finish_login(cgw_amf_request *request, cgw_amf_client *client)
{
    free(client->token);
    client->token = cgw_strdup(token_of(request->call));
    client->used |= 1U << request->opening.endpoint;
    /* Only a login that stands for a ping has this. */
    if (cgw_json_member(request->call->headers, "DSMessagingVersion").at)
        greet(request, client);
    cgw_session *base = client->sessions[CGW_AMF_BASE];
    if (base && !has_consumers(client, base))
        cgw_session_end(base, CGW_END_DISCONNECTED);
    cgw_amf_acknowledge_json(request, SUCCESS);
}

static void login_renewed(cgw_completion *completion, const cgw_result *result)
{
    cgw_amf_request *request = request_of(completion);
    cgw_amf_client *client = cgw_amf_request_client(request);
    if (client && !result->status.code)
        finish_login(request, client);
    else
        cgw_amf_refuse(request, NULL, (cgw_status){503, "the session has ended"});
}

/* A new session has shown that the token is good, and whose it is. If there is one already, the token renews
 * that. */
static void logged_in(cgw_completion *completion, const cgw_result *result)
{
    cgw_amf_request *request = request_of(completion);
    cgw_amf_client *client = cgw_amf_request_client(request);
    cgw_session *before = client && result->session ? client->sessions[CGW_AMF_LOGGED_IN] : NULL;
    const cgw_identity *identity = result->session ? cgw_session_identity(result->session) : NULL;
    if (result->session &&
        (!identity || (before && strcmp(cgw_session_identity(before)->user, identity->user) != 0))) {
        cgw_session_end(result->session, CGW_END_REFUSED);
        cgw_amf_refuse(request, NULL,
                       (cgw_status){401, identity ? "another user is logged in"
                                                  : "the gateway has no auth to check a login"});
        return;
    }
    client = admit(request, result, CGW_AMF_LOGGED_IN);
    if (before)
        cgw_session_renew(before, &(cgw_tokens){{cgw_text_of(token_of(request->call))}},
                          cgw_amf_request_await(request, login_renewed));
    else if (client)
        finish_login(request, client);
}

static void log_in(cgw_amf_request *request, cgw_amf_client *client)
{
    CGW_AUTO_BUF(encoded);
    cgw_json_unquote(&encoded, cgw_json_member(request->call->message, "body"));
    cgw_amf_decode_base64(&request->call->lent, cgw_buf_text(&encoded));
    const char *token = token_of(request->call);
    if (!*token)
        cgw_amf_refuse(request, NULL, (cgw_status){401, "give a token as the password"});
    else if (client && client->token && strcmp(client->token, token) == 0) /* from another of its channels */
        finish_login(request, client);
    else
        open_session(request, (cgw_tokens){{cgw_text_of(token)}}, logged_in);
}

void cgw_amf_begin(cgw_amf_request *request)
{
    cgw_amf_client *client = cgw_amf_request_client(request);
    cgw_tokens tokens = cgw_amf_request_tokens(request);
    int64_t operation = request->call->operation;
    if (operation == CGW_AMF_LOGIN)
        log_in(request, client);
    else if (operation == CGW_AMF_LOGOUT || operation == CGW_AMF_DISCONNECT)
        leave(request, client);
    else if (client)
        cgw_session_renew(cgw_amf_client_session(client), &tokens, cgw_amf_request_await(request, renewed));
    else if (operation == CGW_AMF_POLL)
        cgw_amf_poll(request, NULL);
    else
        open_session(request, tokens, opened);
}
