#include "base/json.h"

#include <math.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <stdlib.h>

/* U+2028 and U+2029 end a line in script engines from before 2019. */
static const char *line_separator_escape(cgw_text rest)
{
    if (cgw_text_starts(rest, CGW_TEXT("\xE2\x80\xA8")))
        return "\\u2028";
    return cgw_text_starts(rest, CGW_TEXT("\xE2\x80\xA9")) ? "\\u2029" : NULL;
}

void cgw_json_compact(cgw_buf *out, cgw_text value)
{
    bool in_string = false;
    size_t written = 0;
    for (size_t at = 0; at < value.len; at++) {
        char byte = value.at[at];
        const char *escape = NULL;
        if (byte == '\\') {
            at++;
        } else if (byte == '"') {
            in_string = !in_string;
        } else if (!in_string && cgw_json_is_space(byte)) {
            cgw_buf_add(out, (cgw_text){value.at + written, at - written});
            written = at + 1;
        } else if (byte == '\xE2') {
            escape = line_separator_escape((cgw_text){value.at + at, value.len - at});
        }
        if (escape) {
            cgw_buf_add(out, (cgw_text){value.at + written, at - written});
            cgw_buf_puts(out, escape);
            written = at + 3;
        }
    }
    if (written < value.len)
        cgw_buf_add(out, (cgw_text){value.at + written, value.len - written});
}

static void add_code_unit(cgw_buf *out, uint32_t unit)
{
    static const char hex[] = "0123456789abcdef";
    char escape[] = {'\\', 'u', hex[unit >> 12], hex[unit >> 8 & 15], hex[unit >> 4 & 15], hex[unit & 15]};
    cgw_buf_add(out, (cgw_text){escape, sizeof escape});
}

void cgw_json_ascii(cgw_buf *out, cgw_text value)
{
    const unsigned char *byte = (const unsigned char *)value.at;
    for (size_t at = 0; at < value.len;) {
        size_t first = at;
        while (at < value.len && byte[at] < 0x80)
            at++;
        cgw_buf_add(out, (cgw_text){value.at + first, at - first});
        if (at == value.len)
            break;
        int trailing = 1 + (byte[at] >= 0xE0) + (byte[at] >= 0xF0);
        uint32_t code = byte[at++] & (0x3FU >> trailing);
        while (trailing--)
            code = code << 6 | (byte[at++] & 0x3FU);
        if (code > 0xFFFF)
            add_code_unit(out, 0xD800 | (code - 0x10000) >> 10);
        add_code_unit(out, code > 0xFFFF ? 0xDC00 | (code & 0x3FF) : code);
    }
}

/* Returns how many bytes of `rest` it stood for. */
static size_t add_character(cgw_buf *out, cgw_text rest)
{
    static const char shortened[] = "\"\\\n\r\t";
    const char *special = rest.at[0] ? strchr(shortened, rest.at[0]) : NULL;
    const char *separator = line_separator_escape(rest);
    size_t step = cgw_utf8_step(rest);
    if (special)
        cgw_buf_add(out, (cgw_text){(char[]){'\\', "\"\\nrt"[special - shortened]}, 2});
    else if ((unsigned char)rest.at[0] < ' ')
        add_code_unit(out, (uint32_t)rest.at[0]);
    else if (separator)
        cgw_buf_puts(out, separator);
    else
        cgw_buf_add(out, step ? (cgw_text){rest.at, step} : CGW_TEXT("\\ufffd"));
    return step ? step : 1;
}

static bool is_plain(unsigned char byte)
{
    return byte >= ' ' && byte < 0x80 && byte != '"' && byte != '\\';
}

void cgw_json_quote(cgw_buf *out, cgw_text bytes)
{
    cgw_buf_putc(out, '"');
    for (size_t at = 0; at < bytes.len;) {
        size_t first = at;
        while (at < bytes.len && is_plain((unsigned char)bytes.at[at]))
            at++;
        cgw_buf_add(out, (cgw_text){bytes.at + first, at - first});
        if (at < bytes.len)
            at += add_character(out, (cgw_text){bytes.at + at, bytes.len - at});
    }
    cgw_buf_putc(out, '"');
}

void cgw_json_ieee754(cgw_buf *out, uint64_t bits, bool single)
{
    float narrow;
    double wide;
    memcpy(&narrow, &(uint32_t){(uint32_t)bits}, sizeof narrow);
    memcpy(&wide, &bits, sizeof wide);
    double real = single ? narrow : wide;
    char digits[40] = "null"; /* JSON has neither NaN nor infinity */
    for (int precision = single ? 6 : 15; isfinite(real) && precision <= 17; precision++) {
        (void)snprintf(digits, sizeof digits, "%.*g", precision, real);
        if (single ? strtof(digits, NULL) == narrow : strtod(digits, NULL) == real)
            break;
    }
    cgw_buf_puts(out, digits);
}

void cgw_json_base64(cgw_buf *out, cgw_text bytes, cgw_text content_type, cgw_text content_encoding)
{
    cgw_buf_puts(out, "{\"base64\":\"");
    unsigned char *room = (unsigned char *)cgw_buf_room(out, (bytes.len + 2) / 3 * 4);
    out->len += (size_t)EVP_EncodeBlock(room, (const unsigned char *)bytes.at, (int)bytes.len);
    cgw_buf_puts(out, "\",\"contentType\":");
    cgw_json_quote(out, content_type.len ? content_type : CGW_TEXT(CGW_OCTET_STREAM));
    if (content_encoding.len) {
        cgw_buf_puts(out, ",\"contentEncoding\":");
        cgw_json_quote(out, content_encoding);
    }
    cgw_buf_putc(out, '}');
}
