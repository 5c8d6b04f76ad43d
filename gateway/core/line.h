/* line.h: the hub's end of a carrier. That of an HTTP request lasts until its one output. */
#pragma once

#include "core/manager_state.h"

struct cgw_line {
    cgw_hub *hub;
    cgw_carrier_id carrier;
    void *nearby;
    cgw_transport transport;
    bool is_stream;       /* an event stream or a socket */
    bool busy;            /* its last output is not written yet */
    bool closing;         /* it ends once its exchanges are answered */
    cgw_session *session; /* the one whose poll or stream this is */
    cgw_list running;     /* exchanges with messages still to run; the others wait behind the first */
    cgw_list settling;    /* exchanges that wait only for the broker's outcomes */
    size_t request_bytes; /* of all of those */
};

/* Finds the line of the request's carrier, or makes it. */
cgw_line *cgw_line_for(cgw_hub *hub, const cgw_request *request);
/* Hands over `output` and empties it. After an HTTP response or a `last` output, the line is gone. */
void cgw_line_send(cgw_line *line, cgw_output *output);
/* Ends a stream or socket, now or once its exchanges are answered. */
void cgw_line_close(cgw_line *line);
/* The carrier is gone: drops the line and its exchanges, and tells its session. */
void cgw_line_drop(cgw_line *line);
