#include "amqp/groundwork.h"

#include "amqp/binding.h"
#include "amqp/cure.h"
#include "base/json.h"

/* A queue argument that records what a durable queue was bound to, as its bindings cannot be listed. */
#define BINDING_ARGUMENT "x-cometgw-binding"

enum { NOT_FOUND = 404 };

typedef void step(cgw_errand *errand, const cgw_response *response);

static cgw_groundwork *owner_of(cgw_errand *errand)
{
    return CGW_OWNER(errand, cgw_groundwork, errand);
}

static void finish(cgw_groundwork *self, const char *fault)
{
    self->calls->done(self, fault);
}

static void wait_for_alarm(cgw_errand *errand)
{
    cgw_groundwork *self = owner_of(errand);
    self->calls->blocked(self,
                         "the broker has a memory or disk alarm, and takes no publishes and no requests "
                         "about queues until that ends; free some of either on the broker");
}

/* The errand for the next request. */
static cgw_errand *then(cgw_groundwork *self, step *next)
{
    self->errand.answered = next;
    self->errand.blocked = wait_for_alarm;
    return &self->errand;
}

static void ask_queue(cgw_groundwork *self, const char *verb, const char *body, step *next)
{
    cgw_spelling source;
    cgw_dialect_source(self->uplink->dialect, self->terminus, &source);
    cgw_manager_ask(self->watch->manager, next ? then(self, next) : NULL, verb, source.link, body);
}

/* Ends the groundwork unless the response is a success. */
static bool failed(cgw_groundwork *self, const cgw_response *response, const char *doing, const char *cure)
{
    if (cgw_response_is_success(response))
        return false;
    cgw_error fault;
    cgw_fail(&fault, "cannot %s: %s", doing, response->fault);
    if (response->status && cure)
        cgw_fail(&fault, "%s; %s", fault.text, cure);
    self->refusal = response->refusal;
    finish(self, fault.text);
    return true;
}

static void binding_lost(cgw_watched_binding *binding)
{
    cgw_groundwork *self = CGW_OWNER(binding, cgw_groundwork, binding);
    self->missing = true;
    cgw_error fault;
    cgw_fail(&fault, "its binding to the exchange %s is gone, so messages may be missing",
             cgw_terminus_exchange(self->terminus));
    finish(self, fault.text);
}

static void watch_binding(cgw_groundwork *self)
{
    self->binding.terminus = self->terminus;
    self->binding.lost = binding_lost;
    cgw_binding_watch_add(self->watch, &self->binding);
}

static void bound(cgw_errand *errand, const cgw_response *response)
{
    cgw_groundwork *self = owner_of(errand);
    if (failed(self, response, "bind its queue", "create the exchange, or correct the route's \"exchange\""))
        return;
    watch_binding(self);
    finish(self, NULL);
}

static void bind_queue(cgw_groundwork *self)
{
    cgw_binding_add(self->watch->manager, then(self, bound), self->terminus);
}

static void exclusive_declared(cgw_errand *errand, const cgw_response *response)
{
    cgw_groundwork *self = owner_of(errand);
    self->exclusive = response->status ? CGW_QUEUE_DECLARED : CGW_QUEUE_NONE;
    if (failed(self, response, "declare its queue", NULL))
        return;
    if (self->terminus->kind == CGW_TERMINUS_REPLIES) {
        finish(self, NULL);
        return;
    }
    self->exclusive = CGW_QUEUE_BOUND;
    bind_queue(self);
}

/* Not auto-delete, since the broker would then delete it while it is still bound. */
static void declare_exclusive(cgw_groundwork *self)
{
    self->exclusive = CGW_QUEUE_ASKED_FOR;
    ask_queue(self, "PUT",
              "{\"durable\":false,\"exclusive\":true,\"arguments\":{\"x-queue-type\":\"classic\"}}",
              exclusive_declared);
}

/* A queue that was never read keeps its name for the next attempt, so its deletion cannot be put off. */
static void remove_exclusive(cgw_groundwork *self)
{
    if (self->exclusive == CGW_QUEUE_READ && self->terminus->kind == CGW_TERMINUS_TOPIC) {
        cgw_binding_remove_with_queue(self->uplink, self->watch->manager, self->terminus);
        return;
    }
    if (self->exclusive == CGW_QUEUE_BOUND)
        cgw_binding_remove(self->watch->manager, NULL, self->terminus);
    ask_queue(self, "DELETE", "null", NULL);
}

/* As a JSON string. */
static void add_binding(const cgw_groundwork *self, cgw_buf *out)
{
    char *binding = cgw_format("%s %s", cgw_terminus_exchange(self->terminus), self->terminus->address);
    cgw_json_quote(out, cgw_text_of(binding));
    free(binding);
}

