#include "auth/fair_queue.h"

#include "base/hash.h"
#include "ipc/shares.h"

/* A user or an address, for as long as questions of theirs wait. */
typedef struct cgw_asker {
    cgw_list link;
    cgw_list entries;
    size_t count;
    uint64_t id;
} asker;

typedef struct {
    cgw_list link, in_asker;
    asker *asker;
    cgw_auth_event *question;
} entry;

void cgw_fair_queue_init(cgw_fair_queue *queue, size_t capacity)
{
    *queue = (cgw_fair_queue){.capacity = capacity};
    cgw_list_init(&queue->entries);
    cgw_list_init(&queue->askers);
}

static asker *asker_of(cgw_fair_queue *queue, const cgw_auth_event *question)
{
    uint64_t id = cgw_hash(question->identity ? cgw_text_of(question->identity->user)
                                              : cgw_address_bytes(&question->address));
    asker *self = cgw_map_get(&queue->askers_by_id, CGW_KEY(id));
    if (self)
        return self;
    self = CGW_NEW(asker);
    self->id = id;
    cgw_list_init(&self->entries);
    cgw_list_append(&queue->askers, &self->link);
    cgw_map_put(&queue->askers_by_id, CGW_KEY(self->id), self);
    return self;
}

static cgw_auth_event *take(cgw_fair_queue *queue, entry *self)
{
    cgw_auth_event *question = self->question;
    cgw_list_remove(&self->link);
    cgw_list_remove(&self->in_asker);
    queue->count--;
    if (--self->asker->count == 0) {
        if (queue->longest == self->asker)
            queue->longest = NULL;
        cgw_list_remove(&self->asker->link);
        free(cgw_map_remove(&queue->askers_by_id, CGW_KEY(self->asker->id)));
    }
    free(self);
    return question;
}

cgw_auth_event *cgw_fair_queue_add(cgw_fair_queue *queue, cgw_auth_event *question)
{
    entry *self = CGW_NEW(entry);
    *self = (entry){.asker = asker_of(queue, question), .question = question};
    cgw_list_append(&self->asker->entries, &self->in_asker);
    cgw_list_append(&queue->entries, &self->link);
    self->asker->count++;
    if (!queue->longest || self->asker->count >= queue->longest->count)
        queue->longest = self->asker;
    if (++queue->count <= queue->capacity)
        return NULL;
    return take(queue, CGW_OWNER(queue->longest->entries.prev, entry, in_asker));
}

cgw_auth_event *cgw_fair_queue_shift(cgw_fair_queue *queue)
{
    if (!queue->count)
        return NULL;
    asker *next = CGW_OWNER(cgw_list_shift(&queue->askers), asker, link);
    cgw_list_append(&queue->askers, &next->link);
    return take(queue, CGW_OWNER(next->entries.next, entry, in_asker));
}

cgw_auth_event *cgw_fair_queue_shift_late(cgw_fair_queue *queue, int64_t now_ms)
{
    entry *oldest = queue->count ? CGW_OWNER(queue->entries.next, entry, link) : NULL;
    return oldest && oldest->question->deadline_ms <= now_ms ? take(queue, oldest) : NULL;
}

void cgw_fair_queue_free(cgw_fair_queue *queue)
{
    while (queue->count)
        cgw_event_free(&cgw_fair_queue_shift(queue)->head);
    cgw_map_free(&queue->askers_by_id);
}
