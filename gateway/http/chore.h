/* chore.h: work for one connection that costs as much as many deliveries, and that a crowd may ask for all at
 * once: a step of a TLS handshake, or a close. A worker queues it, and placement.c does a slice in each turn.
 */
#pragma once

#include "base/list.h"

/* Embedded in its owner, who unlinks it before freeing it. `run` is called once it has left the queue. */
typedef struct cgw_chore {
    cgw_list link;
    void (*run)(struct cgw_chore *chore);
} cgw_chore;

/* What finishes or frees something goes first, so that few things are half done at a time. */
typedef enum { CGW_CHORE_FIRST, CGW_CHORE_LAST } cgw_chore_place;

/* One that is queued already keeps its place. */
static inline void cgw_chore_queue(cgw_list *queue, cgw_chore *chore, cgw_chore_place place,
                                   void (*run)(cgw_chore *chore))
{
    chore->run = run;
    if (!cgw_list_is_linked(&chore->link))
        cgw_list_append(place == CGW_CHORE_FIRST ? queue->next : queue, &chore->link);
}

/* False if the queue is empty. */
static inline bool cgw_chore_run_next(cgw_list *queue)
{
    cgw_list *link = cgw_list_shift(queue);
    if (link)
        CGW_OWNER(link, cgw_chore, link)->run(CGW_OWNER(link, cgw_chore, link));
    return link != NULL;
}
