/* message_ref.h: parcels, and queues of them. A parcel is one worker's hold on a message: its sessions share
 * it by a plain count, so a fan-out touches no memory that another thread uses. */
#pragma once

#include "core/manager_state.h"

typedef struct {
    uint32_t refs;
    bool needs_confirming; /* it travels with a connect reply, and is sent again until it is confirmed */
    bool replayed;
    cgw_message *message;
    cgw_hub *hub;
    cgw_route_stats *stats; /* NULL for a notice */
    uint64_t feed, delivery;
    cgw_cursor cursor;
    size_t bare_len; /* for plain streams; 0 until one asks */
} cgw_parcel;

/* Takes its own hold on `message`, and counts it against limits.total_queued. */
cgw_parcel *cgw_parcel_new(cgw_hub *hub, cgw_message *message);
void cgw_parcel_release(cgw_parcel *parcel);

typedef struct {
    cgw_parcel *parcel;
    int64_t batch; /* the first one that carried it */
} cgw_entry;

/* A zeroed one is empty. */
typedef struct {
    cgw_entry *ring;
    uint32_t first, count, capacity;
    size_t bytes;
} cgw_queue;

static inline bool cgw_queue_is_empty(const cgw_queue *queue)
{
    return queue->count == 0;
}

static inline cgw_entry cgw_queue_at(const cgw_queue *queue, uint32_t index)
{
    return queue->ring[(queue->first + index) & (queue->capacity - 1)];
}

/* Takes its own hold on the parcel. */
void cgw_queue_push(cgw_queue *queue, cgw_entry entry);
/* Removes the first entry, and gives its hold to the caller. */
cgw_entry cgw_queue_shift(cgw_queue *queue);
/* Leaves `queue` empty and usable. */
void cgw_queue_free(cgw_queue *queue);
