#include "protocol/websub/intent.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/random.h"
#include "protocol/websub/fleet.h"
#include "protocol/websub/session.h"

static void expire(cgw_timer *timer)
{
    cgw_hub_subscription *self = CGW_OWNER(timer, cgw_hub_subscription, lease);
    bool is_behind = self->message || self->failures;
    cgw_hub_subscription_log(self, is_behind ? CGW_LOG_WARN : CGW_LOG_INFO, "has ended with its lease%s",
                             is_behind ? ", and had messages still to take" : "");
    cgw_hub_subscription_end(self, CGW_END_EXPIRED);
}

static void begin_lease(cgw_hub_subscription *self)
{
    cgw_host *host = self->hub->host;
    self->lease.fire = expire;
    cgw_timer_set(host->timers, &self->lease, host->now.ms + (self->ends_ms - host->now.wall_ms));
    cgw_map_put(&self->hub->verified, cgw_text_of(self->terms->key), self);
}

static void activate(cgw_hub_subscription *self)
{
    self->stage = CGW_HUB_ACTIVE;
    cgw_hub_subscription_save(self);
    if (!self->is_subscribed) {
        cgw_hub_session_reopen(self);
        return;
    }
    cgw_session_set_away(self->session, false);
    cgw_session_wake(self->session);
}

static bool is_same_user(const cgw_hub_subscription *one, const cgw_hub_subscription *other)
{
    if (!one->is_subscribed || !other->is_subscribed)
        return false;
    const cgw_identity *first = cgw_session_identity(one->session),
                       *second = cgw_session_identity(other->session);
    return first && second ? strcmp(first->user, second->user) == 0 : first == second;
}

/* The subscription keeps its place and its messages, and takes the terms and the lease of the request. */
static void renew(cgw_hub_subscription *self, cgw_hub_subscription *request)
{
    bool keeps_session = is_same_user(self, request);
    cgw_completion_cancel(&self->completion); /* which may have borrowed the token */
    cgw_hub_subscription_unsave(self);
    cgw_hub_terms *before = self->terms;
    self->terms = cgw_hub_terms_ref(request->terms);
    self->verified_ms = request->verified_ms;
    self->ends_ms = request->ends_ms;
    begin_lease(self);
    cgw_hub_terms_unref(before);
    cgw_hub_subscription_end(request, CGW_END_DISCONNECTED);
    cgw_hub_subscription_save(self);
    if (!keeps_session) {
        cgw_hub_session_reopen(self);
        return;
    }
    cgw_hub_session_renew(self);
    cgw_timer_cancel(self->hub->host->timers, &self->pause); /* its callback has just answered */
    cgw_session_wake(self->session);
}

static void carry_out(cgw_hub_subscription *self)
{
    cgw_hub_subscription *before = cgw_map_get(&self->hub->verified, cgw_text_of(self->terms->key));
    if (self->unsubscribes) {
        if (before)
            cgw_hub_subscription_end(before, CGW_END_DISCONNECTED);
        cgw_hub_ask_fleet(self);
        cgw_hub_subscription_end(self, CGW_END_DISCONNECTED);
    } else if (before) {
        renew(before, self);
    } else {
        begin_lease(self);
        self->stage = CGW_HUB_TAKING_OVER;
        if (cgw_hub_ask_fleet(self))
            cgw_hub_subscription_save(self);
        else
            activate(self);
    }
}

void cgw_hub_finish_take_over(cgw_hub_subscription *self, cgw_text answer)
{
    if (cgw_hub_take_over(self, answer))
        cgw_hub_subscription_leave_session(self, CGW_END_DISCONNECTED);
    activate(self);
}

