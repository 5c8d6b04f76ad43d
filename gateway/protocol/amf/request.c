#include "protocol/amf/request.h"

#include "base/alloc.h"
#include "protocol/amf/envelope.h"
#include "protocol/amf/writer.h"

/* How long a new subscription's deliveries wait after its acknowledgement has left. */
enum { HEAD_START_MS = 200 };
enum { ID_MAX = 255 };

cgw_amf_client *cgw_amf_request_client(cgw_amf_request *request)
{
    return cgw_amf_client_find(request->ref.host, &request->opening.client_id);
}

cgw_tokens cgw_amf_request_tokens(const cgw_amf_request *request)
{
    return (cgw_tokens){
        {request->http->bearer, request->http->may_be_form ? CGW_NO_TEXT : request->http->cookie}};
}

cgw_completion *cgw_amf_request_await(cgw_amf_request *request,
                                      void (*done)(cgw_completion *completion, const cgw_result *result))
{
    request->completion = (cgw_completion){done, .asked_ms = request->ref.host->now.ms};
    return &request->completion;
}

static void free_call(cgw_amf_request *self)
{
    if (!self->call)
        return;
    cgw_buf *texts[] = {&self->call->agent, &self->call->destination, &self->call->message_id,
                        &self->call->reply_headers, &self->call->lent};
    for (size_t i = 0; i < CGW_COUNT(texts); i++)
        cgw_buf_free(texts[i]);
    free(self->call);
    self->call = NULL;
}

static bool read_id(cgw_buf *out, cgw_text value, size_t most)
{
    cgw_json_unquote(out, value);
    bool is_sound = out->len <= most && strlen(cgw_buf_string(out)) == out->len;
    out->len = is_sound ? out->len : 0;
    return is_sound;
}

static cgw_status read_call(cgw_amf_call *call, cgw_text body)
{
    call->response = cgw_json_member(body, "response");
    call->message = cgw_json_member(body, "message");
    call->type = cgw_json_member(call->message, CGW_AMF_TYPE);
    call->headers = cgw_json_member(call->message, "headers");
    call->operation = -1;
    int64_t code;
    if (cgw_json_integer(cgw_json_member(body, "code"), &code)) {
        cgw_json_unquote(&call->lent, cgw_json_member(body, "fault"));
        return (cgw_status){(int)code, cgw_buf_string(&call->lent)};
    }
    /* A small form leaves out the operation that is 0. */
    if (cgw_json_string_is(call->type, CGW_TEXT(CGW_AMF_MESSAGES "CommandMessage")) &&
        !cgw_json_integer(cgw_json_member(call->message, "operation"), &call->operation))
        call->operation = CGW_AMF_SUBSCRIBE;
    if (!read_id(&call->message_id, cgw_json_member(call->message, "messageId"), ID_MAX) ||
        !read_id(&call->agent, cgw_json_member(call->message, "clientId"), ID_MAX) ||
        !read_id(&call->destination, cgw_json_member(call->message, "destination"), ID_MAX))
        return (cgw_status){400, "an id or the destination is over 255 bytes or holds a NUL"};
    call->is_new_agent = !call->agent.len;
    if (call->is_new_agent) {
        cgw_amf_uid made = cgw_amf_uid_random();
        cgw_buf_add(&call->agent, cgw_amf_uid_write(&made, (char[CGW_AMF_UID_LEN + 1]){0}));
    }
    return CGW_OK;
}

/* With `is_acknowledged` false, the client will never learn of what the request began. */
static void settle_subscriptions(cgw_amf_request *self, bool is_acknowledged)
{
    cgw_amf_client *client = cgw_amf_request_client(self);
    for (uint32_t i = client ? client->subscription_count : 0; i--;) {
        cgw_amf_subscription *subscription = client->subscriptions[i];
        if (subscription->starter != self)
            continue;
        if (!is_acknowledged) {
            cgw_amf_subscription_remove(client, i);
            continue;
        }
        subscription->starter = NULL;
        subscription->starts_ms = client->stream || client->poll ? self->ref.host->now.ms + HEAD_START_MS : 0;
        cgw_session_wake(subscription->session);
    }
    if (client)
        cgw_amf_client_touch(client);
}

