/* reader.h: turns AMF3 values into JSON. An object is only ever data: its class is a name, in the member
 * CGW_AMF_TYPE. A reference becomes a copy, so the size and the depth of the result are bounded, and a cycle
 * is refused. Pure; any thread. */
#pragma once

#include "base/buf.h"
#include "ipc/status.h"
#include "protocol/amf/format.h"

/* It leaves room, within CGW_JSON_DEPTH_MAX, for what is put around a value. */
enum { CGW_AMF_DEPTH_MAX = 100 };

#define CGW_AMF_MALFORMED ((cgw_status){400, "the AMF is malformed or cut short"})
#define CGW_AMF_TOO_DEEP ((cgw_status){400, "a value is nested over 100 deep"})

/* Set the first three members, and zero the rest. */
typedef struct {
    cgw_text rest; /* any bytes */
    cgw_buf *json;
    size_t json_max;
    cgw_status fault; /* the first; from then on nothing is read */

    /* The reference tables. */
    cgw_text *strings, *names;
    struct cgw_amf_traits *traits;
    struct cgw_amf_object *objects;
    size_t string_count, name_count, traits_count, object_count;
    unsigned depth, deepest;
} cgw_amf_reader;

/* Appends the next value to `json`. After a fault, what it appended may be any text. */
void cgw_amf_read_value(cgw_amf_reader *reader);
/* Frees the tables, and leaves them empty for values that refer to none before them. */
void cgw_amf_reader_forget(cgw_amf_reader *reader);

/* Past the end, these are a fault, and give empty text and 0. */
cgw_text cgw_amf_take(cgw_amf_reader *reader, size_t len);
uint64_t cgw_amf_take_number(cgw_amf_reader *reader, size_t len);
void cgw_amf_fail(cgw_amf_reader *reader, cgw_status fault);
