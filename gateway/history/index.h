/* index.h: finds messages in memory by recipient, channel and sequence. One thread. A zeroed one is empty.
 * It borrows the messages. Each takes 8 to 32 bytes here, and each pair of recipient and channel 40 more.
 * A NULL recipient is a name like any other. */
#pragma once

#include "ipc/message.h"

typedef struct {
    struct cgw_index_node *root;
} cgw_index;

/* `message` has the highest sequence so far. */
void cgw_index_add(cgw_index *index, cgw_message *message);
/* `message` is the oldest of its recipient and channel. */
void cgw_index_remove(cgw_index *index, const cgw_message *message);
/* The message that is nearest to sequence `from`, which counts too, in one direction; or NULL. */
cgw_message *cgw_index_seek(cgw_index *index, const char *recipient, const char *channel, uint64_t from,
                            bool backward);
/* The recipient's first channel that sorts after `name`, or NULL. */
const char *cgw_index_channel_after(const cgw_index *index, const char *recipient, const char *name);
/* Leaves the index empty and usable. */
void cgw_index_clear(cgw_index *index);
