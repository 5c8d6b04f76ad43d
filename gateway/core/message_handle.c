#include "core/message_handle.h"

#include <assert.h>

#include "ipc/deflate.h"

/* A ring that has grown past this is given back when it empties. */
enum { FIRST_CAPACITY = 4, KEPT_CAPACITY = 32 };

cgw_message_handle *cgw_message_handle_new(cgw_session_manager *manager, cgw_message *message)
{
    cgw_message_handle *ref = cgw_resize(NULL, 1, sizeof *ref);
    *ref = (cgw_message_handle){.refs = 1, .message = cgw_message_ref(message), .manager = manager};
    int64_t bytes = (int64_t)message->size;
    cgw_count_own(&manager->ipc->queued[manager->worker], bytes);
    cgw_message_count_in(message);
    return ref;
}

void cgw_message_handle_unref(cgw_message_handle *ref)
{
    if (--ref->refs)
        return;
    int64_t bytes = (int64_t)ref->message->size;
    cgw_count_own(&ref->manager->ipc->queued[ref->manager->worker], -bytes);
    cgw_message_count_out(ref->message);
    cgw_output_free(&ref->encoding.bytes);
    for (cgw_encoding *more; (more = ref->encoding.next); free(more)) {
        ref->encoding.next = more->next;
        cgw_output_free(&more->bytes);
    }
    cgw_message_unref(ref->message);
    free(ref);
}

static cgw_encoding *encode(cgw_message_handle *ref, cgw_encoder *encoder)
{
    cgw_encoding *encoding = &ref->encoding;
    for (; encoding->encoder; encoding = encoding->next) {
        if (encoding->encoder == encoder)
            return encoding;
        if (!encoding->next)
            encoding->next = CGW_NEW(cgw_encoding);
    }
    encoding->encoder = encoder;
    encoder(&encoding->bytes, ref->message);
    return encoding;
}

void cgw_message_handle_write(cgw_message_handle *ref, cgw_encoder *encoder, cgw_output *output)
{
    cgw_encoding *encoding = encode(ref, encoder);
    /* Each replay has handles of its own, so a crowd that comes back would be compressed for one by one. */
    if (output->wants_deflated && !encoding->was_deflated && !ref->replayed) {
        encoding->was_deflated = true;
        cgw_deflate_message(&encoding->bytes);
    }
    cgw_output_append(output, &encoding->bytes);
}

/* Many sessions that share small messages hold more in their rings than in those, so a large ring counts
 * against limits.total_queued too. `sign` is 1 or -1. */
static void count_ring(cgw_session_manager *manager, uint32_t capacity, int64_t sign)
{
    if (capacity > KEPT_CAPACITY)
        cgw_count_queued(manager, sign * capacity * (int64_t)sizeof(cgw_entry));
}

static void grow(cgw_queue *queue, cgw_session_manager *manager)
{
    uint32_t capacity = queue->capacity ? queue->capacity * 2 : FIRST_CAPACITY;
    count_ring(manager, queue->capacity, -1);
    count_ring(manager, capacity, 1);
    cgw_entry *ring = cgw_resize(NULL, capacity, sizeof *ring);
    for (uint32_t i = 0; i < queue->count; i++)
        ring[i] = cgw_queue_at(queue, i);
    free(queue->ring);
    *queue = (cgw_queue){ring, 0, queue->count, capacity, queue->bytes};
}

void cgw_queue_push(cgw_queue *queue, cgw_entry entry)
{
    if (queue->count == queue->capacity)
        grow(queue, entry.ref->manager);
    queue->ring[(queue->first + queue->count++) & (queue->capacity - 1)] = entry;
    queue->bytes += entry.ref->message->size;
    entry.ref->refs++;
}

cgw_entry cgw_queue_shift(cgw_queue *queue)
{
    assert(queue->count > 0);
    cgw_entry entry = cgw_queue_at(queue, 0);
    queue->first++;
    queue->bytes -= entry.ref->message->size;
    if (--queue->count == 0 && queue->capacity > KEPT_CAPACITY) {
        count_ring(entry.ref->manager, queue->capacity, -1);
        free(queue->ring);
        *queue = (cgw_queue){0};
    }
    return entry;
}

void cgw_queue_free(cgw_queue *queue)
{
    while (queue->count)
        cgw_message_handle_unref(cgw_queue_shift(queue).ref);
    free(queue->ring);
    *queue = (cgw_queue){0};
}
