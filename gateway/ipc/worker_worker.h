/* worker_worker.h: what one worker sends another. */
#pragma once

#include <unistd.h>

#include "ipc/event.h"
#include "ipc/output.h"
#include "ipc/request.h"

typedef enum {
    CGW_EVENT_ADOPT,     /* a new connection */
    CGW_EVENT_BROADCAST, /* a publish on a local route without a history; `id` is the route's */
    CGW_EVENT_SHED,      /* limits.total_queued is reached, and the reader holds the most */
    CGW_EVENT_REQUEST,   /* these four join a transport, which `id` names, to a session on another worker */
    CGW_EVENT_OUTPUT,
    CGW_EVENT_WRITTEN,
    CGW_EVENT_CLOSED,
} cgw_worker_kind;

typedef struct {
    cgw_event head;
    cgw_worker_kind kind;
    unsigned worker; /* the sender */
    uint64_t id;
    int fd; /* of a new connection, or -1 once it is taken */
    struct in6_addr peer;
    cgw_message *message;
    cgw_request *request;
    cgw_output output;
} cgw_worker_event;

#define CGW_NEW_WORKER_EVENT(...) CGW_EVENT_NEW(cgw_worker_event, CGW_WORKER_EVENT, __VA_ARGS__)
static inline void cgw_worker_event_clear(cgw_event *head)
{
    cgw_worker_event *event = (cgw_worker_event *)head;
    if (event->kind == CGW_EVENT_ADOPT && event->fd >= 0)
        close(event->fd);
    cgw_message_unref(event->message);
    free(event->request);
    cgw_output_free(&event->output);
}
