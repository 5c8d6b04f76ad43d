#include "ipc/ipc.h"

static void clear_nothing(cgw_event *event)
{
    (void)event;
}

static void post_wake(void *first)
{
    cgw_mailbox_post(first, cgw_event_copy(&(cgw_event){CGW_WAKE_EVENT, clear_nothing}, sizeof(cgw_event)));
}

static cgw_mailbox *second_mailbox(cgw_mailbox *first)
{
    cgw_mailbox *second = cgw_mailbox_new();
    cgw_mailbox_on_wake(second, post_wake, first);
    return second;
}

cgw_ipc *cgw_ipc_new(unsigned worker_count)
{
    cgw_ipc *ipc = CGW_NEW(cgw_ipc);
    ipc->router = cgw_mailbox_new();
    ipc->auth = cgw_mailbox_new();
    ipc->admin = cgw_mailbox_new();
    ipc->revocations = cgw_mailbox_new();
    ipc->websub = cgw_mailbox_new();
    ipc->events_topic = second_mailbox(ipc->router);
    ipc->audit = cgw_audit_new(ipc->events_topic);
    ipc->shares = cgw_shares_new();
    ipc->web_feeds = cgw_web_feeds_new();
    ipc->worker_count = worker_count;
    for (unsigned i = 0; i < worker_count; i++) {
        ipc->workers[i] = cgw_mailbox_new();
        ipc->revocation_changes[i] = second_mailbox(ipc->workers[i]);
    }
    return ipc;
}

void cgw_ipc_free(cgw_ipc *ipc)
{
    cgw_mailbox_free(ipc->router);
    cgw_mailbox_free(ipc->auth);
    cgw_mailbox_free(ipc->admin);
    cgw_mailbox_free(ipc->revocations);
    cgw_mailbox_free(ipc->websub);
    cgw_mailbox_free(ipc->events_topic);
    for (unsigned i = 0; i < ipc->worker_count; i++) {
        cgw_mailbox_free(ipc->workers[i]);
        cgw_mailbox_free(ipc->revocation_changes[i]);
    }
    cgw_audit_free(ipc->audit);
    cgw_shares_free(ipc->shares);
    cgw_web_feeds_free(ipc->web_feeds);
    free(ipc);
}

bool cgw_ipc_has_room(const cgw_ipc *ipc, unsigned worker)
{
    return ipc->backlog[worker] < CGW_WORKER_BACKLOG_MAX;
}

void cgw_ipc_post_weighed(cgw_ipc *ipc, unsigned worker, cgw_event *event, size_t bytes)
{
    event->backlog = &ipc->backlog[worker];
    event->weight = (int64_t)(sizeof(cgw_router_event) + bytes);
    cgw_count(event->backlog, event->weight);
    cgw_mailbox_post(ipc->workers[worker], event);
}

void cgw_ipc_deliver(cgw_ipc *ipc, unsigned worker, uint64_t feed, cgw_message *message, uint64_t delivery)
{
    cgw_event *event = CGW_NEW_ROUTER_EVENT(CGW_EVENT_DELIVER, feed, .message = cgw_message_ref(message),
                                            .delivery = delivery);
    cgw_ipc_post_weighed(ipc, worker, event, sizeof *message + message->size);
}

bool cgw_ipc_ask_keeper(cgw_ipc *ipc, cgw_event *request)
{
    if (!cgw_share_take(&ipc->revocation_requests, CGW_REVOCATION_REQUESTS_MAX)) {
        cgw_event_free(request);
        return false;
    }
    request->backlog = &ipc->revocation_requests;
    request->weight = 1;
    cgw_mailbox_post(ipc->revocations, request);
    return true;
}
