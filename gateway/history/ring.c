#include "history/ring.h"

#include "base/clock.h"
#include "history/reads.h"
#include "history/replay.h"

enum { FIRST_CAPACITY = 64 };

typedef struct {
    cgw_history history;
    cgw_retention retention;
    cgw_message **slots; /* by sequence, modulo `capacity` */
    size_t capacity;     /* a power of two */
    uint64_t oldest;     /* the first sequence that is still held */
    cgw_index index;
    cgw_reads reads;
} ring;

static ring *ring_of(cgw_retention *retention)
{
    return CGW_OWNER(retention, ring, retention);
}

static cgw_message **slot(const ring *self, uint64_t sequence)
{
    return &self->slots[sequence & (self->capacity - 1)];
}

static const cgw_message *peek(cgw_retention *retention, uint64_t sequence)
{
    return *slot(ring_of(retention), sequence);
}

static cgw_message *load(cgw_retention *retention, uint64_t sequence)
{
    return cgw_message_ref(*slot(ring_of(retention), sequence));
}

static bool seek(cgw_retention *retention, const char *recipient, const char *channel, uint64_t from,
                 bool backward, uint64_t *found)
{
    const cgw_message *message =
        cgw_index_seek(&ring_of(retention)->index, recipient, channel, from, backward);
    *found = message ? message->sequence : 0;
    return true;
}

static bool channel_after(cgw_retention *retention, const char *recipient, const char *name,
                          const char **found)
{
    *found = cgw_index_channel_after(&ring_of(retention)->index, recipient, name);
    return true;
}

static int64_t received_ms(cgw_retention *retention, uint64_t sequence)
{
    return peek(retention, sequence)->received_us / 1000;
}

static void release_trimmed(ring *self)
{
    for (; self->oldest < self->retention.first; self->oldest++) {
        cgw_index_remove(&self->index, *slot(self, self->oldest));
        cgw_message_unref(*slot(self, self->oldest));
    }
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

static void append(ring *self, cgw_message *message)
{
    if (message->sequence - self->oldest == self->capacity)
        grow(self);
    *slot(self, message->sequence) = message;
    cgw_index_add(&self->index, message);
    cgw_retention_add(&self->retention, message);
}

static void free_ring(ring *self)
{
    cgw_reads_give_up(&self->reads);
    cgw_index_clear(&self->index);
    for (uint64_t sequence = self->oldest; sequence <= self->retention.last.sequence; sequence++)
        cgw_message_unref(*slot(self, sequence));
    cgw_retention_free(&self->retention);
    free(self->slots);
    free(self);
}

static void take_job(cgw_job job)
{
    ring *self = (ring *)job.history;
    if (job.kind == CGW_JOB_APPEND && job.append.message) {
        append(self, job.append.message);
    } else if (job.kind == CGW_JOB_READ) {
        self->retention.now_ms = job.now_ms;
        if (!cgw_replay_answer_if_brief(&self->retention, self->history.ipc, job.read))
            cgw_reads_add(&self->reads, job.read);
    } else if (job.kind == CGW_JOB_CANCEL_READ) {
        cgw_reads_cancel(&self->reads, job.ticket);
    } else if (job.kind == CGW_JOB_SET_LIMITS) {
        cgw_retention_set_limits(&self->retention, &job.limits);
    } else if (job.kind == CGW_JOB_MARK_GAP) {
        cgw_retention_mark_gap(&self->retention, &self->retention.last, job.now_ms);
    } else if (job.kind == CGW_JOB_BACKDATE_GAP) {
        self->retention.gap.time_ms = job.now_ms;
    } else if (job.kind == CGW_JOB_TICK) {
        cgw_retention_set_clocks(&self->retention, job.now_ms, job.monotonic_ms);
    } else if (job.kind == CGW_JOB_CLOSE) {
        free_ring(self);
        return;
    }
    release_trimmed(self);
}

bool cgw_ring_has_work(cgw_history *history)
{
    ring *self = (ring *)history;
    return self->reads.by_ticket.count || cgw_retention_is_behind(&self->retention);
}

bool cgw_ring_work(cgw_history *history, int64_t now_ms, cgw_cursor *stored)
{
    ring *self = (ring *)history;
    self->retention.now_ms = now_ms;
    cgw_retention_work(&self->retention);
    cgw_reads_work(&self->reads, &self->retention);
    release_trimmed(self);
    *stored = self->retention.last;
    return cgw_ring_has_work(history);
}

void cgw_ring_retire(cgw_history *history)
{
    ring *self = (ring *)history;
    history->closed = true;
    cgw_reads_give_up(&self->reads);
    cgw_retention_set_limits(&self->retention, &(cgw_history_limits){0});
}

cgw_history *cgw_ring_open(cgw_ipc *ipc, const cgw_route *route)
{
    static const cgw_retention_medium medium = {peek, load, seek, channel_after, received_ms};
    ring *self = CGW_NEW(ring);
    self->history = (cgw_history){take_job, ipc, route->id};
    self->capacity = FIRST_CAPACITY;
    self->slots = cgw_resize(NULL, self->capacity, sizeof(cgw_message *));
    self->oldest = 1;
    cgw_retention_init(&self->retention, &medium, route, cgw_clock_wall_ms());
    cgw_reads_init(&self->reads, ipc);
    return &self->history;
}
