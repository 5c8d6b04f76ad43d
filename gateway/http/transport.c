#include "http/transport.h"

static uint64_t bit_of(unsigned worker)
{
    return (uint64_t)1 << worker;
}

void cgw_transport_open(cgw_http_transport *transport, cgw_worker *worker)
{
    transport->worker = worker;
    transport->id = cgw_transport_id_of(++worker->last_transport, worker->index);
    cgw_map_put(&worker->transports, CGW_KEY(transport->id), transport);
}

bool cgw_transport_request(cgw_http_transport *transport, cgw_request *request)
{
    cgw_worker *worker = transport->worker;
    unsigned owner = cgw_request_owner(request, worker->index, worker->ipc->worker_count);
    if (owner != worker->index && !cgw_ipc_has_room(worker->ipc, owner))
        return false;
    request->transport_id = transport->id;
    request->nearby = owner == worker->index ? transport : NULL;
    transport->known_to |= bit_of(owner);
    if (owner == worker->index) {
        cgw_protocols_request(&worker->host, request);
        return true;
    }
    cgw_event *event = CGW_NEW_WORKER_EVENT(CGW_EVENT_REQUEST, .request = cgw_request_copy(request));
    cgw_ipc_post_weighed(worker->ipc, owner, event, request->body.len);
    cgw_count_own(&worker->stats->wrong_worker, 1);
    return true;
}

/* Empties the bit set `workers`, and tells each that the transport has written all, or has closed. */
static void tell(const cgw_http_transport *transport, cgw_transport_id id, uint64_t *workers,
                 cgw_worker_kind kind)
{
    cgw_worker *worker = transport->worker;
    uint64_t left = *workers;
    for (*workers = 0; left; left &= left - 1) {
        unsigned owner = (unsigned)__builtin_ctzll(left);
        if (owner != worker->index)
            cgw_mailbox_post(worker->ipc->workers[owner], CGW_NEW_WORKER_EVENT(kind, .id = id));
        else if (kind == CGW_EVENT_WRITTEN)
            cgw_protocols_written(&worker->host, id);
        else
            cgw_protocols_closed(&worker->host, id);
    }
}

void cgw_transport_written(cgw_http_transport *transport)
{
    if (transport->id)
        tell(transport, transport->id, &transport->awaited_by, CGW_EVENT_WRITTEN);
}

void cgw_transport_close(cgw_http_transport *transport)
{
    cgw_transport_id id = transport->id;
    if (!id)
        return;
    cgw_send_batch_flush_for(transport->worker->batch, &transport->sender);
    cgw_map_remove(&transport->worker->transports, CGW_KEY(id));
    transport->id = 0;
    tell(transport, id, &transport->known_to, CGW_EVENT_CLOSED);
}

static bool hand_over(cgw_http_transport *transport, unsigned from, cgw_output *output)
{
    /* The protocol has forgotten an HTTP request once it has answered. */
    if (!transport->is_stream)
        transport->known_to = 0;
    bool written = transport->output(transport, output);
    if (!written)
        transport->awaited_by |= bit_of(from);
    return written;
}

bool cgw_transport_take_output(cgw_host *host, cgw_transport_id id, void *nearby, cgw_output *output)
{
    cgw_worker *worker = CGW_OWNER(host, cgw_worker, host);
    if (nearby)
        return hand_over(nearby, worker->index, output);
    cgw_event *event =
        CGW_NEW_WORKER_EVENT(CGW_EVENT_OUTPUT, worker->index, id, .output = cgw_output_take(output));
    cgw_mailbox_post(worker->ipc->workers[cgw_transport_id_worker(id)], event);
    return false;
}

void cgw_transport_read_output(cgw_worker *worker, cgw_worker_event *event)
{
    cgw_http_transport *transport = cgw_map_get(&worker->transports, CGW_KEY(event->id));
    if (transport && hand_over(transport, event->worker, &event->output) && transport->is_stream)
        cgw_mailbox_post(worker->ipc->workers[event->worker],
                         CGW_NEW_WORKER_EVENT(CGW_EVENT_WRITTEN, .id = event->id));
}
