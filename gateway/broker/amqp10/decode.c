#include "broker/amqp10/decode.h"

#include "base/alloc.h"
#include "base/json.h"
#include "mapping/jms.h"

/* The descriptors of a message's sections. */
enum {
    HEADER = 0x70,
    DELIVERY_ANNOTATIONS,
    MESSAGE_ANNOTATIONS,
    PROPERTIES,
    APPLICATION_PROPERTIES,
    DATA,
    SEQUENCE,
    VALUE,
    FOOTER,
};

/* Places in the header, and in the properties. */
enum { PRIORITY = 1, TTL, FIRST_ACQUIRER, DELIVERY_COUNT };
enum {
    MESSAGE_ID,
    TO = 2,
    SUBJECT,
    REPLY_TO,
    CORRELATION_ID,
    CONTENT_TYPE,
    CONTENT_ENCODING,
    EXPIRY,
    CREATION_TIME,
    GROUP_ID,
};

enum { ID_MAX = 1024 };

static uint64_t section_code(const cgw_amqp_value *section)
{
    static const char *const symbols[] = {"amqp:header:list",
                                          "amqp:delivery-annotations:map",
                                          "amqp:message-annotations:map",
                                          "amqp:properties:list",
                                          "amqp:application-properties:map",
                                          "amqp:data:binary",
                                          "amqp:amqp-sequence:list",
                                          "amqp:amqp-value:*",
                                          "amqp:footer:map"};
    for (size_t i = 0; section->symbolic.at && i < CGW_COUNT(symbols); i++)
        if (cgw_text_is(section->symbolic, symbols[i]))
            return HEADER + i;
    return section->descriptor;
}

/* Fields past the end of the list are null. */
static bool read_fields(cgw_amqp_value list, cgw_amqp_value *fields, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!cgw_amqp_next(&list, &fields[i]) && list.count)
            return false;
    return list.type == CGW_AMQP_LIST;
}

static uint32_t uint_of(const cgw_amqp_value *field)
{
    return field->type == CGW_AMQP_UNSIGNED ? (uint32_t)field->number : 0;
}

static bool read_header(cgw_decoder *self, cgw_amqp_value section)
{
    cgw_amqp_value fields[DELIVERY_COUNT + 1];
    if (!read_fields(section, fields, CGW_COUNT(fields)))
        return false;
    cgw_inbound_message *inbound = &self->inbound;
    self->found.priority = fields[PRIORITY];
    inbound->ttl_ms = uint_of(&fields[TTL]);
    inbound->delivery_count = uint_of(&fields[DELIVERY_COUNT]);
    /* RabbitMQ's classic queues count nothing, and mark a redelivery only by first-acquirer. */
    inbound->redelivered =
        inbound->delivery_count > 0 || (self->dialect->first_acquirer && !fields[FIRST_ACQUIRER].number);
    return true;
}

static bool read_properties(cgw_decoder *self, cgw_amqp_value section)
{
    _Static_assert(CGW_COUNT(self->found.properties) == GROUP_ID + 1, "one for each place that is read");
    cgw_amqp_value *fields = self->found.properties;
    if (!read_fields(section, fields, GROUP_ID + 1))
        return false;
    self->inbound.content_encoding = cgw_amqp_text(&fields[CONTENT_ENCODING]);
    self->inbound.content_type = cgw_amqp_text(&fields[CONTENT_TYPE]);
    self->inbound.expires_ms = fields[EXPIRY].type == CGW_AMQP_SIGNED ? (int64_t)fields[EXPIRY].number : 0;
    return true;
}

/* One section is used where it lies; several are joined. */
static bool read_data(cgw_decoder *self, cgw_amqp_value section)
{
    if (section.type != CGW_AMQP_BINARY)
        return false;
    cgw_inbound_message *inbound = &self->inbound;
    inbound->as = CGW_ARRIVED_BYTES;
    if (++self->found.data_count == 1) {
        inbound->body = section.bytes;
        return true;
    }
    if (self->found.data_count == 2)
        cgw_buf_add(&self->body, inbound->body);
    cgw_buf_add(&self->body, section.bytes);
    inbound->body = cgw_buf_text(&self->body);
    return true;
}

