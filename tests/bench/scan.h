/* scan.h: the benchmark's programs search bytes instead of parsing them, to stay out of the measurement. */
#pragma once

#include "base/text.h"

/* What follows the first `needle` in `text`; absent if there is none. */
static inline cgw_text scan_after(cgw_text text, const char *needle)
{
    size_t skip = strlen(needle);
    const char *found = text.at ? memmem(text.at, text.len, needle, skip) : NULL;
    return found ? (cgw_text){found + skip, text.len - (size_t)(found - text.at) - skip} : CGW_NO_TEXT;
}

/* What precedes the first `needle` in `text`; absent if there is none. */
static inline cgw_text scan_before(cgw_text text, const char *needle)
{
    cgw_text rest = scan_after(text, needle);
    return rest.at ? (cgw_text){text.at, text.len - rest.len - strlen(needle)} : CGW_NO_TEXT;
}

static inline bool scan_has(cgw_text text, const char *needle)
{
    return scan_after(text, needle).at != NULL;
}

static inline cgw_text scan_skip(cgw_text text, size_t count)
{
    return (cgw_text){text.at + count, text.len - count};
}

/* The decimal number that starts `text`, or 0. */
static inline long scan_number(cgw_text text)
{
    long number = 0;
    for (size_t i = 0; text.at && i < text.len && text.at[i] >= '0' && text.at[i] <= '9'; i++)
        number = number * 10 + (text.at[i] - '0');
    return number;
}
