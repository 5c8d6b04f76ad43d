/* outbox.h: a session's deliveries, from the moment they are queued until they are confirmed. */
#pragma once

#include "core/message_ref.h"

typedef struct {
    cgw_queue waiting;
    cgw_queue unconfirmed;
    size_t prefetched_bytes; /* of a broker queue's messages, which `prefetch` bounds instead of queue_size */
    int64_t batch;           /* the number of the last connect reply */
    bool overflowed;
    /* A response with deliveries may still be on its way, and a stream must not overtake it. */
    bool in_transit;
} cgw_outbox;

static inline size_t cgw_outbox_bytes(const cgw_outbox *outbox)
{
    return outbox->waiting.bytes + outbox->unconfirmed.bytes;
}

/* Past limits.queue_size, the session ends at the next flush. */
void cgw_outbox_add(cgw_session *session, cgw_parcel *parcel);
/* The same for a message that only this session gets. Releases `message`. */
void cgw_outbox_add_own(cgw_session *session, cgw_message *message);
/* Tells a session that listens for notices. `more` is further JSON members, each after a comma. */
void cgw_outbox_notify(cgw_session *session, const char *event, const char *channel, const char *more);

/* Writes to the session's stream whatever may travel without a connect reply. */
void cgw_outbox_push(cgw_session *session);
/* Whether anything waits that must travel with a connect reply. */
bool cgw_outbox_wants_connect(const cgw_session *session);
/* Adds those deliveries to an array, the unconfirmed ones first, as the next batch. */
void cgw_outbox_fill_batch(cgw_session *session, cgw_output *output);
/* The client has received every batch up to this one. */
void cgw_outbox_confirm(cgw_session *session, int64_t batch);

/* Hands a broker queue's messages that were never sent back to the router. */
void cgw_outbox_give_back(cgw_session *session);
/* Forgets the messages of a feed that the router takes back by itself. */
void cgw_outbox_forget_feed(cgw_session *session, uint64_t feed);
void cgw_outbox_free(cgw_session *session);