/* The items of all sequences make one array. */
static bool read_sequence(cgw_decoder *self, cgw_amqp_value section)
{
    cgw_buf *json = &self->body;
    if (self->found.sequence_count++ == 0)
        cgw_buf_putc(json, '[');
    else
        json->len--;
    size_t joint = json->len;
    if (section.type != CGW_AMQP_LIST || !cgw_amqp_to_json(section, json, self->json_max))
        return false;
    if (joint > 1 && section.count) {
        json->at[joint] = ',';
    } else {
        json->len--;
        memmove(json->at + joint, json->at + joint + 1, json->len - joint);
    }
    self->inbound.body = cgw_buf_text(json);
    return true;
}

static bool read_value(cgw_decoder *self, cgw_amqp_value section)
{
    cgw_inbound_message *inbound = &self->inbound;
    inbound->body = cgw_amqp_text(&section);
    if (inbound->body.at) {
        inbound->as = section.type == CGW_AMQP_STRING ? CGW_ARRIVED_TEXT : CGW_ARRIVED_BYTES;
        return true;
    }
    bool good = cgw_amqp_to_json(section, &self->body, self->json_max);
    inbound->body = cgw_buf_text(&self->body);
    return good;
}

/* A body is one value, or sections of one kind. */
static bool read_body(cgw_decoder *self, uint64_t code, cgw_amqp_value section)
{
    uint64_t earlier = self->found.body_code;
    self->found.body_code = code;
    if (earlier && (earlier != code || code == VALUE))
        return false;
    if (code == DATA)
        return read_data(self, section);
    return code == SEQUENCE ? read_sequence(self, section) : read_value(self, section);
}

static bool read_section(cgw_decoder *self, cgw_amqp_value section)
{
    uint64_t code = section_code(&section);
    switch (code) {
    case HEADER:
        return read_header(self, section);
    case MESSAGE_ANNOTATIONS:
        self->found.annotations = section;
        return true;
    case PROPERTIES:
        return read_properties(self, section);
    case APPLICATION_PROPERTIES:
        self->found.application_properties = section;
        return true;
    case DATA:
    case SEQUENCE:
    case VALUE:
        return read_body(self, code, section);
    default:
        return code == DELIVERY_ANNOTATIONS || code == FOOTER;
    }
}

/* NULL unless it is text that a C string can hold. */
static const char *string_of(const cgw_amqp_value *value, cgw_buf *space)
{
    cgw_text text = cgw_amqp_text(value);
    if (!text.at || memchr(text.at, '\0', text.len))
        return NULL;
    space->len = 0;
    cgw_buf_add(space, text);
    return cgw_buf_string(space);
}

static const char *annotation(const cgw_decoder *self, const char *name, cgw_buf *space)
{
    cgw_amqp_value value;
    return cgw_amqp_find(self->found.annotations, name, &value) ? string_of(&value, space) : NULL;
}

static cgw_text id_of(const cgw_amqp_value *value, cgw_buf *space)
{
    if (value->bytes.len > ID_MAX)
        return CGW_NO_TEXT;
    if (value->type == CGW_AMQP_STRING)
        return value->bytes.len ? value->bytes : CGW_NO_TEXT;
    space->len = 0;
    cgw_amqp_to_id(value, space);
    return space->len ? cgw_buf_text(space) : CGW_NO_TEXT;
}

/* Artemis carries an OpenWire client's correlation id as the bytes of its text. */
static cgw_text correlation_of(cgw_decoder *self)
{
    const cgw_amqp_value *value = &self->found.properties[CORRELATION_ID];
    if (value->type == CGW_AMQP_BINARY && cgw_text_is_utf8(value->bytes))
        return value->bytes;
    return id_of(value, &self->correlation_id);
}

