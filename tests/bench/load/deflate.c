#include "deflate.h"

#define ZLIB_CONST
#include <err.h>
#include <libdeflate.h>
#include <zlib.h>

#include "../scan.h"
#include "base/buf.h"

enum { INFLATED_MAX = 1 << 24, FLUSH_MARK_SIZE = 4 };

/* By zlib, as in a browser. A client's messages are short, and a small window is quick to reset. */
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

/* By libdeflate, which is quick enough to inflate every delivery. It wants a final block, so it gets one. */
cgw_text inflate_message(cgw_text payload)
{
    static const char ending[] = {0, 0, '\xff', '\xff', /* then an empty final block */ 3, 0};
    static struct libdeflate_decompressor *inflater;
    static char out[INFLATED_MAX];
    static cgw_buf in;
    if (!inflater && !(inflater = libdeflate_alloc_decompressor()))
        errx(2, "libdeflate cannot start");
    in.len = 0;
    cgw_buf_add(&in, payload);
    cgw_buf_add(&in, (cgw_text){ending, sizeof ending});
    size_t length = 0;
    /* The sender may have used final blocks of its own. */
    for (cgw_text rest = cgw_buf_text(&in); rest.len;) {
        size_t used, made;
        if (libdeflate_deflate_decompress_ex(inflater, rest.at, rest.len, out + length, sizeof out - length,
                                             &used, &made))
            return CGW_NO_TEXT;
        rest = scan_skip(rest, used);
        length += made;
    }
    return (cgw_text){out, length};
}
