#include "ipc/deflate.h"

#define ZLIB_CONST
#include <zlib.h>

#include "base/alloc.h"
#include "base/stats.h"
#include "unit.h"

enum { GZIP = 16 + 15 };

static void add_message(cgw_output *output, cgw_text data)
{
    cgw_message *message = cgw_message_new(&(cgw_draft){.channel = "/a", .data = data});
    cgw_output encoding = {0};
    cgw_buf_putc(&encoding.text, '{');
    cgw_output_add_data(&encoding, message);
    cgw_buf_putc(&encoding.text, '}');
    cgw_deflate_message(&encoding);
    cgw_output_append(output, &encoding);
    cgw_output_free(&encoding);
    cgw_message_unref(message);
}

/* The fewer `kinds` of bytes it has, the better it compresses. Its second half repeats its first. */
static void add_random(cgw_buf *out, size_t len, uint32_t kinds)
{
    char *bytes = cgw_buf_room(out, len);
    for (size_t i = 0; i < len; i++)
        bytes[i] = (char)(i > len / 2 ? (uint32_t)bytes[i - len / 2] : random_below(kinds));
    out->len += len;
}

static cgw_buf flatten(const cgw_output *output)
{
    cgw_buf flat = {0};
    flat.len =
        cgw_output_copy(output, 0, cgw_buf_room(&flat, cgw_output_size(output)), cgw_output_size(output));
    return flat;
}

/* zlib holds a stream to its window only for what lies before the current call, so the steps are small. */
static void assert_inflates_to(const cgw_output *compressed, int window_bits, const cgw_output *plain)
{
    cgw_buf in = flatten(compressed);
    cgw_buf expected = flatten(plain);
    if (window_bits != GZIP)
        cgw_buf_add(&in, CGW_TEXT("\x00\x00\xff\xff\x01\x00\x00\xff\xff"));
    z_stream stream = {.next_in = (const Bytef *)in.at, .avail_in = (uInt)in.len};
    assert_int_equal(inflateInit2(&stream, window_bits), Z_OK);
    for (int result = Z_OK; result != Z_STREAM_END;) {
        char step[100];
        size_t from = stream.total_out;
        stream.next_out = (Bytef *)step;
        stream.avail_out = sizeof step;
        result = inflate(&stream, Z_SYNC_FLUSH);
        assert_in_range(result, Z_OK, Z_STREAM_END);
        assert_true(memcmp(step, expected.at + from, stream.total_out - from) == 0);
    }
    assert_int_equal(stream.total_out, expected.len);
    assert_int_equal(stream.avail_in, 0);
    inflateEnd(&stream);
    cgw_buf_free(&in);
    cgw_buf_free(&expected);
}

TEST(any_mix_of_messages_and_text_inflates_to_itself)
{
    static const size_t sizes[] = {0, 1, 126, 254, 255, 1000, 9000, 65535, 70000};
    for (int round = 0; round < 60; round++) {
        cgw_output plain = {.wants_deflated = true};
        for (uint32_t left = random_below(6); left; left--) {
            CGW_AUTO_BUF(data);
            add_random(&data, sizes[random_below(CGW_COUNT(sizes))], random_below(3) ? 16 : 256);
            if (random_below(3))
                add_message(&plain, cgw_buf_text(&data));
            else
                cgw_buf_add(&plain.text, cgw_buf_text(&data));
        }
        cgw_output payload = {0};
        cgw_output body = {0};
        unsigned bits = round % 2 ? CGW_WINDOW_BITS_MAX : CGW_WINDOW_BITS_MIN + random_below(7);
        cgw_deflate_output(&payload, &plain, bits);
        assert_inflates_to(&payload, -(int)bits, &plain);
        cgw_gzip_output(&body, &plain);
        assert_inflates_to(&body, GZIP, &plain);
        cgw_output_free(&payload);
        cgw_output_free(&body);
        cgw_output_free(&plain);
    }
    assert_int_equal(cgw_stats.queued_bytes, 0);
}

static size_t deflated_size(const char *first, const char *second, const char *reply)
{
    cgw_output plain = {.wants_deflated = true};
    cgw_output payload = {0};
    const char *texts[] = {first, second};
    for (size_t i = 0; i < CGW_COUNT(texts); i++) {
        CGW_AUTO_FREE char *data = cgw_format("%300s", texts[i]);
        add_message(&plain, cgw_text_of(data));
    }
    cgw_buf_puts(&plain.text, reply);
    assert_true(cgw_deflate_output(&payload, &plain, CGW_WINDOW_BITS_MAX));
    size_t size = cgw_output_size(&payload);
    cgw_output_free(&payload);
    cgw_output_free(&plain);
    return size;
}

TEST(the_size_does_not_tell_whether_a_message_repeats_its_neighbours)
{
    size_t unlike = deflated_size("abcdefghijklm", "nopqrstuvwxyz", "ABCDEFGHIJKLM");
    assert_int_equal(deflated_size("abcdefghijklm", "abcdefghijklm", "ABCDEFGHIJKLM"), unlike);
    assert_int_equal(deflated_size("abcdefghijklm", "nopqrstuvwxyz", "abcdefghijklm"), unlike);
}

TEST(what_would_not_gain_stays_plain)
{
    cgw_output plain = {.wants_deflated = true};
    CGW_AUTO_BUF(noise);
    while (noise.len < 3000)
        cgw_buf_putc(&noise, (char)random_below(256));
    add_message(&plain, cgw_buf_text(&noise));
    add_message(&plain, CGW_TEXT("aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"));
    assert_int_equal(plain.deflated_count, 0);
    cgw_output payload = {0};
    assert_false(cgw_deflate_output(&payload, &plain, CGW_WINDOW_BITS_MAX));
    cgw_output_free(&payload);
    cgw_output_free(&plain);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_mix_of_messages_and_text_inflates_to_itself),
        cmocka_unit_test(the_size_does_not_tell_whether_a_message_repeats_its_neighbours),
        cmocka_unit_test(what_would_not_gain_stays_plain),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
