#include "router/content.h"

#include <errno.h>
#include <iconv.h>
#include <strings.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/json.h"
#include "router/java_object.h"

enum { ZLIB_FORMAT = MAX_WBITS, GZIP_FORMAT = MAX_WBITS + 16, INFLATE_STEP = 64 << 10 };
enum { CHARSET_NAME_MAX = 40, UTF8_PER_BYTE_MAX = 12 /* one byte of TSCII can be four characters */ };

/* What a content-encoding says. */
typedef struct {
    int format;       /* zlib's windowBits, or 0 if the body is not compressed */
    cgw_text charset; /* or absent */
    bool unknown;
} encoding;

static bool is_named(cgw_text name, const char *known)
{
    return name.len == strlen(known) && strncasecmp(name.at, known, name.len) == 0;
}

static bool is_utf8(cgw_text charset)
{
    return is_named(charset, "utf-8") || is_named(charset, "utf8");
}

/* NULL if iconv does not know it. iconv would read options after a slash, and no name as the locale's. */
static iconv_t open_charset(cgw_text charset)
{
    static const char allowed[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_.:";
    char name[CHARSET_NAME_MAX + 1] = "";
    if (!charset.len || charset.len > CHARSET_NAME_MAX)
        return NULL;
    memcpy(name, charset.at, charset.len);
    if (strspn(name, allowed) != charset.len)
        return NULL;
    iconv_t converter = iconv_open("UTF-8", name);
    return (intptr_t)converter == -1 ? NULL : converter;
}

static bool is_charset(cgw_text name)
{
    if (is_utf8(name))
        return true;
    iconv_t converter = open_charset(name);
    return converter && iconv_close(converter) == 0;
}

/* Spring AMQP and Celery put the charset here, and Spring writes "gzip, UTF-8" or "gzip:UTF-8" for both. */
static encoding read_encoding(cgw_text label)
{
    encoding found = {0};
    for (size_t at = 0; at < label.len && !found.unknown; at++) {
        cgw_text name = {label.at + at, 0};
        for (; at < label.len && label.at[at] != ',' && label.at[at] != ':' && label.at[at] != ' '; at++)
            name.len++;
        if (!name.len || is_named(name, "identity") || is_named(name, "binary"))
            continue;
        if (!found.format && (is_named(name, "gzip") || is_named(name, "x-gzip")))
            found.format = GZIP_FORMAT;
        else if (!found.format && is_named(name, "deflate"))
            found.format = ZLIB_FORMAT;
        else if (!found.charset.at && is_charset(name))
            found.charset = name;
        else
            found = (encoding){.unknown = true};
    }
    return found;
}

static cgw_content_outcome inflate_body(cgw_buf *out, cgw_text body, int format, size_t most, cgw_error *why)
{
    z_stream stream = {.next_in = (const Bytef *)body.at, .avail_in = (uInt)body.len};
    int status = inflateInit2(&stream, format);
    out->len = 0;
    while (status == Z_OK && out->len <= most) {
        stream.next_out = (Bytef *)cgw_buf_room(out, INFLATE_STEP);
        stream.avail_out = INFLATE_STEP;
        status = inflate(&stream, Z_NO_FLUSH);
        out->len += INFLATE_STEP - stream.avail_out;
        if (status == Z_STREAM_END && stream.avail_in) /* gzip may have several members */
            status = inflateReset(&stream);
    }
    if (status != Z_STREAM_END)
        cgw_fail(why, "its content-encoding is %s, but its body does not inflate (%s)",
                 format == GZIP_FORMAT ? "gzip" : "deflate", stream.msg ? stream.msg : "it is cut short");
    inflateEnd(&stream);
    if (out->len > most)
        return CGW_CONTENT_TOO_LARGE;
    return status == Z_STREAM_END ? CGW_CONTENT_READY : CGW_CONTENT_UNFIT;
}

/* Returns 0, E2BIG past `most` bytes, or another errno if the bytes are not in that charset. */
static int convert(iconv_t converter, cgw_text body, cgw_buf *out, size_t most)
{
    size_t room = body.len < most / UTF8_PER_BYTE_MAX ? body.len * UTF8_PER_BYTE_MAX : most;
    out->len = 0;
    char *from = (char *)body.at, *to = cgw_buf_room(out, room);
    /* The second call flushes a last letter that was held back in case an accent followed. */
    if (iconv(converter, &from, &body.len, &to, &room) == (size_t)-1 ||
        iconv(converter, NULL, NULL, &to, &room) == (size_t)-1)
        return errno;
    out->len = (size_t)(to - out->at);
    return 0;
}

static bool needs_text(cgw_body_mode mode)
{
    return mode == CGW_BODY_JSON || mode == CGW_BODY_TEXT;
}

static cgw_content_outcome decode_charset(cgw_content *content, cgw_body_mode mode,
                                          cgw_inbound_message *inbound, cgw_text charset, size_t most,
                                          cgw_error *why)
{
    iconv_t converter = open_charset(charset);
    int failure = converter ? convert(converter, inbound->body, &content->converted, most) : EINVAL;
    if (converter)
        iconv_close(converter);
    if (failure == E2BIG)
        return CGW_CONTENT_TOO_LARGE;
    inbound->as = failure ? CGW_ARRIVED_OPAQUE : CGW_ARRIVED_TEXT;
    if (!failure)
        inbound->body = cgw_buf_text(&content->converted);
    if (!failure || !needs_text(mode))
        return CGW_CONTENT_READY;
    CGW_AUTO_BUF(name);
    cgw_json_quote(&name,
                   (cgw_text){charset.at, charset.len < CHARSET_NAME_MAX ? charset.len : CHARSET_NAME_MAX});
    cgw_fail(why, converter ? "its body is not in its charset, %s" : "its charset, %s, is unknown",
             cgw_buf_string(&name));
    return CGW_CONTENT_UNFIT;
}

static void decode_java_object(cgw_content *content, cgw_body_mode mode, cgw_inbound_message *inbound,
                               size_t most)
{
    content->converted.len = 0;
    if (!cgw_java_object_to_json(inbound->body, &content->converted, most))
        return;
    inbound->as = CGW_ARRIVED_VALUE;
    inbound->body = cgw_buf_text(&content->converted);
    /* The text of a String is the string itself, without JSON's quotes. */
    content->inflated.len = 0;
    if (mode == CGW_BODY_TEXT && cgw_json_unquote(&content->inflated, inbound->body)) {
        inbound->as = CGW_ARRIVED_TEXT;
        inbound->body = cgw_buf_text(&content->inflated);
    }
}

cgw_content_outcome cgw_content_decode(cgw_content *content, cgw_body_mode mode, cgw_inbound_message *inbound,
                                       size_t most, cgw_error *why)
{
    /* An AMQP string or value has no bytes of the producer's own for a label to describe. */
    if (mode == CGW_BODY_BASE64 || inbound->as != CGW_ARRIVED_BYTES || !inbound->body.len)
        return CGW_CONTENT_READY;
    encoding encoded = read_encoding(inbound->content_encoding);
    if (encoded.unknown && !needs_text(mode)) {
        inbound->as = CGW_ARRIVED_OPAQUE;
        return CGW_CONTENT_READY;
    }
    if (encoded.format) {
        cgw_content_outcome outcome =
            inflate_body(&content->inflated, inbound->body, encoded.format, most, why);
        if (outcome != CGW_CONTENT_READY)
            return outcome;
        inbound->body = cgw_buf_text(&content->inflated);
        inbound->content_encoding = encoded.charset;
    }

    cgw_text type = inbound->content_type, charset;
    if (cgw_body_is_typed_as_java_object(type.at, type.len)) {
        decode_java_object(content, mode, inbound, most);
        return CGW_CONTENT_READY;
    }
    charset.at = cgw_body_charset(type.at, type.len, &charset.len);
    if (!charset.at)
        charset = encoded.charset;
    if (!charset.at || is_utf8(charset) ||
        (!needs_text(mode) && cgw_body_is_typed_as_binary(type.at, type.len)))
        return CGW_CONTENT_READY;
    return decode_charset(content, mode, inbound, charset, most, why);
}

void cgw_content_free(cgw_content *content)
{
    cgw_buf_free(&content->inflated);
    cgw_buf_free(&content->converted);
}