/* Once Classic has stored a text, or given it to an OpenWire consumer, it sends on Java's bytes for it. */
static void mend_text(cgw_decoder *self)
{
    cgw_inbound_message *inbound = &self->inbound;
    if (inbound->as != CGW_ARRIVED_BYTES ||
        !cgw_body_is_typed_as_text(inbound->content_type.at, inbound->content_type.len) ||
        cgw_text_is_utf8(inbound->body))
        return;
    self->mended.len = 0;
    cgw_buf_add_modified_utf8(&self->mended, inbound->body);
    if (cgw_text_is_utf8(cgw_buf_text(&self->mended)))
        inbound->body = cgw_buf_text(&self->mended);
}

/* RabbitMQ 4 lists the further routing keys of a message, those of the header CC, in an annotation. */
static const char *next_topic(cgw_inbound_message *inbound)
{
    cgw_decoder *self = CGW_OWNER(inbound, cgw_decoder, inbound);
    for (cgw_amqp_value item; cgw_amqp_next(&self->found.cc, &item);) {
        const char *key = string_of(&item, &self->cc_key);
        if (key)
            return key;
    }
    return NULL;
}

static bool decode(cgw_inbound_message *inbound)
{
    cgw_decoder *self = CGW_OWNER(inbound, cgw_decoder, inbound);
    self->found = (struct cgw_sections){0};
    self->body.len = 0;
    inbound->as = CGW_ARRIVED_VALUE;
    inbound->body = CGW_TEXT("null");
    cgw_amqp_value value;
    for (cgw_text rest = self->bytes; rest.len;)
        if (!cgw_amqp_read(&rest, &value) || !read_section(self, value))
            return false;
    if (self->dialect->java_text)
        mend_text(self);

    self->origin = (cgw_origin){.to = string_of(&self->found.properties[TO], &self->to),
                                .subject = string_of(&self->found.properties[SUBJECT], &self->subject),
                                .routing_key = annotation(self, "x-routing-key", &self->routing_key),
                                .exchange = annotation(self, "x-exchange", &self->exchange)};
    if (self->dialect->counts_returns && inbound->redelivered &&
        cgw_amqp_find(self->found.annotations, "x-delivery-count", &value))
        inbound->returns = (uint32_t)value.number;
    inbound->topic = cgw_dialect_topic(self->dialect, self->terminus, &self->origin);
    bool by_exchange = self->dialect->managed && self->origin.exchange && *self->origin.exchange;
    if (by_exchange && cgw_amqp_find(self->found.annotations, "x-cc", &value) &&
        value.type == CGW_AMQP_LIST) {
        self->found.cc = value;
        inbound->next_topic = next_topic;
    }
    inbound->id = id_of(&self->found.properties[MESSAGE_ID], &self->id);
    inbound->correlation_id = correlation_of(self);
    inbound->binary = cgw_amqp_find(self->found.application_properties, CGW_BINARY_PROPERTY, &value);
    return true;
}

static bool add_text(cgw_buf *json, cgw_text text)
{
    if (text.at)
        cgw_json_quote(json, text);
    return text.at != NULL;
}

static bool add_number(cgw_buf *json, uint64_t number)
{
    cgw_buf_number(json, number);
    return true;
}

/* In JMS every message id starts with "ID:". Artemis gives an OpenWire producer's message a new id, and keeps
 * the one that the producer knows in a property. */
static bool add_message_id(const cgw_decoder *self, cgw_buf *json)
{
    cgw_text id = self->inbound.id;
    cgw_amqp_value original;
    if (cgw_amqp_find(self->found.application_properties, "__HDR_MESSAGE_ID", &original) &&
        original.type == CGW_AMQP_STRING && self->dialect->id == CGW_DIALECT_ARTEMIS)
        id = original.bytes;
    if (!id.at)
        return false;
    CGW_AUTO_BUF(whole);
    cgw_buf_puts(&whole, cgw_text_starts(id, CGW_TEXT("ID:")) ? "" : "ID:");
    cgw_buf_add(&whole, id);
    cgw_json_quote(json, cgw_buf_text(&whole));
    return true;
}

