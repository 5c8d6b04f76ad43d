/* json_validate.c: the grammar of RFC 8259. Each step returns the end of what it read, or NULL. */
#include <ctype.h>

#include "base/json.h"

static const char *read_value(const char *at, const char *end, int depth);

static const char *skip_space(const char *at, const char *end)
{
    while (at < end && cgw_json_is_space(*at))
        at++;
    return at;
}

static const char *read_escape(const char *at, const char *end)
{
    if (end - at < 2 || at[1] == '\0')
        return NULL;
    if (at[1] != 'u')
        return strchr("\"\\/bfnrt", at[1]) ? at + 2 : NULL;
    if (end - at < 6)
        return NULL;
    for (int i = 2; i < 6; i++)
        if (!isxdigit((unsigned char)at[i]))
            return NULL;
    return at + 6;
}

static const char *read_string(const char *at, const char *end)
{
    if (at == end || *at != '"')
        return NULL;
    for (at++; at && at < end;) {
        unsigned char byte = (unsigned char)*at;
        if (byte == '"')
            return at + 1;
        if (byte == '\\') {
            at = read_escape(at, end);
        } else if (byte >= ' ' && byte < 0x80) {
            at++;
        } else {
            size_t step = byte < ' ' ? 0 : cgw_utf8_step((cgw_text){at, (size_t)(end - at)});
            at = step ? at + step : NULL;
        }
    }
    return NULL;
}

static const char *read_digits(const char *at, const char *end)
{
    const char *first = at;
    while (at < end && *at >= '0' && *at <= '9')
        at++;
    return at > first ? at : NULL;
}

static const char *read_number(const char *at, const char *end)
{
    at += *at == '-';
    at = at < end && *at == '0' ? at + 1 : read_digits(at, end);
    if (at && at < end && *at == '.')
        at = read_digits(at + 1, end);
    if (at && at < end && (*at == 'e' || *at == 'E')) {
        at++;
        at += at < end && (*at == '+' || *at == '-');
        at = read_digits(at, end);
    }
    return at;
}

static const char *read_word(const char *at, const char *end, cgw_text word)
{
    return cgw_text_starts((cgw_text){at, (size_t)(end - at)}, word) ? at + word.len : NULL;
}

static const char *read_key(const char *at, const char *end)
{
    at = read_string(at, end);
    if (!at)
        return NULL;
    at = skip_space(at, end);
    return at < end && *at == ':' ? skip_space(at + 1, end) : NULL;
}

static const char *read_container(const char *at, const char *end, int depth)
{
    if (depth > CGW_JSON_DEPTH_MAX)
        return NULL;
    char closer = *at == '{' ? '}' : ']';
    at = skip_space(at + 1, end);
    if (at < end && *at == closer)
        return at + 1;
    for (;;) {
        if (closer == '}')
            at = read_key(at, end);
        at = at ? read_value(at, end, depth) : NULL;
        if (!at)
            return NULL;
        at = skip_space(at, end);
        if (at == end || *at != ',')
            return at < end && *at == closer ? at + 1 : NULL;
        at = skip_space(at + 1, end);
    }
}

static const char *read_value(const char *at, const char *end, int depth)
{
    if (at == end)
        return NULL;
    switch (*at) {
    case '"':
        return read_string(at, end);
    case '{':
    case '[':
        return read_container(at, end, depth + 1);
    case 't':
        return read_word(at, end, CGW_TEXT("true"));
    case 'f':
        return read_word(at, end, CGW_TEXT("false"));
    case 'n':
        return read_word(at, end, CGW_TEXT("null"));
    default:
        return read_number(at, end);
    }
}

cgw_text cgw_json_validate(cgw_text text)
{
    if (!text.at)
        return CGW_NO_TEXT;
    const char *end = text.at + text.len;
    const char *first = skip_space(text.at, end);
    const char *after = read_value(first, end, 0);
    if (!after || skip_space(after, end) != end)
        return CGW_NO_TEXT;
    return (cgw_text){first, (size_t)(after - first)};
}
