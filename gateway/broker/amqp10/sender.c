#include "broker/amqp10/sender.h"

#include <inttypes.h>

#include "base/map.h"
#include "broker/amqp10/diagnose.h"
#include "broker/amqp10/encode.h"

enum {
    SENDER_LINKS_MAX = 1000,
    /* Bytes on one link. Proton buffers without limit for a broker that gave credit and stopped reading. */
    IN_FLIGHT_MAX = 16 << 20,
    DELIVERY_OVERHEAD = 512,
    IDLE_MS = 30000,
};

/* An outbound message on its way. One that is recalled after it left stays, until the broker answers. */
typedef struct cgw_dispatch {
    cgw_list link;
    cgw_outbound_message *outbound; /* NULL once recalled */
    struct sender_link *sorted_to;  /* or NULL */
    size_t weight;                  /* 0 until it is sent */
} dispatch;

struct cgw_sender {
    cgw_task task;
    cgw_list unsorted;
    cgw_map sender_links;
};

/* One sending link. Routes share none: a full queue can use up a link's credit, and on RabbitMQ one bad
 * publish ends its session. */
typedef struct sender_link {
    cgw_task task;
    cgw_sender *sender;
    cgw_link link;
    uint64_t route;
    char *key, *address;
    const char *capability;
    cgw_list waiting, in_flight;
    size_t in_flight_weight;
    bool checking; /* `link` is a receiver for now, to learn whether the queue exists */
    bool attached, has_sent;
    bool idle; /* nothing was sent for a whole turn of the timer */
    bool busy; /* something was sent in this turn */
} sender_link;

static void conclude(dispatch *self, cgw_send_result result, const cgw_fault *fault)
{
    cgw_outbound_message *outbound = self->outbound;
    cgw_list_remove(&self->link);
    free(self);
    if (outbound) {
        outbound->dispatch = NULL;
        outbound->done(outbound, result, fault);
    }
}

static void conclude_all(cgw_list *list, cgw_send_result result, const cgw_fault *fault)
{
    for (cgw_list *link; (link = cgw_list_shift(list));)
        conclude(CGW_OWNER(link, dispatch, link), result, fault);
}

static void move_before(dispatch *self, cgw_list *place)
{
    cgw_list_remove(&self->link);
    cgw_list_append(place, &self->link);
}

/* Outbound messages that have not left go back to be sorted, ahead of newer ones. */
static void close_sender_link(sender_link *self, cgw_send_result in_flight, const cgw_fault *fault)
{
    cgw_sender *sender = self->sender;
    cgw_list *newer = sender->unsorted.next;
    CGW_LIST_EACH (dispatch, each, &self->waiting, link) {
        each->sorted_to = NULL;
        move_before(each, newer);
    }
    cgw_task_schedule(&sender->task);
    conclude_all(&self->in_flight, in_flight, fault);
    cgw_link_end(&self->link, false);
    cgw_count(&self->task.connection->stats->links, -self->attached);
    cgw_task_leave(&self->task);
    cgw_map_remove(&sender->sender_links, cgw_text_of(self->key));
    free(self->key);
    free(self->address);
    free(self);
}

static void refuse_sender_link(sender_link *self, const cgw_fault *fault)
{
    conclude_all(&self->waiting, CGW_NOT_TAKEN, fault);
    close_sender_link(self, CGW_MAYBE_TAKEN, fault);
}

static void transmit(sender_link *self, dispatch *next)
{
    cgw_amqp_connection *connection = self->task.connection;
    cgw_loop *loop = connection->loop;
    cgw_spelling target;
    cgw_dialect_target(connection->dialect, &next->outbound->terminus, &target);
    cgw_encode_message(loop->message, next->outbound, connection->dialect, &target, loop->now.wall_ms);
    ssize_t size = pn_message_encode2(loop->message, &loop->encoded);
    if (size < 0) {
        conclude(next, CGW_NOT_TAKEN, &(cgw_fault){"the message cannot be written as AMQP"});
        return;
    }
    cgw_encode_priority(loop->encoded, next->outbound);
    /* A broker ends the link over a message above its limit, and with it those of other clients. */
    uint64_t most = pn_link_remote_max_message_size(self->link.pn);
    if (most && (uint64_t)size > most) {
        conclude(next, CGW_NOT_TAKEN,
                 &(cgw_fault){"the message is over the broker's size limit; lower limits.message_size"});
        return;
    }
    pn_delivery_set_context(cgw_link_new_delivery(&self->link), next);
    pn_link_send(self->link.pn, loop->encoded.start, (size_t)size);
    pn_link_advance(self->link.pn);
    next->weight = (size_t)size + DELIVERY_OVERHEAD;
    self->in_flight_weight += next->weight;
    self->has_sent = self->busy = true;
    move_before(next, &self->in_flight);
}

