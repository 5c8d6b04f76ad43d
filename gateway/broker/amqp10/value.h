/* value.h: reads AMQP 1.0 values in place. Anyone who can publish chooses these bytes, and proton's decoder
 * recurses without a limit, keeps only the last of several body sections, and copies all that it reads. */
#pragma once

#include "base/buf.h"

typedef enum {
    CGW_AMQP_NULL,
    CGW_AMQP_BOOLEAN,
    CGW_AMQP_UNSIGNED,
    CGW_AMQP_SIGNED, /* timestamps too */
    CGW_AMQP_FLOAT,
    CGW_AMQP_DOUBLE,
    CGW_AMQP_CHAR,
    CGW_AMQP_UUID,
    CGW_AMQP_BINARY, /* decimals too */
    CGW_AMQP_STRING, /* symbols too */
    CGW_AMQP_LIST,   /* arrays too */
    CGW_AMQP_MAP,
} cgw_amqp_type;

/* A zeroed one is null. */
typedef struct {
    cgw_amqp_type type;
    uint64_t number;     /* of a scalar: its bits, with the sign extended */
    cgw_text bytes;      /* of a container: its items that are still unread */
    uint32_t count;      /* of those items; a map's keys and values both count */
    uint8_t item_code;   /* the constructor that an array's items share, or 0 */
    uint64_t descriptor; /* its numeric descriptor, or 0 */
    cgw_text symbolic;   /* its symbolic descriptor, if it has one */
} cgw_amqp_value;

/* Takes one value off the front of `rest`. False if that is not well formed. */
bool cgw_amqp_read(cgw_text *rest, cgw_amqp_value *out);
/* Takes the next item of a list or map. False at the end, where `count` is 0, and at a malformed item. */
bool cgw_amqp_next(cgw_amqp_value *container, cgw_amqp_value *item);
/* The value under a string key. False if there is none, or `map` is no map. */
bool cgw_amqp_find(cgw_amqp_value map, const char *key, cgw_amqp_value *out);
/* A string's or a binary's bytes; otherwise absent. */
cgw_text cgw_amqp_text(const cgw_amqp_value *value);

/* Appends compact JSON. False if the value is malformed or too deep, or once `out` is longer than `most`. */
bool cgw_amqp_to_json(cgw_amqp_value value, cgw_buf *out, size_t most);
/* Appends a message id or a correlation id as text: binary in hex, a UUID in its usual form. */
void cgw_amqp_to_id(const cgw_amqp_value *value, cgw_buf *out);
