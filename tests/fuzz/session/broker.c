#include <assert.h>

#include "world.h"

enum { RECEIVERS_MAX = 64, OUTBOUNDS_MAX = 8192 };

struct cgw_receiver {
    cgw_consumer *consumer; /* NULL while the place is free */
    bool is_private, up;
    char tags[256]; /* 1 for each that is unsettled */
};

static cgw_receiver receivers[RECEIVERS_MAX];
static cgw_outbound_message *outbounds[OUTBOUNDS_MAX];
static size_t outbound_count;
static char last_request[128];
static bool delivering_private;

static const cgw_dialect *dialect(cgw_broker_driver *driver, uint64_t broker)
{
    (void)driver, (void)broker;
    return cgw_dialect_get(CGW_DIALECT_ACTIVEMQ);
}

static cgw_receiver *open_receiver(cgw_broker_driver *driver, uint64_t broker, const cgw_terminus *terminus,
                                   cgw_consumer *consumer)
{
    (void)driver, (void)broker;
    cgw_receiver *receiver = receivers;
    while (receiver->consumer)
        receiver++;
    *receiver = (cgw_receiver){consumer, cgw_text_is(cgw_text_of(terminus->address), "private")};
    return receiver;
}

static void close_receiver(cgw_receiver *receiver)
{
    assert(receiver->consumer);
    *receiver = (cgw_receiver){0};
}

static void offer_credit(cgw_receiver *receiver)
{
    assert(receiver->consumer);
}

static void settle(cgw_receiver *receiver, cgw_delivery_tag *tag, cgw_settlement how)
{
    (void)how;
    assert(receiver->up && *(char *)tag);
    *(char *)tag = 0;
}

/* The answer never comes, which the router must survive. */
static void sync_receiver(cgw_receiver *receiver, uint64_t mark)
{
    assert(receiver->up && mark);
}

static void ship(cgw_broker_driver *driver, cgw_outbound_message *outbound)
{
    (void)driver;
    assert(outbound_count < OUTBOUNDS_MAX);
    outbounds[outbound_count++] = outbound;
    if (outbound->reply_to)
        strncpy(last_request, outbound->id, sizeof last_request - 1);
}

static cgw_send_result recall(cgw_outbound_message *outbound)
{
    size_t at = 0;
    while (at < outbound_count && outbounds[at] != outbound)
        at++;
    assert(at < outbound_count);
    outbounds[at] = outbounds[--outbound_count];
    return at % 2 ? CGW_NOT_TAKEN : CGW_MAYBE_TAKEN;
}

cgw_broker_driver broker_driver = {dialect, open_receiver, close_receiver, offer_credit,
                                   settle,  ship,          recall,         sync_receiver};

void broker_change_link(void)
{
    unsigned cut = choose(32);
    for (cgw_receiver *receiver = receivers; receiver < receivers + RECEIVERS_MAX; receiver++) {
        if (receiver->consumer && receiver - receivers == (ptrdiff_t)cut - 24) {
            *receiver = (cgw_receiver){receiver->consumer, receiver->is_private};
            receiver->consumer->calls->down(receiver->consumer, &(cgw_fault){"cut", .of_broker = true});
        } else if (receiver->consumer && !receiver->up) {
            receiver->up = true;
            receiver->consumer->calls->up(receiver->consumer, &(cgw_attachment){.reply_to = "replies"});
        }
    }
}

static bool decode(cgw_inbound_message *inbound)
{
    inbound->topic =
        CHOOSE("live.a", "live.b", "kept.a", "kept.b", "latest.a", "latest.b", "private", "exact.a");
    inbound->body = cgw_text_of(delivering_private ? "[\"for alice\"]" : "[1]");
    inbound->correlation_id = cgw_text_of(last_request);
    return true;
}

static bool header(cgw_inbound_message *inbound, const char *name, cgw_buf *json)
{
    (void)inbound, (void)name;
    cgw_buf_puts(json, "\"alice\"");
    return true;
}

void broker_deliver(void)
{
    cgw_receiver *receiver = &receivers[choose(10)];
    for (unsigned left = 1 + choose(2) * 12; left && receiver->up; left--) {
        char *tag = memchr(receiver->tags, 0, sizeof receiver->tags);
        if (!tag || receiver->consumer->calls->room(receiver->consumer) <= 0)
            return;
        *tag = 1;
        cgw_inbound_message inbound = {.tag = (cgw_delivery_tag *)tag, .decode = decode, .header = header};
        delivering_private = receiver->is_private;
        receiver->consumer->calls->receive(receiver->consumer, &inbound);
    }
}

void broker_answer_publish(void)
{
    if (!outbound_count)
        return;
    cgw_outbound_message *outbound = outbounds[--outbound_count];
    cgw_send_result result = (cgw_send_result)choose(3);
    outbound->done(outbound, result, result == CGW_TAKEN ? NULL : &(cgw_fault){.text = "refused"});
}

void broker_check_idle(void)
{
    assert(outbound_count == 0);
    for (const cgw_receiver *receiver = receivers; receiver < receivers + RECEIVERS_MAX; receiver++)
        assert(!memchr(receiver->tags, 1, sizeof receiver->tags));
}
