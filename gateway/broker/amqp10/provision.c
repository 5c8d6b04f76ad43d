#include "broker/amqp10/provision.h"

#include "base/json.h"
#include "broker/amqp10/diagnose.h"

/* A queue argument that records what a durable queue was bound to, as its bindings cannot be listed. */
#define BINDING_ARGUMENT "x-cometgw-binding"

enum { NOT_FOUND = 404 };

typedef void step(cgw_management_call *call, const cgw_response *response);

static cgw_provision *owner_of(cgw_management_call *call)
{
    return CGW_OWNER(call, cgw_provision, call);
}

static void finish(cgw_provision *self, const char *fault)
{
    self->done(self, fault ? &(cgw_fault){fault} : NULL);
}

static void wait_for_alarm(cgw_management_call *call)
{
    cgw_provision *self = owner_of(call);
    self->done(self, &(cgw_fault){"the broker has a memory or disk alarm, and takes no publishes and no "
                                  "requests about queues until that ends; free some of either on the broker",
                                  .of_alarm = true});
}

/* The call for the next request. */
static cgw_management_call *then(cgw_provision *self, step *next)
{
    self->call.answered = next;
    self->call.blocked = wait_for_alarm;
    return &self->call;
}

static void ask_queue(cgw_provision *self, const char *verb, const char *body, step *next)
{
    cgw_spelling source;
    cgw_dialect_source(self->connection->dialect, self->terminus, &source);
    cgw_management_ask(self->management, next ? then(self, next) : NULL, verb, source.link, body);
}

/* Ends the provisioning unless the response is a success. */
static bool failed(cgw_provision *self, const cgw_response *response, const char *doing, const char *fix)
{
    if (cgw_response_is_success(response))
        return false;
    cgw_error fault;
    cgw_fail(&fault, "cannot %s: %s", doing, response->fault.text);
    if (response->status && fix)
        cgw_fail(&fault, "%s; %s", fault.text, fix);
    self->done(self, &(cgw_fault){fault.text, .refusal = response->fault.refusal});
    return true;
}

static void binding_lost(cgw_watched_binding *binding)
{
    cgw_provision *self = CGW_OWNER(binding, cgw_provision, binding);
    self->missing = true;
    cgw_error fault;
    cgw_fail(&fault, "its binding to the exchange %s is gone, so messages may be missing",
             cgw_terminus_exchange(self->terminus));
    finish(self, fault.text);
}

static void bound(cgw_management_call *call, const cgw_response *response)
{
    cgw_provision *self = owner_of(call);
    if (failed(self, response, "bind its queue", "create the exchange, or correct the route's \"exchange\""))
        return;
    cgw_binding_watch_add(self->watch, &self->binding);
    finish(self, NULL);
}

static void bind_queue(cgw_provision *self)
{
    cgw_binding_add(self->management, then(self, bound), self->terminus);
}

static void transient_declared(cgw_management_call *call, const cgw_response *response)
{
    cgw_provision *self = owner_of(call);
    self->transient = response->status ? CGW_QUEUE_DECLARED : CGW_QUEUE_NONE;
    if (failed(self, response, "declare its queue", NULL))
        return;
    if (self->terminus->kind == CGW_TERMINUS_REPLIES) {
        finish(self, NULL);
        return;
    }
    self->transient = CGW_QUEUE_BOUND;
    bind_queue(self);
}

/* A queue that was never read keeps its name for the next attempt, so its deletion cannot be put off. */
static void remove_transient(cgw_provision *self)
{
    if (self->transient == CGW_QUEUE_READ && self->terminus->kind == CGW_TERMINUS_TOPIC) {
        cgw_binding_remove_with_queue(self->connection, self->management, self->scheduler, self->terminus);
        return;
    }
    if (self->transient == CGW_QUEUE_BOUND)
        cgw_binding_remove(self->management, NULL, self->terminus);
    ask_queue(self, "DELETE", NULL, NULL);
}

