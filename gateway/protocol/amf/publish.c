/* publish.c: a Producer's message, and a RemoteObject's call. */
#include "core/publish.h"

#include "base/alloc.h"
#include "protocol/amf/commands.h"
#include "protocol/amf/subtopic.h"

static void published(cgw_completion *completion, const cgw_result *result)
{
    cgw_amf_request *request = CGW_OWNER(completion, cgw_amf_request, completion);
    if (result->status.code)
        cgw_amf_refuse(request, NULL, result->status);
    else
        cgw_amf_acknowledge_json(request, result->reply ? result->reply->data : CGW_NO_TEXT);
}

static void refuse(cgw_amf_request *request, cgw_amf_client *client, const char *channel, cgw_status refusal)
{
    cgw_session_audit_refusal(cgw_amf_client_session(client), "publish", channel, refusal);
    cgw_amf_refuse(request, NULL, refusal);
}

/* Flex's own headers, the secret DSId among them, stay here whatever the route lists. */
static void add_headers(cgw_buf *out, cgw_text headers)
{
    CGW_AUTO_BUF(name);
    cgw_text key, value;
    char separator = '{';
    for (cgw_json_walk walk = {headers};
         cgw_json_is_object(headers) && cgw_json_next_member(&walk, &key, &value);) {
        name.len = 0;
        cgw_json_unquote(&name, key);
        if (cgw_amf_header_is_reserved(cgw_buf_text(&name)))
            continue;
        cgw_buf_printf(out, "%c%.*s:%.*s", separator, (int)key.len, key.at, (int)value.len, value.at);
        separator = ',';
    }
    cgw_buf_puts(out, separator == ',' ? "}" : "");
}

static cgw_text member_or(const cgw_amf_call *call, const char *name, cgw_text otherwise)
{
    cgw_text value = cgw_json_member(call->message, name);
    return value.at ? value : otherwise;
}

/* The headers lie in the call's `lent`, after what is there already. */
static cgw_text lend_headers(cgw_amf_call *call)
{
    size_t start = call->lent.len;
    add_headers(&call->lent, call->headers);
    return call->lent.len > start ? (cgw_text){call->lent.at + start, call->lent.len - start} : CGW_NO_TEXT;
}

void cgw_amf_publish(cgw_amf_request *request, cgw_amf_client *client)
{
    cgw_amf_call *call = request->call;
    CGW_AUTO_BUF(subtopic);
    CGW_AUTO_BUF(channel);
    cgw_json_unquote(&subtopic, cgw_json_member(call->headers, "DSSubtopic"));
    if (!cgw_amf_selection(&channel, cgw_buf_text(&call->destination), cgw_buf_text(&subtopic))) {
        refuse(request, client, NULL, CGW_AMF_BAD_SUBTOPIC);
    } else if (strchr(cgw_buf_string(&channel), '*')) {
        refuse(request, client, channel.at, (cgw_status){400, "a message cannot go to a wildcard"});
    } else {
        cgw_publication publication = {channel.at, member_or(call, "body", CGW_TEXT("null")),
                                       lend_headers(call),
                                       .key = cgw_json_member(call->headers, "cometgw.key")};
        if (call->message_id.len)
            publication.id = cgw_json_member(call->message, "messageId");
        cgw_publish(cgw_amf_client_session(client), &publication, cgw_amf_request_await(request, published));
    }
}

/* It goes without the session, whose outbox would put the reply behind deliveries that wait for a poll. */
void cgw_amf_invoke(cgw_amf_request *request, cgw_amf_client *client)
{
    cgw_amf_call *call = request->call;
    cgw_session_manager *manager = request->ref.host->manager;
    CGW_AUTO_BUF(channel);
    cgw_buf_puts(&channel, "/service");
    const cgw_route *route =
        cgw_amf_selection(&channel, cgw_buf_text(&call->destination), CGW_NO_TEXT)
            ? cgw_config_route_of(cgw_session_manager_config(manager), cgw_buf_string(&channel))
            : NULL;
    if (!route || !route->reply.enabled) {
        refuse(request, client, route ? channel.at : NULL,
               (cgw_status){403, "no reply route below /service has this name"});
        return;
    }
    cgw_text operation = member_or(call, "operation", CGW_TEXT("null")),
             arguments = member_or(call, "body", CGW_TEXT("[]"));
    cgw_buf_add(&call->lent, cgw_text_of(client->token));
    size_t token_len = call->lent.len;
    cgw_buf_printf(&call->lent, "{\"operation\":%.*s,\"arguments\":%.*s}", (int)operation.len, operation.at,
                   (int)arguments.len, arguments.at);
    size_t data_len = call->lent.len - token_len;
    cgw_publication publication = {channel.at, .headers = lend_headers(call)};
    publication.data = (cgw_text){call->lent.at + token_len, data_len};
    cgw_tokens tokens =
        token_len ? (cgw_tokens){{{call->lent.at, token_len}}} : cgw_amf_request_tokens(request);
    cgw_publish_sessionless(manager, &request->http->address, &tokens, &publication,
                            cgw_amf_request_await(request, published));
}
