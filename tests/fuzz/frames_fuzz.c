/* Any bytes from a WebSocket client. The reader hands wslay's state on between messages, so it must find the
 * same messages wherever the reads are cut. The first byte is the size of a read. Each input is read
 * without permessage-deflate and with it. Where wslay gives up on
 * an unfinished close frame does depend on the cuts, so that is not compared. The bytes also serve as the
 * offers of a handshake. */
#include <assert.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "fuzz.h"
#include "http/frames.h"
#include "http/negotiation.h"

enum { MESSAGE_MAX = 300 };

typedef struct {
    cgw_frame_sink sink;
    cgw_buf messages;
} listener;

static void keep_message(cgw_frame_sink *sink, bool is_text, cgw_text payload)
{
    cgw_buf *messages = &CGW_OWNER(sink, listener, sink)->messages;
    assert(payload.len <= MESSAGE_MAX);
    assert(!is_text || cgw_text_is_utf8(payload));
    cgw_buf_printf(messages, "%d %zu ", is_text, payload.len);
    cgw_buf_add(messages, payload);
}

static void ignore_control(cgw_frame_sink *sink, cgw_text bytes)
{
    (void)sink, (void)bytes;
}

static cgw_buf read_in_steps(cgw_text input, size_t step, bool takes_deflated)
{
    listener heard = {{keep_message, ignore_control, takes_deflated}};
    cgw_frame_reader *reader = NULL;
    cgw_frame_reader *spare = NULL;
    bool is_open = true;
    for (size_t at = 0; is_open && at < input.len; at += step) {
        cgw_text bytes = {input.at + at, step < input.len - at ? step : input.len - at};
        is_open = cgw_frames_read(&reader, &spare, &heard.sink, bytes, MESSAGE_MAX);
    }
    while (is_open && cgw_frames_are_waiting(reader))
        is_open = cgw_frames_read(&reader, &spare, &heard.sink, CGW_NO_TEXT, MESSAGE_MAX);
    cgw_frames_free(reader);
    cgw_frames_free(spare);
    return heard.messages;
}

static void compare_cuts(cgw_text input, size_t step, bool takes_deflated)
{
    CGW_AUTO_BUF(whole);
    CGW_AUTO_BUF(cut);
    whole = read_in_steps(input, input.len, takes_deflated);
    cut = read_in_steps(input, step, takes_deflated);
    assert(cgw_text_equals(cgw_buf_text(&whole), cgw_buf_text(&cut)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    cgw_text input = {(const char *)data + 1, size - 1};
    compare_cuts(input, (size_t)data[0] + 1, false);
    compare_cuts(input, (size_t)data[0] + 1, true);
    cgw_choose_deflate(input);
    cgw_choose_subprotocol(input, NULL);
    cgw_accepts_gzip(input);
    return 0;
}
