/* stream.h: reads a RabbitMQ stream from where its consumer left off. A stream keeps no position for a
 * reader, and says nothing when the offset that is asked for is gone. So a new link first seeks: it asks for
 * the last message that was taken, and only if that very message comes is nothing missing.
 *
 * RabbitMQ 3 does not say that a queue is a stream, and on one it sends past the link's credit. There the
 * offsets of the messages are only watched, and each new link is a gap. */
#pragma once

#include <proton/engine.h>

#include "base/text.h"
#include "ipc/checkpoint.h"
#include "mapping/dialect.h"

#define CGW_STREAM_IS_NO_QUEUE                                                                           \
    "its queue is a stream, which neither keeps a job for a later subscriber nor takes one back; use a " \
    "quorum queue, or make it the \"source_queue\" of a topic route"

typedef enum { CGW_QUEUE_TYPE_UNKNOWN, CGW_QUEUE_TYPE_STREAM, CGW_QUEUE_TYPE_OTHER } cgw_queue_type;

/* Lives inside a receiver, and outlasts its links. A zeroed one is ready. */
typedef struct {
    enum {
        CGW_STREAM_OFF,
        CGW_STREAM_WATCHING,
        CGW_STREAM_SEEKING_END, /* there is no position yet, so the last message becomes it */
        CGW_STREAM_SEEKING,
        CGW_STREAM_FOLLOWING,
    } state;
    cgw_stream_position *position; /* the consumer's */
    cgw_stream_position message;   /* the one that was read last */
    const char *name;
    bool gap;        /* messages may be missing; the owner clears it once it has said so */
    int tries;       /* seeks in a row that found nothing */
    uint64_t jump;   /* how many offsets the last link skipped, while that is being checked */
    uint64_t stride; /* the widest jump that proved harmless */
} cgw_stream;

typedef enum {
    CGW_STREAM_TAKE,         /* the message is for the consumer */
    CGW_STREAM_SKIP,         /* the consumer has had it, or it came before the consumer did */
    CGW_STREAM_ATTACH_AGAIN, /* the owner replaces the link */
} cgw_stream_step;

/* Before each attach to a source queue. Borrows `position` and `name`. */
void cgw_stream_prepare(cgw_stream *stream, cgw_stream_position *position, const char *name,
                        const cgw_dialect *dialect, cgw_queue_type type, pn_terminus_t *source);
/* Until a seek is over, the link's credit is the stream's, and the consumer is not told that it is up. */
bool cgw_stream_is_seeking(const cgw_stream *stream);
/* Whether the position alone records what was read, so that no outcome matters. */
bool cgw_stream_is_following(const cgw_stream *stream);
/* Whether each outcome must be `accepted`: on a stream, RabbitMQ 3 closes the connection at any other. */
bool cgw_stream_only_accepts(const cgw_stream *stream);
/* Once the link of a seek is attached. The owner ends the drain when the seek is over. */
void cgw_stream_seek(const cgw_stream *stream, pn_link_t *link);
/* For each message. `bytes` may be only its first 64 KiB. */
cgw_stream_step cgw_stream_read(cgw_stream *stream, cgw_text bytes, int64_t now_ms);
/* Moves the position to a message of CGW_STREAM_TAKE. Call it last before the consumer gets the message,
 * since the consumer may store the position whenever it is called. */
void cgw_stream_take(cgw_stream *stream);
/* The broker has no more messages for a seek. False if the owner is to replace the link, after a while. */
bool cgw_stream_reached_end(cgw_stream *stream);
