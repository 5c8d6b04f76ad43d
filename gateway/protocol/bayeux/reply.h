/* reply.h: writes Bayeux replies into an output that holds a JSON array. */
#pragma once

#include "protocol/bayeux/envelope.h"
#include "protocol/transport_ref.h"

typedef struct {
    const cgw_host *host;
    cgw_buf *text;
    cgw_timesync timesync;
    bool in_ext;
} cgw_reply;

/* Opens the array, or adds a comma: call it before each element. */
void cgw_array_next(cgw_output *output);
void cgw_array_close(cgw_output *output);

/* Writes `successful`, and echoes the channel, id and subscription. Call the next three in this order. */
cgw_reply cgw_reply_begin(const cgw_host *host, cgw_output *output, const cgw_envelope *request,
                          cgw_status status);
/* Always the whole of the advice, since some clients merge it and others replace it. Clients misread
 * `reconnect` on anything but a handshake or a connect: give NULL there. */
void cgw_reply_advise(cgw_reply *reply, const char *reconnect, int64_t interval_ms, bool multiple_clients);
/* Starts a member of `ext`, and returns where its value goes. */
cgw_buf *cgw_reply_ext(cgw_reply *reply, const char *name);
void cgw_reply_end(cgw_reply *reply);

/* A whole reply to anything but a handshake or a connect. */
void cgw_reply_simply(const cgw_host *host, cgw_output *output, const cgw_envelope *request,
                      cgw_status status);
