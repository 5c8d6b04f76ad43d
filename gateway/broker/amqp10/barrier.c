#include "broker/amqp10/barrier.h"

/* Proton sends an attach ahead of the settlements of the same batch, so its answer alone proves nothing. */
static void opened(cgw_link *link)
{
    pn_link_close(link->pn);
}

static void lost(cgw_link *link, pn_condition_t *why)
{
    (void)why;
    cgw_barrier *self = CGW_OWNER(link, cgw_barrier, link);
    self->passed(self);
}

/* The anonymous relay costs a broker least. Without one, it is a second receiver, which gets no credit. */
void cgw_barrier_start(cgw_barrier *barrier, cgw_sessions *sessions, const cgw_link *receiver)
{
    static const cgw_link_calls calls = {.opened = opened, .lost = lost};
    cgw_spelling target;
    cgw_dialect_target(sessions->dialect, &(cgw_terminus){CGW_TERMINUS_QUEUE, "any"}, &target);
    bool has_relay = !*target.link;
    barrier->link.calls = &calls;
    cgw_link_begin(&barrier->link, sessions, (cgw_link_plan){.sends = has_relay, .beside = receiver});
    if (!has_relay)
        pn_terminus_copy(pn_link_source(barrier->link.pn), pn_link_source(receiver->pn));
    cgw_link_open(&barrier->link);
}
