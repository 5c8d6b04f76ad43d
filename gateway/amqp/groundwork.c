#include "amqp/groundwork.h"

#include "base/json.h"

/* A queue argument that records what a durable queue was bound to, as bindings cannot be listed. */
#define BINDING_ARGUMENT "x-cometgw-binding"

enum { NOT_FOUND = 404 };

typedef void step(cgw_errand *errand, const cgw_response *response);

static cgw_groundwork *owner_of(cgw_errand *errand)
{
    return CGW_OWNER(errand, cgw_groundwork, errand);
}

static void ask_queue(cgw_groundwork *self, const char *verb, const char *body, step *next)
{
    cgw_spelling source;
    cgw_dialect_source(self->uplink->dialect, self->terminus, &source);
    self->errand.answered = next;
    cgw_manager_ask(self->manager, next ? &self->errand : NULL, verb, source.link, body);
}

/* Ends the groundwork unless the response is a success. */
static bool failed(cgw_groundwork *self, const cgw_response *response, const char *doing, const char *cure)
{
    if (response->status >= 200 && response->status < 300)
        return false;
    cgw_error fault;
    cgw_fail(&fault, "cannot %s: %s", doing, response->fault);
    if (response->status && cure)
        cgw_fail(&fault, "%s; %s", fault.text, cure);
    self->refusal = response->refusal;
    self->done(self, fault.text);
    return true;
}

/* As a JSON string. */
static void add_binding(const cgw_groundwork *self, cgw_buf *out)
{
    char *binding = cgw_format("%s %s", cgw_terminus_exchange(self->terminus), self->terminus->address);
    cgw_json_quote(out, cgw_text_of(binding));
    free(binding);
}

static void bound(cgw_errand *errand, const cgw_response *response)
{
    cgw_groundwork *self = owner_of(errand);
    if (!failed(self, response, "bind its queue", "create the exchange, or correct the route's \"exchange\""))
        self->done(self, NULL);
}

static void bind_queue(cgw_groundwork *self)
{
    cgw_spelling source;
    cgw_dialect_source(self->uplink->dialect, self->terminus, &source);
    cgw_buf body = {0};
    cgw_buf_puts(&body, "{\"arguments\":{},\"source\":");
    cgw_json_quote(&body, cgw_text_of(cgw_terminus_exchange(self->terminus)));
    cgw_buf_puts(&body, ",\"destination_queue\":");
    cgw_json_quote(&body, cgw_text_of(self->terminus->name));
    cgw_buf_puts(&body, ",\"binding_key\":");
    cgw_json_quote(&body, cgw_text_of(source.key));
    cgw_buf_putc(&body, '}');
    self->errand.answered = bound;
    cgw_manager_ask(self->manager, &self->errand, "POST", "/bindings", cgw_buf_string(&body));
    cgw_buf_free(&body);
}

static void declared(cgw_errand *errand, const cgw_response *response)
{
    cgw_groundwork *self = owner_of(errand);
    self->declared = self->declared && response->status != 0;
    if (!failed(self, response, "declare its queue", NULL))
        bind_queue(self);
}

static void declare_durable(cgw_groundwork *self)
{
    self->missing = true;
    cgw_buf body = {0};
    cgw_buf_puts(&body, "{\"durable\":true,\"arguments\":{\"" BINDING_ARGUMENT "\":");
    add_binding(self, &body);
    cgw_buf_puts(&body, "}}");
    ask_queue(self, "PUT", cgw_buf_string(&body), declared);
    cgw_buf_free(&body);
}

static void deleted(cgw_errand *errand, const cgw_response *response)
{
    cgw_groundwork *self = owner_of(errand);
    if (failed(self, response, "delete its queue", NULL))
        return;
    if (self->erasing)
        self->done(self, NULL);
    else
        declare_durable(self);
}

/* A queue that an operator made has no such argument, and is taken as it is. */
static bool is_bound_elsewhere(const cgw_groundwork *self, cgw_text queue)
{
    cgw_text recorded = cgw_json_member(cgw_json_member(queue, "arguments"), BINDING_ARGUMENT);
    cgw_buf wanted = {0};
    add_binding(self, &wanted);
    bool differs = recorded.at && !cgw_text_equals(recorded, cgw_buf_text(&wanted));
    cgw_buf_free(&wanted);
    return differs;
}

/* A changed address starts the subscription afresh, as it does on ActiveMQ and Artemis. */
static void durable_looked_up(cgw_errand *errand, const cgw_response *response)
{
    cgw_groundwork *self = owner_of(errand);
    if (response->status == NOT_FOUND && self->erasing) {
        self->missing = true;
        self->done(self, NULL);
    } else if (response->status == NOT_FOUND) {
        declare_durable(self);
    } else if (failed(self, response, "look up its queue", NULL)) {
        return;
    } else if (self->erasing || is_bound_elsewhere(self, response->body)) {
        ask_queue(self, "DELETE", "null", deleted);
    } else {
        bind_queue(self);
    }
}

static void queue_looked_up(cgw_errand *errand, const cgw_response *response)
{
    cgw_groundwork *self = owner_of(errand);
    bool is_stream = cgw_json_string_is(cgw_json_member(response->body, "type"), CGW_TEXT("stream"));
    if (response->body.at)
        self->queue_type = is_stream ? CGW_QUEUE_TYPE_STREAM : CGW_QUEUE_TYPE_OTHER;
    const char *cure =
        response->status == NOT_FOUND ? "declare it on the broker, or correct the route" : NULL;
    if (!failed(self, response, "read the queue", cure))
        self->done(self, NULL);
}

/* A queue is looked up because before 4.2 an attach to a missing one ends a session that others may share. */
static void start_managed(cgw_groundwork *self)
{
    if (self->terminus->kind == CGW_TERMINUS_TOPIC) {
        self->declared = true;
        ask_queue(self, "PUT", "{\"durable\":false,\"exclusive\":true,\"auto_delete\":true}", declared);
    } else {
        ask_queue(self, "GET", "null",
                  self->terminus->kind == CGW_TERMINUS_QUEUE ? queue_looked_up : durable_looked_up);
    }
}

static void durable_done(cgw_durable *durable, bool existed, const char *fault)
{
    cgw_groundwork *self = CGW_OWNER(durable, cgw_groundwork, durable);
    self->missing = self->missing || (!existed && !fault);
    self->done(self, fault);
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
    if (dialect->managed && kind != CGW_TERMINUS_REPLIES)
        start_managed(groundwork);
    else if (kind == CGW_TERMINUS_DURABLE_TOPIC && (dialect->finds_durable || groundwork->erasing))
        find_durable(groundwork);
    else
        groundwork->done(groundwork, NULL);
}

void cgw_groundwork_attached(cgw_groundwork *groundwork)
{
    groundwork->declared = false;
    if (groundwork->durable.uplink)
        cgw_durable_attached(&groundwork->durable);
}

void cgw_groundwork_cancel(cgw_groundwork *groundwork)
{
    cgw_errand_cancel(&groundwork->errand);
    cgw_durable_cancel(&groundwork->durable);
    if (groundwork->declared && groundwork->uplink->dialect)
        ask_queue(groundwork, "DELETE", "null", NULL);
    groundwork->declared = false;
}
