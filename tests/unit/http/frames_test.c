/* WebSocket framing. The examples with "Hello" follow RFC 6455 and RFC 7692. */
#include "http/frames.h"

#define ZLIB_CONST
#include <zlib.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "unit.h"

enum { FIN = 0x80, DEFLATED_TEXT = FIN | CGW_FRAME_DEFLATED | WSLAY_TEXT_FRAME, MESSAGE_MAX = 70000 };

typedef struct {
    cgw_frame_sink sink;
    cgw_frame_reader *reader;
    cgw_buf wire, messages, written; /* each message as T or B, its payload, and a bar */
} peer;

/* Shared by all the cases, as by the connections of a worker. */
static cgw_frame_reader *spare;

static void keep_message(cgw_frame_sink *sink, bool is_text, cgw_text payload)
{
    cgw_buf_printf(&((peer *)sink)->messages, "%c%.*s|", is_text ? 'T' : 'B', (int)payload.len, payload.at);
}

static void keep_written(cgw_frame_sink *sink, cgw_text bytes)
{
    cgw_buf_add(&((peer *)sink)->written, bytes);
}

#define NEW_PEER ((peer){{keep_message, keep_written}})
#define NEW_DEFLATING_PEER ((peer){{keep_message, keep_written, true}})
#define HELLO "\xf2\x48\xcd\xc9\xc9\x07\x00"

static void free_peer(peer *self)
{
    cgw_frames_free(self->reader);
    cgw_buf_free(&self->wire);
    cgw_buf_free(&self->messages);
    cgw_buf_free(&self->written);
}

/* Adds a masked frame. `first` is its first byte. */
static void add_bytes(peer *self, int first, cgw_text payload)
{
    static const char mask[] = {0x37, 0x7a, 0x21, 0x3d};
    char header[CGW_FRAME_HEADER_MAX];
    size_t len = cgw_frame_header(header, WSLAY_TEXT_FRAME, payload.len);
    header[0] = (char)first;
    header[1] = (char)(header[1] | 0x80);
    cgw_buf_add(&self->wire, (cgw_text){header, len});
    cgw_buf_add(&self->wire, (cgw_text){mask, sizeof mask});
    for (size_t i = 0; i < payload.len; i++)
        cgw_buf_putc(&self->wire, (char)(payload.at[i] ^ mask[i % sizeof mask]));
}

static void add_frame(peer *self, int first, const char *payload)
{
    add_bytes(self, first, cgw_text_of(payload));
}

/* Adds a compressed text frame of `count` times `byte`. */
static void add_deflated(peer *self, char byte, size_t count)
{
    CGW_AUTO_FREE char *text = memset(cgw_alloc(count), byte, count);
    char payload[1000];
    z_stream stream = {.next_in = (const Bytef *)text,
                       .avail_in = (uInt)count,
                       .next_out = (Bytef *)payload,
                       .avail_out = sizeof payload};
    assert_int_equal(deflateInit2(&stream, 9, Z_DEFLATED, -15, 8, Z_DEFAULT_STRATEGY), Z_OK);
    assert_int_equal(deflate(&stream, Z_SYNC_FLUSH), Z_OK);
    add_bytes(self, DEFLATED_TEXT, (cgw_text){payload, stream.total_out - 4});
    deflateEnd(&stream);
}

static bool feed(peer *self, size_t from, size_t to, size_t message_max)
{
    return cgw_frames_read(&self->reader, &spare, &self->sink, (cgw_text){self->wire.at + from, to - from},
                           message_max);
}

/* Feeds all, expects a close frame with `code` and no message, and frees the peer. */
static void assert_closed_with(peer *self, size_t message_max, int code)
{
    assert_false(feed(self, 0, self->wire.len, message_max));
    const unsigned char *frame = (const unsigned char *)self->written.at;
    assert_true(self->written.len >= 4);
    assert_int_equal(frame[0], FIN | WSLAY_CONNECTION_CLOSE);
    assert_int_equal(frame[2] << 8 | frame[3], code);
    assert_int_equal(self->messages.len, 0);
    assert_null(self->reader);
    free_peer(self);
}

TEST(a_header_has_the_shortest_encoding_of_its_length)
{
    static const struct {
        size_t payload_len, len;
        const char *bytes;
    } cases[] = {{0, 2, "\x81\x00"},
                 {125, 2, "\x81\x7d"},
                 {126, 4, "\x81\x7e\x00\x7e"},
                 {65535, 4, "\x81\x7e\xff\xff"},
                 {65536, 10, "\x81\x7f\0\0\0\0\0\x01\0\0"}};
    for (size_t i = 0; i < CGW_COUNT(cases); i++) {
        char header[CGW_FRAME_HEADER_MAX];
        assert_int_equal(cgw_frame_header(header, WSLAY_TEXT_FRAME, cases[i].payload_len), cases[i].len);
        assert_memory_equal(header, cases[i].bytes, cases[i].len);
    }
}

