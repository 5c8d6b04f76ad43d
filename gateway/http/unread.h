/* unread.h: the bytes that a worker holds because a client has not read them: a response, or what a stream or
 * a WebSocket could not write. They have left their session's queue, or never were in one, so they are
 * counted here against limits.total_queued. Their worker only. */
#pragma once

#include "http/worker.h"

/* Smaller outputs are not counted. They are part of what any connection costs. */
enum { CGW_UNREAD_LEAST = 4096 };

/* Lies beside an output. Its owner sets `cut` and zeroes the rest. */
typedef struct cgw_unread {
    /* Closes the connection, but must leave the output to be freed later. */
    void (*cut)(struct cgw_unread *unread);
    const cgw_output *output;        /* NULL while nothing is counted, or due to be */
    size_t text_bytes, splice_count; /* how much of it is counted */
    cgw_list in_grown, in_counted;
} cgw_unread;

/* The output has grown. It is counted at the end of this turn, unless it is written by then. */
void cgw_unread_note(cgw_worker *worker, cgw_unread *unread, const cgw_output *output);
/* Call it before the output is emptied or freed. */
void cgw_unread_clear(cgw_worker *worker, cgw_unread *unread);

/* Whether the kernel too holds bytes that it has not begun to send. */
bool cgw_socket_has_unsent(int fd);

/* Once a turn's writes have been tried. */
void cgw_unread_count(cgw_worker *worker);
/* Past limits.total_queued, cuts the connections that have been behind the longest. It stops at half of the
 * worker's share: the rest of the excess is in sessions' queues, which the core sheds. One always fits. */
void cgw_unread_shed(cgw_worker *worker);
