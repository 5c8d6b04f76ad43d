/* transport.h: what long-polling, event streams and WebSockets have in common: each sends requests to the
 * protocol that has the session, and is given outputs to write. A connection or WebSocket embeds one. This
 * worker's protocol is called and another's gets an event, and the transport sees no difference. */
#pragma once

#include "http/worker.h"
#include "ipc/worker_worker.h"

typedef struct cgw_http_transport {
    cgw_worker *worker;
    cgw_transport_id id; /* 0 when it is closed */
    /* Writes an output, and may take its contents. True if all is written; otherwise cgw_transport_written
     * follows. Must call nothing else in this file. */
    bool (*output)(struct cgw_http_transport *transport, cgw_output *output);
    bool is_stream;    /* it gets any number of outputs, and not one for each request */
    cgw_sender sender; /* of an event stream */
    /* A bit for each worker whose protocol knows it, and for each that waits to hear that all is written. */
    uint64_t known_to, awaited_by;
} cgw_http_transport;

void cgw_transport_open(cgw_http_transport *transport, cgw_worker *worker);
/* Fills in `request->transport_id`. False if the session's worker is too far behind to take it. */
bool cgw_transport_request(cgw_http_transport *transport, cgw_request *request);
void cgw_transport_written(cgw_http_transport *transport);
/* No output comes after this, and the send batch has nothing of its `sender`. Does nothing to one that is
 * closed. */
void cgw_transport_close(cgw_http_transport *transport);

/* An output for a transport: from this worker's protocol, and in an event from another's. */
bool cgw_transport_take_output(cgw_host *host, cgw_transport_id id, void *nearby, cgw_output *output);
void cgw_transport_read_output(cgw_worker *worker, cgw_worker_event *event);
