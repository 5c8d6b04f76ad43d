/* span.h: string slices, and a writer into a buffer of fixed size. Private to this library, which uses
 * nothing of gateway/ and allocates nothing while it maps. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

typedef struct {
    const char *at;
    size_t len;
} cgw_span;

static inline cgw_span cgw_span_of(const char *string)
{
    return (cgw_span){string, strlen(string)};
}

static inline bool cgw_span_equals(cgw_span a, cgw_span b)
{
    return a.len == b.len && memcmp(a.at, b.at, a.len) == 0;
}

static inline bool cgw_span_is(cgw_span span, const char *string)
{
    return cgw_span_equals(span, cgw_span_of(string));
}

/* What follows `prefix` in `string`; NULL if that is NULL or starts otherwise. */
static inline const char *cgw_after(const char *string, const char *prefix)
{
    return string && strncmp(string, prefix, strlen(prefix)) == 0 ? string + strlen(prefix) : NULL;
}

/* Takes the segment at `*rest`, which moves past the separator, or becomes NULL after the last segment. */
static inline cgw_span cgw_span_shift(const char **rest, char separator)
{
    const char *start = *rest;
    const char *end = strchrnul(start, separator);
    *rest = *end ? end + 1 : NULL;
    return (cgw_span){start, (size_t)(end - start)};
}

/* Always holds a string. What does not fit sets `overflowed`, so callers check once, at the end. */
typedef struct {
    char *at;
    size_t len, max;
    bool overflowed;
} cgw_writer;

/* `space` holds `max` bytes and a NUL. */
static inline cgw_writer cgw_writer_on(char *space, size_t max)
{
    space[0] = '\0';
    return (cgw_writer){.at = space, .max = max};
}

static inline void cgw_writer_add(cgw_writer *out, cgw_span bytes)
{
    if (bytes.len > out->max - out->len) {
        out->overflowed = true;
        return;
    }
    memcpy(out->at + out->len, bytes.at, bytes.len);
    out->len += bytes.len;
    out->at[out->len] = '\0';
}

static inline void cgw_writer_putc(cgw_writer *out, char byte)
{
    cgw_writer_add(out, (cgw_span){&byte, 1});
}

static inline cgw_span cgw_writer_span(const cgw_writer *out)
{
    return (cgw_span){out->at, out->len};
}
