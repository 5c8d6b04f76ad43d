#include "auth/webhook.h"

#include "auth/answer.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/json.h"

/* A user, or without a token an address, for as long as questions of theirs wait. */
typedef struct {
    cgw_list link;
    cgw_list waiting;
    size_t count;
    uint64_t id;
} asker;

typedef struct {
    cgw_list link;
    asker *asker; /* NULL unless it waits */
    cgw_list in_asker;
    cgw_webhook *webhook;
    cgw_auth_event *question;
    int64_t deadline_ms;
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

static void start_waiting(pending_call *self)
{
    cgw_webhook *webhook = self->webhook;
    const cgw_auth_event *question = self->question;
    uint64_t id = cgw_hash(question->identity ? cgw_text_of(question->identity->user)
                                              : cgw_address_bytes(&question->address));
    self->asker = cgw_map_get(&webhook->askers_by_id, CGW_KEY(id));
    if (!self->asker) {
        self->asker = CGW_NEW(asker);
        self->asker->id = id;
        cgw_list_init(&self->asker->waiting);
        cgw_list_append(&webhook->askers, &self->asker->link);
        cgw_map_put(&webhook->askers_by_id, CGW_KEY(self->asker->id), self->asker);
    }
    cgw_list_append(&self->asker->waiting, &self->in_asker);
    self->asker->count++;
    cgw_list_append(&webhook->waiting, &self->link);
    webhook->waiting_count++;
}

static void stop_waiting(pending_call *self)
{
    cgw_list_remove(&self->link);
    cgw_list_remove(&self->in_asker);
    self->webhook->waiting_count--;
    if (--self->asker->count == 0) {
        cgw_list_remove(&self->asker->link);
        free(cgw_map_remove(&self->webhook->askers_by_id, CGW_KEY(self->asker->id)));
    }
    self->asker = NULL;
}

static void discard(pending_call *self)
{
    if (self->asker)
        stop_waiting(self);
    cgw_list_remove(&self->link);
    cgw_call_end(&self->call);
    free(self);
}

static void conclude(pending_call *self, cgw_status status)
{
    cgw_auth_answer(self->webhook->ipc, self->question, NULL, status);
    discard(self);
}

static void refuse_as_busy(pending_call *self)
{
    cgw_log(CGW_LOG_WARN, "auth.webhook is too slow for the load; speed it up, or raise auth.webhook_calls");
    conclude(self, UNAVAILABLE);
}

static void call(pending_call *self, int64_t timeout_ms)
{
    cgw_webhook *webhook = self->webhook;
    CGW_AUTO_BUF(json);
    write_question(&json, self->question);
    cgw_call_request request = {
        .url = webhook->config->auth.webhook, .json = cgw_buf_string(&json), .timeout_ms = timeout_ms};
    cgw_call_start(&self->call, webhook->multi, &request);
    cgw_list_append(&webhook->calling, &self->link);
    webhook->calling_count++;
}

static void call_waiting(cgw_webhook *webhook)
{
    while (webhook->waiting_count && webhook->calling_count < webhook->config->auth.webhook_calls) {
        asker *turn = CGW_OWNER(cgw_list_shift(&webhook->askers), asker, link);
        cgw_list_append(&webhook->askers, &turn->link);
        pending_call *next = CGW_OWNER(turn->waiting.next, pending_call, in_asker);
        stop_waiting(next);
        int64_t left_ms = next->deadline_ms - cgw_clock_ms();
        if (!webhook->config->auth.webhook)
            conclude(next, FORBIDDEN); /* a reload took it away */
        else if (left_ms <= 0)
            refuse_as_busy(next);
        else
            call(next, left_ms);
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
    conclude(self, status_for(self, status));
    webhook->calling_count--;
    call_waiting(webhook);
}

void cgw_webhook_init(cgw_webhook *webhook, cgw_ipc *ipc, CURLM *multi, const cgw_config *config)
{
    *webhook = (cgw_webhook){.ipc = ipc, .multi = multi, .config = config};
    cgw_list_init(&webhook->waiting);
    cgw_list_init(&webhook->calling);
    cgw_list_init(&webhook->askers);
}

void cgw_webhook_ask(cgw_webhook *webhook, cgw_auth_event *question)
{
    pending_call *self = CGW_NEW(pending_call);
    self->webhook = webhook;
    self->question = question;
    self->deadline_ms = cgw_clock_ms() + webhook->config->auth.webhook_timeout_ms;
    self->call.done = on_answer;
    start_waiting(self);
    if (webhook->waiting_count > CGW_QUESTIONS_MAX) {
        /* The oldest is most likely of whoever has filled the queue. */
        pending_call *oldest = CGW_OWNER(webhook->waiting.next, pending_call, link);
        refuse_as_busy(oldest->asker->count > self->asker->count ? oldest : self);
    }
    call_waiting(webhook);
}

void cgw_webhook_tick(cgw_webhook *webhook)
{
    CGW_LIST_EACH (pending_call, oldest, &webhook->waiting, link) {
        if (oldest->deadline_ms > cgw_clock_ms())
            return;
        refuse_as_busy(oldest);
    }
}

static void drop_all(cgw_list *calls)
{
    CGW_LIST_EACH (pending_call, self, calls, link) {
        cgw_event_free(&self->question->head);
        discard(self);
    }
}

void cgw_webhook_free(cgw_webhook *webhook)
{
    drop_all(&webhook->waiting);
    drop_all(&webhook->calling);
    cgw_map_free(&webhook->askers_by_id);
}
