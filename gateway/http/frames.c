#include "http/frames.h"

#include <sys/param.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/alloc.h"
#include "base/buf.h"

/* wslay allocates for each fragment, however small, so their number has a bound. */
enum { FRAGMENTS_MAX = 16384, MASK_LEN = 4, FIN = 0x80 };
/* wslay parses all that it is fed, and a byte may inflate to a thousand. So it is fed little at a time. */
enum { INFLATED_A_READ = 64 << 10, DEFLATED_A_FEED = 256 };
/* A deflate block may take a microsecond to set up, and yield nothing. */
enum { BLOCKS_MAX = 16384 };
/* Bits of zlib's `data_type`. */
enum { LAST_BLOCK = 64, BETWEEN_BLOCKS = 128 };

#define CLOSE_1002 "\x88\x02\x03\xEA"

struct cgw_frame_reader {
    wslay_event_context_ptr wslay;
    cgw_frame_sink *sink;
    size_t message_max;
    cgw_text input;
    cgw_buf waiting;      /* input that the last read left */
    cgw_buf answer;       /* what wslay sends in this read */
    size_t inflated;      /* in this read */
    z_stream inflater;    /* set up when it is first needed */
    uint64_t fed, framed; /* bytes given to wslay, and bytes of the frames that it has begun */
    unsigned fragments;   /* of the message that is incomplete */
};

size_t cgw_frame_header(char out[CGW_FRAME_HEADER_MAX], unsigned opcode, size_t payload_len)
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
    size_t len = MIN(reader->input.len, reader->sink->takes_deflated ? MIN(room, DEFLATED_A_FEED) : room);
    if (!len || reader->inflated >= INFLATED_A_READ) {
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
    cgw_buf_add(&((cgw_frame_reader *)context)->answer, (cgw_text){(const char *)bytes, len});
    return (ssize_t)len;
}

static void refuse(wslay_event_context_ptr wslay, uint16_t code, const char *reason)
{
    wslay_event_queue_close(wslay, code, (const uint8_t *)reason, strlen(reason));
    wslay_event_shutdown_read(wslay);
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
    if (has_half_a_code || (!wslay_is_ctrl_frame(frame->opcode) && ++reader->fragments > FRAGMENTS_MAX))
        refuse(wslay, has_half_a_code ? WSLAY_CODE_PROTOCOL_ERROR : WSLAY_CODE_MESSAGE_TOO_BIG, "");
}

typedef struct {
    z_stream *stream;
    cgw_buf *out;
    size_t most;
    unsigned blocks;
} inflation;

static bool is_too_much(const inflation *self)
{
    return self->out->len > self->most || self->blocks > BLOCKS_MAX;
}

/* Stops once it is too much. Returns zlib's last result. */
static int inflate_more(inflation *self, cgw_text bytes)
{
    enum { ROOM_LEAST = 1000 };
    z_stream *stream = self->stream;
    int result = Z_OK;
    stream->next_in = (const Bytef *)bytes.at;
    stream->avail_in = (uInt)bytes.len;
    while (stream->avail_in && !is_too_much(self) && (result == Z_OK || result == Z_STREAM_END)) {
        size_t room = MIN(MAX(self->out->len, ROOM_LEAST), self->most + 1 - self->out->len);
        stream->next_out = (Bytef *)cgw_buf_room(self->out, room);
        stream->avail_out = (uInt)room;
        result = inflate(stream, Z_BLOCK);
        self->out->len += room - stream->avail_out;
        if ((result != Z_OK && result != Z_BUF_ERROR) || !(stream->data_type & BETWEEN_BLOCKS))
            continue;
        self->blocks++;
        result = stream->data_type & LAST_BLOCK ? Z_STREAM_END : Z_OK;
        if (result == Z_STREAM_END) /* RFC 7692 lets more blocks follow a last one */
            inflateReset(stream);
    }
    return result;
}

/* Returns 0, or the code to close with. */
static uint16_t inflate_message(inflation *self, cgw_text payload, bool is_text)
{
    z_stream *stream = self->stream;
    if ((stream->state ? inflateReset(stream) : inflateInit2(stream, -MAX_WBITS)) != Z_OK)
        return WSLAY_CODE_INTERNAL_SERVER_ERROR;
    int result = inflate_more(self, payload);
    if (result == Z_OK) /* the sender has taken these bytes off its end */
        result = inflate_more(self, CGW_TEXT("\x00\x00\xff\xff"));
    bool is_whole = result == Z_STREAM_END || (result == Z_OK && (stream->data_type & BETWEEN_BLOCKS));
    if (is_too_much(self))
        return WSLAY_CODE_MESSAGE_TOO_BIG;
    return is_whole && (!is_text || cgw_text_is_utf8(cgw_buf_text(self->out)))
               ? 0
               : WSLAY_CODE_INVALID_FRAME_PAYLOAD_DATA;
}

