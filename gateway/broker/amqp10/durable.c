#include "broker/amqp10/durable.h"

#include "broker/amqp10/diagnose.h"

#define MARKER_SUFFIX "-marker"

static bool needs_marker(const cgw_durable *self)
{
    return self->connection->dialect->find_drops_selector && self->terminus->selector;
}

/* The route works without its marker, and the next look-up then reports a gap. */
static void marker_lost(cgw_link *link, pn_condition_t *why)
{
    const cgw_durable *self = link->owner;
    cgw_error fault;
    cgw_diagnose_link(why, "the broker did not keep its marker, so the next reconnect may count as a gap",
                      &fault);
    cgw_log(CGW_LOG_WARN, "durable subscription %s: %s", self->terminus->name, fault.text);
}

/* On the subscription's own topic, so that it needs no further permission. */
static void attach_marker(cgw_durable *self)
{
    if (self->marker.pn)
        return;
    cgw_spelling source;
    cgw_dialect_source(self->connection->dialect, self->terminus, &source);
    CGW_AUTO_FREE char *name = cgw_format("%s" MARKER_SUFFIX, self->terminus->name);
    cgw_link_plan plan = {
        self, {.lost = marker_lost}, name, .address = source.link, .selector = "1 = 0", .durable = true};
    cgw_link_open(&self->marker, &self->connection->sessions, plan);
}

static void look_up(cgw_durable *self, bool marker);

/* The broker's answer comes as `lost`, and says whether it worked. */
static void found(cgw_link *link)
{
    const cgw_durable *self = link->owner;
    if (self->erasing)
        pn_link_close(link->pn);
    else
        pn_link_detach(link->pn);
}

static void finder_lost(cgw_link *link, pn_condition_t *why)
{
    cgw_durable *self = link->owner;
    bool existed = !pn_condition_is_set(why);
    if (!existed && !cgw_condition_is(why, "amqp:not-found")) {
        cgw_error fault;
        cgw_diagnose_link(why, "the broker refused its durable subscription", &fault);
        self->done(self, false, fault.text);
    } else if (self->erasing && self->finding_marker) {
        look_up(self, false);
    } else {
        if (existed && self->finding_marker) /* at once, since the look-up has left it with no selector */
            attach_marker(self);
        self->done(self, existed, NULL);
    }
}

static void look_up(cgw_durable *self, bool marker)
{
    self->finding_marker = marker;
    CGW_AUTO_FREE char *name = cgw_format("%s%s", self->terminus->name, marker ? MARKER_SUFFIX : "");
    cgw_link_plan plan = {self, {.opened = found, .lost = finder_lost}, name};
    if (cgw_link_open(&self->finder, &self->connection->sessions, plan))
        pn_terminus_set_type(pn_link_source(self->finder.pn), PN_UNSPECIFIED);
    else
        self->done(self, false, CGW_NO_SESSION_LEFT);
}

/* The marker is deleted first, so that it never vouches for a subscription that is gone. */
void cgw_durable_find(cgw_durable *durable)
{
    bool may_have_marker = durable->connection->dialect->find_drops_selector;
    look_up(durable, durable->erasing ? may_have_marker : needs_marker(durable));
}

void cgw_durable_attached(cgw_durable *durable)
{
    if (needs_marker(durable))
        attach_marker(durable);
}

void cgw_durable_cancel(cgw_durable *durable)
{
    cgw_link_end(&durable->finder, true);
    cgw_link_end(&durable->marker, true);
}
