#include "router/publisher.h"

#include <endian.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/random.h"
#include "router/history_source.h"
#include "router/idempotency.h"
#include "router/inbound.h"
#include "router/outbound.h"

#define ID_PREFIX "cometgw-"

enum {
    ID_LEN = sizeof ID_PREFIX - 1 + 32,
    WEIGHT_MAX = 128 << 20, /* bytes of publishes and calls that may wait at once */
    /* Beyond that there is a reserve for light routes, so that one whose broker is stuck stops no other. */
    WEIGHT_RESERVE = 32 << 20,
    LIGHT_ROUTE_MAX = 1 << 20,
};

/* It lasts while the route has publishes, which may outlive the route itself. */
typedef struct {
    uint64_t route;
    size_t weight;
} route_weight;

struct cgw_publisher {
    cgw_router *router;
    cgw_idempotency *keys;
    cgw_list all;
    cgw_map calls;         /* by message id */
    cgw_map route_weights; /* by route id */
    size_t weight;
    uint64_t run, count; /* together they make message ids */
};

typedef struct {
    cgw_publisher *publisher;
    cgw_list in_all, in_route;
    uint64_t route;
    cgw_router_request *request;
    cgw_keyed *keyed; /* or NULL */
    cgw_outbound outbound;
    char id[ID_LEN + 1];
    char *reply_to;
    size_t weight;
    enum {
        HELD,    /* until the reply queue is ready */
        SENDING, /* with the driver */
        CALLING, /* the broker has it, and replies may come */
    } stage;
    int64_t call_ends_ms; /* 0 if no reply is expected */
    bool answered;
    cgw_timer timer;
} publish;

typedef struct {
    cgw_source source;
    const char *address; /* NULL while it is down */
} replies;

static cgw_route_state *route_of(const publish *self)
{
    return cgw_map_get(&self->publisher->router->routes, CGW_KEY(self->route));
}

static void post_reply(const publish *self, cgw_message *message, bool last)
{
    cgw_status status = message || self->answered ? CGW_OK : CGW_NO_REPLY;
    if (message)
        cgw_keyed_note_reply(self->keyed, message, last);
    cgw_mailbox_post(self->publisher->router->ipc->workers[self->request->worker],
                     CGW_NEW_ROUTER_EVENT(CGW_EVENT_REPLY, self->request->id, status, message, .last = last));
}

static void set_weight(publish *self, size_t weight)
{
    cgw_publisher *publisher = self->publisher;
    route_weight *of_route = cgw_map_get(&publisher->route_weights, CGW_KEY(self->route));
    if (!of_route) {
        of_route = CGW_NEW(route_weight);
        of_route->route = self->route;
        cgw_map_put(&publisher->route_weights, CGW_KEY(of_route->route), of_route);
    }
    of_route->weight = of_route->weight - self->weight + weight;
    publisher->weight = publisher->weight - self->weight + weight;
    self->weight = weight;
    if (!of_route->weight)
        free(cgw_map_remove(&publisher->route_weights, CGW_KEY(self->route)));
}

static bool has_room(const cgw_publisher *publisher, const cgw_route *route)
{
    if (publisher->weight <= WEIGHT_MAX || !route->broker)
        return true;
    const route_weight *of_route = cgw_map_get(&publisher->route_weights, CGW_KEY(route->id));
    return publisher->weight <= WEIGHT_MAX + WEIGHT_RESERVE &&
           (!of_route || of_route->weight <= LIGHT_ROUTE_MAX);
}

static void free_publish(publish *self)
{
    cgw_publisher *publisher = self->publisher;
    cgw_keyed_end(self->keyed);
    set_weight(self, 0);
    cgw_list_remove(&self->in_all);
    cgw_list_remove(&self->in_route);
    cgw_map_remove(&publisher->calls, cgw_text_of(self->id));
    cgw_timer_cancel(&publisher->router->timers, &self->timer);
    cgw_outbound_free(&self->outbound);
    cgw_event_free(&self->request->head);
    free(self->reply_to);
    free(self);
}

/* The broker has the request, so only what its replies need is kept. */
static void await_replies(publish *self)
{
    cgw_router *router = self->publisher->router;
    cgw_router_answer(router, self->request->worker, self->request->id, CGW_OK);
    cgw_keyed_note_outcome(self->keyed, CGW_OK);
    self->stage = CALLING;
    cgw_outbound_free(&self->outbound);
    free(self->request->publish.data);
    free((char *)self->request->publish.original.at);
    self->request->publish.data = NULL;
    self->request->publish.original = CGW_NO_TEXT;
    set_weight(self, sizeof *self);
    cgw_timer_set(&router->timers, &self->timer, self->call_ends_ms);
}

static void conclude(publish *self, cgw_status outcome)
{
    if (!outcome.code && self->call_ends_ms) {
        await_replies(self);
        return;
    }
    cgw_router_answer(self->publisher->router, self->request->worker, self->request->id, outcome);
    cgw_keyed_note_outcome(self->keyed, outcome);
    free_publish(self);
}