static void verified(cgw_hub_subscription *self, const cgw_hub_answer *answer)
{
    if (answer->status / 100 != 2 || strcmp(answer->text, self->challenge) != 0) {
        if (answer->status > 0)
            cgw_hub_subscription_log(self, CGW_LOG_INFO,
                                     "was not confirmed: it answered %d without the challenge",
                                     answer->status);
        else
            cgw_hub_subscription_log(self, CGW_LOG_INFO, "was not confirmed: %s", answer->text);
        cgw_hub_subscription_end(self, CGW_END_REFUSED);
        return;
    }
    self->verified_ms = self->hub->host->now.wall_ms;
    carry_out(self);
}

/* In whole seconds, and no longer than the token lasts. */
static int64_t lease_seconds(const cgw_hub_subscription *self)
{
    const cgw_identity *identity = cgw_session_identity(self->session);
    int64_t lease_ms = cgw_hub_config(self->hub)->websub.lease_ms;
    if (self->terms->lease_ms)
        lease_ms = MIN(lease_ms, self->terms->lease_ms);
    if (identity && identity->expires_ms)
        lease_ms = MIN(lease_ms, identity->expires_ms - self->hub->host->now.wall_ms);
    return lease_ms / 1000;
}

static void answer_asker(cgw_hub_subscription *self, cgw_status status)
{
    cgw_transport_ref *asker = self->asker;
    self->asker = NULL;
    if (!asker)
        return;
    ((cgw_hub_asker *)asker)->subscription = NULL;
    if (status.code)
        cgw_transport_ref_refuse(asker, status);
    else
        cgw_transport_ref_send(asker, &(cgw_output){.status = 202, .is_text = true});
}

/* WebSub tells of a rule's refusal by a denial. That would also make the callback drop a subscription that it
 * has, so a stranger's request for one of those gets the refusal itself. */
static void refuse(cgw_hub_subscription *self, cgw_status refusal)
{
    bool is_known = cgw_map_get(&self->hub->verified, cgw_text_of(self->terms->key));
    bool denies = !self->unsubscribes && !is_known && (refusal.code == 403 || !self->asker);
    if (denies && self->asker)
        cgw_session_manager_count_refusal(self->hub->host->manager, refusal);
    answer_asker(self, denies ? CGW_OK : refusal);
    if (denies)
        cgw_hub_subscription_deny(self, refusal.reason);
    else
        cgw_hub_subscription_end(self, CGW_END_REFUSED);
}

/* It is saved before it is verified, so that a crash just after the callback's answer cannot lose it. */
static void opened(cgw_hub_subscription *self, cgw_status status)
{
    int64_t lease_s = status.code ? 0 : lease_seconds(self);
    if (lease_s < 1) {
        refuse(self, status.code ? status : (cgw_status){401, "the token expires within a second"});
        return;
    }
    answer_asker(self, CGW_OK);
    self->ends_ms = self->hub->host->now.wall_ms + 1000 * lease_s;
    cgw_random_name(self->challenge, CGW_CHALLENGE_LEN);
    CGW_AUTO_BUF(more);
    cgw_buf_printf(&more, "&hub.challenge=%s", self->challenge);
    if (!self->unsubscribes) {
        cgw_buf_printf(&more, "&hub.lease_seconds=%" PRId64, lease_s);
        cgw_hub_subscription_save(self);
    }
    cgw_hub_subscription_ask(self, self->unsubscribes ? "unsubscribe" : "subscribe", cgw_buf_string(&more),
                             verified);
}

void cgw_hub_verify(cgw_hub_subscription *self)
{
    self->opened = opened;
    cgw_hub_session_open(self);
}

/* The newest comes first. An older one of the same key is left from a renewal that a crash cut short. */
void cgw_hub_resume(cgw_hub_subscription *self)
{
    if (self->ends_ms <= self->hub->host->now.wall_ms ||
        cgw_map_get(&self->hub->verified, cgw_text_of(self->terms->key))) {
        cgw_hub_subscription_end(self, CGW_END_EXPIRED);
        return;
    }
    self->stage = CGW_HUB_ACTIVE;
    self->record = CGW_CALLBACK_PROMPT;
    begin_lease(self);
    cgw_hub_session_open(self);
}
