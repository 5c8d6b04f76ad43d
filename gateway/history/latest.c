#include "history/latest.h"

#include "base/alloc.h"

struct cgw_latest_slot {
    uint64_t sequence;
    cgw_message *message;
};

static size_t slot_after(const cgw_latest *latest, uint64_t sequence)
{
    size_t low = latest->oldest;
    size_t high = latest->used;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (latest->slots[middle].sequence <= sequence)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void drop(cgw_latest *latest, size_t at)
{
    cgw_message *gone = latest->slots[at].message;
    if (!gone)
        return;
    latest->slots[at].message = NULL;
    latest->count--;
    latest->bytes -= gone->size;
    cgw_index_remove(&latest->index, gone);
    if (latest->on_drop)
        latest->on_drop(latest, gone->sequence);
    cgw_message_unref(gone);
}

/* Closes up the empty slots, and leaves as many free as are in use. */
static void make_room(cgw_latest *latest)
{
    size_t kept = 0;
    for (size_t at = latest->oldest; at < latest->used; at++)
        if (latest->slots[at].message)
            latest->slots[kept++] = latest->slots[at];
    latest->oldest = 0;
    latest->used = kept;
    latest->capacity = 2 * kept + 16;
    latest->slots = cgw_resize(latest->slots, latest->capacity, sizeof *latest->slots);
}

void cgw_latest_put(cgw_latest *latest, cgw_message *message)
{
    const cgw_message *replaced = cgw_latest_find(latest, message->channel, message->recipient);
    cgw_index_add(&latest->index, message);
    if (replaced)
        drop(latest, slot_after(latest, replaced->sequence - 1));
    if (latest->used == latest->capacity)
        make_room(latest);
    latest->slots[latest->used++] = (struct cgw_latest_slot){message->sequence, cgw_message_ref(message)};
    latest->count++;
    latest->bytes += message->size;

    while (latest->count > CGW_LATEST_COUNT_MAX || latest->bytes > CGW_LATEST_BYTES_MAX)
        drop(latest, latest->oldest++);
}

cgw_message *cgw_latest_find(cgw_latest *latest, const char *channel, const char *recipient)
{
    return cgw_index_seek(&latest->index, recipient, channel, 0, false);
}

cgw_message *cgw_latest_after(const cgw_latest *latest, uint64_t sequence)
{
    for (size_t at = slot_after(latest, sequence); at < latest->used; at++)
        if (latest->slots[at].message)
            return latest->slots[at].message;
    return NULL;
}

void cgw_latest_clear(cgw_latest *latest)
{
    for (size_t at = latest->oldest; at < latest->used; at++)
        drop(latest, at);
    free(latest->slots);
    *latest = (cgw_latest){.on_drop = latest->on_drop};
}
