#include "protocol/websub/subscription.h"

#include <stdarg.h>
#include <stdio.h>

#include "config/url_prefix.h"

/* What was delivered in this time before a crash is delivered again. */
enum { SAVE_MS = 1000 };

static void save_all(cgw_timer *timer)
{
    cgw_hub *hub = CGW_OWNER(timer, cgw_hub, save_timer);
    CGW_LIST_EACH (cgw_hub_subscription, each, &hub->unsaved, in_unsaved)
        cgw_hub_subscription_save(each);
}

cgw_hub *cgw_hub_of(cgw_host *host)
{
    cgw_hub *hub = cgw_host_state(host, "websub", sizeof *hub);
    if (!hub->host) {
        *hub = (cgw_hub){host, .save_timer.fire = save_all};
        cgw_list_init(&hub->all);
        cgw_list_init(&hub->unsaved);
    }
    return hub;
}

const cgw_config *cgw_hub_config(const cgw_hub *hub)
{
    return cgw_session_manager_config(hub->host->manager);
}

void cgw_hub_stop(cgw_hub *hub)
{
    CGW_LIST_EACH (cgw_hub_subscription, each, &hub->all, in_all)
        cgw_hub_subscription_free(each, CGW_END_DRAINED);
    if (hub->save_timer.slot)
        cgw_timer_cancel(hub->host->timers, &hub->save_timer);
    cgw_map_free(&hub->verified);
    cgw_map_free(&hub->waiting);
}

cgw_hub_subscription *cgw_hub_subscription_new(cgw_hub *hub, cgw_hub_terms *terms)
{
    cgw_hub_subscription *self = CGW_NEW(cgw_hub_subscription);
    *self = (cgw_hub_subscription){hub, terms, .is_first = true, .record = CGW_CALLBACK_UNPROVEN};
    cgw_list_append(&hub->all, &self->in_all);
    cgw_count(&cgw_stats.websub_subscriptions, 1);
    return self;
}

static void tell_thread(const cgw_hub_subscription *self, cgw_event *event)
{
    cgw_mailbox_post(self->hub->host->ipc->websub, event);
}

void cgw_hub_subscription_save(cgw_hub_subscription *self)
{
    cgw_list_remove(&self->in_unsaved);
    if (!cgw_hub_config(self->hub)->data_dir)
        return;
    self->is_saved = true;
    cgw_hub_progress progress = {self->verified_ms, self->ends_ms, cgw_text_dup(cgw_buf_text(&self->cursors)),
                                 self->is_first, self->has_gap};
    tell_thread(
        self, CGW_NEW_HUB_EVENT(CGW_HUB_SAVE, .terms = cgw_hub_terms_ref(self->terms), .progress = progress));
}

void cgw_hub_subscription_save_soon(cgw_hub_subscription *self)
{
    cgw_hub *hub = self->hub;
    if (!self->is_saved || cgw_list_is_linked(&self->in_unsaved))
        return;
    cgw_list_append(&hub->unsaved, &self->in_unsaved);
    cgw_timer_hasten(hub->host->timers, &hub->save_timer, hub->host->now.ms + SAVE_MS);
}

void cgw_hub_subscription_unsave(cgw_hub_subscription *self)
{
    cgw_list_remove(&self->in_unsaved);
    if (self->is_saved)
        tell_thread(self, CGW_NEW_HUB_EVENT(CGW_HUB_FORGET, .terms = cgw_hub_terms_ref(self->terms)));
    self->is_saved = false;
}

void cgw_hub_subscription_stop_waiting(cgw_hub_subscription *self)
{
    if (self->ticket && self->answered)
        tell_thread(self, CGW_NEW_HUB_EVENT(CGW_HUB_CANCEL, self->ticket));
    cgw_map_remove(&self->hub->waiting, CGW_KEY(self->ticket));
    self->ticket = 0;
    self->answered = NULL;
}

uint64_t cgw_hub_subscription_await(cgw_hub_subscription *self)
{
    cgw_hub_subscription_stop_waiting(self);
    self->ticket = ++self->hub->last_ticket << 8 | self->hub->host->worker;
    cgw_map_put(&self->hub->waiting, CGW_KEY(self->ticket), self);
    return self->ticket;
}

static void start_call(cgw_hub_subscription *self, cgw_hub_call call,
                       void (*answered)(cgw_hub_subscription *self, const cgw_hub_answer *answer))
{
    uint64_t ticket = cgw_hub_subscription_await(self);
    self->answered = answered;
    call.record = self->record;
    tell_thread(self, CGW_NEW_HUB_EVENT(CGW_HUB_CALL, ticket, cgw_hub_terms_ref(self->terms), .call = call));
}

