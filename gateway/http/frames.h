/* frames.h: WebSocket frames, without a socket. wslay parses them; its 8 KB of state exist only while a
 * message is incomplete, so an idle WebSocket owns none. To send a frame, write a header and the payload. */
#pragma once

#include <stdint.h>
#include <wslay/wslay.h>

#include "base/text.h"

enum { CGW_FRAME_HEADER_MAX = 10 };

/* Returns its length. */
size_t cgw_frame_header(char out[CGW_FRAME_HEADER_MAX], enum wslay_opcode opcode, size_t payload_len);

typedef struct cgw_frame_sink {
    /* A whole message. */
    void (*message)(struct cgw_frame_sink *sink, bool is_text, cgw_text payload);
    /* Bytes to send: pongs, and the frame that answers a close or a fault. */
    void (*write)(struct cgw_frame_sink *sink, cgw_text bytes);
} cgw_frame_sink;

typedef struct cgw_frame_reader cgw_frame_reader;

/* `*reader` is NULL between messages. False once the connection must close. */
bool cgw_frames_read(cgw_frame_reader **reader, cgw_frame_sink *sink, cgw_text bytes, size_t message_max);
/* Accepts NULL. */
void cgw_frames_free(cgw_frame_reader *reader);
