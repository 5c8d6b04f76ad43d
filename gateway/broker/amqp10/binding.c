#include "broker/amqp10/binding.h"

#include "base/json.h"
#include "base/map.h"

enum {
    LINGER_MS = 1000, /* for publishes that were routed before the unbinding */
    ROUND_MS = 5000,  /* of the watch */
    TURNS_PER_ROUND = 50,
};

static void spell(const cgw_terminus *terminus, cgw_spelling *out)
{
    cgw_dialect_source(cgw_dialect_get(CGW_DIALECT_RABBITMQ4), terminus, out);
}

void cgw_binding_add(cgw_management *management, cgw_management_call *call, const cgw_terminus *terminus)
{
    cgw_spelling source;
    spell(terminus, &source);
    CGW_AUTO_BUF(body);
    cgw_buf_puts(&body, "{\"arguments\":{},\"source\":");
    cgw_json_quote(&body, cgw_text_of(cgw_terminus_exchange(terminus)));
    cgw_buf_puts(&body, ",\"destination_queue\":");
    cgw_json_quote(&body, cgw_text_of(terminus->name));
    cgw_buf_puts(&body, ",\"binding_key\":");
    cgw_json_quote(&body, cgw_text_of(source.key));
    cgw_buf_putc(&body, '}');
    cgw_management_ask(management, call, "POST", "/bindings", cgw_buf_string(&body));
}

typedef struct {
    char exchange[CGW_SPELLING_MAX], queue[CGW_SPELLING_MAX], key[CGW_SPELLING_MAX];
} escaped;

static void escape(const cgw_terminus *terminus, escaped *out)
{
    cgw_spelling source;
    spell(terminus, &source);
    cgw_dialect_escape(cgw_terminus_exchange(terminus), out->exchange);
    cgw_dialect_escape(terminus->name, out->queue);
    cgw_dialect_escape(source.key, out->key);
}

static char *path_of_binding(const cgw_terminus *terminus)
{
    escaped names;
    escape(terminus, &names);
    return cgw_format("/bindings/src=%s;dstq=%s;key=%s;args=", names.exchange, names.queue, names.key);
}

void cgw_binding_remove(cgw_management *management, cgw_management_call *call, const cgw_terminus *terminus)
{
    CGW_AUTO_FREE char *path = path_of_binding(terminus);
    cgw_management_ask(management, call, "DELETE", path, NULL);
}

void cgw_binding_find(cgw_management *management, cgw_management_call *call, const cgw_terminus *terminus)
{
    escaped names;
    escape(terminus, &names);
    CGW_AUTO_FREE char *path =
        cgw_format("/bindings?src=%s&dstq=%s&key=%s", names.exchange, names.queue, names.key);
    cgw_management_ask(management, call, "GET", path, NULL);
}

bool cgw_binding_is_gone(const cgw_response *response)
{
    return cgw_response_is_success(response) && cgw_text_is(response->body, "[]");
}

/* A queue on its way out. It frees itself. */
typedef struct {
    cgw_task task;
    cgw_link_turn turn;
    cgw_management *management;
    cgw_management_call call;
    cgw_link_step step;
    char *binding, *queue; /* paths */
} removal;

static void free_removal(removal *self)
{
    cgw_management_cancel(&self->call);
    cgw_link_turn_end(&self->turn);
    cgw_task_leave(&self->task);
    free(self->binding);
    free(self->queue);
    free(self);
}

static void step_held_up(cgw_management_call *call)
{
    cgw_link_turn_end(&CGW_OWNER(call, removal, call)->turn);
}

static void step_done(cgw_management_call *call, const cgw_response *response)
{
    (void)response;
    removal *self = CGW_OWNER(call, removal, call);
    if (self->step == CGW_STEP_DELETE) {
        free_removal(self);
        return;
    }
    cgw_link_turn_end(&self->turn);
    self->step = CGW_STEP_DELETE;
    cgw_task_set_timer(&self->task, LINGER_MS);
}

static void take_step(cgw_task *task)
{
    removal *self = CGW_OWNER(task, removal, task);
    bool deletes = self->step == CGW_STEP_DELETE;
    if (self->call.request || (deletes && !task->timer_fired) ||
        !cgw_link_turn_ask(&self->turn, (cgw_link_turn_purpose){self->step}))
        return;
    cgw_management_ask(self->management, &self->call, "DELETE", deletes ? self->queue : self->binding, NULL);
}

/* The queue goes with its connection, or expires. */
static void disconnected(cgw_task *task, const cgw_fault *fault)
{
    (void)fault;
    free_removal(CGW_OWNER(task, removal, task));
}

void cgw_binding_remove_with_queue(cgw_amqp_connection *connection, cgw_management *management,
                                   cgw_link_scheduler *scheduler, const cgw_terminus *terminus)
{
    cgw_spelling source;
    spell(terminus, &source);
    removal *self = CGW_NEW(removal);
    *self = (removal){.task = {take_step, disconnected},
                      .turn = {scheduler, &self->task},
                      .management = management,
                      .call = {step_done, step_held_up},
                      .step = CGW_STEP_UNBIND,
                      .binding = path_of_binding(terminus),
                      .queue = cgw_strdup(source.link)};
    cgw_task_join(&self->task, connection);
    take_step(&self->task); /* at once, lest an idle management end its links on a connection that retires */
}

static const char *exchange_of(const cgw_watched_binding *binding)
{
    return cgw_terminus_exchange(binding->terminus);
}

static void check(cgw_watched_binding *binding)
{
    if (!binding->call.request)
        cgw_binding_find(binding->management, &binding->call, binding->terminus);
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

void cgw_binding_watch_init(cgw_binding_watch *watch, cgw_loop *loop)
{
    *watch = (cgw_binding_watch){.loop = loop, .timer.fire = run_round};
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
