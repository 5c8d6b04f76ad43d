#include "ipc/ipc.h"

#include "base/alloc.h"

cgw_ipc *cgw_ipc_new(unsigned worker_count)
{
    cgw_ipc *ipc = CGW_NEW(cgw_ipc);
    ipc->router = cgw_mailbox_new();
    ipc->auth = cgw_mailbox_new();
    ipc->admin = cgw_mailbox_new();
    ipc->worker_count = worker_count;
    for (unsigned i = 0; i < worker_count; i++)
        ipc->workers[i] = cgw_mailbox_new();
    return ipc;
}

void cgw_ipc_free(cgw_ipc *ipc)
{
    cgw_mailbox_free(ipc->router);
    cgw_mailbox_free(ipc->auth);
    cgw_mailbox_free(ipc->admin);
    for (unsigned i = 0; i < ipc->worker_count; i++)
        cgw_mailbox_free(ipc->workers[i]);
    free(ipc);
}

bool cgw_ipc_has_room(const cgw_ipc *ipc, unsigned worker)
{
    return ipc->backlog[worker] < CGW_WORKER_BACKLOG_MAX;
}

void cgw_ipc_post_weighed(cgw_ipc *ipc, unsigned worker, cgw_event *event, size_t bytes)
{
    event->backlog = &ipc->backlog[worker];
    event->weight = (int64_t)(sizeof *event + bytes);
    cgw_count(event->backlog, event->weight);
    cgw_mailbox_post(ipc->workers[worker], event);
}

static void post_message(cgw_ipc *ipc, unsigned worker, cgw_event *event, cgw_message *message)
{
    event->deliver.message = cgw_message_ref(message);
    cgw_ipc_post_weighed(ipc, worker, event, sizeof *message + message->size);
}

void cgw_ipc_deliver(cgw_ipc *ipc, unsigned worker, uint64_t feed, cgw_message *message, uint64_t delivery)
{
    cgw_event *event = cgw_event_new(CGW_EVENT_DELIVER, feed);
    event->deliver.delivery = delivery;
    post_message(ipc, worker, event, message);
}

void cgw_ipc_broadcast(cgw_ipc *ipc, unsigned worker, uint64_t route, cgw_message *message)
{
    post_message(ipc, worker, cgw_event_new(CGW_EVENT_BROADCAST, route), message);
}
