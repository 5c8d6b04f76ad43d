/* store_router.h: how the store's thread tells the router what a durable history has written. */
#pragma once

#include "ipc/checkpoint.h"
#include "ipc/cursor.h"
#include "ipc/event.h"

/* A history's first event says that it is open. */
typedef struct {
    cgw_event head;
    uint64_t route;
    cgw_cursor position;       /* everything up to here is stored */
    cgw_checkpoint checkpoint; /* in the first event: what the history had kept */
    char *fault; /* if set, nothing more is stored until another event; the store keeps trying */
} cgw_store_event;

#define CGW_NEW_STORE_EVENT(...) CGW_EVENT_NEW(cgw_store_event, CGW_STORE_EVENT, __VA_ARGS__)
static inline void cgw_store_event_clear(cgw_event *head)
{
    free(((cgw_store_event *)head)->fault);
}
