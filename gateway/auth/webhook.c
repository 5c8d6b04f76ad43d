#include "auth/webhook.h"

#include "auth/answer.h"
#include "base/clock.h"
#include "base/json.h"

typedef struct {
    cgw_list link;
    cgw_webhook *webhook;
    cgw_auth_event *question;
    cgw_call call;
} pending_call;

static const cgw_status FORBIDDEN = {403, "Forbidden"};
static const cgw_status UNAVAILABLE = {503, "Authorization unavailable"};

static void write_question(cgw_buf *json, const cgw_auth_event *question)
{
    const cgw_identity *identity = question->identity;
    cgw_buf_printf(json, "{\"action\":\"%s\",\"channel\":", question->publish ? "publish" : "subscribe");
    cgw_json_quote(json, cgw_text_of(question->channel));
    cgw_buf_puts(json, ",\"user\":");
    if (identity)
        cgw_json_quote(json, cgw_text_of(identity->user));
    else
        cgw_buf_puts(json, "null");
    cgw_buf_printf(json, ",\"claims\":%s}", identity ? identity->claims : "{}");
}

static void discard(pending_call *self)
{
    self->webhook->calling_count--;
    cgw_list_remove(&self->link);
    cgw_call_end(&self->call);
    free(self);
}

static void refuse_as_busy(cgw_webhook *webhook, cgw_auth_event *question)
{
    cgw_log(CGW_LOG_WARN, "auth.webhook is too slow for the load; speed it up, or raise auth.webhook_calls");
    cgw_auth_answer(webhook->ipc, question, NULL, UNAVAILABLE);
}

static void on_answer(cgw_call *done, long status);

static void call(cgw_webhook *webhook, cgw_auth_event *question, int64_t timeout_ms)
{
    pending_call *self = CGW_NEW(pending_call);
    *self = (pending_call){.webhook = webhook, .question = question, .call.done = on_answer};
    CGW_AUTO_BUF(json);
    write_question(&json, question);
    cgw_call_request request = {
        .url = webhook->config->auth.webhook, .json = cgw_buf_string(&json), .timeout_ms = timeout_ms};
    cgw_call_start(&self->call, webhook->multi, &request);
    cgw_list_append(&webhook->calling, &self->link);
    webhook->calling_count++;
}

static void call_waiting(cgw_webhook *webhook)
{
    while (webhook->waiting.count && webhook->calling_count < webhook->config->auth.webhook_calls) {
        cgw_auth_event *next = cgw_fair_queue_shift(&webhook->waiting);
        int64_t left_ms = next->deadline_ms - cgw_clock_ms();
        if (!webhook->config->auth.webhook)
            cgw_auth_answer(webhook->ipc, next, NULL, FORBIDDEN); /* a reload took it away */
        else if (left_ms <= 0)
            refuse_as_busy(webhook, next);
        else
            call(webhook, next, left_ms);
    }
}

static cgw_status status_for(const pending_call *self, long status)
{
    if (status / 100 == 2)
        return (cgw_status){0};
    if (status == 401 && !self->question->identity)
        return (cgw_status){401, "Token required"};
    if (status == 0)
        cgw_log(CGW_LOG_WARN, "auth.webhook gave no answer, which refuses: %s", self->call.failure);
    else if (status / 100 != 4)
        cgw_log(CGW_LOG_WARN, "auth.webhook answered %ld, which refuses; only 2xx allows", status);
    return status == 0 || status / 100 == 5 ? UNAVAILABLE : FORBIDDEN;
}

static void on_answer(cgw_call *done, long status)
{
    pending_call *self = CGW_OWNER(done, pending_call, call);
    cgw_webhook *webhook = self->webhook;
    cgw_auth_answer(webhook->ipc, self->question, NULL, status_for(self, status));
    discard(self);
    call_waiting(webhook);
}

void cgw_webhook_init(cgw_webhook *webhook, cgw_ipc *ipc, CURLM *multi, const cgw_config *config)
{
    *webhook = (cgw_webhook){.ipc = ipc, .multi = multi, .config = config};
    cgw_fair_queue_init(&webhook->waiting, CGW_QUESTIONS_MAX);
    cgw_list_init(&webhook->calling);
}

void cgw_webhook_ask(cgw_webhook *webhook, cgw_auth_event *question)
{
    question->deadline_ms = cgw_clock_ms() + webhook->config->auth.webhook_timeout_ms;
    cgw_auth_event *surplus = cgw_fair_queue_add(&webhook->waiting, question);
    if (surplus)
        refuse_as_busy(webhook, surplus);
    call_waiting(webhook);
}

void cgw_webhook_tick(cgw_webhook *webhook)
{
    for (cgw_auth_event *late; (late = cgw_fair_queue_shift_late(&webhook->waiting, cgw_clock_ms()));)
        refuse_as_busy(webhook, late);
}

void cgw_webhook_free(cgw_webhook *webhook)
{
    cgw_fair_queue_free(&webhook->waiting);
    CGW_LIST_EACH (pending_call, self, &webhook->calling, link) {
        cgw_event_free(&self->question->head);
        discard(self);
    }
}
