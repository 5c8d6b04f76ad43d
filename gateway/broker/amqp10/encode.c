#include "broker/amqp10/encode.h"

#include <stdlib.h>

#include "base/json.h"
#include "broker/amqp10/decode.h"

/* The values of the annotations by which a JMS broker tells one kind of destination from another. */
enum { JMS_QUEUE, JMS_TOPIC, JMS_TEMPORARY_QUEUE };

/* Any priority that proton will write, for cgw_encode_priority to replace. */
enum { STAND_IN_PRIORITY = PN_DEFAULT_PRIORITY + 1 };

static pn_bytes_t bytes_of(const char *string)
{
    return pn_bytes(cgw_text_of(string).len, string);
}

static void put_string(pn_data_t *data, cgw_text json)
{
    CGW_AUTO_BUF(text);
    cgw_json_unquote(&text, json);
    pn_data_put_string(data, pn_bytes(text.len, cgw_buf_string(&text)));
}

/* JMS reads an int as a long, but not a long as an int. */
static void put_number(pn_data_t *data, cgw_text json)
{
    int64_t whole;
    if (!cgw_json_integer(json, &whole))
        pn_data_put_double(data, strtod(json.at, NULL));
    else if (whole >= INT32_MIN && whole <= INT32_MAX)
        pn_data_put_int(data, (int32_t)whole);
    else
        pn_data_put_long(data, whole);
}

/* NOLINTNEXTLINE(misc-no-recursion): valid JSON has a bounded depth */
void cgw_encode_json(pn_data_t *data, cgw_text json)
{
    cgw_json_walk walk = {json};
    cgw_text key, value;
    switch (json.at[0]) {
    case '{':
        pn_data_put_map(data);
        pn_data_enter(data);
        while (cgw_json_next_member(&walk, &key, &value)) {
            put_string(data, key);
            cgw_encode_json(data, value);
        }
        pn_data_exit(data);
        break;
    case '[':
        pn_data_put_list(data);
        pn_data_enter(data);
        while (cgw_json_next_element(&walk, &value))
            cgw_encode_json(data, value);
        pn_data_exit(data);
        break;
    case '"':
        put_string(data, json);
        break;
    case 't':
    case 'f':
        pn_data_put_bool(data, json.at[0] == 't');
        break;
    case 'n':
        pn_data_put_null(data);
        break;
    default:
        put_number(data, json);
    }
}

/* Returns the map, entered. It is begun on first use, since an empty one would still be sent. */
static pn_data_t *inside(pn_data_t *map)
{
    if (pn_data_size(map) == 0) {
        pn_data_put_map(map);
        pn_data_enter(map);
    }
    return map;
}

static void set_correlation_id(pn_message_t *message, const char *id)
{
    pn_message_set_correlation_id(message, (pn_msgid_t){.type = PN_STRING, .u.as_bytes = bytes_of(id)});
}

/* False unless the header has a field of its own in AMQP. */
static bool set_jms_field(pn_message_t *message, const cgw_dialect *dialect, cgw_text name, cgw_text value)
{
    CGW_AUTO_BUF(text);
    if (!cgw_json_unquote(&text, value))
        cgw_buf_add(&text, value);
    if (cgw_json_string_is(name, CGW_TEXT("JMSType")) && !dialect->subject_is_key)
        pn_message_set_subject(message, cgw_buf_string(&text));
    else if (cgw_json_string_is(name, CGW_TEXT("JMSCorrelationID")))
        set_correlation_id(message, cgw_buf_string(&text));
    else if (cgw_json_string_is(name, CGW_TEXT("JMSXGroupID")))
        pn_message_set_group_id(message, cgw_buf_string(&text));
    else
        return cgw_json_string_is(name, CGW_TEXT("JMSPriority")); /* the outbound message has its value */
    return true;
}

static void set_properties(pn_message_t *message, const cgw_outbound_message *outbound,
                           const cgw_dialect *dialect)
{
    pn_data_t *properties = pn_message_properties(message);
    cgw_json_walk walk = {outbound->headers};
    cgw_text name, value;
    while (outbound->headers.at && cgw_json_next_member(&walk, &name, &value)) {
        if (set_jms_field(message, dialect, name, value))
            continue;
        put_string(inside(properties), name);
        cgw_encode_json(properties, value);
    }
    if (outbound->user) {
        pn_data_put_string(inside(properties), bytes_of(CGW_USER_PROPERTY));
        pn_data_put_string(properties, bytes_of(outbound->user));
    }
    if (outbound->binary) {
        pn_data_put_string(inside(properties), bytes_of(CGW_BINARY_PROPERTY));
        pn_data_put_bool(properties, true);
    }
}

