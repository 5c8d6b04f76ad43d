#include "ipc/deflate.h"

#include <sys/param.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/alloc.h"

/* A smaller message gains next to nothing. A larger one is compressed in haste, or not at all, as the
 * worker's other clients wait meanwhile. */
enum { MESSAGE_LEAST = 128, THOROUGH_MAX = 64 << 10, MESSAGE_MAX = 2 << 20 };
/* A stored block is a header, which ends on a byte; its length, twice; and its bytes. */
enum { STORED_HEADER = 0, STORED_LENGTH_BYTES = 4, STORED_MAX = UINT16_MAX };
#define EMPTY_LAST_BLOCK "\x01\x00\x00\xff\xff"
#define GZIP_HEADER "\x1f\x8b\x08\0\0\0\0\0\0\x03"

/* Returns the length, or 0 if the blocks do not fit. They end with the header of a stored block. zlib's
 * tables are sized to the text, so setting them up costs too little to keep them. */
static size_t compress_into(char *to, size_t room, cgw_text text)
{
    enum { LOOKAHEAD = 262 };
    int bits = 9;
    while (bits < CGW_WINDOW_BITS_MAX && text.len + LOOKAHEAD > 1U << bits)
        bits++;
    z_stream stream = {.next_in = (const Bytef *)text.at,
                       .avail_in = (uInt)text.len,
                       .next_out = (Bytef *)to,
                       .avail_out = (uInt)room};
    int level = text.len > THOROUGH_MAX ? Z_BEST_SPEED : Z_DEFAULT_COMPRESSION;
    if (deflateInit2(&stream, level, Z_DEFLATED, -bits, bits - 6, Z_DEFAULT_STRATEGY) != Z_OK)
        return 0;
    bool fits = deflate(&stream, Z_SYNC_FLUSH) == Z_OK && stream.avail_out > 0;
    deflateEnd(&stream);
    return fits ? stream.total_out - STORED_LENGTH_BYTES : 0;
}

void cgw_deflate_message(cgw_output *encoding)
{
    size_t len = cgw_output_size(encoding);
    if (len < MESSAGE_LEAST || len > MESSAGE_MAX)
        return;
    CGW_AUTO_FREE char *text = cgw_resize(NULL, 2, len);
    cgw_output_copy(encoding, 0, text, len);
    cgw_text blocks = {text + len, compress_into(text + len, len - len / 8, (cgw_text){text, len})};
    if (!blocks.len)
        return;
    cgw_deflated deflated = {.len = (uint32_t)len,
                             .crc = (uint32_t)crc32(0, (const Bytef *)text, (uInt)len),
                             .blocks = cgw_message_new(&(cgw_draft){"", blocks})};
    cgw_message_count_in(deflated.blocks); /* until it is freed */
    cgw_output_add_deflated(encoding, deflated);
    cgw_message_unref(deflated.blocks);
}

static void add_little_endian(cgw_buf *out, size_t number, int bytes)
{
    for (int i = 0; i < bytes; i++)
        cgw_buf_putc(out, (char)(number >> 8 * i));
}

/* The first block's header is there already. `crc` may be NULL. */
static void add_stored(cgw_buf *out, const cgw_output *plain, size_t from, size_t to, uLong *crc)
{
    for (;; cgw_buf_putc(out, STORED_HEADER)) {
        size_t len = MIN(to - from, STORED_MAX);
        add_little_endian(out, len, 2);
        add_little_endian(out, ~len, 2);
        char *bytes = cgw_buf_room(out, len);
        out->len += cgw_output_copy(plain, from, bytes, len);
        if (crc)
            *crc = crc32(*crc, (const Bytef *)bytes, (uInt)len);
        from += len;
        if (from == to)
            return;
    }
}

/* A message refers back no further than its own length, so one that fits a small window needs no other form.
 */
static void add_blocks(cgw_output *out, const cgw_output *plain, unsigned window_bits, uLong *crc)
{
    size_t from = 0;
    cgw_buf_putc(&out->text, STORED_HEADER);
    for (uint32_t i = 0; i < plain->deflated_count; i++) {
        const cgw_deflated *message = &plain->deflated[i];
        if (window_bits < CGW_WINDOW_BITS_MAX && message->len > 1U << window_bits)
            continue;
        add_stored(&out->text, plain, from, message->offset, crc);
        cgw_output_add_data(out, message->blocks);
        if (crc)
            *crc = crc32_combine(*crc, message->crc, message->len);
        from = message->offset + message->len;
    }
    add_stored(&out->text, plain, from, cgw_output_size(plain), crc);
}

bool cgw_deflate_output(cgw_output *payload, const cgw_output *plain, unsigned window_bits)
{
    add_blocks(payload, plain, window_bits, NULL);
    cgw_buf_putc(&payload->text, STORED_HEADER); /* the client adds the length, of 0 */
    return cgw_output_size(payload) < cgw_output_size(plain);
}

bool cgw_gzip_output(cgw_output *body, const cgw_output *plain)
{
    uLong crc = 0;
    cgw_buf_add(&body->text, CGW_TEXT(GZIP_HEADER));
    add_blocks(body, plain, CGW_WINDOW_BITS_MAX, &crc);
    cgw_buf_add(&body->text, CGW_TEXT(EMPTY_LAST_BLOCK));
    add_little_endian(&body->text, crc, 4);
    add_little_endian(&body->text, cgw_output_size(plain), 4);
    return cgw_output_size(body) < cgw_output_size(plain);
}
