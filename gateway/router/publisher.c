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

struct cgw_courier {
    cgw_router *router;
    cgw_list all;
    cgw_map calls; /* by message id */
    size_t weight;
    uint64_t run, count; /* together they make message ids */
};

typedef struct {
    cgw_courier *courier;
    cgw_list in_all, in_lane;
    uint64_t route;
    cgw_letter *letter;
    cgw_packing packing;
    char id[ID_LEN + 1];
    char *reply_to;
    size_t weight;
    enum {
        HELD,    /* in its lane, until the history or the reply queue is ready */
        STORING, /* in its lane, until `sequence` is stored */
        SENDING, /* with the wire */
        CALLING, /* the broker has it, and replies may come */
    } stage;
    uint64_t sequence;
    int64_t call_ends_ms; /* 0 if no reply is expected */
    bool answered;
    cgw_timer timer;
} publish;

typedef struct {
    cgw_tap tap;
    const char *address; /* NULL while it is down */
} replies;

static const cgw_refusal success = {0, NULL};

static cgw_lane *lane_of(const publish *self)
{
    return cgw_map_get(&self->courier->router->lanes, CGW_KEY(self->route));
}

static void post_outcome(cgw_router *router, const cgw_letter *request, cgw_refusal outcome)
{
    cgw_letter *letter = cgw_letter_new(CGW_LETTER_OUTCOME, request->id);
    letter->outcome = outcome;
    cgw_mailbox_post(router->post->workers[request->worker], letter);
}

static void post_answer(const publish *self, cgw_message *message, bool last)
{
    cgw_letter *letter = cgw_letter_new(CGW_LETTER_ANSWER, self->letter->id);
    letter->answer.message = message;
    letter->answer.last = last;
    if (!message && !self->answered)
        letter->answer.refusal = (cgw_refusal){504, "No reply came in time"};
    cgw_mailbox_post(self->courier->router->post->workers[self->letter->worker], letter);
}

static void set_weight(publish *self, size_t weight)
{
    self->courier->weight = self->courier->weight - self->weight + weight;
    self->weight = weight;
}

static void free_publish(publish *self)
{
    cgw_courier *courier = self->courier;
    set_weight(self, 0);
    cgw_list_remove(&self->in_all);
    cgw_list_remove(&self->in_lane);
    cgw_map_remove(&courier->calls, cgw_text_of(self->id));
    cgw_timer_cancel(&courier->router->timers, &self->timer);
    cgw_packing_free(&self->packing);
    cgw_letter_free(self->letter);
    free(self->reply_to);
    free(self);
}

/* The broker has the request, so only what its replies need is kept. */
static void await_replies(publish *self)
{
    cgw_router *router = self->courier->router;
    post_outcome(router, self->letter, success);
    self->stage = CALLING;
    cgw_packing_free(&self->packing);
    free(self->letter->publish.data);
    self->letter->publish.data = NULL;
    set_weight(self, sizeof *self);
    cgw_timer_set(&router->timers, &self->timer, self->call_ends_ms);
}

static void conclude(publish *self, cgw_refusal outcome)
{
    if (!outcome.code && self->call_ends_ms) {
        await_replies(self);
        return;
    }
    post_outcome(self->courier->router, self->letter, outcome);
    free_publish(self);
}

static cgw_refusal outcome_of(cgw_fate fate, const cgw_fault *fault)
{
    if (fate == CGW_TAKEN)
        return success;
    if (fate == CGW_NOT_TAKEN && fault && fault->refusal)
        return cgw_refusal_of_fault(fault);
    if (fate == CGW_NOT_TAKEN)
        return (cgw_refusal){503, "The broker did not take the message"};
    return (cgw_refusal){504, "The broker did not say whether it took the message"};
}

static void shipment_done(cgw_shipment *shipment, cgw_fate fate, const cgw_fault *fault)
{
    publish *self = CGW_OWNER(shipment, publish, packing.shipment);
    cgw_lane *lane = lane_of(self);
    if (lane && fault && !fault->of_broker) {
        cgw_health_note(&lane->stats->health, fault->text);
        cgw_log(CGW_LOG_WARN, "route %s: a publish failed: %s", lane->route->channel, fault->text);
    }
    conclude(self, outcome_of(fate, fault));
}

