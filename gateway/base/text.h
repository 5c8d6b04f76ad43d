/* text.h: a pointer and a length into someone else's bytes, which need not end in NUL. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* `at` is NULL for a value that is absent, as opposed to empty. */
typedef struct {
    const char *at;
    size_t len;
} cgw_text;

#define CGW_TEXT(literal) ((cgw_text){"" literal, sizeof(literal) - 1})
#define CGW_NO_TEXT ((cgw_text){NULL, 0})
#define CGW_ALNUM "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

/* The bytes of an integer or other plain lvalue, as a key. */
#define CGW_KEY(lvalue) ((cgw_text){(const char *)&(lvalue), sizeof(lvalue)})

static inline cgw_text cgw_text_of(const char *string)
{
    return (cgw_text){string, string ? strlen(string) : 0};
}

static inline bool cgw_text_equals(cgw_text a, cgw_text b)
{
    return a.len == b.len && (a.len == 0 || memcmp(a.at, b.at, a.len) == 0);
}

static inline bool cgw_text_is(cgw_text text, const char *string)
{
    return text.at && cgw_text_equals(text, (cgw_text){string, strlen(string)});
}

static inline bool cgw_text_starts(cgw_text text, cgw_text prefix)
{
    return text.at && text.len >= prefix.len && memcmp(text.at, prefix.at, prefix.len) == 0;
}

/* Without the byte order mark of UTF-8, if it starts with one. */
static inline cgw_text cgw_text_without_bom(cgw_text text)
{
    cgw_text bom = CGW_TEXT("\xEF\xBB\xBF");
    return cgw_text_starts(text, bom) ? (cgw_text){text.at + bom.len, text.len - bom.len} : text;
}

/* A NUL-terminated copy for the caller to free; NULL if `text` is absent. */
char *cgw_text_dup(cgw_text text);
/* The length of the well-formed UTF-8 character that starts `text` (not empty), or 0. */
size_t cgw_utf8_step(cgw_text text);
bool cgw_text_is_utf8(cgw_text text);
/* The unsigned number that up to eight bytes spell, the most significant first. */
uint64_t cgw_text_big_endian(cgw_text bytes);
