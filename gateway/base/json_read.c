/* json_read.c: reads JSON that is known to be valid. */
#include <stdlib.h>

#include "base/json.h"

static const char *skip_string(const char *at)
{
    for (at++; *at != '"'; at++)
        at += *at == '\\';
    return at + 1;
}

static const char *skip_container(const char *at)
{
    int depth = 0;
    do {
        if (*at == '"') {
            at = skip_string(at);
            continue;
        }
        depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
        at++;
    } while (depth);
    return at;
}

/* Only inside a container, whose closing bracket ends a number or a word. */
static const char *skip_value(const char *at)
{
    if (*at == '"')
        return skip_string(at);
    if (*at == '{' || *at == '[')
        return skip_container(at);
    while (*at != ',' && *at != '}' && *at != ']' && !cgw_json_is_space(*at))
        at++;
    return at;
}

static const char *skip_space(const char *at)
{
    while (cgw_json_is_space(*at))
        at++;
    return at;
}

/* The walk stands before a bracket, a comma or a colon: steps over it, and over the value that follows. */
bool cgw_json_next_element(cgw_json_walk *walk, cgw_text *value)
{
    const char *at = skip_space(walk->rest.at);
    if (*at != ']' && *at != '}')
        at = skip_space(at + 1);
    if (*at == ']' || *at == '}')
        return false;
    const char *after = skip_value(at);
    *value = (cgw_text){at, (size_t)(after - at)};
    walk->rest = (cgw_text){after, walk->rest.len - (size_t)(after - walk->rest.at)};
    return true;
}

bool cgw_json_next_member(cgw_json_walk *walk, cgw_text *key, cgw_text *value)
{
    return cgw_json_next_element(walk, key) && cgw_json_next_element(walk, value);
}

cgw_text cgw_json_member(cgw_text object, const char *name)
{
    cgw_text found = CGW_NO_TEXT;
    if (!cgw_json_is_object(object))
        return found;
    cgw_text wanted = cgw_text_of(name), key, value;
    for (cgw_json_walk walk = {object}; cgw_json_next_member(&walk, &key, &value);)
        if (cgw_json_string_is(key, wanted))
            found = value;
    return found;
}

bool cgw_json_string_is(cgw_text value, cgw_text plain)
{
    if (!cgw_json_is_string(value) || value.len < plain.len + 2)
        return false;
    cgw_text inside = {value.at + 1, value.len - 2};
    if (!memchr(inside.at, '\\', inside.len))
        return cgw_text_equals(inside, plain);
    CGW_AUTO_BUF(unquoted);
    cgw_json_unquote(&unquoted, value);
    return cgw_text_equals(cgw_buf_text(&unquoted), plain);
}

bool cgw_json_integer(cgw_text value, int64_t *out)
{
    bool negative = value.len && value.at[0] == '-';
    if (value.len == negative)
        return false;
    int64_t sum = 0;
    for (size_t i = negative; i < value.len; i++) {
        int digit = value.at[i] - '0';
        if (digit < 0 || digit > 9 || __builtin_mul_overflow(sum, 10, &sum) ||
            __builtin_add_overflow(sum, negative ? -digit : digit, &sum))
            return false;
    }
    *out = sum;
    return true;
}

static uint32_t read_code_unit(const char *escape)
{
    char digits[] = {escape[2], escape[3], escape[4], escape[5], '\0'};
    return (uint32_t)strtoul(digits, NULL, 16);
}

static void add_utf8(cgw_buf *out, uint32_t code)
{
    static const unsigned char leads[] = {0x00, 0xC0, 0xE0, 0xF0};
    int trailing = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    cgw_buf_putc(out, (char)(leads[trailing] | code >> (6 * trailing)));
    while (trailing--)
        cgw_buf_putc(out, (char)(0x80 | (code >> (6 * trailing) & 0x3F)));
}

static const char *add_escaped(cgw_buf *out, const char *at)
{
    static const char letters[] = "\"\\/bfnrt";
    if (at[1] != 'u') {
        cgw_buf_putc(out, "\"\\/\b\f\n\r\t"[strchr(letters, at[1]) - letters]);
        return at + 2;
    }
    uint32_t code = read_code_unit(at);
    at += 6;
    uint32_t next = at[0] == '\\' && at[1] == 'u' ? read_code_unit(at) : 0;
    if ((code & 0xFC00) == 0xD800 && (next & 0xFC00) == 0xDC00) {
        add_utf8(out, 0x10000 + ((code & 0x3FF) << 10 | (next & 0x3FF)));
        return at + 6;
    }
    add_utf8(out, (code & 0xF800) == 0xD800 ? 0xFFFD : code);
    return at;
}

bool cgw_json_unquote(cgw_buf *out, cgw_text value)
{
    if (!cgw_json_is_string(value))
        return false;
    const char *end = value.at + value.len - 1;
    for (const char *at = value.at + 1; at < end;) {
        const char *escape = memchr(at, '\\', (size_t)(end - at));
        cgw_buf_add(out, (cgw_text){at, (size_t)((escape ? escape : end) - at)});
        at = escape ? add_escaped(out, escape) : end;
    }
    return true;
}
