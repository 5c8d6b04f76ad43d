/* buf.h: a byte buffer that grows, and owns its memory. A zeroed one is empty. */
#pragma once

#include <stdint.h>

#include "base/text.h"

typedef struct {
    char *at;
    size_t len, capacity;
} cgw_buf;

void cgw_buf_grow(cgw_buf *buf, size_t more);

/* Makes room for `more` bytes and a NUL, and returns where they go. Does not change `len`. */
static inline char *cgw_buf_room(cgw_buf *buf, size_t more)
{
    if (!buf->at || buf->capacity - buf->len <= more)
        cgw_buf_grow(buf, more);
    return buf->at + buf->len;
}

static inline void cgw_buf_add(cgw_buf *buf, cgw_text text)
{
    if (text.len)
        memcpy(cgw_buf_room(buf, text.len), text.at, text.len);
    buf->len += text.len;
}

static inline void cgw_buf_puts(cgw_buf *buf, const char *string)
{
    cgw_buf_add(buf, (cgw_text){string, strlen(string)});
}

static inline void cgw_buf_putc(cgw_buf *buf, char byte)
{
    *cgw_buf_room(buf, 1) = byte;
    buf->len++;
}

static inline cgw_text cgw_buf_text(const cgw_buf *buf)
{
    return (cgw_text){buf->at ? buf->at : "", buf->len};
}

/* Appends Java's modified UTF-8 as UTF-8. Java writes a NUL as two bytes, and a character past U+FFFF as two
 * surrogates of three bytes each. All other bytes are copied, valid or not. */
void cgw_buf_add_modified_utf8(cgw_buf *buf, cgw_text text);
void cgw_buf_number(cgw_buf *buf, uint64_t number);
__attribute__((format(printf, 2, 3))) void cgw_buf_printf(cgw_buf *buf, const char *format, ...);
/* The contents with a NUL after them, valid until the next change. */
const char *cgw_buf_string(cgw_buf *buf);
/* Hands the NUL-terminated contents to the caller and leaves `buf` empty. */
char *cgw_buf_take(cgw_buf *buf);
/* Leaves `buf` empty and usable. */
void cgw_buf_free(cgw_buf *buf);
/* Declares an empty local buffer that is freed when its block ends. */
#define CGW_AUTO_BUF(name) __attribute__((cleanup(cgw_buf_free))) cgw_buf name = {0}
