#include "mapping/escape.h"

#include <stdint.h>

#include "mapping/channel.h"

static const char hex_digits[] = "0123456789ABCDEF";

static bool is_plain_in_channel(char byte)
{
    return byte != '~' && cgw_channel_allows(byte);
}

/* To some broker, each of these is a separator, a wildcard, a list, an option or an escape. */
static bool is_special_to_broker(char byte)
{
    return (unsigned char)byte <= ' ' || byte == 0x7F || strchr(".,?:*>#/%", byte);
}

static bool is_plain_in_address(char byte)
{
    return byte != '~' && !is_special_to_broker(byte);
}

static void escape(cgw_writer *out, cgw_span bytes, bool (*is_plain)(char))
{
    for (size_t i = 0; i < bytes.len && !out->overflowed; i++) {
        unsigned char byte = (unsigned char)bytes.at[i];
        if (is_plain(bytes.at[i]))
            cgw_writer_putc(out, bytes.at[i]);
        else
            cgw_writer_add(out, (cgw_span){(char[]){'~', hex_digits[byte >> 4], hex_digits[byte & 15]}, 3});
    }
}

void cgw_escape_for_channel(cgw_writer *out, cgw_span bytes)
{
    escape(out, bytes, is_plain_in_channel);
}

void cgw_escape_for_address(cgw_writer *out, cgw_span value)
{
    escape(out, value, is_plain_in_address);
}

bool cgw_unescape(cgw_writer *out, cgw_span segment)
{
    for (size_t i = 0; i < segment.len; i++) {
        char byte = segment.at[i];
        if (byte == '~') {
            if (segment.len - i < 3)
                return false;
            const char *high = memchr(hex_digits, segment.at[++i], 16);
            const char *low = memchr(hex_digits, segment.at[++i], 16);
            if (!high || !low)
                return false;
            byte = (char)((high - hex_digits) << 4 | (low - hex_digits));
            if (is_plain_in_channel(byte))
                return false;
        }
        cgw_writer_putc(out, byte);
    }
    return true;
}

/* The length of the well-formed character of several bytes that starts `bytes`, or 0. */
static size_t multibyte_length(cgw_span bytes)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    unsigned char lead = (unsigned char)bytes.at[0];
    size_t len = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
    if (lead < 0xC0 || lead >= 0xF8 || len > bytes.len)
        return 0;
    uint32_t code = lead & (0x7FU >> len);
    for (size_t i = 1; i < len; i++) {
        if ((bytes.at[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (bytes.at[i] & 0x3FU);
    }
    bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code >= least[len] && code <= 0x10FFFF && !is_surrogate ? len : 0;
}

bool cgw_is_plain_segment(cgw_span bytes)
{
    for (size_t i = 0, step; i < bytes.len; i += step) {
        step = bytes.at[i] & 0x80 ? multibyte_length((cgw_span){bytes.at + i, bytes.len - i}) : 1;
        if (!step || is_special_to_broker(bytes.at[i]))
            return false;
    }
    return true;
}