TEST(fragments_make_one_message_and_a_reader_exists_only_within_it)
{
    peer self = NEW_PEER;
    add_frame(&self, WSLAY_TEXT_FRAME, "Hel\xc3");
    add_frame(&self, FIN | WSLAY_PING, "p");
    add_frame(&self, FIN | WSLAY_CONTINUATION_FRAME, "\xbclo");
    for (size_t at = 0; at < self.wire.len; at++) {
        assert_int_equal(self.messages.len, 0);
        assert_true(feed(&self, at, at + 1, MESSAGE_MAX));
        assert_int_equal(self.reader == NULL, at + 1 == self.wire.len);
    }
    assert_string_equal(cgw_buf_string(&self.messages), "THel\xc3\xbclo|");
    assert_string_equal(cgw_buf_string(&self.written), "\x8a\x01p");
    free_peer(&self);
}

TEST(the_start_of_the_next_frame_is_not_lost)
{
    for (size_t cut = 1; cut < 20; cut++) {
        peer self = NEW_PEER;
        add_frame(&self, FIN | WSLAY_TEXT_FRAME, "Hello");
        add_frame(&self, FIN | WSLAY_BINARY_FRAME, "two");
        assert_true(feed(&self, 0, cut, MESSAGE_MAX) && feed(&self, cut, self.wire.len, MESSAGE_MAX));
        assert_string_equal(cgw_buf_string(&self.messages), "THello|Btwo|");
        free_peer(&self);
    }
}

TEST(a_message_may_reach_the_limit_but_not_pass_it)
{
    peer self = NEW_PEER;
    add_frame(&self, FIN | WSLAY_TEXT_FRAME, "Hello");
    assert_true(feed(&self, 0, self.wire.len, 5));
    assert_string_equal(cgw_buf_string(&self.messages), "THello|");
    cgw_buf_free(&self.messages);
    assert_closed_with(&self, 4, WSLAY_CODE_MESSAGE_TOO_BIG);
}

TEST(endless_fragments_close_the_socket)
{
    peer self = NEW_PEER;
    for (int i = 0; i < 20000; i++)
        add_frame(&self, i ? WSLAY_CONTINUATION_FRAME : WSLAY_TEXT_FRAME, "");
    assert_closed_with(&self, MESSAGE_MAX, WSLAY_CODE_MESSAGE_TOO_BIG);
}

TEST(a_fault_or_a_close_is_answered_with_its_code)
{
    peer self = NEW_PEER;
    cgw_buf_puts(&self.wire, "\x81\x05Hello"); /* not masked */
    assert_closed_with(&self, MESSAGE_MAX, WSLAY_CODE_PROTOCOL_ERROR);
    self = NEW_PEER;
    add_frame(&self, FIN | WSLAY_TEXT_FRAME, "\xff");
    assert_closed_with(&self, MESSAGE_MAX, WSLAY_CODE_INVALID_FRAME_PAYLOAD_DATA);
    self = NEW_PEER;
    add_frame(&self, FIN | WSLAY_CONNECTION_CLOSE, "\x03\xe8");
    assert_closed_with(&self, MESSAGE_MAX, WSLAY_CODE_NORMAL_CLOSURE);
}

TEST(every_form_of_a_compressed_message_is_inflated)
{
    peer self = NEW_DEFLATING_PEER;
    add_bytes(&self, DEFLATED_TEXT, CGW_TEXT(HELLO));
    add_bytes(&self, CGW_FRAME_DEFLATED | WSLAY_TEXT_FRAME, CGW_TEXT("\xf2\x48\xcd"));
    add_bytes(&self, FIN | WSLAY_CONTINUATION_FRAME, CGW_TEXT("\xc9\xc9\x07\x00"));
    add_bytes(&self, DEFLATED_TEXT, CGW_TEXT("\x00\x05\x00\xfa\xffHello\x00"));      /* stored */
    add_bytes(&self, DEFLATED_TEXT, CGW_TEXT("\xf3\x48\xcd\xc9\xc9\x07\x00\x00"));   /* a last block */
    add_bytes(&self, DEFLATED_TEXT, CGW_TEXT("\xf3\x48\xcd\xc9\xc9\x07\x00" HELLO)); /* and more */
    add_bytes(&self, DEFLATED_TEXT, CGW_TEXT("\x00"));
    add_frame(&self, FIN | WSLAY_TEXT_FRAME, "plain");
    assert_true(feed(&self, 0, self.wire.len, MESSAGE_MAX));
    assert_string_equal(cgw_buf_string(&self.messages), "THello|THello|THello|THello|THelloHello|T|Tplain|");
    assert_null(self.reader);
    free_peer(&self);
}

