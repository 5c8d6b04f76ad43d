/* cursor.h: a position in one route's history. Clients hold it as an opaque string. */
#pragma once

#include <stdint.h>

#include "base/text.h"

/* The values are stored, and clients hold them. */
enum {
    CGW_MARK_HAS_ID = 1,       /* its producer gave the message an id */
    CGW_MARK_ORDERED = 2,      /* it is from a stream, which every gateway reads in the same order */
    CGW_MARK_SPANS = 4,        /* the run goes back further than messages overtake each other */
    CGW_MARK_OPENING = 8,      /* a subscription began here, and is owed nothing that was published before */
    CGW_MARK_OWES_LATEST = 16, /* of a subscribe's reply: the `latest` values were yet to be sent */
};
enum { CGW_NAME_BITS = 48, CGW_RUN_MAX = 16384 };

/* What another gateway can recognise of a position: the message there, and the run of messages that ends
 * with it. A zeroed one says nothing. */
typedef struct {
    uint64_t name;  /* a hash of the message, the same on every gateway; 0 for none */
    uint32_t sum;   /* of the names in the run, so their order does not count */
    uint16_t count; /* of the messages in the run */
    uint8_t flags;
} cgw_mark;

/* All of a mark but its name, as one number; and back. */
uint64_t cgw_mark_pack(const cgw_mark *mark);
cgw_mark cgw_mark_unpack(uint64_t name, uint64_t packed);

typedef struct {
    uint32_t route;    /* from the channel template, so every gateway agrees on it */
    uint64_t epoch;    /* random, and new whenever a history is opened; see cgw_cursor_next_epoch */
    uint64_t sequence; /* from 1, without holes; 0 stands before the first message */
    int64_t time_ms;   /* of receipt, since 1970 */
    cgw_mark mark;
} cgw_cursor;

enum { CGW_CURSOR_MAX = 87 }; /* bytes, without the NUL: lower-case hex and dots */

uint32_t cgw_cursor_route(const char *channel_template);
/* The epochs of one durable history share their upper half, and its sequences run on from one to the next. */
uint64_t cgw_cursor_next_epoch(uint64_t epoch);
/* Whether their sequences can be compared. The helper's `Position` has the same rule. */
bool cgw_cursor_same_history(const cgw_cursor *a, const cgw_cursor *b);
void cgw_cursor_write(const cgw_cursor *cursor, char out[CGW_CURSOR_MAX + 1]);
/* Takes any bytes. */
bool cgw_cursor_read(cgw_text text, cgw_cursor *out);