/* Absent for a queue that an operator made, which is taken as it is. */
static cgw_text recorded_binding(cgw_text queue)
{
    return cgw_json_member(cgw_json_member(queue, "arguments"), BINDING_ARGUMENT);
}

static bool has_type(cgw_text queue, const char *type)
{
    return cgw_json_string_is(cgw_json_member(queue, "type"), cgw_text_of(type));
}

/* Whether a durable queue of ours is for another address, or is a stream, which keeps no reader's place. */
static bool is_unfit(const cgw_groundwork *self, cgw_text queue)
{
    cgw_text recorded = recorded_binding(queue);
    cgw_buf wanted = {0};
    add_binding(self, &wanted);
    bool differs = !cgw_text_equals(recorded, cgw_buf_text(&wanted));
    cgw_buf_free(&wanted);
    return recorded.at && (differs || has_type(queue, "stream"));
}

static void declare_durable(cgw_groundwork *self, const char *more_arguments, step *next)
{
    self->missing = true;
    cgw_buf body = {0};
    cgw_buf_printf(&body, "{\"durable\":true,\"arguments\":{%s\"" BINDING_ARGUMENT "\":", more_arguments);
    add_binding(self, &body);
    cgw_buf_puts(&body, "}}");
    ask_queue(self, "PUT", cgw_buf_string(&body), next);
    cgw_buf_free(&body);
}

static void quorum_declared(cgw_errand *errand, const cgw_response *response)
{
    if (!failed(owner_of(errand), response, "declare its queue", NULL))
        bind_queue(owner_of(errand));
}

/* By default a quorum queue drops a message that has come back 20 times, as one does at each reconnect. */
static void declare_quorum(cgw_errand *errand, const cgw_response *response)
{
    if (!failed(owner_of(errand), response, "delete its queue", NULL))
        declare_durable(owner_of(errand), "\"x-queue-type\":\"quorum\",\"x-delivery-limit\":-1,",
                        quorum_declared);
}

/* Only declaring a queue shows the virtual host's default type. A replicated one is honoured. */
static void durable_declared(cgw_errand *errand, const cgw_response *response)
{
    cgw_groundwork *self = owner_of(errand);
    if (failed(self, response, "declare its queue", NULL))
        return;
    if (has_type(response->body, "quorum") || has_type(response->body, "stream"))
        ask_queue(self, "DELETE", "null", declare_quorum);
    else
        bind_queue(self);
}

static void durable_deleted(cgw_errand *errand, const cgw_response *response)
{
    cgw_groundwork *self = owner_of(errand);
    if (failed(self, response, "delete its queue", NULL))
        return;
    if (self->erasing)
        finish(self, NULL);
    else
        declare_durable(self, "", durable_declared);
}

/* Unbinding first spares other producers a nack. If that fails, the deletion removes the binding too. */
static void delete_durable(cgw_groundwork *self, cgw_text queue)
{
    cgw_buf recorded = {0};
    cgw_json_unquote(&recorded, recorded_binding(queue));
    char *space = strrchr(cgw_buf_string(&recorded), ' ');
    if (space) {
        *space = '\0';
        cgw_terminus old = {.kind = CGW_TERMINUS_TOPIC,
                            .address = space + 1,
                            .exchange = recorded.at,
                            .name = self->terminus->name};
        cgw_binding_remove(self->watch->manager, NULL, &old);
    }
    cgw_buf_free(&recorded);
    ask_queue(self, "DELETE", "null", durable_deleted);
}

static void binding_looked_up(cgw_errand *errand, const cgw_response *response)
{
    cgw_groundwork *self = owner_of(errand);
    if (failed(self, response, "look up its binding", NULL))
        return;
    self->missing = self->missing || cgw_binding_is_gone(response);
    bind_queue(self);
}

/* A connection that is dead, but not yet to the broker, takes its share of the queue and returns it only
 * later. So reading beside it would break the order. */
static bool has_consumer(cgw_text queue)
{
    int64_t count;
    return cgw_json_integer(cgw_json_member(queue, "consumer_count"), &count) && count > 0;
}

/* A changed address starts the subscription afresh, as it does on ActiveMQ and Artemis. */
static void durable_looked_up(cgw_errand *errand, const cgw_response *response)
{
    cgw_groundwork *self = owner_of(errand);
    if (response->status == NOT_FOUND && self->erasing) {
        self->missing = true;
        finish(self, NULL);
    } else if (response->status == NOT_FOUND) {
        declare_durable(self, "", durable_declared);
    } else if (failed(self, response, "look up its queue", NULL)) {
        return;
    } else if (self->erasing || is_unfit(self, response->body)) {
        delete_durable(self, response->body);
    } else if (has_consumer(response->body)) {
        finish(self, "its queue still has a consumer; wait until the broker drops this gateway's last "
                     "connection, or give each gateway its own \"instance\"");
    } else {
        cgw_binding_find(self->watch->manager, then(self, binding_looked_up), self->terminus);
    }
}

