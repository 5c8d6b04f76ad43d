#include "base/buf.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/alloc.h"

enum { FIRST_CAPACITY = 256 };

void cgw_buf_grow(cgw_buf *buf, size_t more)
{
    size_t needed = buf->len + more + 1;
    size_t doubled = buf->capacity ? buf->capacity * 2 : FIRST_CAPACITY;
    buf->capacity = needed > doubled ? needed : doubled;
    buf->at = cgw_resize(buf->at, buf->capacity, 1);
}

void cgw_buf_number(cgw_buf *buf, uint64_t number)
{
    char digits[20];
    size_t at = sizeof digits;
    do {
        digits[--at] = (char)('0' + number % 10);
        number /= 10;
    } while (number);
    cgw_buf_add(buf, (cgw_text){digits + at, sizeof digits - at});
}

void cgw_buf_printf(cgw_buf *buf, const char *format, ...)
{
    va_list measured;
    va_list arguments;
    va_start(arguments, format);
    va_copy(measured, arguments);
    int len = vsnprintf(NULL, 0, format, measured);
    if (len > 0) {
        vsnprintf(cgw_buf_room(buf, (size_t)len), (size_t)len + 1, format, arguments);
        buf->len += (size_t)len;
    }
    va_end(measured);
    va_end(arguments);
}

const char *cgw_buf_string(cgw_buf *buf)
{
    *cgw_buf_room(buf, 0) = '\0';
    return buf->at;
}

char *cgw_buf_take(cgw_buf *buf)
{
    cgw_buf_string(buf);
    char *string = buf->at;
    *buf = (cgw_buf){0};
    return string;
}

void cgw_buf_free(cgw_buf *buf)
{
    free(buf->at);
    *buf = (cgw_buf){0};
}

void cgw_buf_add_modified_utf8(cgw_buf *buf, cgw_text text)
{
    const uint8_t *at = (const uint8_t *)text.at, *end = at + text.len;
    while (at < end) {
        if (end - at >= 2 && at[0] == 0xc0 && at[1] == 0x80) {
            cgw_buf_putc(buf, '\0');
            at += 2;
        } else if (end - at >= 6 && at[0] == 0xed && at[1] >> 4 == 0xa && at[3] == 0xed &&
                   at[4] >> 4 == 0xb) {
            unsigned plane = (at[1] & 0xfU) + 1;
            uint8_t utf8[] = {(uint8_t)(0xf0 | plane >> 2),
                              (uint8_t)(0x80 | (plane & 3) << 4 | (at[2] >> 2 & 0xf)),
                              (uint8_t)(0x80 | (at[2] & 3) << 4 | (at[4] & 0xf)), at[5]};
            cgw_buf_add(buf, CGW_KEY(utf8));
            at += 6;
        } else {
            cgw_buf_putc(buf, (char)*at++);
        }
    }
}
