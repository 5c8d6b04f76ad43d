#include "router/warm_up.h"

#include "cluster/fill.h"
#include "history/retention.h"
#include "router/naming.h"

struct cgw_warm_up {
    cgw_source *source;
    const cgw_warm_up_calls *calls;
    cgw_splice *splice;
    cgw_fill *fill; /* NULL once it has ended */
    cgw_timer timer;
};

void cgw_warm_up_free(cgw_warm_up *self)
{
    if (!self)
        return;
    if (self->fill)
        cgw_fill_cancel(self->fill);
    cgw_splice_free(self->splice);
    cgw_timer_cancel(&self->source->router->timers, &self->timer);
    free(self);
}

/* Returns the work that it took; or 0 if no step was left, and then the warm-up has ended. */
static int64_t take_step(cgw_warm_up *self)
{
    cgw_source *source = self->source;
    const cgw_warm_up_calls *calls = self->calls;
    cgw_splice_step step;
    if (!cgw_splice_next(self->splice, &step)) {
        cgw_warm_up_free(self);
        calls->ended(source);
        return 0;
    }
    int64_t work = cgw_work_of(step.message ? step.message->size : 0);
    calls->take_step(source, &step);
    cgw_message_unref(step.message);
    return work;
}

void cgw_warm_up_finish(cgw_warm_up *self)
{
    while (self && take_step(self))
        ;
}

static void take_slice(cgw_timer *timer)
{
    cgw_warm_up *self = CGW_OWNER(timer, cgw_warm_up, timer);
    for (int64_t left = CGW_SLICE, work; left > 0 && self->calls->has_room(self->source); left -= work)
        if (!(work = take_step(self)))
            return;
    cgw_router_after(self->source->router, timer, 1);
}

static void filled(void *owner)
{
    cgw_warm_up *self = owner;
    self->fill = NULL;
    cgw_router_after(self->source->router, &self->timer, 0);
}

void cgw_warm_up_hold(cgw_warm_up *self, cgw_message *message, cgw_delivery_tag *tag)
{
    if (cgw_splice_hold(self->splice, message, tag))
        return;
    if (self->fill) {
        cgw_log(CGW_LOG_WARN, "route %s: gave up on a peer's history, as too much has come meanwhile",
                self->source->owner->route->channel);
        cgw_count(&cgw_stats.cluster_fill_failures, 1);
    }
    cgw_warm_up_finish(self);
}

cgw_warm_up *cgw_warm_up_start(cgw_source *source, const cgw_splice_start *start,
                               const cgw_warm_up_calls *calls)
{
    const cgw_route *route = source->owner->route;
    cgw_warm_up *self = CGW_NEW(cgw_warm_up);
    *self = (cgw_warm_up){source, calls, cgw_splice_new(start), .timer.fire = take_slice};
    self->fill =
        cgw_fill_start(source->router->cluster,
                       &(cgw_fill_order){route->channel, cgw_route_meaning(source->router->config, route),
                                         route->history.latest, self->splice, start, filled, self});
    return self;
}
