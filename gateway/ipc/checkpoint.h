/* checkpoint.h: where a route reads on its broker, and how far it has come. A durable history commits it
 * together with the messages. */
#pragma once

#include <stdint.h>

/* A position in a RabbitMQ stream. The values of `kind` are stored. */
typedef struct {
    enum {
        CGW_STREAM_UNKNOWN, /* not read yet, or no stream */
        CGW_STREAM_SINCE,   /* no message has been taken, and all that came after `time_ms` are wanted */
        CGW_STREAM_AT,      /* the fields below describe the last message that was taken */
    } kind;
    uint64_t offset;
    uint64_t digest; /* tells the message from another at its offset, in a stream that was declared anew */
    int64_t time_ms; /* since 1970; of a message, when it was received */
} cgw_stream_position;

typedef struct {
    uint64_t source; /* a hash of the queue's or subscription's full name; 0 if it is not known */
    cgw_stream_position stream;
} cgw_checkpoint;
