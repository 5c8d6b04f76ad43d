/* envelope.h: the fields of one message from a client, each as raw JSON, or absent. */
#pragma once

#include "base/clock.h"
#include "base/json.h"
#include "mapping/channel.h"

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
/* Decodes a channel name or pattern from any valid JSON value, or from an absent one. */
cgw_name_kind cgw_envelope_name(cgw_text value, char out[CGW_CHANNEL_MAX + 1]);

/* Walks `subscription`, which is one value or an array of them. */
typedef struct {
    cgw_text single;
    cgw_json_walk list;
} cgw_names;

cgw_names cgw_names_of(cgw_text subscription);
bool cgw_names_next(cgw_names *names, cgw_text *value);
/* Whether there is at least one, and each is a channel or a pattern. */
bool cgw_names_are_valid(cgw_text subscription);
