#include "broker/amqp10/sender.h"

#include <inttypes.h>

#include "base/map.h"
#include "broker/amqp10/diagnose.h"
#include "broker/amqp10/encode.h"

enum {
    OUTLETS_MAX = 1000,
    /* Bytes on one link. Proton buffers without limit for a broker that gave credit and stopped reading. */
    IN_FLIGHT_MAX = 16 << 20,
    DELIVERY_OVERHEAD = 512,
    IDLE_MS = 30000,
};

/* A shipment on its way. One that is recalled after it left stays, until the broker answers. */
typedef struct cgw_dispatch {
    cgw_list link;
    cgw_shipment *shipment; /* NULL once recalled */
    size_t weight;          /* 0 until it is sent */
} dispatch;

struct cgw_shipper {
    cgw_agent agent;
    cgw_list unsorted;
    cgw_map outlets;
};

/* One sending link. */
typedef struct {
    cgw_agent agent;
    cgw_shipper *shipper;
    cgw_link link;
    char *key, *address;
    const char *capability;
    cgw_list waiting, in_flight;
    size_t in_flight_weight;
    bool checking; /* `link` is a receiver for now, to learn whether the queue exists */
    bool attached, has_sent;
    bool idle; /* nothing was sent for a whole turn of the timer */
    bool busy;
    cgw_timer timer;
} outlet;

static void conclude(dispatch *self, cgw_fate fate, const cgw_fault *fault)
{
    cgw_shipment *shipment = self->shipment;
    cgw_list_remove(&self->link);
    free(self);
    if (shipment) {
        shipment->dispatch = NULL;
        shipment->done(shipment, fate, fault);
    }
}

static void conclude_all(cgw_list *list, cgw_fate fate, const cgw_fault *fault)
{
    for (cgw_list *link; (link = cgw_list_shift(list));)
        conclude(CGW_OWNER(link, dispatch, link), fate, fault);
}

static void move_before(dispatch *self, cgw_list *place)
{
    cgw_list_remove(&self->link);
    cgw_list_append(place, &self->link);
}

/* Shipments that have not left go back to be sorted, ahead of newer ones. */
static void close_outlet(outlet *self, cgw_fate in_flight, const cgw_fault *fault)
{
    cgw_shipper *shipper = self->shipper;
    cgw_uplink *uplink = self->agent.uplink;
    cgw_list *newer = shipper->unsorted.next;
    CGW_LIST_EACH (link, &self->waiting)
        move_before(CGW_OWNER(link, dispatch, link), newer);
    cgw_agent_ring(&shipper->agent);
    conclude_all(&self->in_flight, in_flight, fault);
    cgw_link_end(&self->link, false);
    cgw_uplink_count_link(uplink, -self->attached);
    cgw_timer_cancel(&uplink->loop->timers, &self->timer);
    cgw_agent_leave(&self->agent);
    cgw_map_remove(&shipper->outlets, cgw_text_of(self->key));
    free(self->key);
    free(self->address);
    free(self);
}

static void refuse_outlet(outlet *self, const cgw_fault *fault)
{
    conclude_all(&self->waiting, CGW_NOT_TAKEN, fault);
    close_outlet(self, CGW_FATE_UNKNOWN, fault);
}

static void attach(outlet *self)
{
    cgw_link_plan plan = {.sends = !self->checking, .risky = true};
    if (!cgw_link_begin(&self->link, &self->agent.uplink->sessions, plan)) {
        refuse_outlet(self, &(cgw_fault){.text = CGW_NO_SESSION_LEFT});
        return;
    }
    pn_terminus_t *far_end = self->checking ? pn_link_source(self->link.pn) : pn_link_target(self->link.pn);
    if (*self->address)
        pn_terminus_set_address(far_end, self->address);
    if (*self->address && self->capability)
        pn_data_fill(pn_terminus_capabilities(far_end), "@T[s]", PN_SYMBOL, self->capability);
    cgw_link_open(&self->link);
}

static void transmit(outlet *self, dispatch *next)
{
    cgw_uplink *uplink = self->agent.uplink;
    cgw_loop *loop = uplink->loop;
    cgw_spelling target;
    cgw_dialect_target(uplink->dialect, &next->shipment->terminus, &target);
    cgw_encode_shipment(loop->message, next->shipment, uplink->dialect, &target, loop->now.wall_ms);
    ssize_t size = pn_message_encode2(loop->message, &loop->encoded);
    if (size < 0) {
        conclude(next, CGW_NOT_TAKEN, &(cgw_fault){.text = "the message cannot be written as AMQP"});
        return;
    }
    cgw_encode_priority(loop->encoded, next->shipment);
    /* A broker ends the link over a message above its limit, and with it those of other clients. */
    uint64_t most = pn_link_remote_max_message_size(self->link.pn);
    if (most && (uint64_t)size > most) {
        conclude(
            next, CGW_NOT_TAKEN,
            &(cgw_fault){.text = "the message is over the broker's size limit; lower limits.message_size"});
        return;
    }
    pn_delivery_set_context(cgw_link_new_delivery(&self->link, &uplink->sessions), next);
    pn_link_send(self->link.pn, loop->encoded.start, (size_t)size);
    pn_link_advance(self->link.pn);
    next->weight = (size_t)size + DELIVERY_OVERHEAD;
    self->in_flight_weight += next->weight;
    self->has_sent = self->busy = true;
    move_before(next, &self->in_flight);
}

