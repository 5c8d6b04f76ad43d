#include "protocol/raw_body.h"

#include "base/json.h"

cgw_body_content cgw_raw_body_content(cgw_text bytes)
{
    cgw_text json = cgw_json_validate(cgw_text_without_bom(bytes));
    if (json.at)
        return cgw_body_json_content(json.at[0]);
    return !memchr(bytes.at, '\0', bytes.len) && cgw_text_is_utf8(bytes) ? CGW_HOLDS_TEXT : CGW_HOLDS_BYTES;
}

cgw_status cgw_raw_body_read(const cgw_body *body, cgw_body_content content, cgw_body_mode mode,
                             cgw_buf *data, cgw_buf *original)
{
    cgw_body_form form = cgw_body_to_client(mode, body->content_type.at, body->content_type.len, content);
    if (form == CGW_FORM_NONE && mode == CGW_BODY_JSON)
        return (cgw_status){400, "this route takes only JSON"};
    if (form == CGW_FORM_NONE && mode == CGW_BODY_TEXT)
        return (cgw_status){400, "this route takes only UTF-8 text"};
    if (form == CGW_FORM_JSON)
        cgw_json_compact(data, cgw_text_without_bom(body->bytes));
    else if (form == CGW_FORM_BYTES || content == CGW_HOLDS_BYTES)
        cgw_json_base64(data, body->bytes, body->content_type, body->content_encoding);
    else
        cgw_json_quote(data, body->bytes);
    if (form != CGW_FORM_JSON || cgw_body_to_broker(mode, content) != CGW_FORM_MAP)
        cgw_original_pack(original, body, cgw_buf_text(data));
    return CGW_OK;
}
