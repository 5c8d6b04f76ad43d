#include "protocol/stomp/message.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/random.h"
#include "ipc/original.h"

/* Headers that mean something to STOMP or the gateway. No property passes for one, in either direction. */
static const char *const reserved[] = {"ack",          "attempt",     "content-encoding", "content-length",
                                       "content-type", "cursor",      "destination",      "message-id",
                                       "receipt",      "recovered",   "redelivered",      "stale",
                                       "subscription", "transaction", "Authorization",    "authorization"};

/* What the brokers call JMS's headers in STOMP. */
static const struct {
    const char *jms, *stomp;
} aliases[] = {
    {"JMSCorrelationID", "correlation-id"}, {"JMSType", "type"},          {"JMSPriority", "priority"},
    {"JMSTimestamp", "timestamp"},          {"JMSExpiration", "expires"}, {"JMSReplyTo", "reply-to"}};

static bool is_reserved(const char *name)
{
    for (size_t i = 0; i < CGW_COUNT(reserved); i++)
        if (strcmp(name, reserved[i]) == 0)
            return true;
    return false;
}

static const char *alias_of(const char *name)
{
    for (size_t i = 0; i < CGW_COUNT(aliases); i++)
        if (strcmp(name, aliases[i].jms) == 0)
            return aliases[i].stomp;
    return NULL;
}

const char *cgw_stomp_property(const cgw_stomp_frame *frame, const char *name)
{
    const char *value = is_reserved(name) ? NULL : cgw_stomp_header(frame, name);
    return value || !alias_of(name) ? value : cgw_stomp_header(frame, alias_of(name));
}

cgw_text cgw_stomp_message_id(const cgw_message *message)
{
    cgw_text id = message->broker_id;
    for (size_t i = 0; i < id.len; i++)
        if (id.at[i] <= ' ' || id.at[i] > '~' || id.at[i] == '\\')
            return CGW_NO_TEXT;
    return message->delivery && cgw_text_starts(id, CGW_TEXT(CGW_STOMP_DELIVERY)) ? CGW_NO_TEXT : id;
}

static void write_id(cgw_buf *out, const cgw_message *message, cgw_stomp_version version)
{
    cgw_text id = cgw_stomp_message_id(message);
    if (id.len)
        cgw_stomp_write_header(out, version, "message-id", id);
    else
        cgw_buf_printf(out, "message-id:%016" PRIx64 "\n", cgw_random());
}

static void write_own_headers(cgw_buf *out, const cgw_message *message)
{
    if (message->sequence) {
        char text[CGW_CURSOR_MAX + 1];
        cgw_cursor cursor = cgw_message_cursor(message);
        cgw_cursor_write(&cursor, text);
        cgw_buf_printf(out, "cursor:%s\n", text);
    }
    if (message->stale)
        cgw_buf_puts(out, "stale:true\n");
    if (message->attempt)
        cgw_buf_printf(out, "attempt:%" PRIu32 "\n", message->attempt);
    if (message->attempt > 1)
        cgw_buf_puts(out, "redelivered:true\n");
}

/* A reply's correlation id is the gateway's own, so it does not go by the name of the client's. */
static void write_properties(cgw_buf *out, const cgw_message *message, cgw_stomp_version version)
{
    CGW_AUTO_BUF(name);
    CGW_AUTO_BUF(text);
    cgw_text key, value;
    for (cgw_json_walk walk = {message->headers};
         message->headers.at && cgw_json_next_member(&walk, &key, &value);) {
        name.len = text.len = 0;
        cgw_json_unquote(&name, key);
        if (is_reserved(cgw_buf_string(&name)) || cgw_text_is(value, "null"))
            continue;
        if (cgw_json_unquote(&text, value))
            value = cgw_buf_text(&text);
        cgw_stomp_write_header(out, version, name.at, value);
        const char *alias = alias_of(name.at);
        if (alias && !(message->reply_id.len && strcmp(alias, "correlation-id") == 0))
            cgw_stomp_write_header(out, version, alias, value);
    }
}

static void write_body(cgw_output *out, cgw_message *message, cgw_text bytes)
{
    bool is_data = bytes.at == message->data.at;
    out->is_binary = !is_data && !cgw_text_is_utf8(bytes);
    if (is_data)
        cgw_output_add_data(out, message);
    else
        cgw_output_add_shared(out, bytes);
}

static void encode(cgw_output *out, cgw_message *message, cgw_stomp_version version)
{
    CGW_AUTO_BUF(space);
    cgw_body body = cgw_original_unpack(message->original, message->data, &space);
    if (!message->delivery)
        write_id(&out->text, message, version);
    write_own_headers(&out->text, message);
    write_properties(&out->text, message, version);
    if (body.content_type.len)
        cgw_stomp_write_header(&out->text, version, "content-type", body.content_type);
    if (body.content_encoding.len)
        cgw_stomp_write_header(&out->text, version, "content-encoding", body.content_encoding);
    cgw_buf_printf(&out->text, "content-length:%zu\n\n", body.bytes.len);
    write_body(out, message, body.bytes);
    cgw_buf_putc(&out->text, '\0');
}

static void encode_1_0(cgw_output *out, cgw_message *message)
{
    encode(out, message, CGW_STOMP_1_0);
}

static void encode_1_1(cgw_output *out, cgw_message *message)
{
    encode(out, message, CGW_STOMP_1_1);
}

static void encode_1_2(cgw_output *out, cgw_message *message)
{
    encode(out, message, CGW_STOMP_1_2);
}

cgw_encoder *cgw_stomp_encoder(cgw_stomp_version version)
{
    static cgw_encoder *const encoders[] = {encode_1_0, encode_1_1, encode_1_2};
    return encoders[version];
}