static void annotate(pn_message_t *message, const char *name, int8_t value)
{
    pn_data_t *annotations = inside(pn_message_annotations(message));
    pn_data_put_symbol(annotations, bytes_of(name));
    pn_data_put_byte(annotations, value);
}

static void set_addresses(pn_message_t *message, const cgw_outbound_message *outbound,
                          const cgw_spelling *target)
{
    pn_message_set_address(message, target->to);
    if (*target->key)
        pn_message_set_subject(message, target->key);
    /* Where a link needs a capability to tell a topic from a queue, a message needs an annotation. */
    if (target->capability)
        annotate(message, "x-opt-jms-dest",
                 outbound->terminus.kind == CGW_TERMINUS_QUEUE ? JMS_QUEUE : JMS_TOPIC);
    if (!outbound->reply_to)
        return;
    pn_message_set_reply_to(message, outbound->reply_to);
    set_correlation_id(message, outbound->id); /* repliers copy one id or the other */
    if (target->capability)
        annotate(message, "x-opt-jms-reply-to", JMS_TEMPORARY_QUEUE);
}

/* RabbitMQ goes by the ttl alone. Artemis goes by the time, but may first read the ttl as a signed number. */
static void set_expiry(pn_message_t *message, const cgw_dialect *dialect, int64_t expires_ms, int64_t now_ms)
{
    int64_t most_ms = dialect->id == CGW_DIALECT_ARTEMIS ? INT32_MAX : UINT32_MAX;
    int64_t left_ms = expires_ms > now_ms ? expires_ms - now_ms : 1; /* 0 would mean for ever */
    pn_message_set_expiry_time(message, expires_ms);
    pn_message_set_ttl(message, (pn_millis_t)(left_ms < most_ms ? left_ms : most_ms));
}

/* One data section is the only body that JMS and AMQP 0-9-1 consumers both see as it was meant. But Classic
 * makes a TextMessage of a data section of text, and gives AMQP consumers the bytes that Java stored, in
 * which an emoji or a NUL is not UTF-8. A string becomes the same TextMessage, and leaves whole. */
static void set_body(pn_message_t *message, const cgw_outbound_message *outbound, const cgw_dialect *dialect)
{
    pn_data_t *body = pn_message_body(message);
    if (outbound->form == CGW_FORM_MAP) {
        enum { JMS_MAP_MESSAGE = 2 };
        if (dialect->id == CGW_DIALECT_GENERIC) /* Qpid JMS would take a bare map for an ObjectMessage */
            annotate(message, "x-opt-jms-msg-type", JMS_MAP_MESSAGE);
        cgw_encode_json(body, outbound->body);
        return;
    }
    cgw_text type = cgw_text_of(outbound->content_type);
    pn_bytes_t bytes = pn_bytes(outbound->body.len, outbound->body.at);
    pn_message_set_content_type(message, type.at);
    pn_message_set_content_encoding(message, outbound->content_encoding);
    if (dialect->java_text && cgw_body_is_typed_as_text(type.at, type.len) &&
        cgw_text_is_utf8(outbound->body)) {
        pn_data_put_string(body, bytes);
    } else {
        pn_message_set_inferred(message, true);
        pn_data_put_binary(body, bytes);
    }
}

void cgw_encode_message(pn_message_t *message, const cgw_outbound_message *outbound,
                        const cgw_dialect *dialect, const cgw_spelling *target, int64_t now_ms)
{
    pn_message_clear(message);
    pn_message_set_durable(message, outbound->durable);
    if (outbound->has_priority)
        pn_message_set_priority(message, STAND_IN_PRIORITY);
    pn_message_set_creation_time(message, now_ms);
    if (outbound->id)
        pn_message_set_id(message, (pn_msgid_t){.type = PN_STRING, .u.as_bytes = bytes_of(outbound->id)});
    if (outbound->expires_ms)
        set_expiry(message, dialect, outbound->expires_ms, now_ms);
    set_addresses(message, outbound, target);
    set_properties(message, outbound, dialect);
    set_body(message, outbound, dialect);
}

void cgw_encode_priority(pn_rwbytes_t encoded, const cgw_outbound_message *outbound)
{
    cgw_amqp_value header, durable, priority;
    if (outbound->has_priority && cgw_amqp_read(&(cgw_text){encoded.start, encoded.size}, &header) &&
        cgw_amqp_next(&header, &durable) && cgw_amqp_next(&header, &priority) && priority.bytes.len == 1)
        encoded.start[priority.bytes.at - encoded.start] = (char)outbound->priority;
}