/* As a JSON string. */
static void add_binding(const cgw_provision *self, cgw_buf *out)
{
    CGW_AUTO_FREE char *binding =
        cgw_format("%s %s", cgw_terminus_exchange(self->terminus), self->terminus->address);
    cgw_json_quote(out, cgw_text_of(binding));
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
static bool is_unfit(const cgw_provision *self, cgw_text queue)
{
    cgw_text recorded = recorded_binding(queue);
    CGW_AUTO_BUF(wanted);
    add_binding(self, &wanted);
    return recorded.at && (!cgw_text_equals(recorded, cgw_buf_text(&wanted)) || has_type(queue, "stream"));
}

static void declare_durable(cgw_provision *self, const char *more_arguments, step *next)
{
    self->missing = true;
    CGW_AUTO_BUF(body);
    cgw_buf_printf(&body, "{\"durable\":true,\"arguments\":{%s\"" BINDING_ARGUMENT "\":", more_arguments);
    add_binding(self, &body);
    cgw_buf_puts(&body, "}}");
    ask_queue(self, "PUT", cgw_buf_string(&body), next);
}

static void quorum_declared(cgw_management_call *call, const cgw_response *response)
{
    if (!failed(owner_of(call), response, "declare its queue", NULL))
        bind_queue(owner_of(call));
}

/* By default a quorum queue drops a message that has come back 20 times, as one does at each reconnect. */
static void declare_quorum(cgw_management_call *call, const cgw_response *response)
{
    if (!failed(owner_of(call), response, "delete its queue", NULL))
        declare_durable(owner_of(call), "\"x-queue-type\":\"quorum\",\"x-delivery-limit\":-1,",
                        quorum_declared);
}

/* Only declaring a queue shows the virtual host's default type. A replicated one is honoured. */
static void durable_declared(cgw_management_call *call, const cgw_response *response)
{
    cgw_provision *self = owner_of(call);
    if (failed(self, response, "declare its queue", NULL))
        return;
    if (has_type(response->body, "quorum") || has_type(response->body, "stream"))
        ask_queue(self, "DELETE", NULL, declare_quorum);
    else
        bind_queue(self);
}

static void durable_deleted(cgw_management_call *call, const cgw_response *response)
{
    cgw_provision *self = owner_of(call);
    if (failed(self, response, "delete its queue", NULL))
        return;
    if (self->erasing)
        finish(self, NULL);
    else
        declare_durable(self, "", durable_declared);
}

/* Unbinding first spares other producers a nack. If that fails, the deletion removes the binding too. */
static void delete_durable(cgw_provision *self, cgw_text queue)
{
    CGW_AUTO_BUF(recorded);
    cgw_json_unquote(&recorded, recorded_binding(queue));
    char *space = strrchr(cgw_buf_string(&recorded), ' ');
    if (space) {
        *space = '\0';
        cgw_terminus old = {.kind = CGW_TERMINUS_TOPIC,
                            .address = space + 1,
                            .exchange = recorded.at,
                            .name = self->terminus->name};
        cgw_binding_remove(self->management, NULL, &old);
    }
    ask_queue(self, "DELETE", NULL, durable_deleted);
}

static void binding_looked_up(cgw_management_call *call, const cgw_response *response)
{
    cgw_provision *self = owner_of(call);
    if (failed(self, response, "look up its binding", NULL))
        return;
    self->missing |= cgw_binding_is_gone(response);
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
static void durable_looked_up(cgw_management_call *call, const cgw_response *response)
{
    cgw_provision *self = owner_of(call);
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
        cgw_binding_find(self->management, then(self, binding_looked_up), self->terminus);
    }
}

static void durable_looked_up_late(cgw_management_call *call, const cgw_response *response)
{
    cgw_provision *self = owner_of(call);
    self->unchecked = false;
    if (failed(self, response, "look up its queue", NULL))
        return;
    if (is_unfit(self, response->body))
        finish(self, "its queue was made for another address, and is made anew");
    else
        cgw_binding_watch_add(self->watch, &self->binding);
}

/* The backlog may be the very cause of the alarm, so it is read, though nothing vouches for it. */
static void read_durable_unchecked(cgw_management_call *call)
{
    cgw_provision *self = owner_of(call);
    call->answered = durable_looked_up_late;
    self->missing = self->unchecked = true;
    finish(self, NULL);
}

static void queue_looked_up(cgw_management_call *call, const cgw_response *response)
{
    cgw_provision *self = owner_of(call);
    if (response->body.at)
        self->queue_type = has_type(response->body, "stream") ? CGW_QUEUE_TYPE_STREAM : CGW_QUEUE_TYPE_OTHER;
    bool absent = response->status == NOT_FOUND;
    self->missing |= absent;
    if (!failed(self, response, "read the queue",
                absent ? "declare it on the broker, or correct the route" : NULL))
        finish(self, NULL);
}

static void skip_look_up(cgw_management_call *call)
{
    cgw_management_cancel(call);
    finish(owner_of(call), NULL);
}

/* Not auto-delete, since the broker would then delete it while it is still bound. From 4.3 a queue that is
 * not exclusive must be durable. */
static void declare_transient(cgw_provision *self)
{
    CGW_AUTO_BUF(body);
    if (self->expires_ms)
        cgw_buf_printf(&body, "{\"durable\":true,\"arguments\":{\"x-expires\":%u,", self->expires_ms);
    else
        cgw_buf_puts(&body, "{\"durable\":false,\"exclusive\":true,\"arguments\":{");
    cgw_buf_puts(&body, "\"x-queue-type\":\"classic\"}}");
    self->transient = CGW_QUEUE_ASKED_FOR;
    ask_queue(self, "PUT", cgw_buf_string(&body), transient_declared);
}

/* A queue is looked up because before 4.2 an attach to a missing one ends a session that others may share. */
static void start_managed(cgw_provision *self)
{
    self->binding = (cgw_watched_binding){self->management, self->terminus, binding_lost};
    if (self->terminus->kind == CGW_TERMINUS_QUEUE) {
        ask_queue(self, "GET", NULL, queue_looked_up);
        self->call.blocked = skip_look_up;
    } else if (self->terminus->kind == CGW_TERMINUS_DURABLE_TOPIC) {
        ask_queue(self, "GET", NULL, durable_looked_up);
        if (!self->erasing && !self->absent)
            self->call.blocked = read_durable_unchecked;
    } else {
        declare_transient(self);
    }
}

static void durable_done(cgw_durable *durable, bool existed, const char *fault)
{
    cgw_provision *self = CGW_OWNER(durable, cgw_provision, durable);
    self->missing |= !existed && !fault;
    finish(self, fault);
}

void cgw_provision_start(cgw_provision *provision)
{
    const cgw_dialect *dialect = provision->connection->dialect;
    cgw_terminus_kind kind = provision->terminus->kind;
    if (dialect->managed && (kind != CGW_TERMINUS_REPLIES || dialect->declares_replies)) {
        start_managed(provision);
    } else if (kind == CGW_TERMINUS_DURABLE_TOPIC && (dialect->finds_durable || provision->erasing)) {
        provision->durable =
            (cgw_durable){provision->connection, provision->terminus, durable_done, provision->erasing};
        cgw_durable_find(&provision->durable);
    } else {
        finish(provision, NULL);
    }
}

void cgw_provision_attached(cgw_provision *provision)
{
    provision->absent = false;
    if (provision->transient != CGW_QUEUE_NONE)
        provision->transient = CGW_QUEUE_READ;
    if (provision->durable.connection)
        cgw_durable_attached(&provision->durable);
}

/* Someone else may declare the queue again before the next look-up. */
void cgw_provision_link_lost(cgw_provision *provision, pn_condition_t *why)
{
    if (cgw_condition_is(why, "amqp:resource-deleted") || cgw_condition_is(why, "amqp:not-found"))
        provision->missing = provision->absent = true;
}

void cgw_provision_cancel(cgw_provision *provision)
{
    if (cgw_management_cancel(&provision->call) && provision->transient == CGW_QUEUE_ASKED_FOR)
        provision->transient = CGW_QUEUE_NONE;
    cgw_binding_watch_remove(&provision->binding);
    cgw_durable_cancel(&provision->durable);
    if (provision->transient != CGW_QUEUE_NONE && provision->connection->dialect)
        remove_transient(provision);
    provision->transient = CGW_QUEUE_NONE;
    provision->unchecked = false;
}
