#include "broker/amqp10/receiver.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/random.h"
#include "broker/amqp10/diagnose.h"
#include "broker/amqp10/provision.h"
#include "broker/amqp10/topic_window.h"

enum {
    ATTACH_WAIT_MS = 15000,
    DETACH_LEAD_MS = 20,     /* lets a detach reach the broker ahead of an attach to the same thing */
    SEEK_PAUSE_MS = 500,     /* before a stream is asked again for a message that it lacked */
    ENVELOPE_MAX = 64 << 10, /* bytes of a message that are not its body */
    NAME_MAX_LEN = 255,
    EXCLUSIVE_QUEUES_MAX = 200,
    FIRST_EXPIRY_MS = 30000,
    EXPIRY_STEP_MS = 15,
    EXPIRY_STEPS = 4000,
};

typedef struct {
    pn_delivery_t *delivery;
    cgw_settlement how;
} settlement;

struct cgw_receiver {
    cgw_task task;
    cgw_receivers *receivers;
    cgw_link_turn turn; /* from its start until it is attached, and while it detaches */
    cgw_link link;
    cgw_provision provision;
    cgw_stream stream;
    cgw_consumer *consumer; /* NULL once it is closed */
    cgw_terminus terminus;
    char *address, *selector, *exchange, *reply_to;
    char name[NAME_MAX_LEN + 1];
    enum {
        DETACHING, /* it is closed, and waits for the broker's answer */
        DUE,       /* to start, once the connection is open and its turn has come */
        RESTING,   /* until the timer, or the next connection */
        PREPARING, /* its provisioning is under way */
        ABOUT_TO_ATTACH,
        ATTACHING,
        SEEKING, /* in a stream; the timer of ATTACHING runs on */
        ATTACHED,
    } state;
    bool has_started;
    bool is_exclusive;   /* it counts in `exclusive_count` */
    bool is_replaced;    /* it is closed, and another receiver wants its queue */
    bool name_is_spent;  /* its queue may still be on its way out */
    bool holds_released; /* the broker keeps released messages for this link */
    cgw_backoff backoff;
    cgw_buf settlements;
    cgw_link barrier;                   /* open while a sync is under way */
    uint64_t sync_wanted, sync_started; /* marks */
    cgw_topic_window window;
    cgw_buf partial; /* of a message that comes in several frames */
    bool too_large;
};

static cgw_loop *loop_of(const cgw_receiver *self)
{
    return self->task.connection->loop;
}

static bool is_durable(const cgw_receiver *self)
{
    return self->terminus.kind == CGW_TERMINUS_DURABLE_TOPIC;
}

/* Such a link takes whatever comes, so its consumer's room does not count. */
static bool has_window(const cgw_receiver *self)
{
    return self->terminus.kind == CGW_TERMINUS_TOPIC && self->task.connection->dialect->discards;
}

/* `timer_ms` may be CGW_NEVER. */
static void enter(cgw_receiver *self, unsigned state, int64_t timer_ms)
{
    cgw_count(&self->task.connection->stats->links, (state == ATTACHED) - (self->state == ATTACHED));
    cgw_task_set_timer(&self->task, timer_ms);
    self->state = state;
}

/* Ends the link and all that goes with it, and starts again after `retry_ms`, which may be CGW_NEVER. */
static void rest(cgw_receiver *self, int64_t retry_ms)
{
    cgw_provision_cancel(&self->provision);
    self->receivers->exclusive_count -= self->is_exclusive;
    self->is_exclusive = false;
    cgw_link_end(&self->barrier, false);
    self->sync_started = self->sync_wanted;
    cgw_link_end(&self->window.marker, false);
    cgw_link_end(&self->link, is_durable(self));
    cgw_link_turn_end(&self->turn);
    enter(self, RESTING, retry_ms);
    if (!self->consumer)
        cgw_task_schedule(&self->task);
    self->settlements.len = 0;
    self->too_large = self->holds_released = false;
    cgw_buf_free(&self->partial);
}

