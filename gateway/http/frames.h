/* frames.h: WebSocket frames, without a socket. wslay parses them; a WebSocket has its 8 KB of state only
 * while a message is incomplete. To send a frame, write a header and the payload. */
#pragma once

#include <stdint.h>
#include <wslay/wslay.h>

#include "base/text.h"

enum { CGW_FRAME_HEADER_MAX = 10 };

/* The bit beside an opcode that marks a payload of permessage-deflate. */
enum { CGW_FRAME_DEFLATED = 0x40 };

/* Returns its length. */
size_t cgw_frame_header(char out[CGW_FRAME_HEADER_MAX], unsigned opcode, size_t payload_len);

typedef struct cgw_frame_sink {
    /* A whole message, inflated if it came compressed. */
    void (*message)(struct cgw_frame_sink *sink, bool is_text, cgw_text payload);
    /* Bytes to send: pongs, and the frame that answers a close or a fault. */
    void (*write)(struct cgw_frame_sink *sink, cgw_text bytes);
    bool takes_deflated; /* permessage-deflate was agreed on */
    /* Comes just before the close that refuses a message for its size. May be NULL. */
    void (*too_large)(struct cgw_frame_sink *sink);
} cgw_frame_sink;

typedef struct cgw_frame_reader cgw_frame_reader;

/* `*reader` is NULL between messages. It then waits in `*spare`, which many connections may share, so that a
 * message need not set up a parser. `message_max` holds before and after inflation. False once the connection
 * must close. */
bool cgw_frames_read(cgw_frame_reader **reader, cgw_frame_reader **spare, cgw_frame_sink *sink,
                     cgw_text bytes, size_t message_max);
/* A few bytes may inflate to very many, so a read may keep some of its bytes for the next, which then needs
 * no new ones. Accepts NULL. */
bool cgw_frames_are_waiting(const cgw_frame_reader *reader);
/* Accepts NULL. */
void cgw_frames_free(cgw_frame_reader *reader);
