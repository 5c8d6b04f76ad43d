#include "broker/amqp10/value.h"

#include <inttypes.h>

#include "base/json.h"

enum { DESCRIBED = 0x00, NULL_CODE = 0x40, DEPTH_MAX = CGW_JSON_DEPTH_MAX - 1 };

/* The constructors of the AMQP 1.0 type system, but for NULL_CODE. A code that is left out is not valid. */
static const cgw_amqp_type types[256] = {
    [0x41] = CGW_AMQP_BOOLEAN,  [0x42] = CGW_AMQP_BOOLEAN,  [0x56] = CGW_AMQP_BOOLEAN,
    [0x43] = CGW_AMQP_UNSIGNED, [0x44] = CGW_AMQP_UNSIGNED, [0x50] = CGW_AMQP_UNSIGNED,
    [0x52] = CGW_AMQP_UNSIGNED, [0x53] = CGW_AMQP_UNSIGNED, [0x60] = CGW_AMQP_UNSIGNED,
    [0x70] = CGW_AMQP_UNSIGNED, [0x80] = CGW_AMQP_UNSIGNED, [0x51] = CGW_AMQP_SIGNED,
    [0x54] = CGW_AMQP_SIGNED,   [0x55] = CGW_AMQP_SIGNED,   [0x61] = CGW_AMQP_SIGNED,
    [0x71] = CGW_AMQP_SIGNED,   [0x81] = CGW_AMQP_SIGNED,   [0x83] = CGW_AMQP_SIGNED,
    [0x72] = CGW_AMQP_FLOAT,    [0x82] = CGW_AMQP_DOUBLE,   [0x73] = CGW_AMQP_CHAR,
    [0x98] = CGW_AMQP_UUID,     [0x74] = CGW_AMQP_BINARY,   [0x84] = CGW_AMQP_BINARY,
    [0x94] = CGW_AMQP_BINARY,   [0xa0] = CGW_AMQP_BINARY,   [0xb0] = CGW_AMQP_BINARY,
    [0xa1] = CGW_AMQP_STRING,   [0xb1] = CGW_AMQP_STRING,   [0xa3] = CGW_AMQP_STRING,
    [0xb3] = CGW_AMQP_STRING,   [0x45] = CGW_AMQP_LIST,     [0xc0] = CGW_AMQP_LIST,
    [0xd0] = CGW_AMQP_LIST,     [0xe0] = CGW_AMQP_LIST,     [0xf0] = CGW_AMQP_LIST,
    [0xc1] = CGW_AMQP_MAP,      [0xd1] = CGW_AMQP_MAP,
};

static bool take(cgw_text *rest, uint64_t len, cgw_text *out)
{
    if (len > rest->len)
        return false;
    *out = (cgw_text){rest->at, len};
    *rest = (cgw_text){rest->at + len, rest->len - len};
    return true;
}

static uint64_t big_endian(cgw_text bytes, bool is_signed)
{
    uint64_t number = is_signed && (bytes.at[0] & 0x80) ? UINT64_MAX : 0;
    for (size_t i = 0; i < bytes.len; i++)
        number = number << 8 | (uint8_t)bytes.at[i];
    return number;
}

static bool take_number(cgw_text *rest, size_t width, uint64_t *out)
{
    cgw_text bytes;
    if (!take(rest, width, &bytes))
        return false;
    *out = big_endian(bytes, false);
    return true;
}

/* The high half of a constructor gives the value's width (0x40 to 0x90), or its length's (from 0xa0). */
static size_t width_of(uint8_t code)
{
    if (code >= 0xa0)
        return code & 0x10 ? 4 : 1;
    return code < 0x50 ? 0 : (size_t)1 << ((code >> 4) - 5);
}

static bool read_scalar(cgw_text *rest, uint8_t code, cgw_amqp_value *out)
{
    if (types[code] == CGW_AMQP_NULL && code != NULL_CODE)
        return false;
    out->type = types[code];
    uint64_t len = width_of(code);
    if ((code >= 0xa0 && !take_number(rest, len, &len)) || !take(rest, len, &out->bytes))
        return false;
    if (code < 0x90)
        out->number = code == 0x41 ? 1 : big_endian(out->bytes, out->type == CGW_AMQP_SIGNED);
    return true;
}

/* Of several descriptors the outermost counts. */
static bool read_constructor(cgw_text *rest, cgw_amqp_value *out, uint8_t *code)
{
    uint64_t byte;
    for (bool first = true; take_number(rest, 1, &byte); first = false) {
        *code = (uint8_t)byte;
        if (byte != DESCRIBED)
            return true;
        cgw_amqp_value descriptor = {0};
        if (!take_number(rest, 1, &byte) || !read_scalar(rest, (uint8_t)byte, &descriptor))
            return false;
        if (first) {
            out->descriptor = descriptor.number;
            out->symbolic = cgw_amqp_text(&descriptor);
        }
    }
    return false;
}

static bool read_after_constructor(cgw_text *rest, uint8_t code, cgw_amqp_value *out)
{
    if (!read_scalar(rest, code, out))
        return false;
    if (code < 0xc0)
        return true;
    uint64_t count;
    if (!take_number(&out->bytes, width_of(code), &count) || (out->type == CGW_AMQP_MAP && count % 2))
        return false;
    out->count = (uint32_t)count;
    cgw_amqp_value item = {0};
    return code < 0xe0 || count == 0 || read_constructor(&out->bytes, &item, &out->item_code);
}

bool cgw_amqp_read(cgw_text *rest, cgw_amqp_value *out)
{
    *out = (cgw_amqp_value){0};
    uint8_t code;
    return read_constructor(rest, out, &code) && read_after_constructor(rest, code, out);
}

