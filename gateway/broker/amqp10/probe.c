#include "broker/amqp10/probe.h"

#include "broker/amqp10/connection_pool.h"
#include "broker/amqp10/diagnose.h"

enum { ANSWER_WAIT_MS = 10000, NAME_WAIT_ROUNDS = 7 /* three to six seconds */ };

struct cgw_probe {
    cgw_connection_pool_calls calls;
    cgw_connection_pool *pool;
    cgw_pooled_connection *pooled;
    cgw_amqp_connection *connection;
    cgw_probe_peer peer;

    /* Of the question that is being asked. */
    cgw_consumer consumer;
    cgw_outbound_message outbound;
    cgw_management_call call;
    cgw_buf *description;
    bool answered, fresh;
    cgw_error fault; /* empty unless it failed */
};

/* `fault` is NULL on success. */
static void answer(cgw_probe *self, const cgw_fault *fault)
{
    self->answered = true;
    if (fault)
        cgw_fail(&self->fault, "%s", fault->text);
}

static void up(cgw_consumer *consumer, const cgw_attachment *attachment)
{
    cgw_probe *self = CGW_OWNER(consumer, cgw_probe, consumer);
    self->fresh = attachment->fresh;
    answer(self, NULL);
}

static void down(cgw_consumer *consumer, const cgw_fault *fault)
{
    answer(CGW_OWNER(consumer, cgw_probe, consumer), fault);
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

static void sent(cgw_outbound_message *outbound, cgw_send_result result, const cgw_fault *fault)
{
    (void)result;
    answer(CGW_OWNER(outbound, cgw_probe, outbound), fault);
}

static void turn_until(cgw_probe *self, bool (*is_done)(const cgw_probe *self))
{
    const cgw_loop *loop = self->connection->loop;
    int64_t deadline_ms = cgw_loop_now_ms(loop) + ANSWER_WAIT_MS;
    while (!is_done(self) && cgw_loop_now_ms(loop) < deadline_ms)
        cgw_connection_pool_turn(self->pool, deadline_ms);
}

static bool has_answer(const cgw_probe *self)
{
    return self->answered;
}

static bool await(cgw_probe *self, cgw_error *err)
{
    self->answered = false;
    self->fault.text[0] = '\0';
    turn_until(self, has_answer);
    if (*self->fault.text)
        return cgw_fail(err, "%s", self->fault.text);
    return self->answered || cgw_fail(err, "%s", cgw_diagnose_silence(self->connection->broker));
}

static bool open_and_close(cgw_probe *self, const cgw_terminus *terminus, bool erase, cgw_error *err)
{
    cgw_receiver *receiver = cgw_receiver_open(&self->pooled->receivers, terminus, &self->consumer);
    if (erase)
        cgw_receiver_erase(receiver);
    bool good = await(self, err);
    cgw_receiver_close(receiver);
    return good;
}

bool cgw_probe_read(cgw_probe *probe, const cgw_terminus *terminus, cgw_error *err)
{
    return open_and_close(probe, terminus, false, err);
}

bool cgw_probe_write(cgw_probe *probe, const cgw_terminus *terminus, cgw_error *err)
{
    probe->outbound = (cgw_outbound_message){.terminus = *terminus, .form = CGW_FORM_NONE, .done = sent};
    cgw_sender_send(probe->pooled->sender, &probe->outbound);
    bool good = await(probe, err);
    if (probe->outbound.dispatch)
        cgw_sender_recall(&probe->outbound);
    return good;
}

static bool has_checked_transformer(const cgw_probe *self)
{
    return self->pooled->transformer.found != CGW_TRANSFORMER_UNCHECKED;
}

bool cgw_probe_transformer(cgw_probe *probe, bool *is_native, cgw_error *finding)
{
    turn_until(probe, has_checked_transformer);
    const cgw_transformer_check *check = &probe->pooled->transformer;
    if (check->found == CGW_TRANSFORMER_UNCHECKED)
        return cgw_fail(finding, "cannot tell which transformer it uses: %s",
                        cgw_diagnose_silence(probe->connection->broker));
    *finding = check->finding;
    *is_native = check->found == CGW_TRANSFORMER_NATIVE;
    return check->found != CGW_TRANSFORMER_UNKNOWN;
}

static void described(cgw_management_call *call, const cgw_response *response)
{
    cgw_probe *self = CGW_OWNER(call, cgw_probe, call);
    if (response->status == 200)
        cgw_buf_add(self->description, response->body);
    answer(self, response->status == 200 ? NULL : &response->fault);
}

bool cgw_probe_describe_queue(cgw_probe *probe, const cgw_terminus *terminus, cgw_buf *json, cgw_error *err)
{
    if (!probe->connection->dialect)
        return cgw_fail(err, "%s", probe->connection->fault.text);
    cgw_spelling source;
    cgw_dialect_source(probe->peer.dialect, terminus, &source);
    probe->description = json;
    probe->call.answered = described;
    cgw_management_ask(probe->pooled->receivers.management, &probe->call, "GET", source.link, NULL);
    bool good = await(probe, err);
    cgw_management_cancel(&probe->call);
    return good;
}

static bool has_no_sessions(const cgw_probe *self)
{
    return !self->connection->dialect || self->connection->sessions.count == 0;
}

/* Artemis allows a subscription one link at a time. And it answers a close before it deletes, so only asking
 * again shows whether it did. */
bool cgw_probe_erase(cgw_probe *probe, const cgw_terminus *terminus, bool *existed, cgw_error *err)
{
    bool is_artemis = probe->peer.dialect->id == CGW_DIALECT_ARTEMIS;
    if (is_artemis)
        turn_until(probe, has_no_sessions);
    if (!open_and_close(probe, terminus, true, err))
        return false;
    *existed = !probe->fresh;
    if (!is_artemis || !*existed)
        return true;
    if (!open_and_close(probe, terminus, true, err))
        return false;
    return probe->fresh ||
           cgw_fail(err,
                    "the broker kept the durable subscription %s; give the gateway's role "
                    "\"deleteDurableQueue\" in the <security-setting> that matches the address",
                    terminus->name);
}

/* A busy broker lets go of a gateway's name some time after that gateway has stopped. */
static bool has_given_up(const cgw_amqp_connection *connection)
{
    return connection->failed_rounds >=
           (strstr(connection->fault.text, CGW_NAME_IN_USE) ? NAME_WAIT_ROUNDS : 1);
}

cgw_probe *cgw_probe_connect(cgw_config *config, const cgw_broker *broker, const char *instance,
                             cgw_error *err)
{
    static const cgw_consumer_calls calls = {up, down, room, receive};
    cgw_probe *self = CGW_NEW(cgw_probe);
    *self = (cgw_probe){.calls.quiet = true, .consumer.calls = &calls};
    self->pool = cgw_connection_pool_new(&self->calls, err);
    if (!self->pool) {
        free(self);
        return NULL;
    }
    self->pooled = cgw_connection_pool_connect(self->pool, config, broker, instance);
    const cgw_amqp_connection *connection = self->connection = &self->pooled->connection;
    while (!connection->dialect && !has_given_up(connection))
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
