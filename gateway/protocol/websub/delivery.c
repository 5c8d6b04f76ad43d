#include "protocol/websub/delivery.h"

#include "base/json.h"
#include "base/random.h"
#include "core/cursors.h"
#include "core/outbox.h"
#include "core/subscribe.h"
#include "protocol/websub/content.h"

enum { FIRST_RETRY_MS = 250 };
/* One delivery is out at a time, so one number serves. */
enum { BATCH = 1 };

void cgw_hub_pause(cgw_hub_subscription *self, unsigned failures)
{
    cgw_host *host = self->hub->host;
    int64_t pause_ms =
        failures ? cgw_backoff_ms(FIRST_RETRY_MS, failures - 1, cgw_hub_config(self->hub)->websub.retry_ms)
                 : 0;
    cgw_timer_set(host->timers, &self->pause, host->now.ms + pause_ms);
}

static void advance(cgw_hub_subscription *self, const cgw_cursor *cursor)
{
    if (cursor->sequence)
        cgw_cursors_add(&self->cursors, cursor, CGW_KEEP_LATEST);
    if (self->session && self->cursors.len && !cgw_session_is_replaying(self->session) &&
        !cgw_outbox_count(self->session, CGW_WAITING))
        cgw_cursors_owe_nothing(&self->cursors);
    if (cursor->sequence)
        cgw_hub_subscription_save_soon(self);
}

/* If it fails, the broker delivers the message again. */
static void settled(cgw_completion *completion, const cgw_result *result)
{
    (void)completion, (void)result;
}

static void confirm(cgw_hub_subscription *self)
{
    if (self->failures)
        cgw_hub_subscription_log(self, CGW_LOG_INFO, "takes deliveries again");
    if (self->is_first || self->has_gap)
        cgw_hub_subscription_save_soon(self);
    self->is_first = self->has_gap = false;
    cgw_hub_subscription_set_failures(self, 0);
    advance(self, &self->cursor);
    if (!self->session)
        return;
    cgw_outbox_confirm(self->session, BATCH);
    cgw_session_set_away(self->session, false);
    cgw_session_wake(self->session); /* which takes the next, and lets a replay go on */
    if (!self->message->delivery)
        return;
    cgw_completion_cancel(&self->settling);
    self->settling = (cgw_completion){settled, .asked_ms = self->hub->host->now.ms};
    cgw_settle(self->session, self->message->delivery, CGW_SETTLE_ACCEPT, &self->settling);
}

static void note_failure(cgw_hub_subscription *self, const cgw_hub_answer *answer)
{
    if (!self->failures && answer->status)
        cgw_hub_subscription_log(self, CGW_LOG_WARN, "is tried again, as it answered %d", answer->status);
    else if (!self->failures)
        cgw_hub_subscription_log(self, CGW_LOG_WARN, "is tried again, as it gave no answer: %s",
                                 answer->text);
    cgw_count(&cgw_stats.websub_failures, 1);
    cgw_hub_subscription_set_failures(self, self->failures + 1);
    if (self->session) /* a queue's other messages go to those who can take them */
        cgw_session_set_away(self->session, true);
}

static void delivered(cgw_hub_subscription *self, const cgw_hub_answer *answer)
{
    bool is_taken = answer->status / 100 == 2;
    if (answer->status == 410 || answer->status == CGW_HUB_NOT_LISTED) {
        cgw_hub_subscription_log(self, CGW_LOG_WARN, "has ended, as %s",
                                 answer->status == 410 ? "it answered 410"
                                                       : "websub.callbacks no longer has it");
        cgw_hub_subscription_end(self, CGW_END_DISCONNECTED);
        return;
    }
    if (is_taken)
        confirm(self);
    else
        note_failure(self, answer);
    if (is_taken || !self->session)
        cgw_hub_subscription_drop_message(self);
    if (!is_taken || !self->session)
        cgw_hub_pause(self, self->failures);
}

static void post(cgw_hub_subscription *self)
{
    cgw_buf headers = {0};
    cgw_websub_add_links(&headers, cgw_hub_config(self->hub), self->terms->channel);
    cgw_websub_describe(&headers, self->message);
    if (self->cursor.sequence) {
        char cursor[CGW_CURSOR_MAX + 1];
        cgw_cursor_write(&self->cursor, cursor);
        cgw_buf_printf(&headers, "Cometgw-Cursor: %s\n", cursor);
    }
    cgw_buf_puts(&headers, self->is_first ? "Cometgw-First: true\n" : "");
    cgw_buf_puts(&headers, self->has_gap ? "Cometgw-Gap: true\n" : "");
    cgw_hub_subscription_post(self, cgw_buf_take(&headers), delivered);
}

/* After `revoked`, a new session shows whether the rules still allow any of it. */
static void read_notice(cgw_hub_subscription *self, cgw_text notice)
{
    cgw_text event = cgw_json_member(notice, "event");
    bool is_revoked = cgw_json_string_is(event, CGW_TEXT("revoked"));
    if (is_revoked || cgw_json_string_is(event, CGW_TEXT("gap")) ||
        cgw_text_is(cgw_json_member(notice, "gap"), "true")) {
        self->has_gap = true;
        cgw_hub_subscription_save_soon(self);
    }
    if (is_revoked && !cgw_session_subscription_count(self->session)) {
        self->is_subscribed = false;
        cgw_hub_pause(self, 0);
    }
}

void cgw_hub_deliver(cgw_hub_subscription *self)
{
    if (self->stage != CGW_HUB_ACTIVE || self->ticket || self->pause.slot)
        return;
    while (!self->message && self->is_subscribed && cgw_outbox_count(self->session, CGW_WAITING)) {
        const cgw_message *next = cgw_outbox_next(self->session, &(uint32_t){0});
        self->cursor = cgw_outbox_next_cursor(self->session);
        if (strcmp(next->channel, CGW_NOTICE_CHANNEL) == 0) {
            read_notice(self, next->data);
            cgw_outbox_skip(self->session);
            advance(self, &self->cursor);
        } else {
            self->message = cgw_message_ref((cgw_message *)next);
            cgw_outbox_send(self->session, cgw_websub_encode, &self->body, BATCH);
        }
    }
    if (self->message)
        post(self);
}
