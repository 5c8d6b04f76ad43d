#include "amqp/inlet.h"

#include <stdio.h>

#include "amqp/barrier.h"
#include "amqp/cure.h"
#include "amqp/groundwork.h"
#include "amqp/topic_window.h"
#include "base/clock.h"
#include "base/map.h"
#include "base/random.h"

enum {
    ATTACH_WAIT_MS = 15000,
    DETACH_LEAD_MS = 20,     /* lets a detach reach the broker ahead of an attach to the same thing */
    SEEK_PAUSE_MS = 500,     /* before a stream is asked again for a message that it lacked */
    ENVELOPE_MAX = 64 << 10, /* bytes of a message that are not its body */
    NAME_MAX_LEN = 255,
};

typedef struct {
    pn_delivery_t *delivery;
    cgw_settlement how;
} settlement;

struct cgw_inlet {
    cgw_agent agent;
    cgw_link link;
    cgw_groundwork groundwork;
    cgw_stream stream;
    cgw_consumer *consumer; /* NULL once it is closed */
    cgw_terminus terminus;
    char *address, *selector, *exchange, *reply_to;
    char name[NAME_MAX_LEN + 1];
    enum {
        DUE,       /* to start, as soon as the connection is open */
        RESTING,   /* until the timer, or the next connection */
        PREPARING, /* its groundwork is under way */
        ABOUT_TO_ATTACH,
        ATTACHING,
        SEEKING, /* in a stream; the timer of ATTACHING runs on */
        ATTACHED,
    } state;
    bool timer_fired;
    bool name_is_spent;  /* its queue has had a consumer, so the broker deletes it */
    bool holds_released; /* the broker keeps released messages for this link */
    cgw_backoff backoff;
    cgw_timer timer;
    cgw_buf settlements;
    cgw_barrier barrier;
    uint64_t sync_wanted, sync_started; /* marks */
    cgw_topic_window window;
    cgw_buf partial; /* of a message that comes in several frames */
    bool too_large;
};

static cgw_loop *loop_of(const cgw_inlet *self)
{
    return self->agent.uplink->loop;
}

static bool is_durable(const cgw_inlet *self)
{
    return self->terminus.kind == CGW_TERMINUS_DURABLE_TOPIC;
}

/* Such a link takes whatever comes, so its consumer's room does not count. */
static bool has_window(const cgw_inlet *self)
{
    return self->terminus.kind == CGW_TERMINUS_TOPIC && self->agent.uplink->dialect->discards;
}

static void enter(cgw_inlet *self, unsigned state)
{
    cgw_uplink_count_link(self->agent.uplink, (state == ATTACHED) - (self->state == ATTACHED));
    cgw_timer_cancel(&loop_of(self)->timers, &self->timer);
    self->timer_fired = false;
    self->state = state;
}

static void rest(cgw_inlet *self)
{
    cgw_groundwork_cancel(&self->groundwork);
    cgw_link_end(&self->barrier.link, false);
    self->sync_started = self->sync_wanted;
    cgw_topic_window_close(&self->window);
    cgw_link_end(&self->link, is_durable(self));
    enter(self, RESTING);
    self->settlements.len = 0;
    self->too_large = self->holds_released = false;
    cgw_buf_free(&self->partial);
}

static void fail(cgw_inlet *self, const cgw_fault *fault)
{
    rest(self);
    if (fault->of_broker)
        self->state = DUE;
    else if (!fault->lasting)
        cgw_loop_after(loop_of(self), &self->timer,
                       cgw_backoff_next(&self->backoff, cgw_loop_now_ms(loop_of(self))));
    cgw_fault told = *fault;
    told.gap = self->groundwork.missing;
    if (self->consumer)
        self->consumer->calls->down(self->consumer, &told);
}

static void describe_source(const cgw_inlet *self, pn_terminus_t *source)
{
    cgw_spelling spelling;
    cgw_dialect_source(self->agent.uplink->dialect, &self->terminus, &spelling);
    if (*spelling.link)
        pn_terminus_set_address(source, spelling.link);
    else
        pn_terminus_set_dynamic(source, true);
    if (spelling.capability)
        pn_data_fill(pn_terminus_capabilities(source), "@T[s]", PN_SYMBOL, spelling.capability);
    if (self->selector)
        cgw_source_set_selector(source, self->selector);
    pn_terminus_set_durability(source, is_durable(self) ? PN_DELIVERIES : PN_NONDURABLE);
    pn_terminus_set_expiry_policy(source, is_durable(self) ? PN_EXPIRE_NEVER : PN_EXPIRE_WITH_LINK);
}