static bool can_send(const sender_link *self)
{
    return pn_link_credit(self->link.pn) > 0 && self->in_flight_weight < IN_FLIGHT_MAX;
}

static void send_waiting(sender_link *self)
{
    while (!cgw_list_is_empty(&self->waiting)) {
        bool is_dry_run = CGW_OWNER(self->waiting.next, dispatch, link)->outbound->form == CGW_FORM_NONE;
        if (!is_dry_run && !can_send(self))
            return;
        dispatch *next = CGW_OWNER(cgw_list_shift(&self->waiting), dispatch, link);
        if (is_dry_run)
            conclude(next, CGW_TAKEN, NULL);
        else
            transmit(self, next);
    }
}

static bool is_empty(const sender_link *self)
{
    return cgw_list_is_empty(&self->waiting) && cgw_list_is_empty(&self->in_flight);
}

static void sender_link_disconnected(cgw_task *task, const cgw_fault *fault)
{
    close_sender_link(CGW_OWNER(task, sender_link, task), CGW_MAYBE_TAKEN, fault);
}

static void opened(cgw_link *link)
{
    sender_link *self = link->owner;
    if (self->checking) {
        cgw_link_end(link, false);
        self->checking = false;
    } else {
        self->attached = true;
        cgw_count(&self->task.connection->stats->links, 1);
    }
    cgw_task_schedule(&self->task);
}

static void take_outcome(dispatch *sent, pn_delivery_t *delivery, const cgw_dialect *dialect)
{
    uint64_t outcome = pn_delivery_remote_state(delivery);
    /* RabbitMQ releases what it routes to no queue, which for a topic only means that nobody listens. */
    bool unheard = outcome == PN_RELEASED && sent->outbound &&
                   sent->outbound->terminus.kind == CGW_TERMINUS_TOPIC && dialect->managed;
    if (outcome == PN_ACCEPTED || unheard || !sent->outbound) {
        conclude(sent, CGW_TAKEN, NULL);
        return;
    }
    cgw_error what, why;
    const char *address = sent->outbound->terminus.address;
    if (outcome == PN_RELEASED)
        cgw_fail(&what, "the broker has nowhere to put a message for %s; check that the queue exists",
                 address);
    else
        cgw_fail(&what, "the broker %s a message for %s", outcome ? "rejected" : "gave no outcome for",
                 address);
    cgw_fault fault =
        cgw_diagnose_link(pn_disposition_condition(pn_delivery_remote(delivery)), what.text, &why);
    if (outcome == PN_RELEASED && dialect->managed) /* it was routed to no queue */
        fault.refusal = 404;
    conclude(sent, outcome ? CGW_NOT_TAKEN : CGW_MAYBE_TAKEN, &fault);
}

static void moved(cgw_link *link, pn_delivery_t *delivery)
{
    sender_link *self = link->owner;
    cgw_task_schedule(&self->task);
    dispatch *sent = delivery ? pn_delivery_get_context(delivery) : NULL;
    if (!sent || (!pn_delivery_settled(delivery) && pn_delivery_remote_state(delivery) < PN_ACCEPTED))
        return;
    self->in_flight_weight -= sent->weight;
    take_outcome(sent, delivery, self->task.connection->dialect);
    pn_delivery_set_context(delivery, NULL);
    pn_delivery_settle(delivery);
}

static void lost(cgw_link *link, pn_condition_t *why)
{
    sender_link *self = link->owner;
    bool missing = cgw_condition_is(why, "amqp:not-found");
    if (self->checking && !missing) { /* a user who may only write cannot look */
        self->checking = false;
        cgw_task_schedule(&self->task);
        return;
    }
    cgw_error what, text;
    cgw_fail(&what, "the broker %s the link for publishes%s%s", self->attached ? "ended" : "refused",
             *self->address ? " to " : "", self->address);
    cgw_fault fault = cgw_diagnose_link(why, what.text, &text);
    if (link->maybe_bystander)
        fault.refusal = 0;
    if (!self->has_sent) {
        refuse_sender_link(self, &fault);
        return;
    }
    /* The only message on its way must be the one that was refused; of several, any may have passed. */
    bool alone = self->in_flight.next == self->in_flight.prev;
    close_sender_link(self, fault.refusal && alone ? CGW_NOT_TAKEN : CGW_MAYBE_TAKEN, &fault);
}

static void attach(sender_link *self)
{
    cgw_link_plan plan = {
        self,          {opened, moved, lost},    .sends = !self->checking,
        .risky = true, .address = self->address, .capability = *self->address ? self->capability : NULL};
    if (!cgw_link_open(&self->link, &self->task.connection->sessions, plan))
        refuse_sender_link(self, &(cgw_fault){CGW_NO_SESSION_LEFT});
}

