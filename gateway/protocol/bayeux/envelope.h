/* envelope.h: the fields of one Bayeux message from a client, each as raw JSON, or absent. Pure. */
#pragma once

#include "base/clock.h"
#include "base/json.h"

/* An id is kept while its request is held. */
enum { CGW_MESSAGE_ID_MAX = 256 };

/* The timesync extension's part of a request. */
typedef struct {
    int64_t client_ms, arrived_ms, accuracy_ms; /* `arrived_ms` is 0 if the client did not ask */
} cgw_timesync;

typedef struct {
    cgw_text channel, id, client_id, data, subscription, ext, advice, connection_types;
    cgw_timesync timesync;
} cgw_envelope;

/* `message` is any valid JSON; what is no object has no fields. */
void cgw_envelope_read(cgw_envelope *envelope, cgw_text message, const cgw_now *now);
/* A string without its quotes, though still escaped; absent text for null; any other value as it is. */
cgw_text cgw_envelope_scalar(cgw_text value);