static void attach(cgw_inlet *self)
{
    bool has_failed = self->backoff.ceiling_ms > 0;
    cgw_link_plan plan = {.risky = has_failed};
    if (is_durable(self) && !self->agent.uplink->dialect->managed)
        plan.name = self->name;
    if (!cgw_link_begin(&self->link, &self->agent.uplink->sessions, plan)) {
        fail(self, &(cgw_fault){.text = CGW_NO_SESSION_LEFT});
        return;
    }
    describe_source(self, pn_link_source(self->link.pn));
    if (self->terminus.copies_topic && self->consumer->stream)
        cgw_stream_prepare(&self->stream, self->consumer->stream, self->address, self->agent.uplink->dialect,
                           self->groundwork.queue_type, pn_link_source(self->link.pn));
    if (has_window(self))
        cgw_topic_window_open(&self->window, &self->link);
    cgw_link_open(&self->link);
    enter(self, ATTACHING);
    cgw_loop_after(loop_of(self), &self->timer, ATTACH_WAIT_MS);
}

static void tell_up(cgw_inlet *self)
{
    cgw_attachment attachment = {.reply_to = self->reply_to, .fresh = self->groundwork.missing};
    attachment.fresh |= self->stream.gap;
    attachment.resumed = cgw_stream_is_following(&self->stream) && !attachment.fresh;
    self->groundwork.missing = self->stream.gap = false;
    if (self->consumer)
        self->consumer->calls->up(self->consumer, &attachment);
}

static void prepared(cgw_groundwork *groundwork, const char *fault)
{
    cgw_inlet *self = CGW_OWNER(groundwork, cgw_inlet, groundwork);
    if (fault) {
        cgw_fault failure = {fault, .refusal = groundwork->refusal};
        groundwork->refusal = 0;
        fail(self, &failure);
    } else if (groundwork->queue_type == CGW_QUEUE_TYPE_STREAM && !self->terminus.copies_topic) {
        fail(self, &(cgw_fault){.text = CGW_STREAM_IS_NO_QUEUE, .lasting = true});
    } else if (groundwork->erasing) {
        enter(self, RESTING);
        tell_up(self);
    } else if (is_durable(self)) {
        enter(self, ABOUT_TO_ATTACH);
        cgw_loop_after(loop_of(self), &self->timer, DETACH_LEAD_MS);
    } else if (self->consumer) {
        attach(self);
    }
}

static void blocked(cgw_groundwork *groundwork, const char *why)
{
    cgw_inlet *self = CGW_OWNER(groundwork, cgw_inlet, groundwork);
    if (self->consumer)
        self->consumer->calls->down(self->consumer, &(cgw_fault){.text = why, .of_alarm = true});
}

/* A transient queue gets a new name each time, since the last one may still be on its way out. */
static void rename_queue(cgw_inlet *self)
{
    char random[17];
    cgw_random_name(random, sizeof random - 1);
    bool replies = self->terminus.kind == CGW_TERMINUS_REPLIES;
    (void)snprintf(self->name, sizeof self->name, "cometgw-%s-%s", replies ? "reply" : "live", random);
}

static void start(cgw_inlet *self)
{
    const char *objection = cgw_dialect_objection(self->agent.uplink->dialect, &self->terminus);
    if (objection) {
        fail(self, &(cgw_fault){.text = objection, .lasting = true});
        return;
    }
    if (self->terminus.kind == CGW_TERMINUS_TOPIC && self->name_is_spent)
        rename_queue(self);
    self->name_is_spent = false;
    enter(self, PREPARING);
    cgw_groundwork_start(&self->groundwork);
}

static void start_receiving(cgw_inlet *self)
{
    pn_link_set_drain(self->link.pn, false);
    enter(self, ATTACHED);
    self->backoff.worked_since_ms = cgw_loop_now_ms(loop_of(self));
    cgw_agent_ring(&self->agent);
    tell_up(self);
}

