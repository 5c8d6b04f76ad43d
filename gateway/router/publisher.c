#include "router/publisher.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/random.h"
#include "router/history_source.h"
#include "router/inbound.h"
#include "router/outbound.h"

#define ID_PREFIX "cometgw-"

enum {
    ID_LEN = sizeof ID_PREFIX - 1 + 32,
    WEIGHT_MAX = 128 << 20, /* bytes of publishes and calls that may wait at once */
};

struct cgw_publisher {
    cgw_router *router;
    cgw_list all;
    cgw_map calls; /* by message id */
    size_t weight;
    uint64_t run, count; /* together they make message ids */
};

typedef struct {
    cgw_publisher *publisher;
    cgw_list in_all, in_route;
    uint64_t route;
    cgw_event *event;
    cgw_outbound outbound;
    char id[ID_LEN + 1];
    char *reply_to;
    size_t weight;
    enum {
        HELD,    /* in its route, until the history or the reply queue is ready */
        STORING, /* in its route, until `sequence` is stored */
        SENDING, /* with the driver */
        CALLING, /* the broker has it, and replies may come */
    } stage;
    uint64_t sequence;
    int64_t call_ends_ms; /* 0 if no reply is expected */
    bool answered;
    cgw_timer timer;
} publish;

typedef struct {
    cgw_source source;
    const char *address; /* NULL while it is down */
} replies;

static const cgw_status success = {0, NULL};

static cgw_route_state *route_of(const publish *self)
{
    return cgw_map_get(&self->publisher->router->routes, CGW_KEY(self->route));
}

static void post_outcome(cgw_router *router, const cgw_event *request, cgw_status outcome)
{
    cgw_event *event = cgw_event_new(CGW_EVENT_OUTCOME, request->id);
    event->outcome = outcome;
    cgw_mailbox_post(router->ipc->workers[request->worker], event);
}

static void post_answer(const publish *self, cgw_message *message, bool last)
{
    cgw_event *event = cgw_event_new(CGW_EVENT_ANSWER, self->event->id);
    event->answer.message = message;
    event->answer.last = last;
    if (!message && !self->answered)
        event->answer.refusal = (cgw_status){504, "No reply came in time"};
    cgw_mailbox_post(self->publisher->router->ipc->workers[self->event->worker], event);
}

static void set_weight(publish *self, size_t weight)
{
    self->publisher->weight = self->publisher->weight - self->weight + weight;
    self->weight = weight;
}

static void free_publish(publish *self)
{
    cgw_publisher *publisher = self->publisher;
    set_weight(self, 0);
    cgw_list_remove(&self->in_all);
    cgw_list_remove(&self->in_route);
    cgw_map_remove(&publisher->calls, cgw_text_of(self->id));
    cgw_timer_cancel(&publisher->router->timers, &self->timer);
    cgw_outbound_free(&self->outbound);
    cgw_event_free(self->event);
    free(self->reply_to);
    free(self);
}

/* The broker has the request, so only what its replies need is kept. */
static void await_replies(publish *self)
{
    cgw_router *router = self->publisher->router;
    post_outcome(router, self->event, success);
    self->stage = CALLING;
    cgw_outbound_free(&self->outbound);
    free(self->event->publish.data);
    self->event->publish.data = NULL;
    set_weight(self, sizeof *self);
    cgw_timer_set(&router->timers, &self->timer, self->call_ends_ms);
}

static void conclude(publish *self, cgw_status outcome)
{
    if (!outcome.code && self->call_ends_ms) {
        await_replies(self);
        return;
    }
    post_outcome(self->publisher->router, self->event, outcome);
    free_publish(self);
}

static cgw_status outcome_of(cgw_send_result result, const cgw_fault *fault)
{
    if (result == CGW_TAKEN)
        return success;
    if (result == CGW_NOT_TAKEN && fault && fault->refusal)
        return cgw_status_of_fault(fault);
    if (result == CGW_NOT_TAKEN)
        return (cgw_status){503, "The broker did not take the message"};
    return (cgw_status){504, "The broker did not say whether it took the message"};
}

static void outbound_done(cgw_outbound_message *outbound, cgw_send_result result, const cgw_fault *fault)
{
    publish *self = CGW_OWNER(outbound, publish, outbound.outbound);
    cgw_route_state *state = route_of(self);
    if (state && fault && !fault->of_broker) {
        cgw_health_note(&state->stats->health, fault->text);
        cgw_log(CGW_LOG_WARN, "route %s: a publish failed: %s", state->route->channel, fault->text);
    }
    conclude(self, outcome_of(result, fault));
}

static void time_out_sending(publish *self)
{
    cgw_send_result result = self->publisher->router->driver->recall(&self->outbound.outbound);
    cgw_route_state *state = route_of(self);
    cgw_fault fault = {.of_broker = !state || !state->usable};
    fault.text = result == CGW_NOT_TAKEN
                     ? "the broker gave no credit in time; it may be short of memory or disk"
                     : "the broker gave no outcome in time; it may be overloaded";
    outbound_done(&self->outbound.outbound, result, &fault);
}

static void give_up(publish *self)
{
    switch (self->stage) {
    case HELD:
        conclude(self, (cgw_status){503, "The route is not ready"});
        break;
    case STORING:
        conclude(self, (cgw_status){504, "The message was not stored in time"});
        break;
    case SENDING:
        time_out_sending(self);
        break;
    case CALLING:
        post_answer(self, NULL, true);
        free_publish(self);
        break;
    }
}

static void time_out(cgw_timer *timer)
{
    give_up(CGW_OWNER(timer, publish, timer));
}

