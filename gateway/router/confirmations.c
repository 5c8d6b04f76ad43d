#include "router/confirmations.h"

#define UNCONFIRMED ((cgw_status){504, "The broker did not say whether it settled the message"})

typedef struct {
    cgw_list link;
    uint64_t mark, ticket;
    unsigned worker;
    int64_t deadline_ms;
} confirmation;

void cgw_settle_answer(cgw_router *router, const cgw_router_request *settle, cgw_status outcome)
{
    if (settle->settle.ticket)
        cgw_router_answer(router, settle->worker, settle->settle.ticket, outcome);
}

/* Answers those up to `mark`, or else up to `deadline_ms`, and sets the timer for the rest. */
static void conclude(cgw_confirmations *self, uint64_t mark, int64_t deadline_ms, cgw_status outcome)
{
    cgw_router *router = self->source->router;
    cgw_timer_cancel(&router->timers, &self->timer);
    CGW_LIST_EACH (confirmation, one, &self->waiting, link) {
        if (one->mark > mark && one->deadline_ms > deadline_ms) {
            cgw_timer_set(&router->timers, &self->timer, one->deadline_ms);
            return;
        }
        cgw_router_answer(router, one->worker, one->ticket, outcome);
        cgw_list_remove(&one->link);
        free(one);
    }
}

static void time_out(cgw_timer *timer)
{
    cgw_confirmations *self = CGW_OWNER(timer, cgw_confirmations, timer);
    conclude(self, 0, cgw_router_now_ms(self->source->router), UNCONFIRMED);
    cgw_source_close_if_unused(self->source);
}

void cgw_confirmations_init(cgw_confirmations *confirmations, cgw_source *source)
{
    *confirmations = (cgw_confirmations){.source = source, .timer.fire = time_out};
    cgw_list_init(&confirmations->waiting);
}

void cgw_confirmations_add(cgw_confirmations *confirmations, const cgw_router_request *settle)
{
    if (!settle->settle.ticket)
        return;
    cgw_router *router = confirmations->source->router;
    confirmation *added = CGW_NEW(confirmation);
    *added = (confirmation){.mark = ++confirmations->last_mark,
                            .ticket = settle->settle.ticket,
                            .worker = settle->worker,
                            .deadline_ms = cgw_router_now_ms(router) + CGW_BROKER_WAIT_MS};
    cgw_list_append(&confirmations->waiting, &added->link);
    cgw_router_after(router, &confirmations->timer, CGW_BROKER_WAIT_MS);
    router->driver->sync(confirmations->source->receiver, added->mark);
}

void cgw_confirmations_pass(cgw_confirmations *confirmations, uint64_t mark)
{
    conclude(confirmations, mark, 0, (cgw_status){0});
    cgw_source_close_if_unused(confirmations->source);
}

void cgw_confirmations_fail(cgw_confirmations *confirmations)
{
    conclude(confirmations, UINT64_MAX, 0, UNCONFIRMED);
}