TEST(a_bad_compressed_message_closes_the_socket)
{
    peer self = NEW_PEER;
    add_bytes(&self, DEFLATED_TEXT, CGW_TEXT(HELLO));
    assert_closed_with(&self, MESSAGE_MAX, WSLAY_CODE_PROTOCOL_ERROR);
    self = NEW_DEFLATING_PEER;
    add_bytes(&self, FIN | CGW_FRAME_DEFLATED | WSLAY_PING, CGW_TEXT(HELLO));
    assert_closed_with(&self, MESSAGE_MAX, WSLAY_CODE_PROTOCOL_ERROR);

    const cgw_text bad[] = {CGW_TEXT("\x07"),
                            CGW_TEXT("\x00\x09\x00\xf6\xffHe"),        /* no such block; cut short */
                            CGW_TEXT("\xf2\x00\x11\x00\x00"),          /* refers to an earlier message */
                            CGW_TEXT("\x00\x01\x00\xfe\xff\xff\x00")}; /* not UTF-8 */
    for (size_t i = 0; i < CGW_COUNT(bad); i++) {
        self = NEW_DEFLATING_PEER;
        add_bytes(&self, DEFLATED_TEXT, bad[i]);
        add_frame(&self, FIN | WSLAY_TEXT_FRAME, "too late");
        assert_closed_with(&self, MESSAGE_MAX, WSLAY_CODE_INVALID_FRAME_PAYLOAD_DATA);
    }
}

TEST(the_limit_holds_after_inflation)
{
    peer self = NEW_DEFLATING_PEER;
    add_deflated(&self, 'a', MESSAGE_MAX);
    assert_true(feed(&self, 0, self.wire.len, MESSAGE_MAX));
    assert_int_equal(self.messages.len, MESSAGE_MAX + strlen("T|"));
    cgw_buf_free(&self.messages);
    assert_closed_with(&self, MESSAGE_MAX - 1, WSLAY_CODE_MESSAGE_TOO_BIG);
}

TEST(endless_blocks_close_the_socket)
{
    /* Four empty blocks with fixed codes, of ten bits each. */
    const cgw_text four = CGW_TEXT("\x02\x08\x20\x80\x00");
    for (size_t blocks = 16380; blocks <= 16384; blocks += 4) {
        CGW_AUTO_BUF(payload);
        for (size_t i = 0; i < blocks / 4; i++)
            cgw_buf_add(&payload, four);
        cgw_buf_add(&payload, CGW_TEXT(HELLO));
        peer client = NEW_DEFLATING_PEER;
        add_bytes(&client, DEFLATED_TEXT, cgw_buf_text(&payload));
        bool goes_on =
            cgw_frames_read(&client.reader, &spare, &client.sink, cgw_buf_text(&client.wire), MESSAGE_MAX);
        assert_int_equal(goes_on, blocks < 16384);
        assert_string_equal(cgw_buf_string(&client.messages), goes_on ? "THello|" : "");
        free_peer(&client);
    }
}

TEST(what_inflates_to_much_is_read_in_slices)
{
    enum { COUNT = 26, EACH = MESSAGE_MAX + 2 };
    peer self = NEW_DEFLATING_PEER;
    for (int i = 0; i < COUNT; i++)
        add_deflated(&self, (char)('a' + i), MESSAGE_MAX);
    assert_true(feed(&self, 0, self.wire.len, MESSAGE_MAX));
    assert_in_range(self.messages.len / EACH, 1, 4);
    while (cgw_frames_are_waiting(self.reader))
        assert_true(feed(&self, 0, 0, MESSAGE_MAX));
    assert_null(self.reader);
    assert_int_equal(self.messages.len, COUNT * EACH);
    for (size_t i = 0; i < COUNT; i++)
        assert_int_equal(self.messages.at[i * EACH + 1], 'a' + i);
    free_peer(&self);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_header_has_the_shortest_encoding_of_its_length),
        cmocka_unit_test(fragments_make_one_message_and_a_reader_exists_only_within_it),
        cmocka_unit_test(the_start_of_the_next_frame_is_not_lost),
        cmocka_unit_test(a_message_may_reach_the_limit_but_not_pass_it),
        cmocka_unit_test(endless_fragments_close_the_socket),
        cmocka_unit_test(a_fault_or_a_close_is_answered_with_its_code),
        cmocka_unit_test(every_form_of_a_compressed_message_is_inflated),
        cmocka_unit_test(a_bad_compressed_message_closes_the_socket),
        cmocka_unit_test(the_limit_holds_after_inflation),
        cmocka_unit_test(endless_blocks_close_the_socket),
        cmocka_unit_test(what_inflates_to_much_is_read_in_slices),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    cgw_frames_free(spare);
    return failed;
}