static bool can_send(const outlet *self)
{
    return pn_link_credit(self->link.pn) > 0 && self->in_flight_weight < IN_FLIGHT_MAX;
}

static void send_waiting(outlet *self)
{
    while (!cgw_list_is_empty(&self->waiting)) {
        bool is_dry_run = CGW_OWNER(self->waiting.next, dispatch, link)->shipment->form == CGW_FORM_NONE;
        if (!is_dry_run && !can_send(self))
            return;
        dispatch *next = CGW_OWNER(cgw_list_shift(&self->waiting), dispatch, link);
        if (is_dry_run)
            conclude(next, CGW_TAKEN, NULL);
        else
            transmit(self, next);
    }
}

static bool is_empty(const outlet *self)
{
    return cgw_list_is_empty(&self->waiting) && cgw_list_is_empty(&self->in_flight);
}

static void outlet_work(cgw_agent *agent)
{
    outlet *self = CGW_OWNER(agent, outlet, agent);
    if (!self->link.pn && !is_empty(self)) {
        attach(self);
        return;
    }
    if (self->attached)
        send_waiting(self);
    if (is_empty(self) && (self->idle || agent->uplink->retiring))
        close_outlet(self, CGW_FATE_UNKNOWN, NULL);
}

static void outlet_cut_off(cgw_agent *agent, const cgw_fault *fault)
{
    outlet *self = CGW_OWNER(agent, outlet, agent);
    close_outlet(self, CGW_FATE_UNKNOWN, fault);
}

static void check_idle(cgw_timer *timer)
{
    outlet *self = CGW_OWNER(timer, outlet, timer);
    self->idle = !self->busy;
    self->busy = false;
    cgw_agent_ring(&self->agent);
    cgw_loop_after(self->agent.uplink->loop, timer, IDLE_MS);
}

static void opened(cgw_link *link)
{
    outlet *self = CGW_OWNER(link, outlet, link);
    if (self->checking) {
        cgw_link_end(link, false);
        self->checking = false;
    } else {
        self->attached = true;
        cgw_uplink_count_link(self->agent.uplink, 1);
    }
    cgw_agent_ring(&self->agent);
}

static void take_outcome(dispatch *sent, pn_delivery_t *delivery, const cgw_dialect *dialect)
{
    uint64_t outcome = pn_delivery_remote_state(delivery);
    /* RabbitMQ releases what it routes to no queue, which for a topic only means that nobody listens. */
    bool unheard = outcome == PN_RELEASED && sent->shipment &&
                   sent->shipment->terminus.kind == CGW_TERMINUS_TOPIC && dialect->managed;
    if (outcome == PN_ACCEPTED || unheard || !sent->shipment) {
        conclude(sent, CGW_TAKEN, NULL);
        return;
    }
    cgw_error what, why;
    const char *address = sent->shipment->terminus.address;
    if (outcome == PN_RELEASED)
        cgw_fail(&what, "the broker has nowhere to put a message for %s; check that the queue exists",
                 address);
    else
        cgw_fail(&what, "the broker %s a message for %s", outcome ? "rejected" : "gave no outcome for",
                 address);
    pn_condition_t *condition = pn_disposition_condition(pn_delivery_remote(delivery));
    cgw_cure_link(condition, what.text, &why);
    bool unrouted = outcome == PN_RELEASED && dialect->managed;
    conclude(sent, outcome ? CGW_NOT_TAKEN : CGW_FATE_UNKNOWN,
             &(cgw_fault){why.text, .refusal = unrouted ? 404 : cgw_cure_refusal(condition)});
}

static void moved(cgw_link *link, pn_delivery_t *delivery)
{
    outlet *self = CGW_OWNER(link, outlet, link);
    cgw_agent_ring(&self->agent);
    dispatch *sent = delivery ? pn_delivery_get_context(delivery) : NULL;
    if (!sent || (!pn_delivery_settled(delivery) && pn_delivery_remote_state(delivery) < PN_ACCEPTED))
        return;
    self->in_flight_weight -= sent->weight;
    take_outcome(sent, delivery, self->agent.uplink->dialect);
    pn_delivery_set_context(delivery, NULL);
    pn_delivery_settle(delivery);
}

