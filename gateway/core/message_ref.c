#include "core/message_ref.h"

#include <assert.h>

/* A ring that has grown past this is given back when it empties. */
enum { FIRST_CAPACITY = 4, KEPT_CAPACITY = 32 };

cgw_parcel *cgw_parcel_new(cgw_hub *hub, cgw_message *message)
{
    cgw_parcel *parcel = cgw_resize(NULL, 1, sizeof *parcel);
    *parcel = (cgw_parcel){.refs = 1, .message = cgw_message_hold(message), .hub = hub};
    int64_t bytes = (int64_t)message->json.len;
    cgw_count_own(&hub->post->queued[hub->worker], bytes);
    if (atomic_fetch_add(&message->queuing_workers, 1) == 0)
        cgw_count(&cgw_stats.queued_bytes, bytes);
    return parcel;
}

void cgw_parcel_release(cgw_parcel *parcel)
{
    if (--parcel->refs)
        return;
    int64_t bytes = (int64_t)parcel->message->json.len;
    cgw_count_own(&parcel->hub->post->queued[parcel->hub->worker], -bytes);
    if (atomic_fetch_sub(&parcel->message->queuing_workers, 1) == 1)
        cgw_count(&cgw_stats.queued_bytes, -bytes);
    cgw_message_release(parcel->message);
    free(parcel);
}

static void grow(cgw_queue *queue)
{
    uint32_t capacity = queue->capacity ? queue->capacity * 2 : FIRST_CAPACITY;
    cgw_entry *ring = cgw_resize(NULL, capacity, sizeof *ring);
    for (uint32_t i = 0; i < queue->count; i++)
        ring[i] = cgw_queue_at(queue, i);
    free(queue->ring);
    *queue = (cgw_queue){ring, 0, queue->count, capacity, queue->bytes};
}

void cgw_queue_push(cgw_queue *queue, cgw_entry entry)
{
    if (queue->count == queue->capacity)
        grow(queue);
    queue->ring[(queue->first + queue->count++) & (queue->capacity - 1)] = entry;
    queue->bytes += entry.parcel->message->json.len;
    entry.parcel->refs++;
}

cgw_entry cgw_queue_shift(cgw_queue *queue)
{
    assert(queue->count > 0);
    cgw_entry entry = cgw_queue_at(queue, 0);
    queue->first++;
    queue->bytes -= entry.parcel->message->json.len;
    if (--queue->count == 0 && queue->capacity > KEPT_CAPACITY) {
        free(queue->ring);
        *queue = (cgw_queue){0};
    }
    return entry;
}

void cgw_queue_free(cgw_queue *queue)
{
    while (queue->count)
        cgw_parcel_release(cgw_queue_shift(queue).parcel);
    free(queue->ring);
    *queue = (cgw_queue){0};
}