static cgw_status outcome_of(cgw_send_result result, const cgw_fault *fault)
{
    if (result == CGW_TAKEN)
        return CGW_OK;
    if (result == CGW_NOT_TAKEN && fault && fault->refusal)
        return cgw_status_of_fault(fault);
    if (result == CGW_NOT_TAKEN)
        return (cgw_status){503, "The broker did not take the message"};
    return (cgw_status){504, "The broker did not say whether it took the message"};
}

static void sent(cgw_outbound_message *outbound, cgw_send_result result, const cgw_fault *fault)
{
    publish *self = CGW_OWNER(outbound, publish, outbound.message);
    cgw_route_state *state = route_of(self);
    if (state && fault && !fault->of_broker) {
        cgw_health_note(&state->stats->health, fault->text);
        cgw_log(CGW_LOG_WARN, "route %s: a publish failed: %s", state->route->channel, fault->text);
    }
    conclude(self, outcome_of(result, fault));
}

static void give_up(publish *self)
{
    if (self->stage == SENDING) {
        cgw_send_result result = self->publisher->router->driver->recall(&self->outbound.message);
        cgw_route_state *state = route_of(self);
        const char *awaited = self->outbound.message.waited_for;
        cgw_error why;
        cgw_fail(&why, "it waited in vain for %s; the broker's own log may say why",
                 awaited ? awaited : "the broker");
        sent(&self->outbound.message, result, &(cgw_fault){why.text, .of_broker = !state || !state->usable});
    } else if (self->stage == CALLING) {
        post_reply(self, NULL, true);
        free_publish(self);
    } else {
        conclude(self, (cgw_status){503, "The route is not ready"});
    }
}

static void time_out(cgw_timer *timer)
{
    give_up(CGW_OWNER(timer, publish, timer));
}

static cgw_status publish_locally(cgw_route_state *state, const cgw_publish_request *request)
{
    cgw_router *router = state->router;
    cgw_draft draft = {request->channel, cgw_text_of(request->data), .binary = request->binary,
                       .received_us = router->now.us, .original = request->original};
    if (state->standing) {
        draft.expires_ms = state->route->ttl_ms ? router->now.wall_ms + state->route->ttl_ms : 0;
        cgw_history_source_append(state->standing, draft);
        return CGW_OK;
    }
    if (cgw_router_is_congested(router))
        return (cgw_status){503, "The gateway is overloaded"};
    cgw_message *message = cgw_message_new(&draft);
    for (unsigned worker = 0; worker < router->ipc->worker_count; worker++)
        cgw_ipc_post_weighed(
            router->ipc, worker,
            CGW_NEW_ROUTER_EVENT(CGW_EVENT_DELIVER_LOCAL, state->id, .message = cgw_message_ref(message)),
            sizeof *message + message->size);
    cgw_message_unref(message);
    return CGW_OK;
}

/* False if it must wait for the reply queue. */
static bool try_send(publish *self, cgw_route_state *state)
{
    cgw_outbound_message *outbound = &self->outbound.message;
    if (state->replies && self->call_ends_ms) {
        if (state->replies->refusal.code) {
            conclude(self, state->replies->refusal);
            return true;
        }
        const char *address = ((replies *)state->replies)->address;
        if (!address)
            return false;
        outbound->reply_to = self->reply_to = cgw_strdup(address);
        cgw_map_put(&self->publisher->calls, cgw_text_of(self->id), self);
    }
    outbound->id = self->id;
    outbound->done = sent;
    self->stage = SENDING;
    cgw_list_remove(&self->in_route);
    state->router->driver->send(state->router->driver, outbound);
    return true;
}

/* Sends the publishes that wait for the reply queue, in their order. */
static void send_held(cgw_route_state *state)
{
    CGW_LIST_EACH (publish, self, &state->publishes, in_route)
        if (!try_send(self, state))
            break;
}

void cgw_publisher_abandon(cgw_route_state *state)
{
    CGW_LIST_EACH (publish, self, &state->publishes, in_route)
        give_up(self);
}

static void make_id(publish *self)
{
    const cgw_publish_key *key = &self->request->publish.key;
    uint64_t halves[] = {self->publisher->run, ++self->publisher->count};
    if (key->is_given)
        memcpy(halves, key->id, sizeof halves);
    for (size_t i = 0; key->is_given && i < CGW_COUNT(halves); i++)
        halves[i] = be64toh(halves[i]);
    (void)snprintf(self->id, sizeof self->id, ID_PREFIX "%016" PRIx64 "%016" PRIx64, halves[0], halves[1]);
}

static publish *new_publish(cgw_publisher *publisher, const cgw_route *route, cgw_router_request *request,
                            cgw_keyed *keyed)
{
    cgw_router *router = publisher->router;
    publish *self = CGW_NEW(publish);
    *self = (publish){.publisher = publisher,
                      .route = route->id,
                      .request = request,
                      .keyed = keyed,
                      .timer.fire = time_out};
    make_id(self);
    cgw_list_append(&publisher->all, &self->in_all);
    set_weight(self, sizeof *self + strlen(request->publish.data) +
                         cgw_text_of(request->publish.headers).len + request->publish.original.len);
    cgw_router_after(router, &self->timer, CGW_BROKER_WAIT_MS);
    if (route->reply.enabled) {
        self->call_ends_ms = cgw_router_now_ms(router) + route->reply.timeout_ms;
        cgw_router_after(router, &self->timer, route->reply.timeout_ms);
    }
    return self;
}

