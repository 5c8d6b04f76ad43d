/* ack.c: ACK and NACK. They settle a queue's messages. For a topic's there is nothing to settle. */
#include "base/hash.h"
#include "core/subscribe.h"
#include "protocol/stomp/commands.h"
#include "protocol/stomp/message.h"

#define NOT_HELD ((cgw_status){404, "the message is settled already or has gone back to the broker"})

/* What a frame names: from 1.2 on the `ack` of a MESSAGE, and before that its message-id. */
static cgw_stomp_unacked wanted_by(const char *id)
{
    cgw_text text = cgw_text_of(id), prefix = CGW_TEXT(CGW_STOMP_DELIVERY);
    size_t delivery = 0;
    if (cgw_text_starts(text, prefix) && !cgw_stomp_number(cgw_text_of(id + prefix.len), &delivery))
        delivery = 0;
    return (cgw_stomp_unacked){delivery, cgw_hash(text)};
}

static bool find(const cgw_stomp_subscription *subscription, cgw_stomp_unacked wanted, uint32_t *place)
{
    for (*place = 0; *place < subscription->unacked_count; ++*place)
        if (subscription->unacked[*place].delivery == wanted.delivery ||
            subscription->unacked[*place].message_id == wanted.message_id)
            return true;
    return false;
}

/* Each message has a call of its own. The frame's comes last, so that its RECEIPT speaks for them all. */
static void settle_through(cgw_stomp_call *call, cgw_stomp_subscription *subscription, uint32_t last,
                           cgw_settlement how)
{
    cgw_stomp_client *client = call->client;
    cgw_stomp_unacked *unacked = subscription->unacked;
    uint32_t first = subscription->ack == CGW_STOMP_ACK_CLIENT ? 0 : last;
    cgw_list_remove(&call->link);
    for (uint32_t i = first; i < last; i++) {
        cgw_stomp_call *earlier = cgw_stomp_call_new(client, NULL);
        earlier->completion.done = call->completion.done;
        cgw_settle(client->ref.session, unacked[i].delivery, how, &earlier->completion);
    }
    cgw_list_append(&client->calls, &call->link);
    uint64_t delivery = unacked[last].delivery;
    memmove(unacked + first, unacked + last + 1, (subscription->unacked_count - last - 1) * sizeof *unacked);
    subscription->unacked_count -= last + 1 - first;
    cgw_settle(client->ref.session, delivery, how, &call->completion);
}

/* Whether an id that no subscription holds is a topic's. A broker's own id does not show that, and may as
 * well be of a message that has gone back. */
static bool is_of_topic(const cgw_stomp_client *client, const char *id)
{
    if (!client->acks_topics || wanted_by(id).delivery)
        return false;
    return !client->gave_back || strcmp(id, CGW_STOMP_DELIVERY "0") == 0;
}

static void settle(cgw_stomp_call *call, cgw_settlement how)
{
    cgw_stomp_client *client = call->client;
    const char *id = cgw_stomp_header(&call->frame, "id"),
               *message_id = cgw_stomp_header(&call->frame, "message-id");
    if (!id && !message_id) {
        cgw_complete(&call->completion, (cgw_status){400, "an ACK or NACK needs an id or a message-id"});
        return;
    }
    if (!id || (message_id && client->version != CGW_STOMP_1_2))
        id = message_id;
    cgw_stomp_unacked wanted = wanted_by(id);
    const char *name = cgw_stomp_header(&call->frame, "subscription");
    cgw_stomp_subscription *named = name ? cgw_stomp_by_id(&client->subscriptions, name) : NULL;
    for (uint32_t i = 0, place; i < client->subscriptions.count; i++) {
        cgw_stomp_subscription *subscription = client->subscriptions.at[i].subscription;
        if ((!named || subscription == named) && find(subscription, wanted, &place)) {
            settle_through(call, subscription, place, how);
            return;
        }
    }
    bool needs_none = named ? !named->is_queue || named->ack == CGW_STOMP_ACK_AUTO : is_of_topic(client, id);
    cgw_complete(&call->completion, needs_none ? CGW_OK : NOT_HELD);
}

void cgw_stomp_ack(cgw_stomp_call *call)
{
    settle(call, CGW_SETTLE_ACCEPT);
}

void cgw_stomp_nack(cgw_stomp_call *call)
{
    settle(call, cgw_stomp_header_is(&call->frame, "requeue", "false") ? CGW_SETTLE_REJECT : CGW_SETTLE_FAIL);
}