static void fail(cgw_receiver *self, const cgw_fault *fault)
{
    bool backs_off = !fault->of_broker && !fault->lasting;
    rest(self, backs_off ? cgw_backoff_next(&self->backoff, cgw_loop_now_ms(loop_of(self))) : CGW_NEVER);
    if (fault->of_broker)
        self->state = DUE;
    cgw_fault told = *fault;
    told.gap = self->provision.missing;
    if (self->consumer)
        self->consumer->calls->down(self->consumer, &told);
}

static void tell_up(cgw_receiver *self)
{
    cgw_attachment attachment = {.reply_to = self->reply_to, .fresh = self->provision.missing};
    attachment.fresh |= self->stream.gap;
    attachment.resumed = cgw_stream_is_following(&self->stream) && !attachment.fresh;
    self->provision.missing = self->stream.gap = false;
    if (self->consumer)
        self->consumer->calls->up(self->consumer, &attachment);
}

/* A transient queue gets a new name each time, since the last one may still be on its way out. */
static void rename_queue(cgw_receiver *self)
{
    char random[17];
    cgw_random_name(random, sizeof random - 1);
    bool replies = self->terminus.kind == CGW_TERMINUS_REPLIES;
    (void)snprintf(self->name, sizeof self->name, "cometgw-%s-%s", replies ? "reply" : "live", random);
}

/* RabbitMQ deletes all of a connection's exclusive queues as it ends, and with thousands it declares no other
 * for many seconds, not even a standing route's. So most outlast the connection, and expire one by one. */
static void choose_lifetime(cgw_receiver *self)
{
    cgw_receivers *all = self->receivers;
    self->is_exclusive = all->exclusive_count < EXCLUSIVE_QUEUES_MAX;
    all->exclusive_count += self->is_exclusive;
    self->provision.expires_ms =
        self->is_exclusive ? 0 : FIRST_EXPIRY_MS + all->next_expiry++ % EXPIRY_STEPS * EXPIRY_STEP_MS;
}

static void start(cgw_receiver *self)
{
    const char *unsupported = cgw_dialect_why_unsupported(self->task.connection->dialect, &self->terminus);
    if (unsupported) {
        fail(self, &(cgw_fault){unsupported, .lasting = true});
        return;
    }
    cgw_link_turn_purpose purpose = {CGW_STEP_ATTACH, self->consumer->route, self->has_started,
                                     self->consumer->session};
    if (!cgw_link_turn_ask(&self->turn, purpose))
        return;
    self->has_started = true;
    if (self->terminus.kind == CGW_TERMINUS_TOPIC && self->name_is_spent)
        rename_queue(self);
    self->name_is_spent = false;
    if (self->terminus.kind == CGW_TERMINUS_TOPIC && self->consumer->on_demand)
        choose_lifetime(self);
    enter(self, PREPARING, CGW_NEVER);
    cgw_provision_start(&self->provision);
}

static void start_receiving(cgw_receiver *self)
{
    pn_link_set_drain(self->link.pn, false);
    cgw_link_turn_end(&self->turn);
    enter(self, ATTACHED, CGW_NEVER);
    self->backoff.worked_since_ms = cgw_loop_now_ms(loop_of(self));
    cgw_task_schedule(&self->task);
    tell_up(self);
}