static void take_message(wslay_event_context_ptr wslay, const struct wslay_event_on_msg_recv_arg *message,
                         void *context)
{
    cgw_frame_reader *reader = context;
    if (wslay_is_ctrl_frame(message->opcode))
        return;
    reader->fragments = 0;
    bool is_text = message->opcode == WSLAY_TEXT_FRAME;
    cgw_text payload = {(const char *)message->msg, message->msg_length};
    if (!wslay_get_rsv1(message->rsv) || !payload.len) {
        reader->sink->message(reader->sink, is_text, payload);
        return;
    }
    CGW_AUTO_BUF(inflated);
    uint16_t refusal =
        inflate_message(&(inflation){&reader->inflater, &inflated, reader->message_max}, payload, is_text);
    reader->inflated += inflated.len;
    if (refusal)
        refuse(wslay, refusal,
               refusal == WSLAY_CODE_MESSAGE_TOO_BIG
                   ? "the message is too large once it is inflated, or has too many blocks"
                   : "the message does not inflate to valid text without an earlier one");
    else
        reader->sink->message(reader->sink, is_text, cgw_buf_text(&inflated));
}

static cgw_frame_reader *new_reader(void)
{
    static const struct wslay_event_callbacks callbacks = {.recv_callback = feed,
                                                           .send_callback = write_out,
                                                           .on_frame_recv_start_callback = count_frame,
                                                           .on_msg_recv_callback = take_message};
    cgw_frame_reader *reader = CGW_NEW(cgw_frame_reader);
    if (wslay_event_context_server_init(&reader->wslay, &callbacks, reader) != 0) {
        free(reader);
        return NULL;
    }
    return reader;
}

static cgw_frame_reader *take_spare(cgw_frame_reader **spare, cgw_frame_sink *sink, size_t message_max)
{
    cgw_frame_reader *reader = *spare ? *spare : new_reader();
    *spare = NULL;
    if (!reader)
        return NULL;
    reader->sink = sink;
    reader->message_max = message_max;
    wslay_event_config_set_max_recv_msg_length(reader->wslay, message_max);
    wslay_event_config_set_allowed_rsv_bits(reader->wslay,
                                            sink->takes_deflated ? WSLAY_RSV1_BIT : WSLAY_RSV_NONE);
    return reader;
}

static void send_answer(cgw_frame_reader *reader)
{
    cgw_frame_sink *sink = reader->sink;
    wslay_event_send(reader->wslay);
    if (sink->too_large && wslay_event_get_status_code_sent(reader->wslay) == WSLAY_CODE_MESSAGE_TOO_BIG &&
        !wslay_event_get_close_received(reader->wslay))
        sink->too_large(sink);
    if (reader->answer.len)
        sink->write(sink, cgw_buf_text(&reader->answer));
    cgw_buf_free(&reader->answer);
}

bool cgw_frames_read(cgw_frame_reader **reader, cgw_frame_reader **spare, cgw_frame_sink *sink,
                     cgw_text bytes, size_t message_max)
{
    cgw_frame_reader *self = *reader ? *reader : take_spare(spare, sink, message_max);
    if (!self)
        return false;
    CGW_AUTO_BUF(joined);
    if (self->waiting.len) {
        joined = self->waiting;
        self->waiting = (cgw_buf){0};
        cgw_buf_add(&joined, bytes);
        bytes = cgw_buf_text(&joined);
    }
    self->input = bytes;
    self->inflated = 0;
    bool goes_on = true;
    int fault = 0;
    do {
        fault = wslay_event_recv(self->wslay);
        goes_on = !fault && wslay_event_want_read(self->wslay);
    } while (goes_on && self->input.len && self->inflated < INFLATED_A_READ);
    cgw_buf_add(&self->waiting, self->input);
    /* wslay would close without a code on a bad header: a long or fragmented control frame, or a bad length.
     */
    if (fault == WSLAY_ERR_CALLBACK_FAILURE)
        sink->write(sink, CGW_TEXT(CLOSE_1002));
    else
        send_answer(self);

    bool is_between_messages = self->fed == self->framed && self->fragments == 0 && !self->waiting.len;
    *reader = goes_on && !is_between_messages ? self : NULL;
    if (*reader)
        inflateEnd(&self->inflater); /* a connection may keep its reader for long */
    else if (goes_on && !*spare)
        *spare = self;
    else
        cgw_frames_free(self);
    return goes_on;
}

bool cgw_frames_are_waiting(const cgw_frame_reader *reader)
{
    return reader && reader->waiting.len;
}

void cgw_frames_free(cgw_frame_reader *reader)
{
    if (!reader)
        return;
    wslay_event_context_free(reader->wslay);
    inflateEnd(&reader->inflater);
    cgw_buf_free(&reader->waiting);
    free(reader);
}
