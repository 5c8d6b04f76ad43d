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

/* False if there is no original, or it is damaged. */
static bool read_packed(cgw_text original, cgw_body *packed)
{
    *packed = (cgw_body){original.len ? (cgw_text){original.at + 1, original.len - 1} : CGW_TEXT("")};
    return take_label(&packed->bytes, &packed->content_type) &&
           take_label(&packed->bytes, &packed->content_encoding);
}

cgw_body cgw_original_labels(cgw_text original, cgw_text data)
{
    cgw_body body;
    if (read_packed(original, &body))
        return (cgw_body){CGW_NO_TEXT, body.content_type, body.content_encoding};
    return (cgw_body){CGW_NO_TEXT,
                      cgw_json_is_string(data) ? CGW_TEXT("text/plain") : CGW_TEXT("application/json"),
                      CGW_TEXT("")};
}

bool cgw_original_is_text(cgw_text original)
{
    return !original.len || original.at[0] != FOLLOWS;
}

cgw_body cgw_original_unpack(cgw_text original, cgw_text data, cgw_buf *space)
{
    cgw_body packed, body = cgw_original_labels(original, data);
    bool is_packed = read_packed(original, &packed);
    if (is_packed && original.at[0] == FOLLOWS)
        return packed;
    bool is_string = !is_packed || original.at[0] == IS_STRING;
    body.bytes = is_string && cgw_json_unquote(space, data) ? cgw_buf_text(space) : data;
    return body;
}