void cgw_hub_subscription_ask(cgw_hub_subscription *self, const char *mode, const char *more,
                              void (*answered)(cgw_hub_subscription *self, const cgw_hub_answer *answer))
{
    const char *callback = self->terms->callback;
    cgw_buf query = {0};
    cgw_buf_printf(&query, "%chub.mode=%s&hub.topic=", strchr(callback, '?') ? '&' : '?', mode);
    cgw_url_escape(&query, cgw_text_of(self->terms->topic));
    cgw_buf_puts(&query, more);
    start_call(self, (cgw_hub_call){cgw_buf_take(&query)}, answered);
}

void cgw_hub_subscription_post(cgw_hub_subscription *self, char *headers,
                               void (*answered)(cgw_hub_subscription *self, const cgw_hub_answer *answer))
{
    cgw_hub_call call = {0};
    call.headers = headers;
    cgw_output_append(&call.body, &self->body);
    start_call(self, call, answered);
}

void cgw_hub_subscription_set_failures(cgw_hub_subscription *self, unsigned failures)
{
    cgw_count(&cgw_stats.websub_failing, (failures > 0) - (self->failures > 0));
    self->failures = failures;
}

void cgw_hub_subscription_drop_message(cgw_hub_subscription *self)
{
    cgw_message_unref(self->message);
    self->message = NULL;
    cgw_output_free(&self->body);
}

void cgw_hub_subscription_leave_session(cgw_hub_subscription *self, cgw_end_reason reason)
{
    cgw_session *session = self->session;
    cgw_completion_cancel(&self->completion);
    cgw_completion_cancel(&self->settling);
    self->session = NULL;
    self->is_subscribed = false;
    if (!self->ticket) /* or its answer may still count */
        cgw_hub_subscription_drop_message(self);
    if (!session)
        return;
    *(cgw_hub_subscription **)cgw_session_data(session) = NULL;
    cgw_session_end(session, reason);
}

/* All but its memory, and its place in `data_dir`. */
static void release(cgw_hub_subscription *self, cgw_end_reason reason)
{
    cgw_hub *hub = self->hub;
    cgw_hub_subscription_stop_waiting(self);
    cgw_hub_subscription_leave_session(self, reason);
    cgw_hub_subscription_set_failures(self, 0);
    cgw_timer_cancel(hub->host->timers, &self->pause);
    cgw_timer_cancel(hub->host->timers, &self->lease);
    if (cgw_map_get(&hub->verified, cgw_text_of(self->terms->key)) == self)
        cgw_map_remove(&hub->verified, cgw_text_of(self->terms->key));
}

void cgw_hub_subscription_free(cgw_hub_subscription *self, cgw_end_reason reason)
{
    if (cgw_list_is_linked(&self->in_unsaved))
        cgw_hub_subscription_save(self);
    release(self, reason);
    cgw_list_remove(&self->in_all);
    cgw_count(&cgw_stats.websub_subscriptions, -1);
    cgw_hub_terms_unref(self->terms);
    cgw_buf_free(&self->cursors);
    free(self);
}

void cgw_hub_subscription_end(cgw_hub_subscription *self, cgw_end_reason reason)
{
    cgw_hub_subscription_unsave(self);
    cgw_hub_subscription_free(self, reason);
}

static void denied(cgw_hub_subscription *self, const cgw_hub_answer *answer)
{
    (void)answer;
    cgw_hub_subscription_free(self, CGW_END_REFUSED);
}

void cgw_hub_subscription_deny(cgw_hub_subscription *self, const char *reason)
{
    cgw_hub_subscription_log(self, CGW_LOG_WARN, "is denied: %s", reason);
    cgw_hub_subscription_unsave(self);
    release(self, CGW_END_REFUSED);
    self->stage = CGW_HUB_DENYING;
    CGW_AUTO_BUF(more);
    cgw_buf_puts(&more, "&hub.reason=");
    cgw_url_escape(&more, cgw_text_of(reason));
    cgw_hub_subscription_ask(self, "denied", cgw_buf_string(&more), denied);
}

/* The log limits repeats by format, so each level has its own. */
void cgw_hub_subscription_log(const cgw_hub_subscription *self, cgw_log_level level, const char *format, ...)
{
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    const char *callback = self->terms->callback, *host = strstr(callback, "//");
    int origin_len = host ? (int)(host + 2 + strcspn(host + 2, "/") - callback) : 0;
    if (level >= CGW_LOG_WARN)
        cgw_log(level, "websub: the subscription of %.*s to %s %s", origin_len, callback,
                self->terms->channel, text);
    else
        cgw_log(level, "websub: a subscription of %.*s to %s %s", origin_len, callback, self->terms->channel,
                text);
}
