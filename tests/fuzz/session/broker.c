#include <assert.h>

#include "world.h"

enum { INLETS_MAX = 64, SHIPMENTS_MAX = 8192 };

struct cgw_inlet {
    cgw_consumer *consumer; /* NULL while the place is free */
    bool is_private, up;
    char receipts[256]; /* 1 for each that is unsettled */
};

static cgw_inlet inlets[INLETS_MAX];
static cgw_shipment *shipments[SHIPMENTS_MAX];
static size_t shipment_count;
static char last_request[128];
static bool delivering_private;

static const cgw_dialect *dialect(cgw_wire *wire, uint64_t broker)
{
    (void)wire, (void)broker;
    return cgw_dialect_get(CGW_DIALECT_ACTIVEMQ);
}

static cgw_inlet *open_inlet(cgw_wire *wire, uint64_t broker, const cgw_terminus *terminus,
                             cgw_consumer *consumer)
{
    (void)wire, (void)broker;
    cgw_inlet *inlet = inlets;
    while (inlet->consumer)
        inlet++;
    *inlet = (cgw_inlet){consumer, cgw_text_is(cgw_text_of(terminus->address), "private")};
    return inlet;
}

static void close_inlet(cgw_inlet *inlet)
{
    assert(inlet->consumer);
    *inlet = (cgw_inlet){0};
}

static void nudge(cgw_inlet *inlet)
{
    assert(inlet->consumer);
}

static void settle(cgw_inlet *inlet, cgw_receipt *receipt, cgw_settlement how)
{
    (void)how;
    assert(inlet->up && *(char *)receipt);
    *(char *)receipt = 0;
}

/* The answer never comes, which the router must survive. */
static void sync_inlet(cgw_inlet *inlet, uint64_t mark)
{
    assert(inlet->up && mark);
}

static void ship(cgw_wire *wire, cgw_shipment *shipment)
{
    (void)wire;
    assert(shipment_count < SHIPMENTS_MAX);
    shipments[shipment_count++] = shipment;
    if (shipment->reply_to)
        strncpy(last_request, shipment->id, sizeof last_request - 1);
}

static cgw_fate recall(cgw_shipment *shipment)
{
    size_t at = 0;
    while (at < shipment_count && shipments[at] != shipment)
        at++;
    assert(at < shipment_count);
    shipments[at] = shipments[--shipment_count];
    return at % 2 ? CGW_NOT_TAKEN : CGW_FATE_UNKNOWN;
}

cgw_wire broker_wire = {dialect, open_inlet, close_inlet, nudge, settle, ship, recall, sync_inlet};

void broker_change_link(void)
{
    unsigned cut = choose(32);
    for (cgw_inlet *inlet = inlets; inlet < inlets + INLETS_MAX; inlet++) {
        if (inlet->consumer && inlet - inlets == (ptrdiff_t)cut - 24) {
            *inlet = (cgw_inlet){inlet->consumer, inlet->is_private};
            inlet->consumer->calls->down(inlet->consumer, &(cgw_fault){"cut", .of_broker = true});
        } else if (inlet->consumer && !inlet->up) {
            inlet->up = true;
            inlet->consumer->calls->up(inlet->consumer, &(cgw_attachment){.reply_to = "replies"});
        }
    }
}

static bool decode(cgw_arrival *arrival)
{
    arrival->topic =
        CHOOSE("live.a", "live.b", "kept.a", "kept.b", "latest.a", "latest.b", "private", "exact.a");
    arrival->body = cgw_text_of(delivering_private ? "[\"for alice\"]" : "[1]");
    arrival->correlation_id = cgw_text_of(last_request);
    return true;
}

static bool header(cgw_arrival *arrival, const char *name, cgw_buf *json)
{
    (void)arrival, (void)name;
    cgw_buf_puts(json, "\"alice\"");
    return true;
}

void broker_deliver(void)
{
    cgw_inlet *inlet = &inlets[choose(10)];
    for (unsigned left = 1 + choose(2) * 12; left && inlet->up; left--) {
        char *receipt = memchr(inlet->receipts, 0, sizeof inlet->receipts);
        if (!receipt || inlet->consumer->calls->room(inlet->consumer) <= 0)
            return;
        *receipt = 1;
        cgw_arrival arrival = {.receipt = (cgw_receipt *)receipt, .decode = decode, .header = header};
        delivering_private = inlet->is_private;
        inlet->consumer->calls->receive(inlet->consumer, &arrival);
    }
}

void broker_answer_publish(void)
{
    if (!shipment_count)
        return;
    cgw_shipment *shipment = shipments[--shipment_count];
    cgw_fate fate = (cgw_fate)choose(3);
    shipment->done(shipment, fate, fate == CGW_TAKEN ? NULL : &(cgw_fault){.text = "refused"});
}

void broker_check_idle(void)
{
    assert(shipment_count == 0);
    for (const cgw_inlet *inlet = inlets; inlet < inlets + INLETS_MAX; inlet++)
        assert(!memchr(inlet->receipts, 1, sizeof inlet->receipts));
}
