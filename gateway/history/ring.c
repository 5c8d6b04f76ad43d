#include "history/ring.h"

#include "base/clock.h"
#include "history/replay.h"

enum { FIRST_CAPACITY = 64, STEPS_A_TURN = 64 };

typedef struct {
    cgw_history history;
    cgw_retention retention;
    cgw_message **slots; /* by sequence, modulo `capacity` */
    size_t capacity;     /* a power of two */
    uint64_t oldest;     /* the first sequence that is still held */
    cgw_list reads;      /* jobs that wait their turn */
} ring;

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

static void trim(ring *self, int64_t now_ms)
{
    cgw_retention_trim(&self->retention, now_ms);
    release_before(self, self->retention.first);
}

static void append(ring *self, cgw_message *message)
{
    if (message->sequence - self->oldest == self->capacity)
        grow(self);
    *slot(self, message->sequence) = message;
    cgw_retention_add(&self->retention, message);
    trim(self, 0);
}

static void free_ring(ring *self)
{
    CGW_LIST_EACH (cgw_job, job, &self->reads, link) {
        cgw_replay_give_up(self->history.ipc, job->read);
        free(job);
    }
    release_before(self, self->retention.last.sequence + 1);
    cgw_retention_free(&self->retention);
    free(self->slots);
    free(self);
}

static void take_job(cgw_job job)
{
    ring *self = (ring *)job.history;
    if (job.kind == CGW_JOB_APPEND && job.append.message) {
        append(self, job.append.message);
    } else if (job.kind == CGW_JOB_READ &&
               !cgw_replay_answer(&self->retention, self->history.ipc, job.read, job.now_ms)) {
        cgw_job *waiting = memcpy(CGW_NEW(cgw_job), &job, sizeof job);
        cgw_list_append(&self->reads, &waiting->link);
    } else if (job.kind == CGW_JOB_SET_LIMITS) {
        cgw_retention_set_limits(&self->retention, &job.limits);
    } else if (job.kind == CGW_JOB_MARK_GAP) {
        cgw_retention_mark_gap(&self->retention, &self->retention.last, job.now_ms);
    } else if (job.kind == CGW_JOB_TICK) {
        trim(self, job.now_ms);
    } else if (job.kind == CGW_JOB_CLOSE) {
        free_ring(self);
    }
}

bool cgw_ring_work(cgw_history *history, int64_t now_ms, cgw_cursor *stored)
{
    ring *self = (ring *)history;
    for (int step = 0; step < STEPS_A_TURN && !cgw_list_is_empty(&self->reads); step++) {
        cgw_job *job = CGW_OWNER(cgw_list_shift(&self->reads), cgw_job, link);
        if (cgw_replay_answer(&self->retention, history->ipc, job->read, now_ms))
            free(job);
        else
            cgw_list_append(&self->reads, &job->link);
    }
    *stored = self->retention.last;
    return !cgw_list_is_empty(&self->reads);
}

cgw_history *cgw_ring_open(cgw_ipc *ipc, const cgw_route *route)
{
    static const cgw_retention_medium medium = {.peek = peek, .load = load};
    ring *self = CGW_NEW(ring);
    self->history = (cgw_history){take_job, ipc, route->id};
    self->capacity = FIRST_CAPACITY;
    self->slots = cgw_resize(NULL, self->capacity, sizeof(cgw_message *));
    self->oldest = 1;
    cgw_retention_init(&self->retention, &medium, route, cgw_clock_wall_ms());
    cgw_list_init(&self->reads);
    return &self->history;
}
