#include "history/latest.h"

#include "base/alloc.h"

typedef struct {
    cgw_message *message;
    size_t key_len;
    char key[];
} entry;

struct cgw_latest_slot {
    uint64_t sequence;
    entry *entry;
};

static cgw_text key_of(cgw_latest *latest, const char *channel, const char *recipient)
{
    latest->key.len = 0;
    cgw_buf_puts(&latest->key, channel);
    if (recipient) {
        cgw_buf_putc(&latest->key, '\0');
        cgw_buf_puts(&latest->key, recipient);
    }
    return cgw_buf_text(&latest->key);
}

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
    entry *gone = latest->slots[at].entry;
    if (!gone)
        return;
    latest->slots[at].entry = NULL;
    latest->bytes -= gone->message->size;
    cgw_map_remove(&latest->by_key, (cgw_text){gone->key, gone->key_len});
    if (latest->on_drop)
        latest->on_drop(latest, gone->message->sequence);
    cgw_message_unref(gone->message);
    free(gone);
}

/* Closes up the empty slots, and leaves as many free as are in use. */
static void make_room(cgw_latest *latest)
{
    size_t kept = 0;
    for (size_t at = latest->oldest; at < latest->used; at++)
        if (latest->slots[at].entry)
            latest->slots[kept++] = latest->slots[at];
    latest->oldest = 0;
    latest->used = kept;
    latest->capacity = 2 * kept + 16;
    latest->slots = cgw_resize(latest->slots, latest->capacity, sizeof *latest->slots);
}

void cgw_latest_put(cgw_latest *latest, cgw_message *message)
{
    const cgw_message *replaced = cgw_latest_find(latest, message->channel, message->recipient);
    if (replaced)
        drop(latest, slot_after(latest, replaced->sequence - 1));
    if (latest->used == latest->capacity)
        make_room(latest);

    cgw_text key = key_of(latest, message->channel, message->recipient);
    entry *added = cgw_alloc(sizeof *added + key.len);
    added->message = cgw_message_ref(message);
    added->key_len = key.len;
    memcpy(added->key, key.at, key.len);
    cgw_map_put(&latest->by_key, (cgw_text){added->key, key.len}, added);
    latest->slots[latest->used++] = (struct cgw_latest_slot){message->sequence, added};
    latest->bytes += message->size;

    while (latest->by_key.count > CGW_LATEST_COUNT_MAX || latest->bytes > CGW_LATEST_BYTES_MAX)
        drop(latest, latest->oldest++);
}

cgw_message *cgw_latest_find(cgw_latest *latest, const char *channel, const char *recipient)
{
    const entry *found = cgw_map_get(&latest->by_key, key_of(latest, channel, recipient));
    return found ? found->message : NULL;
}

cgw_message *cgw_latest_after(const cgw_latest *latest, uint64_t sequence)
{
    for (size_t at = slot_after(latest, sequence); at < latest->used; at++)
        if (latest->slots[at].entry)
            return latest->slots[at].entry->message;
    return NULL;
}

void cgw_latest_clear(cgw_latest *latest)
{
    for (size_t at = latest->oldest; at < latest->used; at++)
        drop(latest, at);
    cgw_map_free(&latest->by_key);
    cgw_buf_free(&latest->key);
    free(latest->slots);
    *latest = (cgw_latest){.on_drop = latest->on_drop};
}