static void sender_link_work(cgw_task *task)
{
    sender_link *self = CGW_OWNER(task, sender_link, task);
    if (task->timer_fired) {
        self->idle = !self->busy;
        self->busy = false;
        cgw_task_set_timer(task, IDLE_MS);
    }
    if (!self->link.pn && !is_empty(self)) {
        attach(self);
        return;
    }
    if (self->attached)
        send_waiting(self);
    if (is_empty(self) && (self->idle || task->connection->retiring))
        close_sender_link(self, CGW_MAYBE_TAKEN, NULL);
}

/* A route may always have one link, however many the others keep busy. */
static bool make_room(cgw_sender *sender, uint64_t route)
{
    if (sender->sender_links.count < SENDER_LINKS_MAX)
        return true;
    bool has_link = false;
    CGW_MAP_EACH (sender_link, each, &sender->sender_links) {
        if (is_empty(each)) {
            close_sender_link(each, CGW_MAYBE_TAKEN, NULL);
            return true;
        }
        has_link |= each->route == route;
    }
    return !has_link;
}

static sender_link *open_sender_link(cgw_sender *sender, uint64_t route, char *key, const char *address,
                                     const cgw_spelling *target)
{
    sender_link *self = CGW_NEW(sender_link);
    *self = (sender_link){.task = {sender_link_work, sender_link_disconnected},
                          .sender = sender,
                          .route = route,
                          .address = cgw_strdup(address),
                          .capability = target->capability,
                          .checking = target->unchecked};
    self->key = key;
    cgw_list_init(&self->waiting);
    cgw_list_init(&self->in_flight);
    cgw_map_put(&sender->sender_links, cgw_text_of(key), self);
    cgw_task_join(&self->task, sender->task.connection);
    cgw_task_set_timer(&self->task, IDLE_MS);
    return self;
}

/* NULL if there are too many. */
static sender_link *sender_link_for(cgw_sender *sender, const cgw_outbound_message *outbound)
{
    const cgw_dialect *dialect = sender->task.connection->dialect;
    cgw_spelling target;
    cgw_dialect_target(dialect, &outbound->terminus, &target);
    const char *address = !*target.link && outbound->form == CGW_FORM_NONE ? target.to : target.link;
    char *key = cgw_format("%" PRIx64 " %d %s", outbound->route, *address ? (int)outbound->terminus.kind : 0,
                           address);
    sender_link *found = cgw_map_get(&sender->sender_links, cgw_text_of(key));
    if (!found && make_room(sender, outbound->route))
        return open_sender_link(sender, outbound->route, key, address, &target);
    free(key);
    return found;
}

static void sort(cgw_task *task)
{
    cgw_sender *self = CGW_OWNER(task, cgw_sender, task);
    if (!task->connection->dialect) {
        if (task->connection->retiring)
            conclude_all(&self->unsorted, CGW_NOT_TAKEN,
                         &(cgw_fault){"the broker is away", .of_broker = true});
        return;
    }
    for (cgw_list *link; (link = cgw_list_shift(&self->unsorted));) {
        dispatch *next = CGW_OWNER(link, dispatch, link);
        sender_link *chosen = sender_link_for(self, next->outbound);
        if (chosen) {
            next->sorted_to = chosen;
            cgw_list_append(&chosen->waiting, link);
            cgw_task_schedule(&chosen->task);
        } else {
            conclude(next, CGW_NOT_TAKEN, &(cgw_fault){"too many destinations are being sent to at once"});
        }
    }
}

cgw_sender *cgw_sender_new(cgw_amqp_connection *connection)
{
    cgw_sender *self = CGW_NEW(cgw_sender);
    cgw_list_init(&self->unsorted);
    self->task.work = sort;
    cgw_task_join(&self->task, connection);
    return self;
}

void cgw_sender_free(cgw_sender *sender)
{
    cgw_task_leave(&sender->task);
    cgw_map_free(&sender->sender_links);
    free(sender);
}

void cgw_sender_send(cgw_sender *sender, cgw_outbound_message *outbound)
{
    outbound->dispatch = CGW_NEW(dispatch);
    outbound->dispatch->outbound = outbound;
    cgw_list_append(&sender->unsorted, &outbound->dispatch->link);
    cgw_task_schedule(&sender->task);
}

static const char *what_it_waits_for(const dispatch *self)
{
    const sender_link *link = self->sorted_to;
    if (!link)
        return "a connection";
    if (self->weight)
        return "the message's outcome";
    if (!link->attached)
        return "the link for publishes to attach";
    return link->in_flight_weight < IN_FLIGHT_MAX ? "credit" : "the outcomes of earlier messages";
}

cgw_send_result cgw_sender_recall(cgw_outbound_message *outbound)
{
    dispatch *self = outbound->dispatch;
    outbound->waited_for = what_it_waits_for(self);
    outbound->dispatch = NULL;
    self->outbound = NULL;
    if (self->weight)
        return CGW_MAYBE_TAKEN;
    conclude(self, CGW_NOT_TAKEN, NULL);
    return CGW_NOT_TAKEN;
}
