/* fair_queue.h: questions that wait in the auth thread. Users take turns, and so do the addresses of
 * questions without an identity. When it is full, whoever has the most in it gives way. */
#pragma once

#include "base/list.h"
#include "base/map.h"
#include "ipc/worker_auth.h"

typedef struct {
    size_t count, capacity;
    cgw_list entries; /* oldest first */
    cgw_list askers;  /* whose turn is next comes first */
    cgw_map askers_by_id;
    struct cgw_asker *longest; /* had the most questions when one was last added; may be NULL */
} cgw_fair_queue;

void cgw_fair_queue_init(cgw_fair_queue *queue, size_t capacity);
/* Takes `question`. Past the capacity returns one, this or another, for the caller to refuse; else NULL. */
cgw_auth_event *cgw_fair_queue_add(cgw_fair_queue *queue, cgw_auth_event *question);
/* The question whose turn it is, or NULL. */
cgw_auth_event *cgw_fair_queue_shift(cgw_fair_queue *queue);
/* The oldest question if its `deadline_ms` has come, or NULL. */
cgw_auth_event *cgw_fair_queue_shift_late(cgw_fair_queue *queue, int64_t now_ms);
/* Drops the questions unanswered. */
void cgw_fair_queue_free(cgw_fair_queue *queue);
