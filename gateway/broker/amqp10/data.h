/* data.h: looks keys up in a map that proton has decoded, such as an open frame's properties. */
#pragma once

#include <proton/codec.h>

#include "base/text.h"

static inline cgw_text cgw_data_current_text(pn_data_t *data)
{
    pn_bytes_t bytes = pn_data_get_bytes(data);
    return (cgw_text){bytes.start, bytes.size};
}

/* Moves `map` to the value under `key`. False if there is none, or `map` is no map. */
static inline bool cgw_data_find(pn_data_t *map, const char *key)
{
    pn_data_rewind(map);
    if (!pn_data_next(map) || pn_data_type(map) != PN_MAP || !pn_data_enter(map))
        return false;
    while (pn_data_next(map)) {
        bool matches = cgw_text_is(cgw_data_current_text(map), key);
        if (pn_data_next(map) && matches)
            return true;
    }
    return false;
}

/* Absent unless the value under `key` is a string, a symbol or a binary. */
static inline cgw_text cgw_data_text(pn_data_t *map, const char *key)
{
    return cgw_data_find(map, key) ? cgw_data_current_text(map) : CGW_NO_TEXT;
}
