#include "amqp/probe.h"

#include "amqp/cure.h"
#include "amqp/inlet.h"
#include "amqp/switchboard.h"

enum {
    ANSWER_WAIT_MS = 10000,
    NAME_WAIT_ROUNDS = 7, /* three to six seconds */
};

struct cgw_probe {
    cgw_switchboard_calls calls;
    cgw_switchboard *board;
    cgw_wire *wire;
    uint64_t broker;
    cgw_probe_peer peer;

    /* Of the question that is being asked. */
    cgw_consumer consumer;
    cgw_shipment shipment;
    cgw_errand errand;
    cgw_buf *description;
    bool answered, failed, fresh;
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
}

static void down(cgw_consumer *consumer, const cgw_fault *fault)
{
    note_fault(owner_of(consumer), fault);
}

static int room(cgw_consumer *consumer)
{
    (void)consumer;
    return 0;
}

/* Only a broker that ignores credit gets here. The message goes back as the link closes. */
static void receive(cgw_consumer *consumer, cgw_arrival *arrival)
{
    (void)consumer;
    (void)arrival;
}

static void shipment_done(cgw_shipment *shipment, cgw_fate fate, const cgw_fault *fault)
{
    cgw_probe *self = CGW_OWNER(shipment, cgw_probe, shipment);
    if (fate != CGW_TAKEN)
        note_fault(self, fault);
    else
        self->answered = true;
}

static int64_t now_ms(const cgw_probe *self)
{
    return cgw_switchboard_now(self->board).us / 1000;
}

static const cgw_uplink *uplink_of(const cgw_probe *self)
{
    return cgw_switchboard_uplink(self->board, self->broker);
}

static void turn_until(cgw_probe *self, bool (*is_done)(const cgw_probe *self))
{
    int64_t deadline_ms = now_ms(self) + ANSWER_WAIT_MS;
    while (!is_done(self) && now_ms(self) < deadline_ms)
        cgw_switchboard_turn(self->board, deadline_ms);
}

static bool has_answer(const cgw_probe *self)
{
    return self->answered || self->failed;
}

static bool await(cgw_probe *self, cgw_error *err)
{
    self->answered = self->failed = false;
    turn_until(self, has_answer);
    if (self->failed)
        return cgw_fail(err, "%s", self->fault.text);
    return self->answered || cgw_fail(err, "%s", cgw_cure_silence(uplink_of(self)->broker));
}

bool cgw_probe_read(cgw_probe *probe, const cgw_terminus *terminus, cgw_error *err)
{
    cgw_inlet *inlet = probe->wire->open(probe->wire, probe->broker, terminus, &probe->consumer);
    bool good = await(probe, err);
    probe->wire->close(inlet);
    return good;
}

bool cgw_probe_write(cgw_probe *probe, const cgw_terminus *terminus, cgw_error *err)
{
    probe->shipment = (cgw_shipment){
        .broker = probe->broker, .terminus = *terminus, .form = CGW_FORM_NONE, .done = shipment_done};
    probe->wire->send(probe->wire, &probe->shipment);
    bool good = await(probe, err);
    if (probe->shipment.dispatch)
        probe->wire->recall(&probe->shipment);
    return good;
}

static bool has_checked_transformer(const cgw_probe *self)
{
    return cgw_switchboard_transformer(self->board, self->broker)->found != CGW_TRANSFORMER_UNCHECKED;
}

bool cgw_probe_transformer(cgw_probe *probe, bool *is_native, cgw_error *finding)
{
    turn_until(probe, has_checked_transformer);
    const cgw_transformer_check *check = cgw_switchboard_transformer(probe->board, probe->broker);
    if (check->found == CGW_TRANSFORMER_UNCHECKED)
        return cgw_fail(finding, "cannot tell which transformer it uses: %s",
                        cgw_cure_silence(uplink_of(probe)->broker));
    *finding = check->finding;
    *is_native = check->found == CGW_TRANSFORMER_NATIVE;
    return check->found != CGW_TRANSFORMER_UNKNOWN;
}

static void described(cgw_errand *errand, const cgw_response *response)
{
    cgw_probe *self = CGW_OWNER(errand, cgw_probe, errand);
    self->answered = true;
    if (response->status == 200)
        cgw_buf_add(self->description, response->body);
    else
        note_fault(self, &(cgw_fault){.text = response->fault});
}

bool cgw_probe_describe_queue(cgw_probe *probe, const cgw_terminus *terminus, cgw_buf *json, cgw_error *err)
{
    if (!uplink_of(probe)->dialect)
        return cgw_fail(err, "%s", uplink_of(probe)->fault.text);
    cgw_spelling source;
    cgw_dialect_source(probe->peer.dialect, terminus, &source);
    probe->description = json;
    probe->errand.answered = described;
    cgw_manager_ask(cgw_switchboard_manager(probe->board, probe->broker), &probe->errand, "GET", source.link,
                    "null");
    bool good = await(probe, err);
    cgw_errand_cancel(&probe->errand);
    return good;
}

static bool has_no_sessions(const cgw_probe *self)
{
    return !uplink_of(self)->dialect || uplink_of(self)->sessions.count == 0;
}

static bool ask_to_erase(cgw_probe *self, const cgw_terminus *terminus, bool *existed, cgw_error *err)
{
    cgw_inlet *inlet = self->wire->open(self->wire, self->broker, terminus, &self->consumer);
    cgw_inlet_erase(inlet);
    bool good = await(self, err);
    *existed = !self->fresh;
    self->wire->close(inlet);
    return good;
}

/* Artemis allows a subscription one link at a time. And it answers a close before it deletes, so only asking
 * again shows whether it did. */
bool cgw_probe_erase(cgw_probe *probe, const cgw_terminus *terminus, bool *existed, cgw_error *err)
{
    if (probe->peer.dialect->id != CGW_DIALECT_ARTEMIS)
        return ask_to_erase(probe, terminus, existed, err);
    turn_until(probe, has_no_sessions);
    bool remains = false;
    if (!ask_to_erase(probe, terminus, existed, err) ||
        (*existed && !ask_to_erase(probe, terminus, &remains, err)))
        return false;
    return !remains || cgw_fail(err,
                                "the broker kept the durable subscription %s; give the gateway's role "
                                "\"deleteDurableQueue\" in the <security-setting> that matches the address",
                                terminus->name);
}

/* A busy broker lets go of a gateway's name some time after that gateway has stopped. */
static bool has_given_up(const cgw_uplink *uplink)
{
    return uplink->failed_rounds >= (strstr(uplink->fault.text, CGW_NAME_IN_USE) ? NAME_WAIT_ROUNDS : 1);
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
    while (!uplink->dialect && !has_given_up(uplink))
        cgw_switchboard_turn(self->board, CGW_NEVER);
    if (!uplink->dialect) {
        *err = uplink->fault;
        cgw_probe_close(self);
        return NULL;
    }
    self->peer = (cgw_probe_peer){uplink->product, uplink->dialect, uplink->detected,
                                  &cgw_uplink_url(uplink)->endpoint};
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
    free(probe);
}
