#include "amqp/hub.h"

#include <assert.h>

#include "amqp/inlet.h"
#include "amqp/shipper.h"
#include "base/clock.h"

struct cgw_hub {
    cgw_wire wire;
    cgw_loop loop;
    cgw_hub_calls *calls;
    cgw_list spokes;
    int64_t armed_ms; /* the proactor has only one timer */
};

/* One broker. */
typedef struct {
    cgw_connection connection;
    cgw_hub *hub;
    cgw_list in_hub;
    cgw_manager *manager;
    cgw_shipper *shipper;
} spoke;

static spoke *find_spoke(cgw_hub *hub, uint64_t broker)
{
    CGW_LIST_EACH (link, &hub->spokes) {
        spoke *each = CGW_OWNER(link, spoke, in_hub);
        if (each->connection.broker->id == broker && !each->connection.retiring)
            return each;
    }
    return NULL;
}

static spoke *spoke_of(cgw_wire *wire, uint64_t broker)
{
    spoke *found = find_spoke(CGW_OWNER(wire, cgw_hub, wire), broker);
    assert(found);
    return found;
}

static const cgw_dialect *dialect_of(cgw_wire *wire, uint64_t broker)
{
    return spoke_of(wire, broker)->connection.dialect;
}

static cgw_inlet *open_inlet(cgw_wire *wire, uint64_t broker, const cgw_terminus *terminus,
                             cgw_consumer *consumer)
{
    spoke *way = spoke_of(wire, broker);
    return cgw_inlet_open(&way->connection, way->manager, terminus, consumer);
}

static void send_parcel(cgw_wire *wire, cgw_parcel *parcel)
{
    cgw_shipper_send(spoke_of(wire, parcel->broker)->shipper, parcel);
}

static void changed(cgw_connection *connection)
{
    cgw_hub_calls *calls = CGW_OWNER(connection, spoke, connection)->hub->calls;
    if (calls->changed)
        calls->changed(calls, connection->broker->id);
}

void cgw_hub_connect(cgw_hub *hub, cgw_config *config, const cgw_broker *broker, const char *instance)
{
    hub->loop.message_size = (size_t)config->limits.message_size;
    if (find_spoke(hub, broker->id))
        return;
    spoke *self = CGW_NEW(spoke);
    cgw_connection_init(&self->connection, &hub->loop, config, broker, instance);
    self->connection.changed = changed;
    self->hub = hub;
    self->manager = cgw_manager_new(&self->connection);
    self->shipper = cgw_shipper_new(&self->connection);
    cgw_list_append(&hub->spokes, &self->in_hub);
}

static bool has_broker(const cgw_config *config, uint64_t id)
{
    for (size_t i = 0; config && i < config->broker_count; i++)
        if (config->brokers[i].id == id)
            return true;
    return false;
}

void cgw_hub_keep_only(cgw_hub *hub, const cgw_config *config)
{
    CGW_LIST_EACH (link, &hub->spokes) {
        cgw_connection *connection = &CGW_OWNER(link, spoke, in_hub)->connection;
        if (!connection->retiring && !has_broker(config, connection->broker->id))
            cgw_connection_retire(connection);
    }
}

static void prepare_spokes(cgw_hub *hub)
{
    CGW_LIST_EACH (link, &hub->spokes) {
        spoke *each = CGW_OWNER(link, spoke, in_hub);
        cgw_connection_prepare(&each->connection);
        if (!cgw_connection_is_over(&each->connection))
            continue;
        cgw_manager_free(each->manager);
        cgw_shipper_free(each->shipper);
        cgw_connection_destroy(&each->connection);
        cgw_list_remove(link);
        free(each);
    }
}

static void arm(cgw_hub *hub, int64_t deadline_ms)
{
    int64_t own_ms = cgw_timers_next(&hub->loop.timers);
    if (own_ms < deadline_ms)
        deadline_ms = own_ms;
    if (deadline_ms >= hub->armed_ms)
        return;
    hub->armed_ms = deadline_ms;
    int64_t wait_ms = deadline_ms - cgw_clock_ms();
    pn_proactor_set_timeout(hub->loop.proactor, (pn_millis_t)(wait_ms < 0           ? 0
                                                              : wait_ms < INT32_MAX ? wait_ms
                                                                                    : INT32_MAX));
}

