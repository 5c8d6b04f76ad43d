/* output.h: the bytes that a protocol hands to a connection: text, with large data spliced in by
 * reference. It has one owner at a time, and may move to the connection's worker. */
#pragma once

#include <sys/uio.h>

#include "base/buf.h"
#include "ipc/message.h"

/* Below this size, a copy costs less than a shared count and a scattered write. */
enum { CGW_OUTPUT_COPY_MAX = 2048 };
/* An output takes no further message once it has this many bytes. */
enum { CGW_OUTPUT_FULL = 256 << 10 };

typedef struct {
    size_t offset;        /* in the output's text */
    cgw_message *message; /* whose data goes there */
} cgw_splice;

/* The compressed form of one message of an output: see deflate.h. */
typedef struct {
    size_t offset; /* where the message starts, among all of the output's bytes */
    uint32_t len, crc;
    cgw_message *blocks; /* as its data */
} cgw_deflated;

/* A zeroed one is empty. */
typedef struct {
    cgw_buf text;
    cgw_splice *splices;
    cgw_deflated *deflated;
    uint32_t splice_count, deflated_count;
    size_t spliced_bytes;
    int status;           /* of HTTP, if not 200. From 400 up it is a refusal, and the text is its cause. */
    bool last;            /* a stream or WebSocket ends after this */
    bool is_too_slow;     /* its session was ended for that, so the client has little time to read the rest */
    bool is_revoked;      /* its session's token was, so what the client has not read is discarded */
    bool is_text;         /* of a response: it is plain text, not JSON */
    bool wants_deflated;  /* the messages that are added from now on bring their compressed forms */
    bool is_binary;       /* on a WebSocket: it need not be UTF-8 */
    bool is_goodbye;      /* with `last`: its client asked for the end */
    bool may_fall_silent; /* from now on a WebSocket's client need send nothing, while it answers pings */
    char *headers; /* of a response, in place of its Content-Type; each is "NAME: VALUE\n". It owns them. */
    const char *new_cookie; /* not NULL: the response gives the browser an id, in a cookie of this name */
} cgw_output;

static inline size_t cgw_output_size(const cgw_output *output)
{
    return output->text.len + output->spliced_bytes;
}

/* Adds the message's data. */
void cgw_output_add_data(cgw_output *output, cgw_message *message);
/* Adds a copy of `bytes`. If that is large, it is shared by the outputs that this one is appended to, and
 * counts against limits.total_queued while it lasts. */
void cgw_output_add_shared(cgw_output *output, cgw_text bytes);
/* Takes a reference to the blocks. They must come in the order of their offsets. */
void cgw_output_add_deflated(cgw_output *output, cgw_deflated deflated);
/* Adds the bytes of `more`, and their compressed forms if `output` wants those. */
void cgw_output_append(cgw_output *output, const cgw_output *more);
/* Describes the bytes from `offset` on, in at most `room` parts, and returns how many it filled. */
size_t cgw_output_gather(const cgw_output *output, size_t offset, struct iovec *parts, size_t room);
/* Copies up to `room` bytes from `offset` on, and returns how many. */
size_t cgw_output_copy(const cgw_output *output, size_t offset, char *to, size_t room);
/* Returns the contents, and leaves `output` empty. */
cgw_output cgw_output_take(cgw_output *output);
/* Leaves `output` empty, but keeps a small buffer for the next use. */
void cgw_output_reset(cgw_output *output);
void cgw_output_free(cgw_output *output);