static void opened(cgw_link *link)
{
    cgw_inlet *self = CGW_OWNER(link, cgw_inlet, link);
    pn_terminus_t *source = pn_link_remote_source(link->pn);
    cgw_groundwork_attached(&self->groundwork);
    self->name_is_spent = true;
    if (self->selector && pn_data_size(pn_terminus_filter(source)) <= 1) {
        fail(self,
             &(cgw_fault){.text = "the broker ignored the selector, and would deliver everything; remove "
                                  "\"selector\" from the route",
                          .lasting = true});
        return;
    }
    if (self->terminus.kind == CGW_TERMINUS_REPLIES) {
        free(self->reply_to);
        self->reply_to = cgw_strdup(
            self->agent.uplink->dialect->declares_replies ? self->name : pn_terminus_get_address(source));
    }
    if (!cgw_stream_is_seeking(&self->stream)) {
        start_receiving(self);
        return;
    }
    self->state = SEEKING;
    cgw_stream_seek(&self->stream, link->pn);
}

static void lost(cgw_link *link, pn_condition_t *why)
{
    cgw_inlet *self = CGW_OWNER(link, cgw_inlet, link);
    cgw_groundwork_link_lost(&self->groundwork, why);
    cgw_error what, fault;
    cgw_fail(&what, "the broker %s the link to %s", self->state == ATTACHED ? "ended" : "refused",
             self->address ? self->address : "a temporary queue for replies");
    if (self->selector)
        cgw_cure_selecting_link(why, what.text, &fault);
    else
        cgw_cure_link(why, what.text, &fault);
    fail(self, &(cgw_fault){fault.text, .refusal = link->maybe_bystander ? 0 : cgw_cure_refusal(why)});
}

/* For a stream, whose messages have no receipts, so the consumer need not hear of it. */
static void attach_again(cgw_inlet *self, int64_t delay_ms)
{
    rest(self);
    cgw_loop_after(loop_of(self), &self->timer, delay_ms);
}

/* False if the message is not for the consumer. Then the link may be gone. */
static bool pass_stream(cgw_inlet *self, pn_delivery_t *delivery, cgw_text bytes)
{
    if (!self->consumer || self->stream.state == CGW_STREAM_OFF)
        return true;
    cgw_stream_step step = cgw_stream_read(&self->stream, bytes, cgw_clock_wall_ms());
    if (step == CGW_STREAM_ATTACH_AGAIN) {
        attach_again(self, DETACH_LEAD_MS);
        return false;
    }
    if (self->state == SEEKING && !cgw_stream_is_seeking(&self->stream))
        start_receiving(self);
    else if (self->state == ATTACHED && self->stream.gap)
        tell_up(self);
    if (step == CGW_STREAM_SKIP || cgw_stream_is_following(&self->stream))
        cgw_inlet_settle(self, (cgw_receipt *)delivery, CGW_SETTLE_ACCEPT);
    if (step == CGW_STREAM_SKIP)
        pn_link_advance(self->link.pn);
    else if (self->consumer)
        cgw_stream_take(&self->stream);
    return step == CGW_STREAM_TAKE;
}

static void finish_seeking(cgw_inlet *self)
{
    if (cgw_stream_reached_end(&self->stream))
        start_receiving(self);
    else
        attach_again(self, SEEK_PAUSE_MS);
}

static void hand_over(cgw_inlet *self, pn_delivery_t *delivery, cgw_text bytes)
{
    cgw_loop *loop = loop_of(self);
    cgw_arrival *arrival = cgw_decoder_load(&loop->decoder, bytes, self->agent.uplink->dialect,
                                            &self->terminus, loop->message_size);
    arrival->receipt = cgw_stream_is_following(&self->stream) ? NULL : (cgw_receipt *)delivery;
    arrival->too_large = self->too_large;
    arrival->may_be_stray = self->groundwork.unchecked;
    pn_link_advance(self->link.pn);
    if (has_window(self))
        cgw_topic_window_count(&self->window, self->too_large ? loop->message_size : bytes.len);
    if (self->consumer)
        self->consumer->calls->receive(self->consumer, arrival);
}

/* False while more of the message is to come. */
static bool read_delivery(cgw_inlet *self, pn_delivery_t *delivery)
{
    cgw_loop *loop = loop_of(self);
    bool partial = pn_delivery_partial(delivery);
    cgw_buf *bytes = partial || self->partial.at ? &self->partial : &loop->received;
    if (!cgw_link_read(&self->link, bytes, loop->message_size + ENVELOPE_MAX))
        self->too_large = true;
    if (pn_delivery_aborted(delivery))
        pn_delivery_settle(delivery);
    else if (partial)
        return false;
    else if (pass_stream(self, delivery, cgw_buf_text(bytes)))
        hand_over(self, delivery, cgw_buf_text(bytes));
    loop->received.len = 0;
    self->too_large = false;
    cgw_buf_free(&self->partial);
    cgw_agent_ring(&self->agent);
    return true;
}