static void durable_looked_up_late(cgw_errand *errand, const cgw_response *response)
{
    cgw_groundwork *self = owner_of(errand);
    self->unchecked = false;
    if (failed(self, response, "look up its queue", NULL))
        return;
    if (is_unfit(self, response->body))
        finish(self, "its queue was made for another address, and is made anew");
    else
        watch_binding(self);
}

/* The backlog may be the very cause of the alarm, so it is read, though nothing vouches for it. */
static void read_durable_unchecked(cgw_errand *errand)
{
    cgw_groundwork *self = owner_of(errand);
    errand->answered = durable_looked_up_late;
    self->missing = self->unchecked = true;
    finish(self, NULL);
}

static void queue_looked_up(cgw_errand *errand, const cgw_response *response)
{
    cgw_groundwork *self = owner_of(errand);
    if (response->body.at)
        self->queue_type = has_type(response->body, "stream") ? CGW_QUEUE_TYPE_STREAM : CGW_QUEUE_TYPE_OTHER;
    bool absent = response->status == NOT_FOUND;
    self->missing = self->missing || absent;
    if (!failed(self, response, "read the queue",
                absent ? "declare it on the broker, or correct the route" : NULL))
        finish(self, NULL);
}

static void skip_look_up(cgw_errand *errand)
{
    cgw_errand_cancel(errand);
    finish(owner_of(errand), NULL);
}

/* A queue is looked up because before 4.2 an attach to a missing one ends a session that others may share. */
static void start_managed(cgw_groundwork *self)
{
    if (self->terminus->kind == CGW_TERMINUS_QUEUE) {
        ask_queue(self, "GET", "null", queue_looked_up);
        self->errand.blocked = skip_look_up;
    } else if (self->terminus->kind == CGW_TERMINUS_DURABLE_TOPIC) {
        ask_queue(self, "GET", "null", durable_looked_up);
        if (!self->erasing && !self->absent)
            self->errand.blocked = read_durable_unchecked;
    } else {
        declare_exclusive(self);
    }
}

static void durable_done(cgw_durable *durable, bool existed, const char *fault)
{
    cgw_groundwork *self = CGW_OWNER(durable, cgw_groundwork, durable);
    self->missing = self->missing || (!existed && !fault);
    finish(self, fault);
}

static void find_durable(cgw_groundwork *self)
{
    self->durable = (cgw_durable){.uplink = self->uplink, .terminus = self->terminus, .done = durable_done};
    if (self->erasing)
        cgw_durable_erase(&self->durable);
    else
        cgw_durable_find(&self->durable);
}

void cgw_groundwork_start(cgw_groundwork *groundwork)
{
    const cgw_dialect *dialect = groundwork->uplink->dialect;
    cgw_terminus_kind kind = groundwork->terminus->kind;
    if (dialect->managed && (kind != CGW_TERMINUS_REPLIES || dialect->declares_replies))
        start_managed(groundwork);
    else if (kind == CGW_TERMINUS_DURABLE_TOPIC && (dialect->finds_durable || groundwork->erasing))
        find_durable(groundwork);
    else
        finish(groundwork, NULL);
}

void cgw_groundwork_attached(cgw_groundwork *groundwork)
{
    groundwork->absent = false;
    if (groundwork->exclusive != CGW_QUEUE_NONE)
        groundwork->exclusive = CGW_QUEUE_READ;
    if (groundwork->durable.uplink)
        cgw_durable_attached(&groundwork->durable);
}

/* Someone else may declare the queue again before the next look-up. */
void cgw_groundwork_link_lost(cgw_groundwork *groundwork, pn_condition_t *why)
{
    if (cgw_condition_is(why, "amqp:resource-deleted") || cgw_condition_is(why, "amqp:not-found"))
        groundwork->missing = groundwork->absent = true;
}

void cgw_groundwork_cancel(cgw_groundwork *groundwork)
{
    if (cgw_errand_cancel(&groundwork->errand) && groundwork->exclusive == CGW_QUEUE_ASKED_FOR)
        groundwork->exclusive = CGW_QUEUE_NONE;
    cgw_binding_watch_remove(&groundwork->binding);
    cgw_durable_cancel(&groundwork->durable);
    if (groundwork->exclusive != CGW_QUEUE_NONE && groundwork->uplink->dialect)
        remove_exclusive(groundwork);
    groundwork->exclusive = CGW_QUEUE_NONE;
    groundwork->unchecked = false;
}