static void time_out_sending(publish *self)
{
    cgw_fate fate = self->courier->router->wire->recall(&self->packing.shipment);
    cgw_lane *lane = lane_of(self);
    cgw_fault fault = {.of_broker = !lane || !lane->usable};
    fault.text = fate == CGW_NOT_TAKEN
                     ? "the broker gave no credit in time; it may be short of memory or disk"
                     : "the broker gave no outcome in time; it may be overloaded";
    shipment_done(&self->packing.shipment, fate, &fault);
}

static void give_up(publish *self)
{
    switch (self->stage) {
    case HELD:
        conclude(self, (cgw_refusal){503, "The route is not ready"});
        break;
    case STORING:
        conclude(self, (cgw_refusal){504, "The message was not stored in time"});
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

static bool try_append(publish *self, cgw_lane *lane)
{
    cgw_moment now = lane->router->now;
    cgw_draft draft = {.channel = self->letter->publish.channel,
                       .data = cgw_text_of(self->letter->publish.data),
                       .binary = self->letter->publish.binary,
                       .expires_ms = lane->route->ttl_ms ? now.wall_ms + lane->route->ttl_ms : 0,
                       .received_us = now.us};
    self->sequence = cgw_journal_append(lane->standing, &draft);
    if (self->sequence)
        self->stage = STORING;
    return self->sequence != 0;
}

/* False if it must wait for the reply queue. */
static bool try_send(publish *self, cgw_lane *lane)
{
    cgw_shipment *shipment = &self->packing.shipment;
    if (lane->replies && self->call_ends_ms) {
        if (lane->replies->refusal.code) {
            conclude(self, lane->replies->refusal);
            return true;
        }
        const char *address = ((replies *)lane->replies)->address;
        if (!address)
            return false;
        shipment->reply_to = self->reply_to = cgw_strdup(address);
        cgw_map_put(&self->courier->calls, cgw_text_of(self->id), self);
    }
    shipment->id = self->id;
    shipment->done = shipment_done;
    self->stage = SENDING;
    cgw_list_remove(&self->in_lane);
    lane->router->wire->send(lane->router->wire, shipment);
    return true;
}

static bool try_start(publish *self, cgw_lane *lane)
{
    return lane->route->broker ? try_send(self, lane) : try_append(self, lane);
}

void cgw_courier_resume(cgw_lane *lane)
{
    CGW_LIST_EACH (link, &lane->publishes) {
        publish *self = CGW_OWNER(link, publish, in_lane);
        if (self->stage == HELD) {
            if (!try_start(self, lane))
                break;
        } else if (self->sequence <= cgw_journal_safe_through(lane->standing)) {
            conclude(self, success);
        }
    }
}

void cgw_courier_abandon(cgw_lane *lane)
{
    CGW_LIST_EACH (link, &lane->publishes)
        give_up(CGW_OWNER(link, publish, in_lane));
}

static publish *new_publish(cgw_courier *courier, const cgw_route *route, cgw_letter *letter)
{
    cgw_router *router = courier->router;
    publish *self = CGW_NEW(publish);
    *self = (publish){.courier = courier, .route = route->id, .letter = letter, .timer.fire = time_out};
    (void)snprintf(self->id, sizeof self->id, ID_PREFIX "%016" PRIx64 "%016" PRIx64, courier->run,
                   ++courier->count);
    cgw_list_append(&courier->all, &self->in_all);
    set_weight(self, sizeof *self + strlen(letter->publish.data) + cgw_text_of(letter->publish.headers).len);
    cgw_router_after(router, &self->timer, CGW_BROKER_WAIT_MS);
    if (route->reply.enabled) {
        self->call_ends_ms = cgw_router_now_ms(router) + route->reply.timeout_ms;
        cgw_router_after(router, &self->timer, route->reply.timeout_ms);
    }
    return self;
}

void cgw_courier_take(cgw_courier *courier, cgw_lane *lane, cgw_letter *letter)
{
    cgw_router *router = courier->router;
    bool has_route = lane && (lane->route->broker ? letter->publish.address != NULL : lane->standing != NULL);
    if (!has_route || courier->weight > WEIGHT_MAX) {
        const char *reason = has_route ? "Too many publishes are waiting" : "The route has changed";
        post_outcome(router, letter, (cgw_refusal){503, reason});
        cgw_letter_free(letter);
        return;
    }
    publish *self = new_publish(courier, lane->route, letter);
    const char *problem = lane->route->broker
                              ? cgw_packing_fill(&self->packing, lane->route, letter, router->now.wall_ms)
                              : NULL;
    if (problem) {
        conclude(self, (cgw_refusal){400, problem});
        return;
    }
    bool behind_another = !cgw_list_is_empty(&lane->publishes) &&
                          CGW_OWNER(lane->publishes.prev, publish, in_lane)->stage == HELD;
    cgw_list_append(&lane->publishes, &self->in_lane);
    if (!behind_another)
        try_start(self, lane);
}

cgw_courier *cgw_courier_new(cgw_router *router)
{
    cgw_courier *courier = CGW_NEW(cgw_courier);
    courier->router = router;
    courier->run = cgw_random();
    cgw_list_init(&courier->all);
    return courier;
}

void cgw_courier_free(cgw_courier *courier)
{
    CGW_LIST_EACH (link, &courier->all)
        give_up(CGW_OWNER(link, publish, in_all));
    cgw_map_free(&courier->calls);
    free(courier);
}

/* A JMS replier that copies the message id hands it back behind a prefix such as "ID:". */
static publish *find_call(cgw_tap *tap, cgw_text id)
{
    if (id.len < ID_LEN)
        return NULL;
    cgw_text ending = {id.at + id.len - ID_LEN, ID_LEN};
    publish *call = cgw_map_get(&tap->lane->router->courier->calls, ending);
    return call && call->route == tap->lane->id ? call : NULL;
}

static void receive_reply(cgw_consumer *consumer, cgw_arrival *arrival)
{
    cgw_tap *tap = (cgw_tap *)consumer;
    cgw_count(&tap->lane->stats->received, 1);
    if (!cgw_intake_decode(tap, arrival))
        return;
    publish *call = find_call(tap, arrival->correlation_id.at ? arrival->correlation_id : arrival->id);
    if (!call) {
        cgw_log(CGW_LOG_INFO,
                "route %s: dropped a reply that came late, or twice, or whose correlation id is "
                "not that of a request",
                tap->lane->route->channel);
        cgw_intake_pass_over(tap, arrival->receipt, CGW_DROP_LATE_REPLY);
        return;
    }
    cgw_draft draft;
    if (!cgw_intake_draft(tap, arrival, &draft))
        return;
    if (call->stage == SENDING) { /* the reply has overtaken the outcome, and proves it */
        tap->lane->router->wire->recall(&call->packing.shipment);
        await_replies(call);
    }
    draft.channel = call->letter->publish.channel;
    draft.reply_id = cgw_text_of(call->letter->publish.reply_id);
    bool last = !tap->lane->route->reply.many;
    post_answer(call, cgw_message_new(&draft), last);
    call->answered = true;
    if (last)
        free_publish(call);
    cgw_tap_settle(tap, arrival->receipt, CGW_SETTLE_ACCEPT);
}

static void replies_up(cgw_consumer *consumer, const cgw_attachment *attachment)
{
    replies *self = (replies *)consumer;
    self->address = attachment->reply_to;
    cgw_tap_set_up(&self->tap, false);
    cgw_courier_resume(self->tap.lane);
}

static void replies_down(cgw_consumer *consumer, const cgw_fault *fault)
{
    replies *self = (replies *)consumer;
    self->address = NULL;
    cgw_tap_set_down(&self->tap, fault);
    cgw_courier_resume(self->tap.lane);
}

static int replies_room(cgw_consumer *consumer)
{
    (void)consumer;
    return CGW_CREDIT_WINDOW;
}

cgw_tap *cgw_replies_open(cgw_lane *lane)
{
    static const cgw_tap_kind kind = {.consumer = {replies_up, replies_down, replies_room, receive_reply}};
    replies *self = CGW_NEW(replies);
    cgw_tap_init(&self->tap, &kind, lane);
    cgw_tap_open_inlet(&self->tap, &(cgw_terminus){.kind = CGW_TERMINUS_REPLIES});
    return &self->tap;
}
