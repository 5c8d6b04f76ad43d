/* json.h: JSON as raw text. Payloads pass through digit for digit, with whatever JSON.stringify can
 * emit (huge numbers, lone surrogates, \u0000), which a parser that builds a tree would refuse or alter. */
#pragma once

#include "base/buf.h"

enum { CGW_JSON_DEPTH_MAX = 128 };
#define CGW_OCTET_STREAM "application/octet-stream"

/* If `text` is exactly one JSON value in UTF-8, nested no deeper than the limit, returns it without the
 * space around it. Otherwise returns absent text. All that follows takes only values found this way. */
cgw_text cgw_json_validate(cgw_text text);

static inline bool cgw_json_is_space(char byte)
{
    return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
}

static inline bool cgw_json_is_object(cgw_text value)
{
    return value.at && value.at[0] == '{';
}

static inline bool cgw_json_is_array(cgw_text value)
{
    return value.at && value.at[0] == '[';
}

static inline bool cgw_json_is_string(cgw_text value)
{
    return value.at && value.at[0] == '"';
}

/* Walks an array or an object: `cgw_json_walk walk = {container}`, then one of the two below. */
typedef struct {
    cgw_text rest;
} cgw_json_walk;

bool cgw_json_next_element(cgw_json_walk *walk, cgw_text *value);
/* `key` is a JSON string, with its quotes. */
bool cgw_json_next_member(cgw_json_walk *walk, cgw_text *key, cgw_text *value);
/* The last member so named; absent if there is none or `object` is no object. */
cgw_text cgw_json_member(cgw_text object, const char *name);

/* Whether `value` is a string that reads `plain`, however it is escaped. */
bool cgw_json_string_is(cgw_text value, cgw_text plain);
/* False unless `value` is a whole number in plain digits that fits. */
bool cgw_json_integer(cgw_text value, int64_t *out);
/* Appends a string's contents; a lone surrogate becomes U+FFFD. False if `value` is no string. */
bool cgw_json_unquote(cgw_buf *out, cgw_text value);
/* Appends `value` without the space between its tokens, and with U+2028 and U+2029 escaped, so that it
 * is safe in an event stream and in a script. */
void cgw_json_compact(cgw_buf *out, cgw_text value);
/* Appends `value` with every character past ASCII escaped. */
void cgw_json_ascii(cgw_buf *out, cgw_text value);
/* Appends any bytes as a JSON string that is safe in the same places; bad UTF-8 becomes U+FFFD. */
void cgw_json_quote(cgw_buf *out, cgw_text bytes);
/* Appends the float or the double that has these bits, in the fewest digits that read back as the same
 * number, so that a float's 0.1 stays 0.1. NaN and infinity become null. */
void cgw_json_ieee754(cgw_buf *out, uint64_t bits, bool single);
/* Appends {"base64", "contentType"}, with "contentEncoding" if there is one. Both labels may be absent. */
void cgw_json_base64(cgw_buf *out, cgw_text bytes, cgw_text content_type, cgw_text content_encoding);
