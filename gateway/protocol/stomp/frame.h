/* frame.h: reads and writes the frames of STOMP 1.0, 1.1 and 1.2. Pure; any thread. */
#pragma once

#include "base/buf.h"
#include "ipc/status.h"

typedef enum { CGW_STOMP_1_0, CGW_STOMP_1_1, CGW_STOMP_1_2 } cgw_stomp_version;

/* A zeroed one is ready to be read into. */
typedef struct {
    /* The command, each name and value, and an empty name, all unescaped and with a NUL after each. Then the
     * body. */
    cgw_buf bytes;
    enum { CGW_STOMP_IN_HEAD, CGW_STOMP_IN_BODY, CGW_STOMP_WHOLE } stage;
    size_t decoded;   /* how much of `bytes` is in that form; once the head is over, where the body starts */
    size_t head_size; /* as it came */
    size_t length;    /* with `has_length`, the content-length */
    bool has_length, has_crlf;
} cgw_stomp_frame;

typedef struct {
    cgw_stomp_version version; /* 1.0 for a CONNECT, which has no escapes */
    size_t head_max, body_max;
} cgw_stomp_syntax;

/* Takes bytes from `*input` until the frame is whole or none is left, and skips heart-beats before it. It
 * refuses a frame as soon as that is known to be too large, so it never holds more than the limits. */
cgw_status cgw_stomp_frame_read(cgw_stomp_frame *frame, cgw_text *input, const cgw_stomp_syntax *syntax);
/* Of a whole frame. */
const char *cgw_stomp_command(const cgw_stomp_frame *frame);
cgw_text cgw_stomp_body(const cgw_stomp_frame *frame);
/* The first value so named, among the headers that have been read, or NULL. It is UTF-8. */
const char *cgw_stomp_header(const cgw_stomp_frame *frame, const char *name);
bool cgw_stomp_header_is(const cgw_stomp_frame *frame, const char *name, const char *value);
/* The string that lies just after this one. */
static inline const char *cgw_stomp_next(const char *string)
{
    return string + strlen(string) + 1;
}

/* False unless the text is a whole number in plain digits. One that is too large becomes SIZE_MAX. */
bool cgw_stomp_number(cgw_text digits, size_t *out);

/* Takes any bytes. Whatever the version has no way to write becomes U+FFFD, so no text can pass for
 * another header or frame. */
void cgw_stomp_write_header(cgw_buf *out, cgw_stomp_version version, const char *name, cgw_text value);
