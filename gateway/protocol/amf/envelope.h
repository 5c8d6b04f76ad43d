/* envelope.h: the AMF0 envelope of a request and of its response. Each of a request's *bodies* has one Flex
 * message, and a name for the reply to it. Pure; any thread. */
#pragma once

#include "ipc/output.h"

enum { CGW_AMF_BODIES_MAX = 1000 };

/* Appends a JSON array with {"response": NAME, "message": VALUE} for each body. If the last body cannot be
 * read, it has "fault" and "code" in place of the message, so that its client can be told in AMF. Any other
 * fault refuses the whole. `json` grows little past `json_max`. */
cgw_status cgw_amf_envelope_read(cgw_text bytes, cgw_buf *json, size_t json_max);

/* So many replies must follow. */
void cgw_amf_envelope_begin(cgw_buf *out, size_t count);
/* `response` is the JSON string from the request. `reply` is one AMF3 value. */
void cgw_amf_envelope_add(cgw_output *out, cgw_text response, bool is_fault, const cgw_output *reply);
