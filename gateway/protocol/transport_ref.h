/* transport_ref.h: how a protocol writes to a client's connection, which may belong to another worker. For an
 * HTTP request it is valid for one response; a stream or a WebSocket takes any number of outputs.
 * The session's worker only. */
#pragma once

#include "base/map.h"
#include "base/timer.h"
#include "core/session_manager.h"
#include "protocol/protocol.h"

/* What a worker gives its protocols. http/ owns it, sets the first six members and zeroes the rest. */
typedef struct cgw_host {
    /* Lends an output, whose contents the host may take. True if it is written already; otherwise a stream or
     * WebSocket gets no more deliveries until it says so. Must call no protocol. */
    bool (*write)(struct cgw_host *host, cgw_transport_id id, void *nearby, cgw_output *output);
    cgw_now now; /* kept current */
    cgw_session_manager *manager;
    cgw_ipc *ipc;
    unsigned worker;
    cgw_timers *timers; /* they fire before the core's flush */
    cgw_map states;     /* by name */
    cgw_map refs;       /* by id */
    cgw_map browsers;   /* what a protocol keeps for each `request->browser`, while that has sessions */
    cgw_output output;  /* scratch, for one output at a time */
    size_t
        input_bytes; /* that protocols keep for their connections, until they are whole or have their turn */
} cgw_host;

/* What a protocol keeps for this worker under a `name`, which is a literal: `size` bytes, at first zero. */
void *cgw_host_state(cgw_host *host, const char *name, size_t size);

/* A protocol puts this first in a struct of its own. */
struct cgw_transport_ref {
    cgw_host *host;
    cgw_transport_id id;
    void *nearby;
    const cgw_protocol *protocol;
    cgw_transport transport;
    bool is_stream;       /* an event stream or a WebSocket */
    bool takes_deflated;  /* for `wants_deflated` of an output, before deliveries are added to it */
    bool busy;            /* its last output is not written yet */
    cgw_session *session; /* set by the protocol, or NULL: is flushed again when the ref stops being busy */
};

/* Hands over `output` and empties it. After an HTTP response or a `last` output, the ref is dropped. */
void cgw_transport_ref_send(cgw_transport_ref *ref, cgw_output *output);
/* Ends the connection with an HTTP status, or a WebSocket's close. The ref is dropped. */
void cgw_transport_ref_refuse(cgw_transport_ref *ref, cgw_status refusal);
/* Its session has ended. If that was for being slow, the connection does not wait long for its reader, and
 * after a revocation not at all. */
void cgw_transport_ref_note_end(cgw_transport_ref *ref, cgw_end_reason reason);
/* Tells its protocol, and frees it. */
void cgw_transport_ref_drop(cgw_transport_ref *ref);
/* Warms the cache for a send. */
void cgw_transport_ref_prefetch(const cgw_transport_ref *ref);
