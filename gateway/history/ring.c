/* ring.c: a history in memory. All of it runs on the router's thread. */
#include "base/alloc.h"
#include "base/clock.h"
#include "history/backend.h"
#include "history/replay.h"

enum { FIRST_CAPACITY = 64 };

typedef struct {
    cgw_history history;
    cgw_retention retention;
    cgw_message **slots; /* by sequence, modulo `capacity` */
    size_t capacity;     /* a power of two */
    uint64_t oldest;     /* the first sequence that is still held */
} ring;

static ring *ring_of(cgw_history *history)
{
    return CGW_OWNER(history, ring, history);
}

static cgw_message **slot(const ring *self, uint64_t sequence)
{
    return &self->slots[sequence & (self->capacity - 1)];
}

static const cgw_message *peek(cgw_retention *retention, uint64_t sequence)
{
    return *slot(CGW_OWNER(retention, ring, retention), sequence);
}

static cgw_message *load(cgw_retention *retention, uint64_t sequence)
{
    return cgw_message_ref(*slot(CGW_OWNER(retention, ring, retention), sequence));
}

static void release_before(ring *self, uint64_t sequence)
{
    for (; self->oldest < sequence; self->oldest++)
        cgw_message_unref(*slot(self, self->oldest));
}

static void grow(ring *self)
{
    size_t capacity = 2 * self->capacity;
    cgw_message **slots = cgw_resize(NULL, capacity, sizeof(cgw_message *));
    for (uint64_t sequence = self->oldest; sequence <= self->retention.last.sequence; sequence++)
        slots[sequence & (capacity - 1)] = *slot(self, sequence);
    free(self->slots);
    self->slots = slots;
    self->capacity = capacity;
}

static void ring_tick(cgw_history *history, int64_t now_ms)
{
    ring *self = ring_of(history);
    cgw_retention_trim(&self->retention, now_ms);
    release_before(self, self->retention.first);
}

static void ring_append(cgw_history *history, cgw_message *message, const cgw_checkpoint *checkpoint)
{
    (void)checkpoint;
    if (!message)
        return;
    ring *self = ring_of(history);
    if (message->sequence - self->oldest == self->capacity)
        grow(self);
    *slot(self, message->sequence) = cgw_message_ref(message);
    cgw_retention_add(&self->retention, message);
    ring_tick(history, 0);
    cgw_retention_report(&self->retention, history->ipc, history->route_id, NULL);
}

static void ring_set_limits(cgw_history *history, const cgw_history_limits *limits)
{
    cgw_retention_set_limits(&ring_of(history)->retention, limits);
}

static void ring_mark_gap(cgw_history *history, int64_t now_ms)
{
    cgw_retention *retention = &ring_of(history)->retention;
    cgw_retention_mark_gap(retention, &retention->last, now_ms);
}

static void ring_read(cgw_history *history, cgw_event *read, int64_t now_ms)
{
    /* An unfinished read goes to the back of the router's mailbox, and so comes here again. */
    if (!cgw_replay_answer(&ring_of(history)->retention, history->ipc, read, now_ms))
        cgw_mailbox_post(history->ipc->router, read);
}

static void ring_close(cgw_history *history)
{
    ring *self = ring_of(history);
    release_before(self, self->retention.last.sequence + 1);
    cgw_retention_free(&self->retention);
    free(self->slots);
    free(self);
}

cgw_history *cgw_ring_open(cgw_ipc *ipc, const cgw_route *route)
{
    static const cgw_retention_medium medium = {.peek = peek, .load = load};
    static const cgw_history_backend backend = {
        .close = ring_close,
        .set_limits = ring_set_limits,
        .append = ring_append,
        .mark_gap = ring_mark_gap,
        .read = ring_read,
        .tick = ring_tick,
    };
    ring *self = CGW_NEW(ring);
    self->history = (cgw_history){&backend, ipc, route->id};
    self->capacity = FIRST_CAPACITY;
    self->slots = cgw_resize(NULL, self->capacity, sizeof(cgw_message *));
    self->oldest = 1;
    cgw_retention_init(&self->retention, &medium, route, cgw_clock_wall_ms());
    cgw_retention_report(&self->retention, ipc, route->id, NULL);
    return &self->history;
}
