#include "broker/amqp10/probe.h"

#include "broker/amqp10/connection_pool.h"
#include "broker/amqp10/diagnose.h"
#include "broker/amqp10/receiver.h"

enum { ANSWER_WAIT_MS = 10000 };

struct cgw_probe {
    cgw_connection_pool_calls calls;
    cgw_connection_pool *pool;
    cgw_broker_driver *driver;
    uint64_t broker;
    cgw_probe_peer peer;

    /* Of the question that is being asked. */
    cgw_consumer consumer;
    cgw_outbound_message outbound;
    cgw_management_call call;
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
static void receive(cgw_consumer *consumer, cgw_inbound_message *inbound)
{
    (void)consumer;
    (void)inbound;
}

static void outbound_done(cgw_outbound_message *outbound, cgw_send_result result, const cgw_fault *fault)
{
    cgw_probe *self = CGW_OWNER(outbound, cgw_probe, outbound);
    if (result != CGW_TAKEN)
        note_fault(self, fault);
    else
        self->answered = true;
}

static int64_t now_ms(const cgw_probe *self)
{
    return cgw_connection_pool_now(self->pool).us / 1000;
}

static const cgw_amqp_connection *connection_of(const cgw_probe *self)
{
    return cgw_connection_pool_get(self->pool, self->broker);
}

static void turn_until(cgw_probe *self, bool (*is_done)(const cgw_probe *self))
{
    int64_t deadline_ms = now_ms(self) + ANSWER_WAIT_MS;
    while (!is_done(self) && now_ms(self) < deadline_ms)
        cgw_connection_pool_turn(self->pool, deadline_ms);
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
    return self->answered || cgw_fail(err, "%s", cgw_diagnose_silence(connection_of(self)->broker));
}

bool cgw_probe_read(cgw_probe *probe, const cgw_terminus *terminus, cgw_error *err)
{
    cgw_receiver *receiver = probe->driver->open(probe->driver, probe->broker, terminus, &probe->consumer);
    bool good = await(probe, err);
    probe->driver->close(receiver);
    return good;
}

bool cgw_probe_write(cgw_probe *probe, const cgw_terminus *terminus, cgw_error *err)
{
    probe->outbound = (cgw_outbound_message){
        .broker = probe->broker, .terminus = *terminus, .form = CGW_FORM_NONE, .done = outbound_done};
    probe->driver->send(probe->driver, &probe->outbound);
    bool good = await(probe, err);
    if (probe->outbound.dispatch)
        probe->driver->recall(&probe->outbound);
    return good;
}

static bool has_checked_transformer(const cgw_probe *self)
{
    return cgw_connection_pool_transformer(self->pool, self->broker)->found != CGW_TRANSFORMER_UNCHECKED;
}

bool cgw_probe_transformer(cgw_probe *probe, bool *is_native, cgw_error *finding)
{
    turn_until(probe, has_checked_transformer);
    const cgw_transformer_check *check = cgw_connection_pool_transformer(probe->pool, probe->broker);
    if (check->found == CGW_TRANSFORMER_UNCHECKED)
        return cgw_fail(finding, "cannot tell which transformer it uses: %s",
                        cgw_diagnose_silence(connection_of(probe)->broker));
    *finding = check->finding;
    *is_native = check->found == CGW_TRANSFORMER_NATIVE;
    return check->found != CGW_TRANSFORMER_UNKNOWN;
}

static void described(cgw_management_call *call, const cgw_response *response)
{
    cgw_probe *self = CGW_OWNER(call, cgw_probe, call);
    self->answered = true;
    if (response->status == 200)
        cgw_buf_add(self->description, response->body);
    else
        note_fault(self, &response->fault);
}

bool cgw_probe_describe_queue(cgw_probe *probe, const cgw_terminus *terminus, cgw_buf *json, cgw_error *err)
{
    if (!connection_of(probe)->dialect)
        return cgw_fail(err, "%s", connection_of(probe)->fault.text);
    cgw_spelling source;
    cgw_dialect_source(probe->peer.dialect, terminus, &source);
    probe->description = json;
    probe->call.answered = described;
    cgw_management_ask(cgw_connection_pool_manager(probe->pool, probe->broker), &probe->call, "GET",
                       source.link, NULL);
    bool good = await(probe, err);
    cgw_management_cancel(&probe->call);
    return good;
}

static bool has_no_sessions(const cgw_probe *self)
{
    return !connection_of(self)->dialect || connection_of(self)->sessions.count == 0;
}

static bool ask_to_erase(cgw_probe *self, const cgw_terminus *terminus, bool *existed, cgw_error *err)
{
    cgw_receiver *receiver = self->driver->open(self->driver, self->broker, terminus, &self->consumer);
    cgw_receiver_erase(receiver);
    bool good = await(self, err);
    *existed = !self->fresh;
    self->driver->close(receiver);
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

cgw_probe *cgw_probe_connect(cgw_config *config, const cgw_broker *broker, const char *instance,
                             cgw_error *err)
{
    static const cgw_consumer_calls calls = {up, down, room, receive};
    cgw_probe *self = CGW_NEW(cgw_probe);
    *self = (cgw_probe){.calls.quiet = true, .broker = broker->id, .consumer.calls = &calls};
    self->pool = cgw_connection_pool_new(&self->calls, err);
    if (!self->pool) {
        free(self);
        return NULL;
    }
    self->driver = cgw_connection_pool_driver(self->pool);
    cgw_connection_pool_connect(self->pool, config, broker, instance);
    const cgw_amqp_connection *connection = cgw_connection_pool_get(self->pool, broker->id);
    while (!connection->dialect && !connection->failed_rounds)
        cgw_connection_pool_turn(self->pool, CGW_NEVER);
    if (!connection->dialect) {
        *err = connection->fault;
        cgw_probe_close(self);
        return NULL;
    }
    self->peer = (cgw_probe_peer){connection->product, connection->dialect, connection->detected,
                                  &cgw_amqp_connection_url(connection)->endpoint};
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
    cgw_connection_pool_free(probe->pool);
    free(probe);
}
