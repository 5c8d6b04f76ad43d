/* outbox.h: a session's deliveries, from the moment they are queued until its client has them. The core adds
 * them, and the session's protocol takes them out as fast as its client reads. */
#pragma once

#include "core/interface.h"

/* For protocols. A delivery is known by its place: 0 is the oldest of its queue. */
typedef enum { CGW_WAITING, CGW_UNCONFIRMED } cgw_outbox_queue;

uint32_t cgw_outbox_count(const cgw_session *session, cgw_outbox_queue queue);
/* Whether the next waiting delivery is of a broker queue that keeps it until the client confirms it. */
bool cgw_outbox_next_needs_confirming(const cgw_session *session);
/* Its cursor, whose `sequence` is 0 if its route has no history. */
cgw_cursor cgw_outbox_next_cursor(const cgw_session *session);
/* Whether it only tells of that cursor: see cgw_subscribe_follow_positions. */
bool cgw_outbox_next_is_position(const cgw_session *session);
/* Its message, which is lent until it leaves the outbox, and the tag of its subscription or 0. */
const cgw_message *cgw_outbox_next(const cgw_session *session, uint32_t *tag);
/* Drops it unsent. Not for a broker queue's. */
void cgw_outbox_skip(cgw_session *session);
/* Appends the next waiting delivery to `output`, as `encoder` writes it. With `batch` 0 it counts as
 * received. Otherwise it stays, unconfirmed, under that number, which must never go down. */
void cgw_outbox_send(cgw_session *session, cgw_encoder *encoder, cgw_output *output, int64_t batch);
/* Appends an unconfirmed delivery once more. */
void cgw_outbox_resend(cgw_session *session, uint32_t place, cgw_encoder *encoder, cgw_output *output);
/* The client has received every batch up to this one. */
void cgw_outbox_confirm(cgw_session *session, int64_t batch);

/* For the core. Past limits.queue_size, the session ends at the next flush. */
void cgw_outbox_add(cgw_session *session, cgw_message_handle *ref);
void cgw_outbox_add_tagged(cgw_session *session, cgw_message_handle *ref, uint32_t tag);
/* The same for a message that only this session gets. Takes the caller's reference to it. `stats` may be
 * NULL. */
void cgw_outbox_add_own(cgw_session *session, cgw_message *message, cgw_route_stats *stats);
/* Counts a message that its session will end without sending. */
void cgw_outbox_count_unsent(const cgw_message_handle *ref);
/* Tells a session that listens for notices. `more` is further JSON members, each after a comma. */
void cgw_outbox_notify(cgw_session *session, const char *event, const char *channel, const char *more);
/* The same for a crowd. `*shared` starts NULL, and holds the one copy until the caller unrefs it. */
void cgw_outbox_notify_each(cgw_session *session, const char *event, const char *channel, const char *more,
                            cgw_message_handle **shared);
/* Hands a broker queue's messages that were never sent back to the router. */
void cgw_outbox_give_back(cgw_session *session);
/* Forgets the messages of a feed that the router takes back by itself. */
void cgw_outbox_forget_feed(cgw_session *session, uint64_t feed);
void cgw_outbox_free(cgw_session *session);
