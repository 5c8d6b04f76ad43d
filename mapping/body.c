#include "mapping/body.h"

#include <strings.h>

#include "mapping/span.h"

/* "Application/JSON; charset=utf-8" without its parameters. */
static cgw_span media_type(const char *content_type, size_t len)
{
    cgw_span type = {content_type, 0};
    while (type.len < len && type.at[type.len] != ';' && type.at[type.len] != ' ')
        type.len++;
    return type;
}

static bool ends_with(cgw_span type, const char *ending)
{
    size_t len = strlen(ending);
    return type.len >= len && strncasecmp(type.at + type.len - len, ending, len) == 0;
}

static bool is_type(cgw_span type, const char *name)
{
    return type.len == strlen(name) && ends_with(type, name);
}

bool cgw_body_is_typed_as_text(const char *content_type, size_t type_len)
{
    cgw_span type = media_type(content_type, type_len);
    return (type.len > strlen("text/") && strncasecmp(type.at, "text/", strlen("text/")) == 0) ||
           ends_with(type, "json") || ends_with(type, "xml") || ends_with(type, "script");
}

static cgw_body_form guess(cgw_span type, cgw_body_content content)
{
    if (is_type(type, "application/json") || ends_with(type, "+json"))
        return content >= CGW_HOLDS_JSON_STRING ? CGW_FORM_JSON : CGW_FORM_NONE;
    if (content == CGW_HOLDS_BYTES || is_type(type, "application/x-java-serialized-object"))
        return CGW_FORM_BYTES;
    /* Some JMS clients label every BytesMessage an octet stream, which says no more than no label. */
    bool untyped = type.len == 0 || is_type(type, "application/octet-stream");
    return untyped && content >= CGW_HOLDS_JSON_ARRAY ? CGW_FORM_JSON : CGW_FORM_TEXT;
}

cgw_body_form cgw_body_to_client(cgw_body_mode mode, const char *content_type, size_t type_len,
                                 cgw_body_content content)
{
    switch (mode) {
    case CGW_BODY_JSON:
        return content >= CGW_HOLDS_JSON_STRING ? CGW_FORM_JSON : CGW_FORM_NONE;
    case CGW_BODY_TEXT:
        return content == CGW_HOLDS_BYTES ? CGW_FORM_NONE : CGW_FORM_TEXT;
    case CGW_BODY_BASE64:
        return CGW_FORM_BYTES;
    default:
        return guess(media_type(content_type, type_len), content);
    }
}

cgw_body_form cgw_body_to_broker(cgw_body_mode mode, cgw_body_content content)
{
    bool string = content == CGW_HOLDS_JSON_STRING, object = content == CGW_HOLDS_JSON_OBJECT;
    switch (mode) {
    case CGW_BODY_JSON:
        return CGW_FORM_JSON;
    case CGW_BODY_TEXT:
        return CGW_FORM_TEXT;
    case CGW_BODY_BASE64:
        return string || object ? CGW_FORM_BYTES : CGW_FORM_NONE;
    default:
        if (mode == CGW_BODY_MAP && object)
            return CGW_FORM_MAP;
        return string ? CGW_FORM_TEXT : CGW_FORM_JSON;
    }
}

cgw_body_content cgw_body_json_content(char first)
{
    switch (first) {
    case '{':
        return CGW_HOLDS_JSON_OBJECT;
    case '[':
        return CGW_HOLDS_JSON_ARRAY;
    case '"':
        return CGW_HOLDS_JSON_STRING;
    default:
        return CGW_HOLDS_JSON_SCALAR;
    }
}