static cgw_moment read_clocks(void)
{
    return (cgw_moment){cgw_clock_us(), cgw_clock_wall_ms()};
}

static bool handle_batch(cgw_hub *hub, pn_event_batch_t *batch)
{
    pn_connection_t *pn = NULL; /* a batch is about one connection, or about the proactor */
    bool interrupted = false;
    for (pn_event_t *event; (event = pn_event_batch_next(batch));) {
        pn = pn_event_connection(event);
        if (pn && pn_connection_get_context(pn))
            cgw_connection_handle(pn_connection_get_context(pn), event);
        else if (pn_event_type(event) == PN_PROACTOR_INTERRUPT)
            interrupted = true;
        else if (pn_event_type(event) == PN_PROACTOR_TIMEOUT)
            hub->armed_ms = CGW_NEVER;
    }
    if (pn && pn_connection_get_context(pn))
        cgw_connection_flush(pn_connection_get_context(pn));
    return interrupted;
}

bool cgw_hub_turn(cgw_hub *hub, int64_t deadline_ms)
{
    prepare_spokes(hub);
    arm(hub, deadline_ms);
    pn_event_batch_t *batch = pn_proactor_wait(hub->loop.proactor);
    hub->loop.now = read_clocks();
    if (hub->calls->woke)
        hub->calls->woke(hub->calls, hub->loop.now);
    cgw_timers_run(&hub->loop.timers, cgw_loop_now_ms(&hub->loop));
    bool interrupted = handle_batch(hub, batch);
    pn_proactor_done(hub->loop.proactor, batch);
    prepare_spokes(hub);
    return interrupted;
}

void cgw_hub_interrupt(void *hub)
{
    pn_proactor_interrupt(((cgw_hub *)hub)->loop.proactor);
}

cgw_wire *cgw_hub_wire(cgw_hub *hub)
{
    return &hub->wire;
}

cgw_moment cgw_hub_now(const cgw_hub *hub)
{
    return hub->loop.now;
}

const cgw_connection *cgw_hub_connection(cgw_hub *hub, uint64_t broker)
{
    return &spoke_of(&hub->wire, broker)->connection;
}

cgw_hub *cgw_hub_new(cgw_hub_calls *calls, cgw_error *err)
{
    pn_proactor_t *proactor = pn_proactor();
    if (!proactor) {
        cgw_fail(err, "cannot start the event loop for brokers; raise the limit on open files");
        return NULL;
    }
    cgw_hub *hub = CGW_NEW(cgw_hub);
    hub->wire = (cgw_wire){dialect_of,       open_inlet,  cgw_inlet_close,   cgw_inlet_nudge,
                           cgw_inlet_settle, send_parcel, cgw_shipper_recall};
    hub->loop = (cgw_loop){
        .proactor = proactor, .now = read_clocks(), .quiet = calls->quiet, .message = pn_message()};
    hub->calls = calls;
    hub->armed_ms = CGW_NEVER;
    cgw_list_init(&hub->spokes);
    return hub;
}

void cgw_hub_free(cgw_hub *hub)
{
    static cgw_hub_calls no_calls;
    hub->calls = &no_calls;
    cgw_hub_keep_only(hub, NULL);
    prepare_spokes(hub);
    while (!cgw_list_is_empty(&hub->spokes))
        cgw_hub_turn(hub, CGW_NEVER);
    cgw_loop *loop = &hub->loop;
    pn_proactor_free(loop->proactor);
    pn_message_free(loop->message);
    free(loop->encoded.start);
    cgw_buf_free(&loop->received);
    cgw_decoder_free(&loop->decoder);
    cgw_timers_free(&loop->timers);
    free(hub);
}