static bool try_append(publish *self, cgw_route_state *state)
{
    cgw_moment now = state->router->now;
    cgw_draft draft = {.channel = self->event->publish.channel,
                       .data = cgw_text_of(self->event->publish.data),
                       .binary = self->event->publish.binary,
                       .expires_ms = state->route->ttl_ms ? now.wall_ms + state->route->ttl_ms : 0,
                       .received_us = now.us};
    self->sequence = cgw_history_source_append(state->standing, &draft);
    if (self->sequence)
        self->stage = STORING;
    return self->sequence != 0;
}

/* False if it must wait for the reply queue. */
static bool try_send(publish *self, cgw_route_state *state)
{
    cgw_outbound_message *outbound = &self->outbound.outbound;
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
    outbound->done = outbound_done;
    self->stage = SENDING;
    cgw_list_remove(&self->in_route);
    state->router->driver->send(state->router->driver, outbound);
    return true;
}

static bool try_start(publish *self, cgw_route_state *state)
{
    return state->route->broker ? try_send(self, state) : try_append(self, state);
}

void cgw_publisher_resume(cgw_route_state *state)
{
    CGW_LIST_EACH (link, &state->publishes) {
        publish *self = CGW_OWNER(link, publish, in_route);
        if (self->stage == HELD) {
            if (!try_start(self, state))
                break;
        } else if (self->sequence <= cgw_history_source_stored_through(state->standing)) {
            conclude(self, success);
        }
    }
}

void cgw_publisher_abandon(cgw_route_state *state)
{
    CGW_LIST_EACH (link, &state->publishes)
        give_up(CGW_OWNER(link, publish, in_route));
}

static publish *new_publish(cgw_publisher *publisher, const cgw_route *route, cgw_event *event)
{
    cgw_router *router = publisher->router;
    publish *self = CGW_NEW(publish);
    *self = (publish){.publisher = publisher, .route = route->id, .event = event, .timer.fire = time_out};
    (void)snprintf(self->id, sizeof self->id, ID_PREFIX "%016" PRIx64 "%016" PRIx64, publisher->run,
                   ++publisher->count);
    cgw_list_append(&publisher->all, &self->in_all);
    set_weight(self, sizeof *self + strlen(event->publish.data) + cgw_text_of(event->publish.headers).len);
    cgw_router_after(router, &self->timer, CGW_BROKER_WAIT_MS);
    if (route->reply.enabled) {
        self->call_ends_ms = cgw_router_now_ms(router) + route->reply.timeout_ms;
        cgw_router_after(router, &self->timer, route->reply.timeout_ms);
    }
    return self;
}

void cgw_publisher_take(cgw_publisher *publisher, cgw_route_state *state, cgw_event *event)
{
    cgw_router *router = publisher->router;
    bool has_route =
        state && (state->route->broker ? event->publish.address != NULL : state->standing != NULL);
    if (!has_route || publisher->weight > WEIGHT_MAX) {
        const char *reason = has_route ? "Too many publishes are waiting" : "The route has changed";
        post_outcome(router, event, (cgw_status){503, reason});
        cgw_event_free(event);
        return;
    }
    publish *self = new_publish(publisher, state->route, event);
    const char *problem = state->route->broker
                              ? cgw_outbound_fill(&self->outbound, state->route, event, router->now.wall_ms)
                              : NULL;
    if (problem) {
        conclude(self, (cgw_status){400, problem});
        return;
    }
    bool behind_another = !cgw_list_is_empty(&state->publishes) &&
                          CGW_OWNER(state->publishes.prev, publish, in_route)->stage == HELD;
    cgw_list_append(&state->publishes, &self->in_route);
    if (!behind_another)
        try_start(self, state);
}

cgw_publisher *cgw_publisher_new(cgw_router *router)
{
    cgw_publisher *publisher = CGW_NEW(cgw_publisher);
    publisher->router = router;
    publisher->run = cgw_random();
    cgw_list_init(&publisher->all);
    return publisher;
}

void cgw_publisher_free(cgw_publisher *publisher)
{
    CGW_LIST_EACH (link, &publisher->all)
        give_up(CGW_OWNER(link, publish, in_all));
    cgw_map_free(&publisher->calls);
    free(publisher);
}

/* A JMS replier that copies the message id hands it back behind a prefix such as "ID:". */
static publish *find_call(cgw_source *source, cgw_text id)
{
    if (id.len < ID_LEN)
        return NULL;
    cgw_text ending = {id.at + id.len - ID_LEN, ID_LEN};
    publish *call = cgw_map_get(&source->owner->router->publisher->calls, ending);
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
        source->owner->router->driver->recall(&call->outbound.outbound);
        await_replies(call);
    }
    draft.channel = call->event->publish.channel;
    draft.reply_id = cgw_text_of(call->event->publish.reply_id);
    bool last = !source->owner->route->reply.many;
    post_answer(call, cgw_message_new(&draft), last);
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
    cgw_publisher_resume(self->source.owner);
}

static void replies_down(cgw_consumer *consumer, const cgw_fault *fault)
{
    replies *self = (replies *)consumer;
    self->address = NULL;
    cgw_source_set_down(&self->source, fault);
    cgw_publisher_resume(self->source.owner);
}

static int replies_room(cgw_consumer *consumer)
{
    (void)consumer;
    return CGW_CREDIT_WINDOW;
}

cgw_source *cgw_replies_open(cgw_route_state *state)
{
    static const cgw_source_kind kind = {.consumer = {replies_up, replies_down, replies_room, receive_reply}};
    replies *self = CGW_NEW(replies);
    cgw_source_init(&self->source, &kind, state);
    cgw_source_open_receiver(&self->source, &(cgw_terminus){.kind = CGW_TERMINUS_REPLIES});
    return &self->source;
}