bool cgw_amqp_next(cgw_amqp_value *container, cgw_amqp_value *item)
{
    *item = (cgw_amqp_value){0};
    if (!container->count)
        return false;
    bool good = container->item_code ? read_after_constructor(&container->bytes, container->item_code, item)
                                     : cgw_amqp_read(&container->bytes, item);
    container->count -= good;
    return good;
}

cgw_text cgw_amqp_text(const cgw_amqp_value *value)
{
    return value->type == CGW_AMQP_STRING || value->type == CGW_AMQP_BINARY ? value->bytes : CGW_NO_TEXT;
}

bool cgw_amqp_find(cgw_amqp_value map, const char *key, cgw_amqp_value *out)
{
    cgw_amqp_value name;
    while (map.type == CGW_AMQP_MAP && cgw_amqp_next(&map, &name) && cgw_amqp_next(&map, out))
        if (cgw_text_is(cgw_amqp_text(&name), key))
            return true;
    return false;
}

void cgw_amqp_to_id(const cgw_amqp_value *value, cgw_buf *out)
{
    if (value->type == CGW_AMQP_UNSIGNED) {
        cgw_buf_number(out, value->number);
    } else if (value->type == CGW_AMQP_STRING) {
        cgw_buf_add(out, value->bytes);
    } else if (value->type == CGW_AMQP_UUID || value->type == CGW_AMQP_BINARY) {
        for (size_t i = 0; i < value->bytes.len; i++) {
            if (value->type == CGW_AMQP_UUID && i >= 4 && i <= 10 && i % 2 == 0)
                cgw_buf_putc(out, '-');
            cgw_buf_putc(out, "0123456789abcdef"[(uint8_t)value->bytes.at[i] >> 4]);
            cgw_buf_putc(out, "0123456789abcdef"[value->bytes.at[i] & 0xf]);
        }
    }
}

static void write_char(uint64_t code, cgw_buf *out)
{
    if (code < 0x10000 || code > 0x10ffff)
        cgw_buf_printf(out, "\"\\u%04x\"", code < 0x10000 ? (unsigned)code : 0xfffd);
    else
        cgw_buf_printf(out, "\"\\u%04x\\u%04x\"", (unsigned)(0xd7c0 + (code >> 10)),
                       (unsigned)(0xdc00 + (code & 0x3ff)));
}

/* Classic passes on the strings of maps and properties as Java stored them. */
static void write_string(cgw_text text, cgw_buf *out)
{
    if (cgw_text_is_utf8(text)) {
        cgw_json_quote(out, text);
        return;
    }
    CGW_AUTO_BUF(mended);
    cgw_buf_add_modified_utf8(&mended, text);
    cgw_json_quote(out, cgw_buf_text(&mended));
}

static void write_scalar(const cgw_amqp_value *value, cgw_buf *out)
{
    switch (value->type) {
    case CGW_AMQP_BOOLEAN:
        cgw_buf_puts(out, value->number ? "true" : "false");
        break;
    case CGW_AMQP_UNSIGNED:
        cgw_buf_number(out, value->number);
        break;
    case CGW_AMQP_SIGNED:
        cgw_buf_printf(out, "%" PRId64, (int64_t)value->number);
        break;
    case CGW_AMQP_FLOAT:
    case CGW_AMQP_DOUBLE:
        cgw_json_ieee754(out, value->number, value->type == CGW_AMQP_FLOAT);
        break;
    case CGW_AMQP_CHAR:
        write_char(value->number, out);
        break;
    case CGW_AMQP_UUID:
        cgw_buf_putc(out, '"');
        cgw_amqp_to_id(value, out);
        cgw_buf_putc(out, '"');
        break;
    case CGW_AMQP_BINARY:
        cgw_json_base64(out, value->bytes, CGW_NO_TEXT, CGW_NO_TEXT);
        break;
    case CGW_AMQP_STRING:
        write_string(value->bytes, out);
        break;
    default:
        cgw_buf_puts(out, "null");
    }
}

/* JSON has only strings for keys. */
static bool write_key(const cgw_amqp_value *key, cgw_buf *out)
{
    if (key->type == CGW_AMQP_LIST || key->type == CGW_AMQP_MAP)
        return false;
    if (key->type == CGW_AMQP_BINARY) {
        cgw_json_quote(out, key->bytes);
    } else if (key->type == CGW_AMQP_STRING || key->type == CGW_AMQP_CHAR || key->type == CGW_AMQP_UUID) {
        write_scalar(key, out);
    } else {
        cgw_buf_putc(out, '"');
        write_scalar(key, out);
        cgw_buf_putc(out, '"');
    }
    cgw_buf_putc(out, ':');
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by DEPTH_MAX */
static bool write_value(cgw_amqp_value value, cgw_buf *out, size_t most, int depth)
{
    bool map = value.type == CGW_AMQP_MAP;
    if (!map && value.type != CGW_AMQP_LIST) {
        write_scalar(&value, out);
        return out->len <= most;
    }
    if (depth == DEPTH_MAX)
        return false;
    cgw_buf_putc(out, map ? '{' : '[');
    while (value.count) {
        cgw_amqp_value item;
        if (map && !(cgw_amqp_next(&value, &item) && write_key(&item, out)))
            return false;
        if (!cgw_amqp_next(&value, &item) || !write_value(item, out, most, depth + 1))
            return false;
        if (value.count)
            cgw_buf_putc(out, ',');
    }
    cgw_buf_putc(out, map ? '}' : ']');
    return out->len <= most;
}

bool cgw_amqp_to_json(cgw_amqp_value value, cgw_buf *out, size_t most)
{
    return write_value(value, out, most, 0);
}
