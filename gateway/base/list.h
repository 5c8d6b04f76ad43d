/* list.h: an intrusive, circular, doubly linked list. CGW_OWNER leads from a link to its member. A zeroed
 * link is in no list. */
#pragma once

#include <stdbool.h>

#include "base/alloc.h"

typedef struct cgw_list {
    struct cgw_list *next, *prev;
} cgw_list;

/* Visits each member, as `type *item`; `link` names its cgw_list. The body may remove or free the current
 * member, but no other. */
#define CGW_LIST_EACH(type, item, head, link)                                                               \
    for (const cgw_list *item##_end = (head), *item##_at = item##_end->next; item##_end; item##_end = NULL) \
        for (type * item; item##_at != item##_end &&                                                        \
                          (item = CGW_OWNER(item##_at, type, link), item##_at = item##_at->next);)

static inline void cgw_list_init(cgw_list *head)
{
    head->next = head->prev = head;
}

static inline bool cgw_list_is_empty(const cgw_list *head)
{
    return head->next == head;
}

static inline bool cgw_list_is_linked(const cgw_list *link)
{
    return link->next != NULL;
}

static inline void cgw_list_append(cgw_list *head, cgw_list *link)
{
    *link = (cgw_list){.next = head, .prev = head->prev};
    head->prev->next = link;
    head->prev = link;
}

/* Does nothing to a link that is in no list. */
static inline void cgw_list_remove(cgw_list *link)
{
    if (!link->next)
        return;
    link->prev->next = link->next;
    link->next->prev = link->prev;
    *link = (cgw_list){NULL, NULL};
}

/* Removes and returns the first link, or NULL. */
cgw_list *cgw_list_shift(cgw_list *head);