static void window_changed(cgw_topic_window *window, bool gap)
{
    cgw_inlet *self = CGW_OWNER(window, cgw_inlet, window);
    cgw_agent_ring(&self->agent);
    if (gap && self->consumer)
        self->consumer->calls->gap(self->consumer);
}

static void passed(cgw_barrier *barrier)
{
    cgw_inlet *self = CGW_OWNER(barrier, cgw_inlet, barrier);
    cgw_agent_ring(&self->agent);
    if (self->consumer)
        self->consumer->calls->synced(self->consumer, self->sync_started);
}

static void moved(cgw_link *link, pn_delivery_t *delivery)
{
    cgw_inlet *self = CGW_OWNER(link, cgw_inlet, link);
    /* From 4.3, RabbitMQ says `released` at a consumer time-out, and sends no more until we settle. */
    if (delivery && pn_delivery_remote_state(delivery) == PN_RELEASED && self->consumer &&
        self->consumer->calls->recalled)
        self->consumer->calls->recalled(self->consumer, (cgw_receipt *)delivery);
    while (self->state >= SEEKING && (delivery = pn_link_current(link->pn)) && read_delivery(self, delivery))
        continue;
    if (self->state == SEEKING && self->consumer && pn_link_credit(link->pn) <= 0)
        finish_seeking(self);
}

static void send_settlements(cgw_inlet *self)
{
    static const uint64_t outcomes[] = {[CGW_SETTLE_ACCEPT] = PN_ACCEPTED,
                                        [CGW_SETTLE_RELEASE] = PN_RELEASED,
                                        [CGW_SETTLE_FAIL] = PN_MODIFIED,
                                        [CGW_SETTLE_REJECT] = PN_REJECTED};
    for (size_t at = 0; at < self->settlements.len; at += sizeof(settlement)) {
        settlement one;
        memcpy(&one, self->settlements.at + at, sizeof one);
        const cgw_dialect *dialect = self->agent.uplink->dialect;
        if (one.how == CGW_SETTLE_FAIL && dialect->lacks_modified)
            one.how = CGW_SETTLE_RELEASE;
        /* A queue keeps such a message for other links. A topic's subscription has no others. */
        if (one.how == CGW_SETTLE_REJECT && dialect->resends_reject) {
            one.how = self->terminus.kind == CGW_TERMINUS_QUEUE ? CGW_SETTLE_FAIL : CGW_SETTLE_ACCEPT;
            pn_disposition_set_undeliverable(pn_delivery_local(one.delivery), true);
        }
        pn_disposition_set_failed(pn_delivery_local(one.delivery), one.how == CGW_SETTLE_FAIL);
        pn_delivery_update(one.delivery, outcomes[one.how]);
        pn_delivery_settle(one.delivery);
        if ((one.how == CGW_SETTLE_RELEASE || one.how == CGW_SETTLE_FAIL) && dialect->keeps_released)
            self->holds_released = true;
    }
    self->settlements.len = 0;
}

/* Credit is topped up in batches, to save frames. Where returns are counted, credit that the consumer has no
 * room for is withdrawn, as whatever it brought would have to go back. */
static void give_credit(cgw_inlet *self)
{
    int room = self->consumer->calls->room(self->consumer);
    int credit = pn_link_credit(self->link.pn);
    const cgw_dialect *dialect = self->agent.uplink->dialect;
    if (room > 0 && credit <= (dialect->batch_credit ? 0 : room / 2))
        pn_link_flow(self->link.pn, dialect->batch_credit ? room : room - credit);
    else if (room <= 0 && credit > 0 && dialect->counts_returns)
        pn_link_flow(self->link.pn, -credit);
}

/* Replacing the link is the only way to let other consumers have them, and is free while it holds nothing. */
static void let_go_of_released(cgw_inlet *self)
{
    if (pn_link_credit(self->link.pn) > 0) {
        self->holds_released = false;
    } else if (pn_link_unsettled(self->link.pn) == 0 && !self->barrier.link.pn) {
        rest(self);
        cgw_loop_after(loop_of(self), &self->timer, DETACH_LEAD_MS);
    }
}

