#include "protocol/stomp/frame.h"

#include <sys/param.h>

#define REPLACEMENT "\xEF\xBF\xBD"
#define BODY_TOO_LARGE ((cgw_status){413, "the body is over limits.message_size"})

static cgw_text take(cgw_text *input, size_t len)
{
    cgw_text taken = {input->at, len};
    *input = (cgw_text){input->at + len, input->len - len};
    return taken;
}

bool cgw_stomp_number(cgw_text digits, size_t *out)
{
    *out = 0;
    for (size_t i = 0; i < digits.len; i++) {
        if (digits.at[i] < '0' || digits.at[i] > '9')
            return false;
        *out = *out >= SIZE_MAX / 10 ? SIZE_MAX : *out * 10 + (size_t)(digits.at[i] - '0');
    }
    return digits.len > 0;
}

/* What a backslash and `letter` stand for, or NUL if the version has no such escape. */
static char unescaped(char letter, cgw_stomp_version version)
{
    switch (letter) {
    case 'n':
        return '\n';
    case 'c':
        return ':';
    case 'r':
        return version == CGW_STOMP_1_2 ? '\r' : '\0';
    default:
        return letter == '\\' ? '\\' : '\0';
    }
}

/* `text` lies further on in the frame's own bytes. */
static bool decode(cgw_stomp_frame *frame, cgw_text text, cgw_stomp_version version)
{
    /* Only in 1.0 are spaces padding. */
    while (version == CGW_STOMP_1_0 && text.len && text.at[0] == ' ')
        take(&text, 1);
    while (version == CGW_STOMP_1_0 && text.len && text.at[text.len - 1] == ' ')
        text.len--;
    for (size_t i = 0; i < text.len; i++) {
        char byte = text.at[i];
        if (byte == '\\' && version != CGW_STOMP_1_0) {
            if (++i == text.len || !unescaped(text.at[i], version))
                return false;
            byte = unescaped(text.at[i], version);
        }
        frame->bytes.at[frame->decoded++] = byte;
    }
    frame->bytes.at[frame->decoded++] = '\0';
    return true;
}

static cgw_status decode_header(cgw_stomp_frame *frame, cgw_text line, cgw_stomp_version version)
{
    const char *colon = memchr(line.at, ':', line.len);
    if (!colon)
        return (cgw_status){400, "a header needs a name and a colon"};
    cgw_text name = take(&line, (size_t)(colon - line.at));
    take(&line, 1);
    size_t start = frame->decoded;
    cgw_status status = CGW_OK;
    if (!decode(frame, name, version) || !decode(frame, line, version))
        status = (cgw_status){400, "a header has a backslash that starts no escape"};
    else if (!frame->bytes.at[start])
        status = (cgw_status){400, "a header needs a name and a colon"};
    if (status.code)
        frame->decoded = start;
    return status;
}

static cgw_status end_head(cgw_stomp_frame *frame, const cgw_stomp_syntax *syntax)
{
    frame->bytes.at[frame->decoded++] = '\0';
    frame->stage = CGW_STOMP_IN_BODY;
    const char *length = cgw_stomp_header(frame, "content-length");
    frame->has_length = length != NULL;
    if (length && !cgw_stomp_number(cgw_text_of(length), &frame->length))
        return (cgw_status){400, "content-length is not a number"};
    return frame->length > syntax->body_max ? BODY_TOO_LARGE : CGW_OK;
}

/* Lines end in CRLF only from 1.2 on, but a client that ends its command so is taken at its word. */
static cgw_status end_line(cgw_stomp_frame *frame, const cgw_stomp_syntax *syntax)
{
    cgw_text line = {frame->bytes.at + frame->decoded, frame->bytes.len - frame->decoded - 1};
    bool has_cr = line.len && line.at[line.len - 1] == '\r';
    frame->has_crlf |= syntax->version == CGW_STOMP_1_2 || (has_cr && !frame->decoded);
    line.len -= has_cr && frame->has_crlf;
    cgw_status status = CGW_OK;
    if (!cgw_text_is_utf8(line))
        status = (cgw_status){400, "a command or header is not UTF-8"};
    else if (!frame->decoded)
        decode(frame, line, CGW_STOMP_1_0);
    else
        status = line.len ? decode_header(frame, line, syntax->version) : end_head(frame, syntax);
    frame->bytes.len = frame->decoded;
    return status;
}

