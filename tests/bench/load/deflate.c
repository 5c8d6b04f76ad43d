#include "deflate.h"

#define ZLIB_CONST
#include <err.h>
#include <zlib.h>

#include "base/buf.h"

enum { INFLATED_MAX = 1 << 24, FLUSH_MARK_SIZE = 4 };

/* A client's messages are short, and a small window is quick to reset. */
cgw_text deflate_message(cgw_text message)
{
    enum { WINDOW_BITS = 9, MEMORY_LEVEL = 2, MOST_GROWTH = 64 };
    static z_stream stream;
    static cgw_buf out;
    if (!stream.state && deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, -WINDOW_BITS, MEMORY_LEVEL,
                                      Z_DEFAULT_STRATEGY))
        errx(2, "zlib cannot start");
    deflateReset(&stream);
    size_t room = 2 * message.len + MOST_GROWTH;
    stream.next_in = (const Bytef *)message.at;
    stream.avail_in = (uInt)message.len;
    stream.next_out = (Bytef *)cgw_buf_room(&out, room);
    stream.avail_out = (uInt)room;
    deflate(&stream, Z_SYNC_FLUSH);
    return (cgw_text){out.at, stream.total_out - FLUSH_MARK_SIZE};
}

/* The sender may have ended its stream and begun another. */
static bool inflate_part(z_stream *stream, cgw_text part)
{
    stream->next_in = (const Bytef *)part.at;
    stream->avail_in = (uInt)part.len;
    while (stream->avail_in) {
        int outcome = inflate(stream, Z_SYNC_FLUSH);
        if (outcome == Z_STREAM_END)
            inflateReset(stream);
        else if (outcome != Z_OK)
            return false;
    }
    return true;
}

cgw_text inflate_message(cgw_text payload)
{
    static z_stream stream;
    static char out[INFLATED_MAX];
    if (!stream.state && inflateInit2(&stream, -MAX_WBITS))
        errx(2, "zlib cannot start");
    inflateReset(&stream);
    stream.next_out = (Bytef *)out;
    stream.avail_out = sizeof out;
    if (!inflate_part(&stream, payload) ||
        !inflate_part(&stream, (cgw_text){"\0\0\xff\xff", FLUSH_MARK_SIZE}))
        return CGW_NO_TEXT;
    return (cgw_text){out, sizeof out - stream.avail_out};
}