void cgw_amf_request_run(cgw_amf_request *request)
{
    if (request->is_running)
        return;
    request->is_running = true;
    cgw_text body;
    while (!request->call && cgw_json_next_element(&request->bodies, &body)) {
        request->call = CGW_NEW(cgw_amf_call);
        cgw_status status = read_call(request->call, body);
        if (status.code)
            cgw_amf_refuse(request, "Client.Message.Encoding", status);
        else
            request->begin(request);
    }
    request->is_running = false;
    if (request->call)
        return;
    settle_subscriptions(request, true);
    cgw_output response = cgw_output_take(&request->response);
    cgw_transport_ref_send(&request->ref, &response);
    cgw_output_free(&response);
}

void cgw_amf_request_free(cgw_amf_request *request)
{
    cgw_completion_cancel(&request->completion);
    cgw_timer_cancel(request->ref.host->timers, &request->timer);
    if (request->call)
        settle_subscriptions(request, false);
    free_call(request);
    cgw_output_free(&request->response);
    free(request->http);
}

/* `headers` holds what the result points to. */
static cgw_amf_head head_of_reply(cgw_amf_request *self, cgw_buf *headers)
{
    const cgw_amf_call *call = self->call;
    const cgw_amf_client *client = cgw_amf_request_client(self);
    bool offers_small = cgw_json_member(call->headers, "DSMessagingVersion").at;
    cgw_buf_printf(headers, "{\"DSId\":\"%s\"%s",
                   cgw_amf_uid_write(&self->opening.client_id, (char[CGW_AMF_UID_LEN + 1]){0}).at,
                   offers_small ? ",\"DSMessagingVersion\":1" : "");
    cgw_buf_add(headers, cgw_buf_text(&call->reply_headers));
    cgw_buf_putc(headers, '}');
    return (cgw_amf_head){call->agent.len ? cgw_buf_text(&call->agent) : CGW_NO_TEXT,
                          cgw_buf_text(&call->message_id), cgw_buf_text(headers), self->ref.host->now.wall_ms,
                          client && client->is_small};
}

static void finish_call(cgw_amf_request *self, cgw_output *reply, bool is_fault)
{
    cgw_amf_envelope_add(&self->response, self->call->response, is_fault, reply);
    cgw_output_free(reply);
    free_call(self);
    cgw_amf_request_run(self);
}

void cgw_amf_acknowledge(cgw_amf_request *request, const cgw_output *body)
{
    CGW_AUTO_BUF(headers);
    cgw_amf_head head = head_of_reply(request, &headers);
    cgw_output reply = {0};
    cgw_amf_write_acknowledge(&reply, &head, body);
    finish_call(request, &reply, false);
}

void cgw_amf_acknowledge_json(cgw_amf_request *request, cgw_text body)
{
    cgw_output value = {0};
    cgw_amf_write_json(&value.text, body);
    cgw_amf_acknowledge(request, &value);
    cgw_output_free(&value);
}

void cgw_amf_synchronize(cgw_amf_request *request, const cgw_output *body)
{
    CGW_AUTO_BUF(headers);
    cgw_amf_head head = head_of_reply(request, &headers);
    cgw_output reply = {0};
    cgw_amf_write_command(&reply, &head, CGW_AMF_CLIENT_SYNC, body);
    finish_call(request, &reply, false);
}

void cgw_amf_refuse(cgw_amf_request *request, const char *code, cgw_status refusal)
{
    CGW_AUTO_BUF(headers);
    cgw_amf_head head = head_of_reply(request, &headers);
    cgw_output reply = {0};
    bool is_login = request->call->operation == CGW_AMF_LOGIN; /* whose destination is a mere "auth" */
    cgw_amf_write_fault(&reply, &head, code, refusal,
                        is_login ? CGW_NO_TEXT : cgw_buf_text(&request->call->destination));
    cgw_session_manager_count_refusal(request->ref.host->manager, refusal);
    finish_call(request, &reply, true);
}
