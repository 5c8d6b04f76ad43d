#include "ipc/event.h"

#include <string.h>

cgw_event *cgw_event_copy(const cgw_event *head, size_t size)
{
    return memcpy(cgw_resize(NULL, 1, size), head, size); /* calloc would bypass glibc's thread cache */
}

void cgw_event_free(cgw_event *event)
{
    if (event->backlog)
        cgw_count(event->backlog, -event->weight);
    event->clear(event);
    free(event);
}
