/* The packed form: a byte that says where the body is, each label and a NUL, and perhaps the body. */
#include "ipc/original.h"

#include "base/json.h"

enum { IS_DATA = 'd', IS_STRING = 's', FOLLOWS = 'f' };

static void add_label(cgw_buf *out, cgw_text label)
{
    cgw_buf_add(out, (cgw_text){label.at, label.at ? strnlen(label.at, label.len) : 0});
    cgw_buf_putc(out, '\0');
}

void cgw_original_pack(cgw_buf *out, const cgw_body *body, cgw_text data)
{
    char place = FOLLOWS;
    if (cgw_text_equals(body->bytes, data))
        place = IS_DATA;
    else if (cgw_json_string_is(data, body->bytes))
        place = IS_STRING;
    cgw_buf_putc(out, place);
    add_label(out, body->content_type);
    add_label(out, body->content_encoding);
    if (place == FOLLOWS)
        cgw_buf_add(out, body->bytes);
}

static bool take_label(cgw_text *rest, cgw_text *label)
{
    *label = (cgw_text){rest->at, strnlen(rest->at, rest->len)};
    if (label->len == rest->len)
        return false;
    *rest = (cgw_text){rest->at + label->len + 1, rest->len - label->len - 1};
    return true;
}

cgw_body cgw_original_unpack(cgw_text original, cgw_text data, cgw_buf *space)
{
    bool is_string = cgw_json_is_string(data);
    cgw_body body = {data, is_string ? CGW_TEXT("text/plain") : CGW_TEXT("application/json"), CGW_TEXT("")};
    cgw_body packed = {original.len ? (cgw_text){original.at + 1, original.len - 1} : CGW_TEXT("")};
    if (original.len && take_label(&packed.bytes, &packed.content_type) &&
        take_label(&packed.bytes, &packed.content_encoding)) {
        if (original.at[0] == FOLLOWS)
            return packed;
        body = (cgw_body){data, packed.content_type, packed.content_encoding};
        is_string = original.at[0] == IS_STRING;
    }
    if (is_string && cgw_json_unquote(space, data))
        body.bytes = cgw_buf_text(space);
    return body;
}
