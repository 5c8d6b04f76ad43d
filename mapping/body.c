#include "mapping/body.h"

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

static bool starts_with(cgw_span type, const char *start)
{
    return type.len >= strlen(start) && strncasecmp(type.at, start, strlen(start)) == 0;
}

/* Whether the type ends with the word, as "application/x-avro", "application/vnd.a+avro" and "avro" do. */
static bool ends_with_word(cgw_span type, const char *word)
{
    size_t len = strlen(word);
    return ends_with(type, word) && (type.len == len || strchr("/+-.", type.at[type.len - len - 1]));
}

bool cgw_body_is_typed_as_text(const char *content_type, size_t type_len)
{
    static const char *const endings[] = {"/json",    "+json",       "/xml",       "+xml",
                                          "/xml-dtd", "/javascript", "/ecmascript"};
    cgw_span type = media_type(content_type, type_len), charset;
    charset.at = cgw_body_charset(content_type, type_len, &charset.len);
    if (charset.at && !is_type(charset, "utf-8") && !is_type(charset, "utf8"))
        return false;
    for (size_t i = 0; starts_with(type, "application/") && i < sizeof endings / sizeof *endings; i++)
        if (ends_with(type, endings[i]))
            return true;
    return starts_with(type, "text/");
}

bool cgw_body_is_typed_as_java_object(const char *content_type, size_t type_len)
{
    return is_type(media_type(content_type, type_len), "application/x-java-serialized-object");
}

bool cgw_body_is_typed_as_binary(const char *content_type, size_t type_len)
{
    static const char *const families[] = {"image/", "audio/", "video/", "font/"};
    static const char *const formats[] = {
        "protobuf", "protobuffer", "proto", "grpc", "avro",  "thrift", "thrift.compact",
        "msgpack",  "messagepack", "cbor",  "bson", "smile", "capnp",  "flatbuffers",
        "kryo",     "hessian",     "amf",   "sbe",  "der",   "wasm",   "parquet",
        "pdf",      "zip",         "gzip",  "zstd", "tar",   "binary", "java-serialized-object",
    };
    cgw_span type = media_type(content_type, type_len);
    if (!type.len || starts_with(type, "text/") || ends_with(type, "json") || ends_with(type, "+xml"))
        return false;
    for (size_t i = 0; i < sizeof families / sizeof *families; i++)
        if (starts_with(type, families[i]))
            return true;
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
        if (ends_with_word(type, formats[i]))
            return true;
    return false;
}

/* The length of what comes before the next semicolon outside quotes. */
static size_t parameter_len(cgw_span rest)
{
    size_t len = 0;
    for (bool quoted = false; len < rest.len && (quoted || rest.at[len] != ';'); len++)
        quoted ^= rest.at[len] == '"';
    return len;
}

static cgw_span without_padding(cgw_span text)
{
    while (text.len && strchr(" \t\"", text.at[0]))
        text = (cgw_span){text.at + 1, text.len - 1};
    while (text.len && strchr(" \t\"", text.at[text.len - 1]))
        text.len--;
    return text;
}

const char *cgw_body_charset(const char *content_type, size_t type_len, size_t *charset_len)
{
    static const size_t name_len = sizeof "charset=" - 1;
    *charset_len = 0;
    for (size_t at = 0; at < type_len;) {
        size_t len = parameter_len((cgw_span){content_type + at, type_len - at});
        cgw_span parameter = without_padding((cgw_span){content_type + at, len});
        if (parameter.len > name_len && starts_with(parameter, "charset=")) {
            cgw_span value = without_padding((cgw_span){parameter.at + name_len, parameter.len - name_len});
            *charset_len = value.len;
            return value.at;
        }
        at += len + 1;
    }
    return NULL;
}

static cgw_body_form guess(cgw_span type, cgw_body_content content)
{
    if (is_type(type, "application/json") || ends_with(type, "+json"))
        return content >= CGW_HOLDS_JSON_STRING ? CGW_FORM_JSON : CGW_FORM_NONE;
    if (content == CGW_HOLDS_BYTES || cgw_body_is_typed_as_binary(type.at, type.len))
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