/* False if the message has nothing in that header's AMQP field. */
static bool add_jms_field(const cgw_decoder *self, cgw_jms_header which, cgw_buf *json)
{
    const cgw_inbound_message *inbound = &self->inbound;
    const cgw_amqp_value *properties = self->found.properties;
    uint64_t priority = self->found.priority.number, failures = inbound->delivery_count;
    switch (which) {
    case CGW_JMS_TYPE:
        return !self->dialect->subject_is_key && add_text(json, cgw_amqp_text(&properties[SUBJECT]));
    case CGW_JMS_CORRELATION_ID:
        return add_text(json, inbound->correlation_id);
    case CGW_JMS_GROUP_ID:
        return add_text(json, cgw_amqp_text(&properties[GROUP_ID]));
    case CGW_JMS_REPLY_TO:
        return add_text(json, cgw_amqp_text(&properties[REPLY_TO]));
    case CGW_JMS_MESSAGE_ID:
        return add_message_id(self, json);
    case CGW_JMS_PRIORITY:
        return self->found.priority.type == CGW_AMQP_UNSIGNED &&
               add_number(json, priority < CGW_JMS_PRIORITY_MAX ? priority : CGW_JMS_PRIORITY_MAX);
    case CGW_JMS_TIMESTAMP:
        return properties[CREATION_TIME].type == CGW_AMQP_SIGNED &&
               cgw_amqp_to_json(properties[CREATION_TIME], json, SIZE_MAX);
    case CGW_JMS_EXPIRATION:
        return inbound->expires_ms > 0 && add_number(json, (uint64_t)inbound->expires_ms);
    case CGW_JMS_REDELIVERED:
        cgw_buf_puts(json, inbound->redelivered ? "true" : "false");
        return true;
    case CGW_JMS_DELIVERY_COUNT: /* at least 2 for a redelivery, even where the broker does not count */
        return add_number(json, 1 + (failures ? failures : inbound->redelivered));
    default:
        return false;
    }
}

/* What a JMS consumer reads in a header that nobody set, unless that is null. */
static bool add_jms_default(cgw_jms_header which, cgw_buf *json)
{
    if (which == CGW_JMS_PRIORITY)
        return add_number(json, CGW_JMS_PRIORITY_DEFAULT);
    return (which == CGW_JMS_TIMESTAMP || which == CGW_JMS_EXPIRATION) && add_number(json, 0);
}

/* RabbitMQ 4 turns the AMQP 0-9-1 headers that start with "x-" into annotations. */
static bool header(cgw_inbound_message *inbound, const char *name, cgw_buf *json)
{
    cgw_decoder *self = CGW_OWNER(inbound, cgw_decoder, inbound);
    cgw_jms_header jms = cgw_jms_header_named(name);
    if (add_jms_field(self, jms, json))
        return true;
    cgw_amqp_value value;
    if (cgw_amqp_find(self->found.application_properties, name, &value) ||
        cgw_amqp_find(self->found.annotations, name, &value))
        return cgw_amqp_to_json(value, json, json->len + self->json_max);
    return add_jms_default(jms, json);
}

cgw_inbound_message *cgw_decoder_load(cgw_decoder *decoder, cgw_text bytes, const cgw_dialect *dialect,
                                      const cgw_terminus *terminus, size_t json_max)
{
    decoder->inbound = (cgw_inbound_message){.decode = decode, .header = header};
    decoder->bytes = bytes;
    decoder->dialect = dialect;
    decoder->terminus = terminus;
    decoder->json_max = json_max;
    return &decoder->inbound;
}

void cgw_decoder_free(cgw_decoder *decoder)
{
    cgw_buf *buffers[] = {&decoder->body,     &decoder->id,      &decoder->correlation_id,
                          &decoder->to,       &decoder->subject, &decoder->routing_key,
                          &decoder->exchange, &decoder->cc_key,  &decoder->mended};
    for (size_t i = 0; i < CGW_COUNT(buffers); i++)
        cgw_buf_free(buffers[i]);
}
