#include "protocol/websub/session.h"

#include "core/admission.h"
#include "core/renewal.h"
#include "core/subscribe.h"
#include "protocol/websub/delivery.h"

static cgw_hub_subscription *subscription_of(cgw_session *session)
{
    return *(cgw_hub_subscription **)cgw_session_data(session);
}

/* It stays in `data_dir` if it is there. Otherwise its subscriber must learn that it has to subscribe again.
 */
static void stop(cgw_hub_subscription *self)
{
    if (self->is_saved)
        cgw_hub_subscription_free(self, CGW_END_DRAINED);
    else
        cgw_hub_subscription_deny(self, "the hub is stopping, and keeps no subscriptions");
}

static void go_on(cgw_timer *timer)
{
    cgw_hub_subscription *self = CGW_OWNER(timer, cgw_hub_subscription, pause);
    if (self->is_subscribed) {
        cgw_session_wake(self->session);
    } else if (cgw_session_manager_is_draining(self->hub->host->manager)) {
        stop(self);
    } else {
        cgw_hub_subscription_leave_session(self, CGW_END_REFUSED);
        cgw_hub_session_open(self);
    }
}

static void flush(cgw_session *session)
{
    cgw_hub_deliver(subscription_of(session));
}

/* A call that is on its way decides how it goes on, so that its message is not sent twice. */
static bool ended(cgw_session *session, cgw_end_reason reason)
{
    cgw_hub_subscription *self = subscription_of(session);
    if (!self)
        return false;
    self->session = NULL;
    cgw_hub_subscription_leave_session(self, reason);
    if (self->stage == CGW_HUB_UNVERIFIED &&
        (self->asker || reason == CGW_END_REVOKED || reason == CGW_END_OPERATOR))
        self->opened(self, (cgw_status){reason == CGW_END_REVOKED ? 401 : 503, "the session has ended"});
    else if (reason == CGW_END_REVOKED || reason == CGW_END_OPERATOR)
        cgw_hub_subscription_deny(self, reason == CGW_END_REVOKED ? "the token was revoked"
                                                                  : "an operator ended it");
    else if (!self->ticket && (!self->pause.slot || reason == CGW_END_DRAINED))
        cgw_hub_pause(self, 0);
    else if (reason == CGW_END_DRAINED && self->record != CGW_CALLBACK_PROMPT &&
             self->stage == CGW_HUB_ACTIVE)
        stop(self);
    return false;
}

static const cgw_session_handler handler = {
    .data_size = sizeof(cgw_hub_subscription *), .flush = flush, .ended = ended, .gets_all_notices = true};

static void refused(cgw_hub_subscription *self, cgw_status refusal)
{
    bool may_pass = refusal.code == 429 || refusal.code >= 500;
    if (self->stage == CGW_HUB_UNVERIFIED && (self->asker || !may_pass)) {
        self->opened(self, refusal);
    } else if (may_pass) {
        if (!self->refusals)
            cgw_hub_subscription_log(self, CGW_LOG_WARN, "waits, as %s", refusal.reason);
        cgw_hub_subscription_leave_session(self, CGW_END_REFUSED);
        cgw_hub_pause(self, ++self->refusals);
    } else {
        cgw_hub_subscription_deny(self, refusal.reason);
    }
}

static void subscribed(cgw_completion *completion, const cgw_result *result)
{
    cgw_hub_subscription *self = CGW_OWNER(completion, cgw_hub_subscription, completion);
    if (result->status.code) {
        refused(self, result->status);
        return;
    }
    self->is_subscribed = self->has_been_subscribed = true;
    self->refusals = 0;
    self->has_gap |= result->had_position && !result->recovered;
    self->cursors.len = 0;
    cgw_buf_add(&self->cursors, result->cursors);
    cgw_hub_subscription_save_soon(self);
    cgw_session_set_listening(self->session, true); /* only now, so that a queue waits until it is not away */
    if (self->stage == CGW_HUB_UNVERIFIED) {
        self->opened(self, CGW_OK);
        return;
    }
    cgw_session_set_away(self->session, false);
    cgw_session_wake(self->session);
}

/* Where it has no cursor to come back to, it gives one that no route has, and so hears of the gap. A queue
 * has kept its messages. */
static cgw_text position_of(const cgw_hub_subscription *self)
{
    const char *channel = self->terms->channel;
    const cgw_route *route =
        strchr(channel, '*') ? NULL : cgw_config_route_of(cgw_hub_config(self->hub), channel);
    if (route && route->kind == CGW_ROUTE_QUEUE && route->persistence != CGW_PERSIST_NONE)
        return CGW_NO_TEXT;
    return self->cursors.len           ? cgw_buf_text(&self->cursors)
           : self->has_been_subscribed ? CGW_TEXT("0")
                                       : CGW_NO_TEXT;
}

static void admitted(cgw_completion *completion, const cgw_result *result)
{
    cgw_hub_subscription *self = CGW_OWNER(completion, cgw_hub_subscription, completion);
    if (!(self->session = result->session)) {
        refused(self, result->status);
        return;
    }
    *(cgw_hub_subscription **)cgw_session_data(self->session) = self;
    if (self->unsubscribes) {
        subscribed(completion, &(cgw_result){CGW_OK});
        return;
    }
    completion->done = subscribed;
    cgw_subscribe *subscribe = cgw_subscribe_new(self->session, completion, false);
    cgw_subscribe_add(subscribe, self->terms->channel);
    cgw_subscribe_from(subscribe, self->terms->channel, position_of(self));
    cgw_subscribe_follow_positions(subscribe);
    cgw_subscribe_run(subscribe);
}

void cgw_hub_session_open(cgw_hub_subscription *self)
{
    cgw_host *host = self->hub->host;
    self->pause.fire = go_on;
    self->completion = (cgw_completion){admitted, .asked_ms = host->now.ms};
    cgw_applicant applicant = {&handler,
                               CGW_TRANSPORT_WEBSUB,
                               self->terms->address,
                               {{cgw_text_of(self->terms->token)}},
                               .acks = true};
    cgw_session_open(host->manager, &applicant, &self->completion);
}

void cgw_hub_session_reopen(cgw_hub_subscription *self)
{
    cgw_hub_subscription_leave_session(self, CGW_END_DISCONNECTED);
    if (!self->ticket)
        cgw_hub_pause(self, 0);
}

/* If the token does not renew the session, that ends with its own, and the next one starts with this. */
static void renewed(cgw_completion *completion, const cgw_result *result)
{
    (void)completion, (void)result;
}

void cgw_hub_session_renew(cgw_hub_subscription *self)
{
    self->completion = (cgw_completion){renewed, .asked_ms = self->hub->host->now.ms};
    cgw_session_renew(self->session, &(cgw_tokens){{cgw_text_of(self->terms->token)}}, &self->completion);
}
