/* wire.h: what crosses the cluster topic. Pure, and every reader takes any bytes.
 *
 * A frame is the body of one broker message, and is made of lines. The first is its head, a JSON object that
 * describes the sender. Each of the others is a record, a JSON object with a `type`, or else starts with a
 * tab and is attached to the record before it. A reader passes over the types and members that it does not
 * know, so `format` changes only when that is not enough. The head's members never change. */
#pragma once

#include "access/revocation.h"
#include "base/buf.h"
#include "ipc/message.h"

enum { CGW_WIRE_FORMAT = 1, CGW_WIRE_LABEL_MAX = 127 };

typedef struct {
    int64_t format;
    uint64_t from;    /* random, for one process */
    int64_t sequence; /* from 1; a hole says that records were lost */
    int64_t clock_ms; /* the sender's monotonic clock, of use only to itself */
    int64_t beat_ms;  /* the longest that it means to be silent */
    char instance[CGW_WIRE_LABEL_MAX + 1], version[CGW_WIRE_LABEL_MAX + 1], state[CGW_WIRE_LABEL_MAX + 1];
    uint64_t settings, revocations; /* digests */
    int64_t sessions, started_ms;
} cgw_head;

typedef struct {
    cgw_text json;
    cgw_text attached; /* whole lines, each with its tab */
} cgw_record;

void cgw_wire_write_head(cgw_buf *out, const cgw_head *head);
/* These three take what they read off the front of their first argument. */
bool cgw_wire_read_head(cgw_text *frame, cgw_head *out);
bool cgw_wire_next_record(cgw_text *frame, cgw_record *out);
/* Without its tab. Absent if there is none. */
cgw_text cgw_wire_next_attached(cgw_text *attached);

/* A record is written as a beginning, its members and an end. `to` is 0 for a record that is for all. */
void cgw_wire_begin(cgw_buf *out, const char *type, uint64_t to);
void cgw_wire_put_number(cgw_buf *out, const char *name, int64_t number);
void cgw_wire_put_hex(cgw_buf *out, const char *name, uint64_t number);
/* Writes nothing for NULL. */
void cgw_wire_put_string(cgw_buf *out, const char *name, const char *string);
void cgw_wire_end(cgw_buf *out);
/* `line` holds no line feed. */
void cgw_wire_attach(cgw_buf *out, cgw_text line);

/* 0 for a member that is missing or unfit. A number is from 0 to 2^53, so sums of a few cannot overflow. */
int64_t cgw_wire_number(cgw_text json, const char *name);
uint64_t cgw_wire_hex(cgw_text json, const char *name);
/* Into `space`. NULL if it is missing, is no string, holds a NUL or is longer than `most` bytes. */
const char *cgw_wire_string(cgw_text json, const char *name, size_t most, cgw_buf *space);
bool cgw_wire_is(cgw_text json, const char *name, const char *string);

/* As a whole record. The reader gives a new reference, or NULL. */
void cgw_wire_write_revocation(cgw_buf *out, const cgw_revocation *revocation);
cgw_revocation *cgw_wire_read_revocation(cgw_text json);
/* As attached lines. Of its cursor it carries the sequence, the time, the name and the flags. */
void cgw_wire_attach_message(cgw_buf *out, const cgw_message *message);
cgw_message *cgw_wire_read_message(cgw_text *attached);