static void release_held(cgw_inlet *self)
{
    for (pn_delivery_t *at = pn_unsettled_head(self->link.pn), *next; at; at = next) {
        next = pn_unsettled_next(at);
        pn_delivery_update(at, PN_RELEASED);
        pn_delivery_settle(at);
    }
}

static void destroy(cgw_inlet *self)
{
    if (self->state == ATTACHED && self->agent.uplink->dialect->fails_held)
        release_held(self);
    rest(self);
    cgw_agent_leave(&self->agent);
    cgw_buf_free(&self->settlements);
    free(self->address);
    free(self->selector);
    free(self->exchange);
    free(self->reply_to);
    free(self);
}

static void work(cgw_agent *agent)
{
    cgw_inlet *self = CGW_OWNER(agent, cgw_inlet, agent);
    send_settlements(self);
    if (!self->consumer) {
        destroy(self);
    } else if (!agent->uplink->dialect) {
        return;
    } else if (self->state == ATTACHED && has_window(self)) {
        cgw_topic_window_top_up(&self->window, &agent->uplink->sessions, &self->link);
    } else if (self->state == ATTACHED) {
        give_credit(self);
        if (self->sync_wanted != self->sync_started && !self->barrier.link.pn) {
            self->sync_started = self->sync_wanted;
            cgw_barrier_start(&self->barrier, &agent->uplink->sessions, &self->link);
        }
        if (self->holds_released)
            let_go_of_released(self);
    } else if (self->state == DUE || (self->state == RESTING && self->timer_fired)) {
        start(self);
    } else if (self->state == ABOUT_TO_ATTACH && self->timer_fired) {
        attach(self);
    } else if ((self->state == ATTACHING || self->state == SEEKING) && self->timer_fired) {
        fail(self, &(cgw_fault){.text = cgw_cure_silence(agent->uplink->broker)});
    }
}

static void cut_off(cgw_agent *agent, const cgw_fault *fault)
{
    fail(CGW_OWNER(agent, cgw_inlet, agent), fault);
}

static void timer_fired(cgw_timer *timer)
{
    cgw_inlet *self = CGW_OWNER(timer, cgw_inlet, timer);
    self->timer_fired = true;
    cgw_agent_ring(&self->agent);
}

cgw_inlet *cgw_inlet_open(cgw_uplink *uplink, cgw_binding_watch *watch, const cgw_terminus *terminus,
                          cgw_consumer *consumer)
{
    static const cgw_agent_calls agent_calls = {work, cut_off};
    static const cgw_link_calls link_calls = {opened, moved, lost};
    static const cgw_groundwork_calls groundwork_calls = {prepared, blocked};
    cgw_inlet *self = CGW_NEW(cgw_inlet);
    *self = (cgw_inlet){.link.calls = &link_calls,
                        .groundwork = {uplink, watch, &self->terminus, &groundwork_calls},
                        .barrier.passed = passed,
                        .window.changed = window_changed,
                        .consumer = consumer,
                        .address = cgw_strdup(terminus->address),
                        .selector = cgw_strdup(terminus->selector),
                        .exchange = cgw_strdup(terminus->exchange),
                        .timer.fire = timer_fired};
    self->terminus = (cgw_terminus){terminus->kind, self->address, self->selector,
                                    self->exchange, self->name,    terminus->copies_topic};
    if (terminus->name)
        (void)snprintf(self->name, sizeof self->name, "%s", terminus->name);
    else
        rename_queue(self);
    cgw_agent_join(&self->agent, uplink, &agent_calls);
    return self;
}

void cgw_inlet_erase(cgw_inlet *inlet)
{
    inlet->groundwork.erasing = true;
}

void cgw_inlet_close(cgw_inlet *inlet)
{
    inlet->consumer = NULL;
    cgw_agent_ring(&inlet->agent);
}

void cgw_inlet_nudge(cgw_inlet *inlet)
{
    cgw_agent_ring(&inlet->agent);
}

void cgw_inlet_settle(cgw_inlet *inlet, cgw_receipt *receipt, cgw_settlement how)
{
    if (inlet->consumer && cgw_stream_only_accepts(&inlet->stream))
        how = CGW_SETTLE_ACCEPT;
    settlement one = {(pn_delivery_t *)receipt, how};
    cgw_buf_add(&inlet->settlements, CGW_KEY(one));
    cgw_agent_ring(&inlet->agent);
}

void cgw_inlet_sync(cgw_inlet *inlet, uint64_t mark)
{
    inlet->sync_wanted = mark;
    cgw_agent_ring(&inlet->agent);
}
