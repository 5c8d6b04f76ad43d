/* body.h: which form a broker message's body takes as Bayeux data, and the other way round. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A route's `body` key. */
typedef enum { CGW_BODY_AUTO, CGW_BODY_JSON, CGW_BODY_TEXT, CGW_BODY_BASE64, CGW_BODY_MAP } cgw_body_mode;

typedef enum {
    CGW_FORM_NONE, /* the body does not fit the mode or its own content type */
    CGW_FORM_JSON,
    CGW_FORM_TEXT,
    CGW_FORM_BYTES, /* {"base64", "contentType"} on the Bayeux side */
    CGW_FORM_MAP,   /* toward the broker only */
} cgw_body_form;

/* What a body's bytes turn out to be. */
typedef enum {
    CGW_HOLDS_BYTES,
    CGW_HOLDS_TEXT, /* UTF-8 that is not JSON */
    CGW_HOLDS_JSON_STRING,
    CGW_HOLDS_JSON_SCALAR,
    CGW_HOLDS_JSON_ARRAY,
    CGW_HOLDS_JSON_OBJECT,
} cgw_body_content;

/* `content_type` is any bytes, and `type_len` is 0 if there is none. */
cgw_body_form cgw_body_to_client(cgw_body_mode mode, const char *content_type, size_t type_len,
                                 cgw_body_content content);
/* `content` describes a client's data, so it is one of the JSON kinds. */
cgw_body_form cgw_body_to_broker(cgw_body_mode mode, cgw_body_content content);
/* Whether ActiveMQ makes a TextMessage of UTF-8 bytes with this type. */
bool cgw_body_is_typed_as_text(const char *content_type, size_t type_len);
/* Whether the type names a format that is never text, even where its bytes happen to be UTF-8. */
bool cgw_body_is_typed_as_binary(const char *content_type, size_t type_len);
bool cgw_body_is_typed_as_java_object(const char *content_type, size_t type_len);
/* The value of the type's charset parameter, pointing into it; NULL if there is none. */
const char *cgw_body_charset(const char *content_type, size_t type_len, size_t *charset_len);
/* The kind of a valid JSON value, from its first byte. */
cgw_body_content cgw_body_json_content(char first);