static void lost(cgw_link *link, pn_condition_t *why)
{
    outlet *self = CGW_OWNER(link, outlet, link);
    bool missing = cgw_condition_is(why, "amqp:not-found");
    if (self->checking && !missing) { /* a user who may only write cannot look */
        self->checking = false;
        cgw_agent_ring(&self->agent);
        return;
    }
    cgw_error what, cure;
    cgw_fail(&what, "the broker %s the link for publishes%s%s", self->attached ? "ended" : "refused",
             *self->address ? " to " : "", self->address);
    cgw_cure_link(why, what.text, &cure);
    cgw_fault fault = {cure.text, .refusal = link->maybe_bystander ? 0 : cgw_cure_refusal(why)};
    if (!self->has_sent) {
        refuse_outlet(self, &fault);
        return;
    }
    /* The only message on its way must be the one that was refused; of several, any may have passed. */
    bool alone = self->in_flight.next == self->in_flight.prev;
    close_outlet(self, fault.refusal && alone ? CGW_NOT_TAKEN : CGW_FATE_UNKNOWN, &fault);
}

static bool make_room(cgw_shipper *shipper)
{
    if (shipper->outlets.count < OUTLETS_MAX)
        return true;
    CGW_MAP_EACH (outlet, each, &shipper->outlets) {
        if (is_empty(each)) {
            close_outlet(each, CGW_FATE_UNKNOWN, NULL);
            return true;
        }
    }
    return false;
}

static outlet *open_outlet(cgw_shipper *shipper, char *key, const char *address, const cgw_spelling *target)
{
    static const cgw_agent_calls agent_calls = {outlet_work, outlet_cut_off};
    static const cgw_link_calls link_calls = {opened, moved, lost};
    outlet *self = CGW_NEW(outlet);
    *self = (outlet){.shipper = shipper,
                     .link.calls = &link_calls,
                     .address = cgw_strdup(address),
                     .capability = target->capability,
                     .checking = target->unchecked,
                     .timer.fire = check_idle};
    self->key = key;
    cgw_list_init(&self->waiting);
    cgw_list_init(&self->in_flight);
    cgw_map_put(&shipper->outlets, cgw_text_of(key), self);
    cgw_agent_join(&self->agent, shipper->agent.uplink, &agent_calls);
    cgw_loop_after(shipper->agent.uplink->loop, &self->timer, IDLE_MS);
    return self;
}

/* NULL if there are too many. */
static outlet *outlet_for(cgw_shipper *shipper, const cgw_shipment *shipment)
{
    const cgw_dialect *dialect = shipper->agent.uplink->dialect;
    cgw_spelling target;
    cgw_dialect_target(dialect, &shipment->terminus, &target);
    const char *address = !*target.link && shipment->form == CGW_FORM_NONE ? target.to : target.link;
    char *key = cgw_format("%" PRIx64 " %d %s", dialect->fragile ? shipment->route : 0,
                           *address ? (int)shipment->terminus.kind : 0, address);
    outlet *found = cgw_map_get(&shipper->outlets, cgw_text_of(key));
    if (!found && make_room(shipper))
        return open_outlet(shipper, key, address, &target);
    free(key);
    return found;
}

static void sort(cgw_agent *agent)
{
    cgw_shipper *self = CGW_OWNER(agent, cgw_shipper, agent);
    if (!agent->uplink->dialect) {
        if (agent->uplink->retiring)
            conclude_all(&self->unsorted, CGW_NOT_TAKEN,
                         &(cgw_fault){"the broker is away", .of_broker = true});
        return;
    }
    for (cgw_list *link; (link = cgw_list_shift(&self->unsorted));) {
        dispatch *next = CGW_OWNER(link, dispatch, link);
        outlet *way = outlet_for(self, next->shipment);
        if (way) {
            cgw_list_append(&way->waiting, link);
            cgw_agent_ring(&way->agent);
        } else {
            conclude(next, CGW_NOT_TAKEN,
                     &(cgw_fault){.text = "too many destinations are being sent to at once"});
        }
    }
}

static void cut_off(cgw_agent *agent, const cgw_fault *fault)
{
    (void)fault;
    cgw_agent_ring(agent);
}

cgw_shipper *cgw_shipper_new(cgw_uplink *uplink)
{
    static const cgw_agent_calls calls = {sort, cut_off};
    cgw_shipper *self = CGW_NEW(cgw_shipper);
    cgw_list_init(&self->unsorted);
    cgw_agent_join(&self->agent, uplink, &calls);
    return self;
}

void cgw_shipper_free(cgw_shipper *shipper)
{
    cgw_agent_leave(&shipper->agent);
    cgw_map_free(&shipper->outlets);
    free(shipper);
}

void cgw_shipper_send(cgw_shipper *shipper, cgw_shipment *shipment)
{
    shipment->dispatch = CGW_NEW(dispatch);
    shipment->dispatch->shipment = shipment;
    cgw_list_append(&shipper->unsorted, &shipment->dispatch->link);
    cgw_agent_ring(&shipper->agent);
}

cgw_fate cgw_shipper_recall(cgw_shipment *shipment)
{
    dispatch *self = shipment->dispatch;
    shipment->dispatch = NULL;
    self->shipment = NULL;
    if (self->weight)
        return CGW_FATE_UNKNOWN;
    conclude(self, CGW_NOT_TAKEN, NULL);
    return CGW_NOT_TAKEN;
}
