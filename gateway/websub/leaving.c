#include "websub/leaving.h"

/* How long the hub then has to verify it. */
enum { VERIFY_WAIT_MS = 60000, LEAVERS_MAX = 50000 };

typedef struct {
    cgw_hub_request request;
    cgw_leaving *all;
    cgw_feed_subscription subscription;
    cgw_timer timer;
} leaver;

static void free_leaver(leaver *self)
{
    cgw_map_remove(&self->all->leavers, cgw_text_of(self->subscription.token));
    cgw_web_feeds_set_leaving(self->all->loop->ipc->web_feeds, self->subscription.token, false);
    cgw_timer_cancel(&self->all->loop->timers, &self->timer);
    cgw_hub_request_end(&self->request);
    cgw_feed_subscription_free(&self->subscription);
    free(self);
}

static void expire(cgw_timer *timer)
{
    free_leaver(CGW_OWNER(timer, leaver, timer));
}

static void answered(cgw_queued_call *queued, long status)
{
    (void)status;
    leaver *self = (leaver *)queued;
    cgw_hub_request_end(&self->request);
    cgw_timer_set(&self->all->loop->timers, &self->timer, self->all->loop->now.ms + VERIFY_WAIT_MS);
}

void cgw_leaving_add(cgw_leaving *leaving, cgw_feed_subscription *subscription)
{
    cgw_leaving_cancel(leaving, subscription->token);
    if (!subscription->hub || leaving->leavers.count >= LEAVERS_MAX) {
        cgw_feed_subscription_free(subscription);
        return;
    }
    leaver *self = CGW_NEW(leaver);
    *self = (leaver){{.queued.done = answered}, leaving, *subscription, .timer.fire = expire};
    *subscription = (cgw_feed_subscription){0};
    cgw_map_put(&leaving->leavers, cgw_text_of(self->subscription.token), self);
    cgw_web_feeds_set_leaving(leaving->loop->ipc->web_feeds, self->subscription.token, true);
    cgw_hub_request_start(&self->request, leaving->loop, &self->subscription, NULL);
}

void cgw_leaving_cancel(cgw_leaving *leaving, const char *token)
{
    leaver *found = cgw_map_get(&leaving->leavers, cgw_text_of(token));
    if (found)
        free_leaver(found);
}

void cgw_leaving_free(cgw_leaving *leaving)
{
    for (leaver *each; (each = cgw_map_any(&leaving->leavers));)
        free_leaver(each);
    cgw_map_free(&leaving->leavers);
}
