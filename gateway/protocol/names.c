#include "protocol/names.h"

cgw_name_kind cgw_name_read(cgw_text value, char out[CGW_CHANNEL_MAX + 1])
{
    out[0] = '\0';
    if (!cgw_json_is_string(value))
        return CGW_NAME_INVALID;
    cgw_text name = {value.at + 1, value.len - 2};
    CGW_AUTO_BUF(unescaped);
    if (memchr(name.at, '\\', name.len)) {
        cgw_json_unquote(&unescaped, value);
        name = cgw_buf_text(&unescaped);
    }
    cgw_name_kind kind =
        name.len > CGW_CHANNEL_MAX ? CGW_NAME_INVALID : cgw_channel_classify(name.at, name.len);
    if (kind != CGW_NAME_INVALID) {
        memcpy(out, name.at, name.len);
        out[name.len] = '\0';
    }
    return kind;
}

cgw_names cgw_names_of(cgw_text value)
{
    return cgw_json_is_array(value) ? (cgw_names){.list = {value}} : (cgw_names){.single = value};
}

bool cgw_names_next(cgw_names *names, char out[CGW_CHANNEL_MAX + 1])
{
    cgw_text value = names->single;
    names->single = CGW_NO_TEXT;
    if (names->list.rest.at ? !cgw_json_next_element(&names->list, &value) : !value.at)
        return false;
    cgw_name_read(value, out);
    return true;
}

bool cgw_names_are_valid(cgw_text value)
{
    char name[CGW_CHANNEL_MAX + 1];
    bool any = false;
    for (cgw_names names = cgw_names_of(value); cgw_names_next(&names, name); any = true)
        if (!name[0])
            return false;
    return any;
}