static void opened(cgw_link *link)
{
    cgw_receiver *self = link->owner;
    pn_terminus_t *source = pn_link_remote_source(link->pn);
    cgw_provision_attached(&self->provision);
    self->name_is_spent = true;
    if (self->selector && pn_data_size(pn_terminus_filter(source)) <= 1) {
        fail(self, &(cgw_fault){"the broker ignored the selector, and would deliver everything; remove "
                                "\"selector\" from the route",
                                .lasting = true});
        return;
    }
    if (self->terminus.kind == CGW_TERMINUS_REPLIES) {
        free(self->reply_to);
        self->reply_to = cgw_strdup(
            self->task.connection->dialect->declares_replies ? self->name : pn_terminus_get_address(source));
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
    cgw_receiver *self = link->owner;
    cgw_provision_link_lost(&self->provision, why);
    cgw_error what, text;
    cgw_fail(&what, "the broker %s the link to %s", self->state == ATTACHED ? "ended" : "refused",
             self->address ? self->address : "a temporary queue for replies");
    cgw_fault fault = self->selector ? cgw_diagnose_selecting_link(why, what.text, &text)
                                     : cgw_diagnose_link(why, what.text, &text);
    fail(self, &(cgw_fault){fault.text, .refusal = link->maybe_bystander ? 0 : fault.refusal});
}

/* False if the message is not for the consumer. Then the link may be gone. */
static bool pass_stream(cgw_receiver *self, pn_delivery_t *delivery, cgw_text bytes)
{
    if (!self->consumer || self->stream.state == CGW_STREAM_OFF)
        return true;
    cgw_stream_step step = cgw_stream_read(&self->stream, bytes, cgw_clock_wall_ms());
    if (step == CGW_STREAM_ATTACH_AGAIN) {
        rest(self,
             DETACH_LEAD_MS); /* a stream's messages have no tags, so the consumer need not hear of it */
        return false;
    }
    if (self->state == SEEKING && !cgw_stream_is_seeking(&self->stream))
        start_receiving(self);
    else if (self->state == ATTACHED && self->stream.gap)
        tell_up(self);
    if (step == CGW_STREAM_SKIP || cgw_stream_is_following(&self->stream))
        cgw_receiver_settle(self, (cgw_delivery_tag *)delivery, CGW_SETTLE_ACCEPT);
    if (step == CGW_STREAM_SKIP)
        pn_link_advance(self->link.pn);
    else if (self->consumer)
        cgw_stream_take(&self->stream);
    return step == CGW_STREAM_TAKE;
}

static void finish_seeking(cgw_receiver *self)
{
    if (cgw_stream_reached_end(&self->stream))
        start_receiving(self);
    else
        rest(self, SEEK_PAUSE_MS);
}

static void hand_over(cgw_receiver *self, pn_delivery_t *delivery, cgw_text bytes)
{
    cgw_loop *loop = loop_of(self);
    cgw_inbound_message *inbound = cgw_decoder_load(&loop->decoder, bytes, self->task.connection->dialect,
                                                    &self->terminus, loop->message_size);
    inbound->tag = cgw_stream_is_following(&self->stream) ? NULL : (cgw_delivery_tag *)delivery;
    inbound->too_large = self->too_large;
    inbound->may_be_stray = self->provision.unchecked;
    pn_link_advance(self->link.pn);
    if (has_window(self))
        cgw_topic_window_count(&self->window, self->too_large ? loop->message_size : bytes.len);
    if (self->consumer)
        self->consumer->calls->receive(self->consumer, inbound);
}

/* False while more of the message is to come. */
static bool read_delivery(cgw_receiver *self, pn_delivery_t *delivery)
{
    cgw_loop *loop = loop_of(self);
    bool partial = pn_delivery_partial(delivery);
    cgw_buf *bytes = partial || self->partial.at ? &self->partial : &loop->received;
    size_t most = loop->message_size * (self->consumer && self->consumer->takes_copies ? 3 : 1);
    if (!cgw_link_read(&self->link, bytes, most + ENVELOPE_MAX))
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
    cgw_task_schedule(&self->task);
    return true;
}

static void window_changed(cgw_topic_window *window, bool gap)
{
    cgw_receiver *self = CGW_OWNER(window, cgw_receiver, window);
    cgw_task_schedule(&self->task);
    if (gap && self->consumer)
        self->consumer->calls->gap(self->consumer);
}

static void moved(cgw_link *link, pn_delivery_t *delivery)
{
    cgw_receiver *self = link->owner;
    /* From 4.3, RabbitMQ says `released` at a consumer time-out, and sends no more until we settle. */
    if (delivery && pn_delivery_remote_state(delivery) == PN_RELEASED && self->consumer &&
        self->consumer->calls->recalled)
        self->consumer->calls->recalled(self->consumer, (cgw_delivery_tag *)delivery);
    while (self->state >= SEEKING && (delivery = pn_link_current(link->pn)) && read_delivery(self, delivery))
        continue;
    if (self->state == SEEKING && self->consumer && pn_link_credit(link->pn) <= 0)
        finish_seeking(self);
}

static void attach(cgw_receiver *self)
{
    cgw_amqp_connection *connection = self->task.connection;
    cgw_spelling source;
    cgw_dialect_source(connection->dialect, &self->terminus, &source);
    cgw_link_plan plan = {self,
                          {opened, moved, lost},
                          .name = is_durable(self) && !connection->dialect->managed ? self->name : NULL,
                          .risky = self->backoff.ceiling_ms > 0, /* it has failed before */
                          .address = source.link,
                          .capability = source.capability,
                          .selector = self->selector,
                          .dynamic = !*source.link,
                          .durable = is_durable(self)};
    if (!cgw_link_open(&self->link, &connection->sessions, plan)) {
        fail(self, &(cgw_fault){CGW_NO_SESSION_LEFT});
        return;
    }
    if (!is_durable(self))
        pn_terminus_set_expiry_policy(pn_link_source(self->link.pn), PN_EXPIRE_WITH_LINK);
    if (self->terminus.copies_topic && self->consumer->stream)
        cgw_stream_prepare(&self->stream, self->consumer->stream, self->address, connection->dialect,
                           self->provision.queue_type, pn_link_source(self->link.pn));
    if (has_window(self))
        cgw_topic_window_open(&self->window, &self->link);
    enter(self, ATTACHING, ATTACH_WAIT_MS);
}

static void prepared(cgw_provision *provision, const cgw_fault *fault)
{
    cgw_receiver *self = CGW_OWNER(provision, cgw_receiver, provision);
    if (fault && fault->of_alarm) {
        cgw_link_turn_end(&self->turn); /* links to queues can still attach, and may end the alarm */
        if (self->consumer)
            self->consumer->calls->down(self->consumer, fault);
    } else if (fault) {
        fail(self, fault);
    } else if (provision->queue_type == CGW_QUEUE_TYPE_STREAM && !self->terminus.copies_topic) {
        fail(self, &(cgw_fault){CGW_STREAM_IS_NO_QUEUE, .lasting = true});
    } else if (provision->erasing) {
        enter(self, RESTING, CGW_NEVER);
        tell_up(self);
    } else if (is_durable(self)) {
        enter(self, ABOUT_TO_ATTACH, DETACH_LEAD_MS);
    } else if (self->consumer) {
        attach(self);
    }
}

static void send_settlements(cgw_receiver *self)
{
    static const uint64_t outcomes[] = {[CGW_SETTLE_ACCEPT] = PN_ACCEPTED,
                                        [CGW_SETTLE_RELEASE] = PN_RELEASED,
                                        [CGW_SETTLE_FAIL] = PN_MODIFIED,
                                        [CGW_SETTLE_REJECT] = PN_REJECTED};
    for (size_t at = 0; at < self->settlements.len; at += sizeof(settlement)) {
        settlement one;
        memcpy(&one, self->settlements.at + at, sizeof one);
        const cgw_dialect *dialect = self->task.connection->dialect;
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

/* Proton sends an attach ahead of the settlements of the same batch, so its answer alone proves nothing. */
static void barrier_opened(cgw_link *link)
{
    pn_link_close(link->pn);
}

static void barrier_passed(cgw_link *link, pn_condition_t *why)
{
    (void)why;
    cgw_receiver *self = link->owner;
    cgw_task_schedule(&self->task);
    if (self->consumer)
        self->consumer->calls->synced(self->consumer, self->sync_started);
}

/* A broker does not answer a settlement, but it answers a detach, in order. So a spare link, the barrier, is
 * attached and detached on the same session. The anonymous relay costs a broker least. Without one, it is a
 * second receiver, which gets no credit. */
static void start_sync(cgw_receiver *self)
{
    cgw_spelling target;
    cgw_dialect_target(self->task.connection->dialect, &(cgw_terminus){CGW_TERMINUS_QUEUE, "any"}, &target);
    bool has_relay = !*target.link;
    cgw_link_plan plan = {
        self, {barrier_opened, NULL, barrier_passed}, .sends = has_relay, .beside = &self->link};
    cgw_link_open(&self->barrier, &self->task.connection->sessions, plan);
    if (!has_relay)
        pn_terminus_copy(pn_link_source(self->barrier.pn), pn_link_source(self->link.pn));
    self->sync_started = self->sync_wanted;
}

/* Credit is topped up in batches, to save frames. Where returns are counted, credit that the consumer has no
 * room for is withdrawn, as whatever it brought would have to go back. */
static void give_credit(cgw_receiver *self)
{
    int room = self->consumer->calls->room(self->consumer);
    int credit = pn_link_credit(self->link.pn);
    const cgw_dialect *dialect = self->task.connection->dialect;
    if (room > 0 && credit <= (dialect->batch_credit ? 0 : room / 2))
        pn_link_flow(self->link.pn, dialect->batch_credit ? room : room - credit);
    else if (room <= 0 && credit > 0 && dialect->counts_returns)
        pn_link_flow(self->link.pn, -credit);
}

/* Only replacing the link lets other consumers have them. That costs nothing while none is unsettled. */
static void let_go_of_released(cgw_receiver *self)
{
    if (pn_link_credit(self->link.pn) > 0)
        self->holds_released = false;
    else if (pn_link_unsettled(self->link.pn) == 0 && !self->barrier.pn)
        rest(self, DETACH_LEAD_MS);
}

/* For a broker that would count what a link holds as it closes as failed. */
static void release_unsettled(cgw_receiver *self)
{
    if (self->state != ATTACHED || !self->task.connection->dialect->fails_held)
        return;
    for (pn_delivery_t *at = pn_unsettled_head(self->link.pn), *next; at; at = next) {
        next = pn_unsettled_next(at);
        pn_delivery_update(at, PN_RELEASED);
        pn_delivery_settle(at);
    }
}

static void destroy(cgw_receiver *self)
{
    cgw_map *closed = &self->receivers->closed_by_queue;
    if (self->address && cgw_map_get(closed, cgw_text_of(self->address)) == self)
        cgw_map_remove(closed, cgw_text_of(self->address));
    release_unsettled(self);
    rest(self, CGW_NEVER);
    cgw_task_leave(&self->task);
    cgw_buf_free(&self->settlements);
    free(self->address);
    free(self->selector);
    free(self->exchange);
    free(self->reply_to);
    free(self);
}

/* A link on demand detaches in its turn, which lasts until the broker answers. But it never keeps a queue's
 * messages from others. */
static void wind_down(cgw_receiver *self)
{
    bool is_paced = self->turn.scheduler && !self->task.connection->retiring;
    if (is_paced && self->link.pn && self->state != DETACHING) {
        bool is_urgent = self->terminus.kind == CGW_TERMINUS_QUEUE &&
                         (self->is_replaced || self->holds_released || pn_link_unsettled(self->link.pn) > 0);
        if (!is_urgent && !cgw_link_turn_ask(&self->turn, (cgw_link_turn_purpose){CGW_STEP_DETACH}))
            return;
        release_unsettled(self);
        enter(self, DETACHING, CGW_NEVER);
        cgw_link_close(&self->link);
    }
    if (!is_paced || !self->link.pn)
        destroy(self);
}

static void work(cgw_task *task)
{
    cgw_receiver *self = CGW_OWNER(task, cgw_receiver, task);
    send_settlements(self);
    if (!self->consumer) {
        wind_down(self);
    } else if (!task->connection->dialect) {
        return;
    } else if (self->state == ATTACHED && has_window(self)) {
        cgw_topic_window_top_up(&self->window, &task->connection->sessions, &self->link);
    } else if (self->state == ATTACHED) {
        give_credit(self);
        if (self->sync_wanted != self->sync_started && !self->barrier.pn)
            start_sync(self);
        if (self->holds_released)
            let_go_of_released(self);
    } else if (self->state == DUE || (self->state == RESTING && task->timer_fired)) {
        if (!task->connection->receivers_wait)
            start(self);
    } else if (self->state == ABOUT_TO_ATTACH && task->timer_fired) {
        attach(self);
    } else if ((self->state == ATTACHING || self->state == SEEKING) && task->timer_fired) {
        fail(self, &(cgw_fault){cgw_diagnose_silence(task->connection->broker)});
    }
}

static void disconnected(cgw_task *task, const cgw_fault *fault)
{
    cgw_receiver *self = CGW_OWNER(task, cgw_receiver, task);
    self->name_is_spent |= self->provision.expires_ms > 0;
    fail(self, fault);
}

void cgw_receivers_init(cgw_receivers *receivers, cgw_amqp_connection *connection)
{
    *receivers = (cgw_receivers){connection, cgw_management_new(connection, 0)};
    for (unsigned i = 0; i < CGW_MANAGEMENTS_ON_DEMAND; i++)
        receivers->on_demand[i] = cgw_management_new(connection, i + 1);
    cgw_binding_watch_init(&receivers->watch, connection->loop);
    cgw_link_scheduler_init(&receivers->scheduler, connection);
}

void cgw_receivers_destroy(cgw_receivers *receivers)
{
    cgw_management_free(receivers->management);
    for (unsigned i = 0; i < CGW_MANAGEMENTS_ON_DEMAND; i++)
        cgw_management_free(receivers->on_demand[i]);
    cgw_task_leave(&receivers->scheduler.task);
    cgw_map_free(&receivers->closed_by_queue);
}

/* A closed link may still have credit. What that brought would go back late, and so out of order. */
static void replace_closed(cgw_receivers *receivers, const char *queue)
{
    cgw_receiver *closed = cgw_map_remove(&receivers->closed_by_queue, cgw_text_of(queue));
    if (closed) {
        closed->is_replaced = true;
        cgw_task_schedule(&closed->task);
    }
}

cgw_receiver *cgw_receiver_open(cgw_receivers *receivers, const cgw_terminus *terminus,
                                cgw_consumer *consumer)
{
    cgw_amqp_connection *connection = receivers->connection;
    cgw_link_scheduler *scheduler = consumer->on_demand ? &receivers->scheduler : NULL;
    cgw_management *management = receivers->management;
    if (consumer->on_demand)
        management = receivers->on_demand[receivers->next_on_demand++ % CGW_MANAGEMENTS_ON_DEMAND];
    if (terminus->kind == CGW_TERMINUS_QUEUE)
        replace_closed(receivers, terminus->address);
    cgw_receiver *self = CGW_NEW(cgw_receiver);
    *self = (cgw_receiver){
        .task = {work, disconnected},
        .receivers = receivers,
        .turn = {scheduler, &self->task},
        .provision = {connection, management, &receivers->watch, scheduler, &self->terminus, prepared},
        .state = DUE,
        .window.changed = window_changed,
        .consumer = consumer,
        .address = cgw_strdup(terminus->address),
        .selector = cgw_strdup(terminus->selector),
        .exchange = cgw_strdup(terminus->exchange)};
    self->terminus = (cgw_terminus){terminus->kind, self->address, self->selector,
                                    self->exchange, self->name,    terminus->copies_topic};
    if (terminus->name)
        (void)snprintf(self->name, sizeof self->name, "%s", terminus->name);
    else
        rename_queue(self);
    cgw_task_join(&self->task, connection);
    return self;
}

void cgw_receiver_erase(cgw_receiver *receiver)
{
    receiver->provision.erasing = true;
}

void cgw_receiver_close(cgw_receiver *receiver)
{
    if (receiver->terminus.kind == CGW_TERMINUS_QUEUE) {
        replace_closed(receiver->receivers, receiver->address);
        cgw_map_put(&receiver->receivers->closed_by_queue, cgw_text_of(receiver->address), receiver);
    }
    receiver->consumer = NULL;
    cgw_task_schedule(&receiver->task);
}

void cgw_receiver_offer_credit(cgw_receiver *receiver)
{
    cgw_task_schedule(&receiver->task);
}

void cgw_receiver_settle(cgw_receiver *receiver, cgw_delivery_tag *tag, cgw_settlement how)
{
    if (receiver->consumer && cgw_stream_only_accepts(&receiver->stream))
        how = CGW_SETTLE_ACCEPT;
    settlement one = {(pn_delivery_t *)tag, how};
    cgw_buf_add(&receiver->settlements, CGW_KEY(one));
    cgw_task_schedule(&receiver->task);
}

void cgw_receiver_sync(cgw_receiver *receiver, uint64_t mark)
{
    receiver->sync_wanted = mark;
    cgw_task_schedule(&receiver->task);
}
