#include "broker/amqp10/binding_watch.h"

#include "base/map.h"
#include "broker/amqp10/binding.h"

enum { ROUND_MS = 5000, TURNS_PER_ROUND = 50 };

static const char *exchange_of(const cgw_watched_binding *binding)
{
    return cgw_terminus_exchange(binding->terminus);
}

static void check(cgw_watched_binding *binding)
{
    if (!binding->call.request)
        cgw_binding_find(binding->watch->management, &binding->call, binding->terminus);
}

static void check_its_exchange(const cgw_watched_binding *lost)
{
    CGW_LIST_EACH (cgw_watched_binding, each, &lost->watch->by_age, by_age) {
        if (each != lost && strcmp(exchange_of(each), exchange_of(lost)) == 0) {
            each->suspect = true;
            check(each);
        }
    }
}

static void checked(cgw_management_call *call, const cgw_response *response)
{
    cgw_watched_binding *binding = CGW_OWNER(call, cgw_watched_binding, call);
    bool was_suspect = binding->suspect;
    binding->suspect = false;
    if (!cgw_binding_is_gone(response))
        return;
    if (!was_suspect)
        check_its_exchange(binding);
    binding->lost(binding);
}

/* While the oldest binding of an exchange stands, that exchange has not been deleted under any other. */
static void check_oldest_and_durable(cgw_binding_watch *self)
{
    cgw_map exchanges = {0};
    CGW_LIST_EACH (cgw_watched_binding, each, &self->by_age, by_age) {
        cgw_text exchange = cgw_text_of(exchange_of(each));
        if (!cgw_map_get(&exchanges, exchange) || each->terminus->kind == CGW_TERMINUS_DURABLE_TOPIC) {
            cgw_map_put(&exchanges, exchange, each);
            check(each);
        }
    }
    cgw_map_free(&exchanges);
}

/* The rest take turns, so that the broker's work does not grow with their number. */
static void run_round(cgw_timer *timer)
{
    cgw_binding_watch *self = CGW_OWNER(timer, cgw_binding_watch, timer);
    check_oldest_and_durable(self);
    for (int turn = 0; turn < TURNS_PER_ROUND; turn++) {
        cgw_list *next = cgw_list_shift(&self->in_turn);
        cgw_list_append(&self->in_turn, next);
        check(CGW_OWNER(next, cgw_watched_binding, in_turn));
    }
    cgw_loop_after(self->loop, timer, ROUND_MS);
}

void cgw_binding_watch_init(cgw_binding_watch *watch, cgw_loop *loop, cgw_management *management)
{
    *watch = (cgw_binding_watch){.loop = loop, .management = management, .timer.fire = run_round};
    cgw_list_init(&watch->by_age);
    cgw_list_init(&watch->in_turn);
}

void cgw_binding_watch_add(cgw_binding_watch *watch, cgw_watched_binding *binding)
{
    if (cgw_list_is_empty(&watch->by_age))
        cgw_loop_after(watch->loop, &watch->timer, ROUND_MS);
    binding->watch = watch;
    binding->call.answered = checked;
    binding->suspect = false;
    cgw_list_append(&watch->by_age, &binding->by_age);
    cgw_list_append(&watch->in_turn, &binding->in_turn);
}

void cgw_binding_watch_remove(cgw_watched_binding *binding)
{
    cgw_binding_watch *watch = binding->watch;
    if (!watch)
        return;
    binding->watch = NULL;
    cgw_management_cancel(&binding->call);
    cgw_list_remove(&binding->by_age);
    cgw_list_remove(&binding->in_turn);
    if (cgw_list_is_empty(&watch->by_age))
        cgw_timer_cancel(&watch->loop->timers, &watch->timer);
}