static cgw_status read_line(cgw_stomp_frame *frame, cgw_text *input, const cgw_stomp_syntax *syntax)
{
    size_t room = syntax->head_max - MIN(frame->head_size, syntax->head_max);
    size_t len = MIN(input->len, room);
    const char *end = memchr(input->at, '\n', len);
    cgw_text part = take(input, end ? (size_t)(end - input->at) + 1 : len);
    if (memchr(part.at, '\0', part.len))
        return (cgw_status){400, "a frame ends before the blank line after its headers"};
    if (!end && input->len)
        return (cgw_status){431, "the headers are over limits.header_size"};
    frame->head_size += part.len;
    cgw_buf_add(&frame->bytes, part);
    return end ? end_line(frame, syntax) : CGW_OK;
}

static cgw_status read_body(cgw_stomp_frame *frame, cgw_text *input, const cgw_stomp_syntax *syntax)
{
    size_t had = frame->bytes.len - frame->decoded;
    size_t len = frame->has_length ? MIN(frame->length - had, input->len) : strnlen(input->at, input->len);
    if (had + len > syntax->body_max)
        return BODY_TOO_LARGE;
    cgw_buf_add(&frame->bytes, take(input, len));
    if (!input->len)
        return CGW_OK;
    if (take(input, 1).at[0] != '\0')
        return (cgw_status){400, "the body is longer than its content-length"};
    frame->stage = CGW_STOMP_WHOLE;
    return CGW_OK;
}

cgw_status cgw_stomp_frame_read(cgw_stomp_frame *frame, cgw_text *input, const cgw_stomp_syntax *syntax)
{
    while (!frame->head_size && input->len && (input->at[0] == '\n' || input->at[0] == '\r'))
        take(input, 1);
    cgw_status status = CGW_OK;
    while (!status.code && input->len && frame->stage != CGW_STOMP_WHOLE)
        status = (frame->stage == CGW_STOMP_IN_HEAD ? read_line : read_body)(frame, input, syntax);
    return status;
}

const char *cgw_stomp_command(const cgw_stomp_frame *frame)
{
    return frame->bytes.at;
}

cgw_text cgw_stomp_body(const cgw_stomp_frame *frame)
{
    return (cgw_text){frame->bytes.at + frame->decoded, frame->bytes.len - frame->decoded};
}

const char *cgw_stomp_header(const cgw_stomp_frame *frame, const char *name)
{
    if (!frame->decoded)
        return NULL;
    const char *end = frame->bytes.at + frame->decoded;
    for (const char *at = cgw_stomp_next(frame->bytes.at); at < end && *at;
         at = cgw_stomp_next(cgw_stomp_next(at)))
        if (strcmp(at, name) == 0)
            return cgw_stomp_next(at);
    return NULL;
}

bool cgw_stomp_header_is(const cgw_stomp_frame *frame, const char *name, const char *value)
{
    return cgw_text_is(cgw_text_of(cgw_stomp_header(frame, name)), value);
}

/* NULL for an ASCII byte that stands for itself. */
static const char *escape_of(char byte, cgw_stomp_version version, bool is_name)
{
    switch (byte) {
    case '\\':
        return version == CGW_STOMP_1_0 ? NULL : "\\\\";
    case ':':
        if (version == CGW_STOMP_1_0)
            return is_name ? REPLACEMENT : NULL;
        return "\\c";
    case '\n':
        return version == CGW_STOMP_1_0 ? REPLACEMENT : "\\n";
    case '\r':
        return version == CGW_STOMP_1_2 ? "\\r" : REPLACEMENT;
    default:
        return byte ? NULL : REPLACEMENT;
    }
}

static void write_escaped(cgw_buf *out, cgw_stomp_version version, cgw_text text, bool is_name)
{
    for (size_t plain = 0; plain < text.len;) {
        char byte = text.at[plain];
        size_t step = byte & 0x80 ? cgw_utf8_step((cgw_text){text.at + plain, text.len - plain}) : 1;
        const char *escape = step ? escape_of(byte, version, is_name) : REPLACEMENT;
        if (!escape) {
            plain += step;
            continue;
        }
        cgw_buf_add(out, take(&text, plain));
        cgw_buf_puts(out, escape);
        take(&text, 1);
        plain = 0;
    }
    cgw_buf_add(out, text);
}

void cgw_stomp_write_header(cgw_buf *out, cgw_stomp_version version, const char *name, cgw_text value)
{
    write_escaped(out, version, cgw_text_of(name), true);
    cgw_buf_putc(out, ':');
    write_escaped(out, version, value, false);
    cgw_buf_putc(out, '\n');
}