static void start(publish *self, cgw_route_state *state)
{
    cgw_list_append(&state->publishes, &self->in_route);
    const char *problem =
        cgw_outbound_fill(&self->outbound, state->route, &self->request->publish, state->router->now.wall_ms);
    if (problem)
        conclude(self, (cgw_status){400, problem});
    else
        send_held(state);
}

void cgw_publisher_take(cgw_publisher *publisher, cgw_route_state *state, cgw_router_request *request)
{
    cgw_router *router = publisher->router;
    const cgw_route *route = state ? state->route : NULL;
    cgw_keyed *keyed = request->publish.key.is_given ? cgw_idempotency_begin(publisher->keys, request) : NULL;
    if (request->publish.key.is_given && !keyed) {
        cgw_event_free(&request->head);
        return;
    }
    cgw_status outcome;
    if (!route || (route->broker && !request->publish.address)) {
        outcome = (cgw_status){503, "The route has changed"};
    } else if (!has_room(publisher, route)) {
        outcome = (cgw_status){503, "Too many publishes are waiting"};
    } else if (!route->broker) {
        outcome = publish_locally(state, &request->publish);
    } else {
        start(new_publish(publisher, route, request, keyed), state);
        return;
    }
    cgw_router_answer(router, request->worker, request->id, outcome);
    cgw_keyed_note_outcome(keyed, outcome);
    cgw_keyed_end(keyed);
    cgw_event_free(&request->head);
}

cgw_publisher *cgw_publisher_new(cgw_router *router)
{
    cgw_publisher *publisher = CGW_NEW(cgw_publisher);
    publisher->router = router;
    publisher->keys = cgw_idempotency_new(router);
    publisher->run = cgw_random();
    cgw_list_init(&publisher->all);
    return publisher;
}

void cgw_publisher_free(cgw_publisher *publisher)
{
    CGW_LIST_EACH (publish, self, &publisher->all, in_all)
        give_up(self);
    cgw_idempotency_free(publisher->keys);
    cgw_map_free(&publisher->calls);
    cgw_map_free(&publisher->route_weights);
    free(publisher);
}

/* A JMS replier that copies the message id hands it back behind a prefix such as "ID:". */
static publish *find_call(cgw_source *source, cgw_text id)
{
    if (id.len < ID_LEN)
        return NULL;
    cgw_text ending = {id.at + id.len - ID_LEN, ID_LEN};
    publish *call = cgw_map_get(&source->router->publisher->calls, ending);
    return call && call->route == source->owner->id ? call : NULL;
}

static void receive_reply(cgw_consumer *consumer, cgw_inbound_message *inbound)
{
    cgw_source *source = (cgw_source *)consumer;
    cgw_count(&source->owner->stats->received, 1);
    if (!cgw_inbound_decode(source, inbound))
        return;
    publish *call = find_call(source, inbound->correlation_id.at ? inbound->correlation_id : inbound->id);
    if (!call) {
        cgw_log(CGW_LOG_INFO,
                "route %s: dropped a reply that came late, or twice, or whose correlation id is "
                "not that of a request",
                source->owner->route->channel);
        cgw_inbound_pass_over(source, inbound->tag, CGW_DROP_LATE_REPLY);
        return;
    }
    cgw_draft draft;
    if (!cgw_inbound_draft(source, inbound, &draft))
        return;
    if (call->stage == SENDING) { /* the reply has overtaken the outcome, and proves it */
        source->router->driver->recall(&call->outbound.message);
        await_replies(call);
    }
    draft.channel = call->request->publish.channel;
    draft.reply_id = cgw_text_of(call->request->publish.reply_id);
    bool last = !source->owner->route->reply.many;
    post_reply(call, cgw_message_new(&draft), last);
    call->answered = true;
    if (last)
        free_publish(call);
    cgw_source_settle(source, inbound->tag, CGW_SETTLE_ACCEPT);
}

static void replies_up(cgw_consumer *consumer, const cgw_attachment *attachment)
{
    replies *self = (replies *)consumer;
    self->address = attachment->reply_to;
    cgw_source_set_up(&self->source, false);
    send_held(self->source.owner);
}

static void replies_down(cgw_consumer *consumer, const cgw_fault *fault)
{
    replies *self = (replies *)consumer;
    self->address = NULL;
    cgw_source_set_down(&self->source, fault);
    send_held(self->source.owner);
}

cgw_source *cgw_replies_open(cgw_route_state *state)
{
    static const cgw_source_kind kind = {
        .consumer = {replies_up, replies_down, cgw_source_full_window, receive_reply}};
    replies *self = cgw_source_new(sizeof *self, &kind, state);
    cgw_source_open_receiver(&self->source, &(cgw_terminus){.kind = CGW_TERMINUS_REPLIES});
    return &self->source;
}
