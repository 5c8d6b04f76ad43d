/* message_handle.h: one worker's reference to a message, and queues of those. The worker's sessions share it
 * by a plain count, so a fan-out writes no memory that another thread uses. It also keeps each protocol's
 * encoding of the message, so that only the first subscriber pays for that. Private to core/. */
#pragma once

#include "core/manager_state.h"

typedef struct cgw_encoding {
    cgw_encoder *encoder; /* NULL until it is made */
    cgw_output bytes;
    bool was_deflated; /* though perhaps to no gain */
    struct cgw_encoding *next;
} cgw_encoding;

struct cgw_message_handle {
    uint32_t refs;
    bool needs_confirming; /* a queue's message, which the broker keeps until the client confirms it */
    bool replayed;
    bool is_position; /* a notice that only tells of `cursor` */
    cgw_message *message;
    uint64_t feed, delivery; /* `delivery` is the router's number for a queue's message, and else 0 */
    cgw_encoding encoding;
    cgw_cursor cursor;
    cgw_session_manager *manager;
    cgw_route_stats *stats; /* NULL for a notice, or for the news that no answer came */
};

/* Takes a reference to `message`, and counts it against limits.total_queued. */
cgw_message_handle *cgw_message_handle_new(cgw_session_manager *manager, cgw_message *message);
void cgw_message_handle_unref(cgw_message_handle *ref);
/* Appends the message as `encoder` writes it. Only the first call runs that, and only the first whose output
 * wants it compresses the result. */
void cgw_message_handle_write(cgw_message_handle *ref, cgw_encoder *encoder, cgw_output *output);

typedef struct {
    cgw_message_handle *ref;
    union {
        int64_t batch; /* of an unconfirmed delivery: the first batch that carried it */
        uint32_t tag;  /* of a waiting one: see cgw_terms */
    };
} cgw_entry;

/* A zeroed one is empty. */
typedef struct {
    cgw_entry *ring;
    uint32_t first, count, capacity;
    size_t bytes;
} cgw_queue;

static inline cgw_entry cgw_queue_at(const cgw_queue *queue, uint32_t index)
{
    return queue->ring[(queue->first + index) & (queue->capacity - 1)];
}

/* Takes a reference to the entry's handle. */
void cgw_queue_push(cgw_queue *queue, cgw_entry entry);
/* Removes the first entry, whose handle the caller must unref. */
cgw_entry cgw_queue_shift(cgw_queue *queue);
/* Leaves `queue` empty and usable. */
void cgw_queue_free(cgw_queue *queue);
