/* writer.h: appends AMF3. It writes no references, so what it has written reads the same wherever it is put,
 * and a message is encoded once for all of its consumers. Pure; any thread. */
#pragma once

#include "base/buf.h"
#include "protocol/amf/format.h"

/* Whole values. `json` is valid, or absent for null. */
void cgw_amf_write_json(cgw_buf *out, cgw_text json);
void cgw_amf_write_string(cgw_buf *out, cgw_text text); /* absent text is null */
void cgw_amf_write_number(cgw_buf *out, double number);
void cgw_amf_write_bytes(cgw_buf *out, cgw_text bytes);

/* So many values must follow. */
void cgw_amf_begin_array(cgw_buf *out, uint32_t count);
/* A value for each of `names`, which ends with NULL, must follow. Without names it is externalizable. */
void cgw_amf_begin_class(cgw_buf *out, const char *type, const char *const *names);
/* An anonymous object. Names and values follow in turn, and then the end. */
void cgw_amf_begin_object(cgw_buf *out);
void cgw_amf_write_name(cgw_buf *out, cgw_text name);
void cgw_amf_end_object(cgw_buf *out);

/* Appends what `text` encodes, which may have line breaks. False if it is not base64. */
bool cgw_amf_decode_base64(cgw_buf *out, cgw_text text);
