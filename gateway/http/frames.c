#include "http/frames.h"

#include "base/alloc.h"

/* wslay allocates for each fragment, however small, so their number has a bound. */
enum { FRAGMENTS_MAX = 16384, MASK_LEN = 4, FIN = 0x80 };

#define CLOSE_1002 "\x88\x02\x03\xEA"

struct cgw_frame_reader {
    wslay_event_context_ptr wslay;
    cgw_frame_sink *sink;
    cgw_text input;
    uint64_t fed, framed; /* bytes given to wslay, and bytes of the frames that it has begun */
    unsigned fragments;   /* of the message that is incomplete */
};

size_t cgw_frame_header(char out[CGW_FRAME_HEADER_MAX], enum wslay_opcode opcode, size_t payload_len)
{
    size_t extended = payload_len < 126 ? 0 : payload_len <= UINT16_MAX ? 2 : 8;
    out[0] = (char)(FIN | opcode);
    out[1] = (char)(extended == 0 ? payload_len : extended == 2 ? 126 : 127);
    for (size_t i = 0; i < extended; i++)
        out[2 + i] = (char)((uint64_t)payload_len >> 8 * (extended - 1 - i));
    return 2 + extended;
}

static ssize_t feed(wslay_event_context_ptr wslay, uint8_t *to, size_t room, int flags, void *context)
{
    (void)flags;
    cgw_frame_reader *reader = context;
    size_t len = reader->input.len < room ? reader->input.len : room;
    if (!len) {
        wslay_event_set_error(wslay, WSLAY_ERR_WOULDBLOCK);
        return -1;
    }
    memcpy(to, reader->input.at, len);
    reader->input = (cgw_text){reader->input.at + len, reader->input.len - len};
    reader->fed += len;
    return (ssize_t)len;
}

static ssize_t write_out(wslay_event_context_ptr wslay, const uint8_t *bytes, size_t len, int flags,
                         void *context)
{
    (void)wslay;
    (void)flags;
    cgw_frame_sink *sink = ((cgw_frame_reader *)context)->sink;
    sink->write(sink, (cgw_text){(const char *)bytes, len});
    return (ssize_t)len;
}

/* Adds up the frames' sizes, to tell when the input ends between two. wslay accepts only the shortest
 * encoding of a length, so the client's header is as long as ours, plus its mask. */
static void count_frame(wslay_event_context_ptr wslay,
                        const struct wslay_event_on_frame_recv_start_arg *frame, void *context)
{
    cgw_frame_reader *reader = context;
    char header[CGW_FRAME_HEADER_MAX];
    reader->framed +=
        cgw_frame_header(header, WSLAY_TEXT_FRAME, frame->payload_length) + MASK_LEN + frame->payload_length;
    bool has_half_a_code = frame->opcode == WSLAY_CONNECTION_CLOSE && frame->payload_length == 1;
    if (has_half_a_code || (!wslay_is_ctrl_frame(frame->opcode) && ++reader->fragments > FRAGMENTS_MAX)) {
        wslay_event_queue_close(
            wslay, has_half_a_code ? WSLAY_CODE_PROTOCOL_ERROR : WSLAY_CODE_MESSAGE_TOO_BIG, NULL, 0);
        wslay_event_shutdown_read(wslay);
    }
}

static void take_message(wslay_event_context_ptr wslay, const struct wslay_event_on_msg_recv_arg *message,
                         void *context)
{
    (void)wslay;
    cgw_frame_reader *reader = context;
    if (wslay_is_ctrl_frame(message->opcode))
        return;
    reader->fragments = 0;
    reader->sink->message(reader->sink, message->opcode == WSLAY_TEXT_FRAME,
                          (cgw_text){(const char *)message->msg, message->msg_length});
}

static cgw_frame_reader *new_reader(cgw_frame_sink *sink, size_t message_max)
{
    static const struct wslay_event_callbacks callbacks = {.recv_callback = feed,
                                                           .send_callback = write_out,
                                                           .on_frame_recv_start_callback = count_frame,
                                                           .on_msg_recv_callback = take_message};
    cgw_frame_reader *reader = CGW_NEW(cgw_frame_reader);
    reader->sink = sink;
    if (wslay_event_context_server_init(&reader->wslay, &callbacks, reader) != 0) {
        free(reader);
        return NULL;
    }
    wslay_event_config_set_max_recv_msg_length(reader->wslay, message_max);
    return reader;
}

bool cgw_frames_read(cgw_frame_reader **reader, cgw_frame_sink *sink, cgw_text bytes, size_t message_max)
{
    cgw_frame_reader *self = *reader ? *reader : new_reader(sink, message_max);
    if (!self)
        return false;
    self->input = bytes;
    bool goes_on = true;
    int fault = 0;
    do {
        fault = wslay_event_recv(self->wslay);
        goes_on = !fault && wslay_event_want_read(self->wslay);
    } while (goes_on && self->input.len);
    /* wslay would close without a code on a bad header: a long or fragmented control frame, or a bad length.
     */
    if (fault == WSLAY_ERR_CALLBACK_FAILURE)
        sink->write(sink, CGW_TEXT(CLOSE_1002));
    else
        wslay_event_send(self->wslay);

    bool is_between_messages = self->fed == self->framed && self->fragments == 0;
    if (!goes_on || is_between_messages) {
        cgw_frames_free(self);
        self = NULL;
    }
    *reader = self;
    return goes_on;
}

void cgw_frames_free(cgw_frame_reader *reader)
{
    if (reader)
        wslay_event_context_free(reader->wslay);
    free(reader);
}
