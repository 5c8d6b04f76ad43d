/* A treap, with a node for each recipient and channel. libc's trees cannot find a name's successor. */
#include "history/index.h"

#include <assert.h>

#include "base/alloc.h"
#include "base/hash.h"

typedef struct cgw_index_node {
    struct cgw_index_node *left, *right;
    uint32_t priority;
    uint32_t start, end, capacity; /* never empty, as the names are those of its messages */
    cgw_message *messages[];       /* oldest first */
} node;

static const cgw_message *newest(const node *self)
{
    return self->messages[self->end - 1];
}

static int compare(const char *recipient, const char *channel, const node *with)
{
    const cgw_message *other = newest(with);
    int order = recipient && other->recipient ? strcmp(recipient, other->recipient)
                                              : (recipient != NULL) - (other->recipient != NULL);
    return order ? order : strcmp(channel, other->channel);
}

/* The link to the node, which is NULL if there is none. */
static node **find(cgw_index *index, const char *recipient, const char *channel)
{
    node **link = &index->root;
    for (int order; *link && (order = compare(recipient, channel, *link));)
        link = order < 0 ? &(*link)->left : &(*link)->right;
    return link;
}

static void insert(cgw_index *index, cgw_message *message)
{
    node *added = cgw_resize(NULL, 1, sizeof *added + sizeof(cgw_message *));
    *added = (node){.priority = (uint32_t)cgw_hash(CGW_KEY(message->sequence)), .end = 1, .capacity = 1};
    added->messages[0] = message;
    node **link = &index->root;
    while (*link && (*link)->priority > added->priority)
        link = compare(message->recipient, message->channel, *link) < 0 ? &(*link)->left : &(*link)->right;

    node **lower = &added->left, **higher = &added->right;
    for (node *rest = *link; rest;) {
        if (compare(message->recipient, message->channel, rest) < 0) {
            *higher = rest;
            higher = &rest->left;
            rest = rest->left;
        } else {
            *lower = rest;
            lower = &rest->right;
            rest = rest->right;
        }
    }
    *lower = *higher = NULL;
    *link = added;
}

static void erase(node **link)
{
    node *lower = (*link)->left, *higher = (*link)->right;
    free(*link);
    while (lower && higher) {
        if (lower->priority > higher->priority) {
            *link = lower;
            link = &lower->right;
            lower = lower->right;
        } else {
            *link = higher;
            link = &higher->left;
            higher = higher->left;
        }
    }
    *link = lower ? lower : higher;
}

/* Leaves as many places free as are in use. */
static void resize(node **link)
{
    node *self = *link;
    self->end -= self->start;
    memmove(self->messages, self->messages + self->start, self->end * sizeof(cgw_message *));
    self->start = 0;
    self->capacity = 2 * self->end;
    *link = cgw_resize(self, 1, sizeof *self + self->capacity * sizeof(cgw_message *));
}

void cgw_index_add(cgw_index *index, cgw_message *message)
{
    node **link = find(index, message->recipient, message->channel);
    if (!*link) {
        insert(index, message);
        return;
    }
    if ((*link)->end == (*link)->capacity)
        resize(link);
    (*link)->messages[(*link)->end++] = message;
}

void cgw_index_remove(cgw_index *index, const cgw_message *message)
{
    node **link = find(index, message->recipient, message->channel);
    node *self = *link;
    assert(self && self->messages[self->start] == message);
    if (++self->start == self->end)
        erase(link);
    else if (self->end - self->start <= self->capacity / 4)
        resize(link);
}

cgw_message *cgw_index_seek(cgw_index *index, const char *recipient, const char *channel, uint64_t from,
                            bool backward)
{
    const node *self = *find(index, recipient, channel);
    if (!self)
        return NULL;
    uint32_t low = self->start, high = self->end;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (self->messages[middle]->sequence < from + backward)
            low = middle + 1;
        else
            high = middle;
    }
    if (backward)
        return low > self->start ? self->messages[low - 1] : NULL;
    return low < self->end ? self->messages[low] : NULL;
}

const char *cgw_index_channel_after(const cgw_index *index, const char *recipient, const char *name)
{
    const node *next = NULL;
    for (const node *at = index->root; at;) {
        bool is_after = compare(recipient, name, at) < 0;
        next = is_after ? at : next;
        at = is_after ? at->left : at->right;
    }
    const char *channel = next ? newest(next)->channel : NULL;
    return channel && compare(recipient, channel, next) == 0 ? channel : NULL;
}

void cgw_index_clear(cgw_index *index)
{
    while (index->root)
        erase(&index->root);
}
