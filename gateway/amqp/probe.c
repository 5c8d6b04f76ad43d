#include "amqp/probe.h"

#include "amqp/cure.h"
#include "amqp/inlet.h"
#include "amqp/switchboard.h"

enum { ANSWER_WAIT_MS = 10000 };

struct cgw_probe {
    cgw_switchboard_calls calls;
    cgw_switchboard *board;
    cgw_wire *wire;
    uint64_t broker;
    cgw_probe_peer peer;

    /* Of the question that is being asked. */
    cgw_consumer consumer;
    cgw_inlet *inlet;
    cgw_shipment shipment;
    int room;
    bool answered, failed, fresh, gained_id;
    char *reply_to;
    cgw_error fault;
};

static cgw_probe *owner_of(cgw_consumer *consumer)
{
    return CGW_OWNER(consumer, cgw_probe, consumer);
}

static void note_fault(cgw_probe *self, const cgw_fault *fault)
{
    self->failed = true;
    cgw_fail(&self->fault, "%s", fault->text);
}

static void up(cgw_consumer *consumer, const cgw_attachment *attachment)
{
    cgw_probe *self = owner_of(consumer);
    self->answered = true;
    self->fresh = attachment->fresh;
    free(self->reply_to);
    self->reply_to = cgw_strdup(attachment->reply_to);
}

static void down(cgw_consumer *consumer, const cgw_fault *fault)
{
    note_fault(owner_of(consumer), fault);
}

static int room(cgw_consumer *consumer)
{
    return owner_of(consumer)->room;
}

static void receive(cgw_consumer *consumer, cgw_arrival *arrival)
{
    cgw_probe *self = owner_of(consumer);
    self->answered = true;
    self->gained_id = arrival->decode(arrival) && arrival->id.at;
    self->wire->settle(self->inlet, arrival->receipt, CGW_SETTLE_ACCEPT);
}

static void shipment_done(cgw_shipment *shipment, cgw_fate fate, const cgw_fault *fault)
{
    cgw_probe *self = CGW_OWNER(shipment, cgw_probe, shipment);
    if (fate != CGW_TAKEN)
        note_fault(self, fault);
    else if (shipment->form == CGW_FORM_NONE)
        self->answered = true;
}

static int64_t now_ms(const cgw_probe *self)
{
    return cgw_switchboard_now(self->board).us / 1000;
}

static bool await(cgw_probe *self, cgw_error *err)
{
    self->answered = self->failed = false;
    int64_t deadline_ms = now_ms(self) + ANSWER_WAIT_MS;
    while (!self->answered && !self->failed && now_ms(self) < deadline_ms)
        cgw_switchboard_turn(self->board, deadline_ms);
    if (self->shipment.dispatch)
        self->wire->recall(&self->shipment);
    if (self->failed)
        return cgw_fail(err, "%s", self->fault.text);
    const cgw_broker *broker = cgw_switchboard_uplink(self->board, self->broker)->broker;
    return self->answered || cgw_fail(err, "%s", cgw_cure_silence(broker));
}

static void open_inlet(cgw_probe *self, const cgw_terminus *terminus, int credit)
{
    self->room = credit;
    self->inlet = self->wire->open(self->wire, self->broker, terminus, &self->consumer);
}

static void send_shipment(cgw_probe *self, cgw_shipment shipment)
{
    self->shipment = shipment;
    self->shipment.broker = self->broker;
    self->shipment.done = shipment_done;
    self->wire->send(self->wire, &self->shipment);
}

bool cgw_probe_read(cgw_probe *probe, const cgw_terminus *terminus, cgw_error *err)
{
    open_inlet(probe, terminus, 0);
    bool good = await(probe, err);
    probe->wire->close(probe->inlet);
    return good;
}

bool cgw_probe_write(cgw_probe *probe, const cgw_terminus *terminus, cgw_error *err)
{
    send_shipment(probe, (cgw_shipment){.terminus = *terminus, .form = CGW_FORM_NONE});
    return await(probe, err);
}

bool cgw_probe_echo(cgw_probe *probe, bool *gained_id, cgw_error *err)
{
    open_inlet(probe, &(cgw_terminus){.kind = CGW_TERMINUS_REPLIES}, 1);
    bool good = await(probe, err);
    if (good) {
        send_shipment(probe, (cgw_shipment){.terminus = {CGW_TERMINUS_REPLIES, probe->reply_to},
                                            .form = CGW_FORM_TEXT,
                                            .body = CGW_TEXT("cometgw doctor"),
                                            .content_type = "text/plain"});
        good = await(probe, err);
    }
    *gained_id = probe->gained_id;
    probe->wire->close(probe->inlet);
    return good;
}

bool cgw_probe_erase(cgw_probe *probe, const cgw_terminus *terminus, bool *existed, cgw_error *err)
{
    open_inlet(probe, terminus, 0);
    cgw_inlet_erase(probe->inlet);
    bool good = await(probe, err);
    *existed = !probe->fresh;
    probe->wire->close(probe->inlet);
    return good;
}

cgw_probe *cgw_probe_connect(cgw_config *config, const cgw_broker *broker, const char *instance,
                             cgw_error *err)
{
    static const cgw_consumer_calls calls = {up, down, room, receive};
    cgw_probe *self = CGW_NEW(cgw_probe);
    *self = (cgw_probe){.calls.quiet = true, .broker = broker->id, .consumer.calls = &calls};
    self->board = cgw_switchboard_new(&self->calls, err);
    if (!self->board) {
        free(self);
        return NULL;
    }
    self->wire = cgw_switchboard_wire(self->board);
    cgw_switchboard_connect(self->board, config, broker, instance);
    const cgw_uplink *uplink = cgw_switchboard_uplink(self->board, broker->id);
    while (!uplink->dialect && !uplink->failed_rounds)
        cgw_switchboard_turn(self->board, CGW_NEVER);
    if (!uplink->dialect) {
        *err = uplink->fault;
        cgw_probe_close(self);
        return NULL;
    }
    self->peer = (cgw_probe_peer){uplink->product, uplink->dialect, uplink->detected};
    return self;
}

cgw_probe_peer cgw_probe_peer_of(const cgw_probe *probe)
{
    return probe->peer;
}

void cgw_probe_close(cgw_probe *probe)
{
    if (!probe)
        return;
    cgw_switchboard_free(probe->board);
    free(probe->reply_to);
    free(probe);
}
