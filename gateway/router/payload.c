#include "router/payload.h"

#include <openssl/evp.h>

#include "base/json.h"
#include "ipc/original.h"

enum {
    CONTENT_TYPE_MAX = 255, /* all that AMQP 0-9-1 can carry */
    MAP_VALUES_MAX = 30000, /* proton encodes at most 65,535 keys and values */
};

/* Bytes with a NUL may be valid UTF-8, but they are text only if someone says so. */
static bool is_text(cgw_body_mode mode, const cgw_inbound_message *inbound)
{
    bool declared = mode == CGW_BODY_TEXT || inbound->as == CGW_ARRIVED_TEXT ||
                    cgw_text_starts(inbound->content_type, CGW_TEXT("text/"));
    cgw_text body = inbound->body;
    return (declared || !memchr(body.at, '\0', body.len)) && cgw_text_is_utf8(body);
}

bool cgw_payload_to_client(cgw_body_mode mode, const cgw_inbound_message *inbound, cgw_buf *out)
{
    cgw_text type = inbound->as == CGW_ARRIVED_VALUE ? CGW_TEXT("application/json") : inbound->content_type;
    cgw_text json = cgw_json_validate(cgw_text_without_bom(inbound->body));
    cgw_body_content content = CGW_HOLDS_BYTES;
    if (json.at)
        content = cgw_body_json_content(json.at[0]);
    else if (is_text(mode, inbound))
        content = CGW_HOLDS_TEXT;
    if (inbound->as == CGW_ARRIVED_OPAQUE)
        mode = CGW_BODY_BASE64;
    /* An AMQP string is text whatever its type says, such as an image that its producer put into base64. */
    else if (inbound->as == CGW_ARRIVED_TEXT && mode != CGW_BODY_BASE64 &&
             cgw_body_is_typed_as_binary(type.at, type.len))
        type = CGW_TEXT("text/plain");

    switch (cgw_body_to_client(mode, type.at, type.len, content)) {
    case CGW_FORM_JSON:
        cgw_json_compact(out, json);
        return true;
    case CGW_FORM_TEXT:
        cgw_json_quote(out, inbound->body);
        return true;
    case CGW_FORM_BYTES:
        cgw_json_base64(out, inbound->body, type, inbound->content_encoding);
        return true;
    default:
        return false;
    }
}

/* Takes a JSON string, padded or not. OpenSSL wants whole groups, and counts the padding as bytes. */
static bool decode_base64(cgw_text string, cgw_buf *out)
{
    static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    CGW_AUTO_BUF(text);
    bool is_string = cgw_json_unquote(&text, string);
    size_t digits = strspn(cgw_buf_string(&text), alphabet);
    size_t padding = strspn(text.at + digits, "=");
    if (!is_string || digits + padding != text.len || digits % 4 == 1 || padding > (4 - digits % 4) % 4)
        return false;
    while (text.len % 4)
        cgw_buf_putc(&text, '=');
    unsigned char *room = (unsigned char *)cgw_buf_room(out, text.len);
    out->len += digits * 3 / 4;
    return EVP_DecodeBlock(room, (unsigned char *)text.at, (int)text.len) >= 0;
}

static bool is_content_type(cgw_text type)
{
    for (size_t i = 0; i < type.len; i++)
        if (type.at[i] < ' ' || type.at[i] > '~')
            return false;
    /* A JMS consumer that opens an ObjectMessage runs whatever its bytes name. */
    return type.len <= CONTENT_TYPE_MAX && !strcasestr(type.at, "java-serialized-object");
}

/* `space` gets the bytes, and then their content type. */
static const char *pack_bytes(cgw_text data, cgw_buf *space, cgw_outbound_message *outbound)
{
    if (!decode_base64(cgw_json_is_object(data) ? cgw_json_member(data, "base64") : data, space))
        return "The data is not base64";
    size_t len = space->len;
    cgw_json_unquote(space, cgw_json_member(data, "contentType"));
    cgw_text type = {cgw_buf_string(space) + len, space->len - len};
    if (!is_content_type(type))
        return "The contentType is not allowed";
    outbound->body = (cgw_text){space->at, len};
    outbound->content_type = type.len ? type.at : CGW_OCTET_STREAM;
    return NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): valid JSON has a bounded depth */
static size_t count_values(cgw_text json)
{
    size_t count = 1;
    cgw_json_walk walk = {json};
    cgw_text key, value;
    if (cgw_json_is_object(json))
        while (count <= MAP_VALUES_MAX && cgw_json_next_member(&walk, &key, &value))
            count += count_values(value);
    else if (cgw_json_is_array(json))
        while (count <= MAP_VALUES_MAX && cgw_json_next_element(&walk, &value))
            count += count_values(value);
    return count;
}

const char *cgw_payload_to_broker(cgw_body_mode mode, cgw_text data, cgw_buf *space,
                                  cgw_outbound_message *outbound)
{
    outbound->form = cgw_body_to_broker(mode, cgw_body_json_content(data.at[0]));
    outbound->body = data;
    switch (outbound->form) {
    case CGW_FORM_JSON:
        outbound->content_type = "application/json";
        return NULL;
    case CGW_FORM_TEXT:
        outbound->content_type = "text/plain";
        if (cgw_json_unquote(space, data))
            outbound->body = cgw_buf_text(space);
        return NULL;
    case CGW_FORM_BYTES:
        return pack_bytes(data, space, outbound);
    case CGW_FORM_MAP:
        return count_values(data) > MAP_VALUES_MAX ? "The data has too many values for a map" : NULL;
    default:
        return "The data is not base64";
    }
}

const char *cgw_payload_as_sent(cgw_text original, cgw_text data, cgw_buf *space,
                                cgw_outbound_message *outbound)
{
    cgw_body body = cgw_original_unpack(original, data, space);
    if (!is_content_type(body.content_type) || !is_content_type(body.content_encoding))
        return "The content type or encoding is not allowed";
    outbound->form = CGW_FORM_BYTES;
    outbound->body = body.bytes;
    outbound->content_type = body.content_type.len ? body.content_type.at : NULL;
    outbound->content_encoding = body.content_encoding.len ? body.content_encoding.at : NULL;
    return NULL;
}
