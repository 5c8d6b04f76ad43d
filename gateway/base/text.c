#include "base/text.h"

#include "base/alloc.h"

char *cgw_text_dup(cgw_text text)
{
    if (!text.at)
        return NULL;
    char *copy = cgw_resize(NULL, text.len + 1, 1);
    memcpy(copy, text.at, text.len);
    copy[text.len] = '\0';
    return copy;
}

size_t cgw_utf8_step(cgw_text text)
{
    const unsigned char *byte = (const unsigned char *)text.at;
    if (byte[0] < 0x80)
        return 1;
    size_t len = byte[0] < 0xE0 ? 2 : byte[0] < 0xF0 ? 3 : 4;
    if (byte[0] < 0xC2 || byte[0] > 0xF4 || len > text.len)
        return 0;
    /* The second byte rules out overlong forms, surrogates and all past U+10FFFF. */
    unsigned least = byte[0] == 0xE0 ? 0xA0 : byte[0] == 0xF0 ? 0x90 : 0x80;
    unsigned most = byte[0] == 0xED ? 0x9F : byte[0] == 0xF4 ? 0x8F : 0xBF;
    if (byte[1] < least || byte[1] > most)
        return 0;
    for (size_t i = 2; i < len; i++)
        if ((byte[i] & 0xC0) != 0x80)
            return 0;
    return len;
}

bool cgw_text_is_utf8(cgw_text text)
{
    for (size_t at = 0, step = 0; at < text.len; at += step) {
        step = (unsigned char)text.at[at] < 0x80 ? 1 : cgw_utf8_step((cgw_text){text.at + at, text.len - at});
        if (!step)
            return false;
    }
    return true;
}

uint64_t cgw_text_big_endian(cgw_text bytes)
{
    uint64_t number = 0;
    for (size_t i = 0; i < bytes.len; i++)
        number = number << 8 | (uint8_t)bytes.at[i];
    return number;
}
