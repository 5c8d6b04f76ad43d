/* names.h: channel names and patterns as a client sends them in JSON. Pure; any thread. */
#pragma once

#include "base/json.h"
#include "mapping/channel.h"

#define CGW_BAD_NAMES ((cgw_status){400, "a channel or pattern is missing or invalid or too long"})

/* Decodes a name from any valid JSON value, or from an absent one. If it is invalid, `out` is empty. */
cgw_name_kind cgw_name_read(cgw_text value, char out[CGW_CHANNEL_MAX + 1]);

/* Walks one value, or an array of them. */
typedef struct {
    cgw_text single;
    cgw_json_walk list;
} cgw_names;

cgw_names cgw_names_of(cgw_text value);
bool cgw_names_next(cgw_names *names, char out[CGW_CHANNEL_MAX + 1]);
/* Whether there is at least one, and each is a channel or a pattern. */
bool cgw_names_are_valid(cgw_text value);
