#include "router/inbound.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/json.h"
#include "ipc/original.h"
#include "router/content.h"
#include "router/payload.h"

enum { CHANNELS_MAX = 100 }; /* of one message, as each gets a copy */

struct cgw_converter {
    cgw_values values;
    cgw_inbound_message *inbound;
    cgw_content content;
    cgw_buf data, original, headers, recipient, property, property_json;
    char channels[CHANNELS_MAX + 1][CGW_CHANNEL_MAX + 1];
    size_t channel_count, channels_given;
};

/* A scalar property as text. One with a NUL would pass for a shorter one, so it counts as missing. */
static const char *property_text(cgw_converter *converter, const char *name, cgw_buf *out)
{
    cgw_buf *json = &converter->property_json;
    json->len = out->len = 0;
    if (!converter->inbound->header(converter->inbound, name, json))
        return NULL;
    cgw_text value = cgw_buf_text(json);
    if (cgw_json_is_object(value) || cgw_json_is_array(value) || cgw_text_is(value, "null"))
        return NULL;
    if (!cgw_json_unquote(out, value))
        cgw_buf_add(out, value);
    const char *text = cgw_buf_string(out);
    return strlen(text) == out->len ? text : NULL;
}

static const char *find_header(cgw_values *values, const char *variable)
{
    cgw_converter *converter = CGW_OWNER(values, cgw_converter, values);
    cgw_text prefix = CGW_TEXT("headers.");
    if (!cgw_text_starts(cgw_text_of(variable), prefix))
        return NULL;
    return property_text(converter, variable + prefix.len, &converter->property);
}

cgw_converter *cgw_converter_new(void)
{
    cgw_converter *converter = CGW_NEW(cgw_converter);
    converter->values.find = find_header;
    return converter;
}

void cgw_converter_free(cgw_converter *converter)
{
    cgw_content_free(&converter->content);
    cgw_buf_free(&converter->data);
    cgw_buf_free(&converter->original);
    cgw_buf_free(&converter->headers);
    cgw_buf_free(&converter->recipient);
    cgw_buf_free(&converter->property);
    cgw_buf_free(&converter->property_json);
    free(converter);
}

cgw_values *cgw_inbound_headers(cgw_source *source)
{
    return &source->router->converter->values;
}

__attribute__((format(printf, 4, 5))) static bool reject(cgw_source *source,
                                                         const cgw_inbound_message *inbound,
                                                         cgw_drop_reason reason, const char *format, ...)
{
    cgw_error why;
    va_list args;
    va_start(args, format);
    (void)vsnprintf(why.text, sizeof why.text, format, args);
    va_end(args);
    cgw_fail(&why, "rejected a message: %s", why.text);

    cgw_route_state *state = source->owner;
    cgw_log(CGW_LOG_WARN, "route %s: %s", state->route->channel, why.text);
    cgw_health_note(&state->stats->health, why.text);
    cgw_count(&state->stats->dropped[reason], 1);
    cgw_source_settle(source, inbound->tag, CGW_SETTLE_REJECT);
    return false;
}

static bool reject_too_large(cgw_source *source, const cgw_inbound_message *inbound)
{
    return reject(
        source, inbound, CGW_DROP_TOO_LARGE,
        "it is larger than limits.message_size (%lld bytes); raise that limit to deliver such messages",
        (long long)source->router->config->limits.message_size);
}

void cgw_inbound_pass_over(cgw_source *source, cgw_delivery_tag *tag, cgw_drop_reason reason)
{
    cgw_log(CGW_LOG_DEBUG, "route %s: dropped a message: %s", source->owner->route->channel,
            cgw_drop_labels[reason]);
    cgw_count(&source->owner->stats->dropped[reason], 1);
    cgw_source_settle(source, tag, CGW_SETTLE_ACCEPT);
}

bool cgw_inbound_decode(cgw_source *source, cgw_inbound_message *inbound)
{
    source->router->converter->inbound = inbound;
    if (inbound->too_large)
        return reject_too_large(source, inbound);
    if (!inbound->decode(inbound))
        return reject(source, inbound, CGW_DROP_BAD_BODY,
                      "it is not well-formed AMQP, or holds a value too deep or too large for JSON");
    if (cgw_config_is_cluster_topic(source->router->config, inbound->topic)) {
        cgw_source_settle(source, inbound->tag, CGW_SETTLE_ACCEPT);
        return false;
    }
    return true;
}

static void reject_unplaced(cgw_source *source, const cgw_inbound_message *inbound)
{
    const cgw_route *route = source->owner->route;
    cgw_converter *converter = source->router->converter;
    const char *header;
    for (size_t i = 0; (header = cgw_mapping_header(route->mapping, i)); i++) {
        const char *value = property_text(converter, header, &converter->property);
        if (!value || !*value) {
            reject(source, inbound, CGW_DROP_NO_CHANNEL,
                   "it lacks the property \"%s\", which its channel needs", header);
            return;
        }
    }
    static const char fix[] = "have its producer set \"to\" (\"subject\" on RabbitMQ 3) and use no BCC, add "
                              "transport.transformer=jms to the connector on ActiveMQ Classic, or set "
                              "\"links: exact\" on the route";
    if (inbound->topic)
        reject(source, inbound, CGW_DROP_NO_TOPIC, "it names the topic \"%.255s\", which is outside %s; %s",
               inbound->topic, route->address, fix);
    else
        reject(source, inbound, CGW_DROP_NO_TOPIC, "it names no topic; %s", fix);
}

/* Notes the channel of `topic`, unless it has been noted or is another route's. False if there is none. */
static bool note_channel(const cgw_route_state *state, const char *topic)
{
    cgw_converter *converter = state->router->converter;
    char *channel = converter->channels[converter->channel_count];
    if (!cgw_mapping_to_channel(state->route->mapping, topic, &converter->values, channel))
        return false;
    for (size_t i = 0; i < converter->channel_count; i++)
        if (strcmp(converter->channels[i], channel) == 0)
            return true;
    converter->channel_count += cgw_config_route_of(state->router->config, channel) == state->route;
    return true;
}

const char *cgw_inbound_channel(cgw_source *source, cgw_inbound_message *inbound, bool trust_link)
{
    cgw_converter *converter = source->router->converter;
    converter->channel_count = converter->channels_given = 0;
    trust_link = trust_link && !inbound->may_be_stray;
    bool placed = note_channel(source->owner, trust_link ? NULL : inbound->topic);
    const char *topic;
    while (!trust_link && inbound->next_topic && converter->channel_count <= CHANNELS_MAX &&
           (topic = inbound->next_topic(inbound)))
        placed = note_channel(source->owner, topic) || placed;
    if (!placed)
        reject_unplaced(source, inbound);
    else if (converter->channel_count > CHANNELS_MAX)
        reject(source, inbound, CGW_DROP_TOO_LARGE,
               "its CC header names more than %d channels of the route; have its producer send fewer",
               CHANNELS_MAX);
    else if (converter->channel_count == 0)
        cgw_inbound_pass_over(source, inbound->tag, CGW_DROP_NO_CHANNEL);
    else
        return cgw_inbound_next_channel(source);
    return NULL;
}

const char *cgw_inbound_next_channel(cgw_source *source)
{
    cgw_converter *converter = source->router->converter;
    return converter->channels_given < converter->channel_count
               ? converter->channels[converter->channels_given++]
               : NULL;
}

static cgw_text listed_headers(cgw_converter *converter, const cgw_strings *names)
{
    cgw_buf *out = &converter->headers;
    out->len = 0;
    for (size_t i = 0; i < names->count; i++) {
        size_t before = out->len;
        cgw_buf_putc(out, before ? ',' : '{');
        cgw_json_quote(out, cgw_text_of(names->at[i]));
        cgw_buf_putc(out, ':');
        if (!converter->inbound->header(converter->inbound, names->at[i], out))
            out->len = before;
    }
    if (!out->len)
        return CGW_NO_TEXT;
    cgw_buf_putc(out, '}');
    return cgw_buf_text(out);
}

static int64_t expiry_of(const cgw_inbound_message *inbound, int64_t now_ms)
{
    if (inbound->expires_ms > 0)
        return inbound->expires_ms;
    return inbound->ttl_ms ? now_ms + inbound->ttl_ms : 0;
}

static void explain_misfit(cgw_body_mode mode, const cgw_inbound_message *inbound, cgw_error *why)
{
    enum { SHOWN_MAX = 64 };
    cgw_fail(why, "its body is not %s", mode == CGW_BODY_TEXT ? "UTF-8 text" : "valid JSON");
    cgw_text label = inbound->content_encoding;
    if (!label.len)
        return;
    CGW_AUTO_BUF(shown);
    cgw_json_quote(&shown, (cgw_text){label.at, label.len < SHOWN_MAX ? label.len : SHOWN_MAX});
    cgw_fail(why, "%s, and has the content-encoding %s", why->text, cgw_buf_string(&shown));
}

/* Puts the body into the intake's `data`, as JSON. */
static bool convert_body(cgw_source *source, const cgw_inbound_message *inbound)
{
    cgw_router *router = source->router;
    cgw_body_mode mode = source->owner->route->body;
    cgw_inbound_message plain = *inbound;
    cgw_error why;
    cgw_content_outcome outcome = cgw_content_decode(&router->converter->content, mode, &plain,
                                                     (size_t)router->config->limits.message_size, &why);
    if (outcome == CGW_CONTENT_TOO_LARGE)
        return reject_too_large(source, inbound);
    if (outcome == CGW_CONTENT_READY) {
        router->converter->data.len = 0;
        if (cgw_payload_to_client(mode, &plain, &router->converter->data))
            return true;
        explain_misfit(mode, &plain, &why);
    }
    return reject(source, inbound, CGW_DROP_BAD_BODY,
                  "%s; correct its producer, or set \"body: base64\" on the route", why.text);
}

/* A map, a list or a Java object has no bytes that a page could use, so its original is its data. */
static cgw_text original_of(cgw_converter *converter, const cgw_inbound_message *inbound, cgw_text data)
{
    cgw_body body = {inbound->body, inbound->content_type, inbound->content_encoding};
    bool is_object = cgw_body_is_typed_as_java_object(body.content_type.at, body.content_type.len);
    if (inbound->as == CGW_ARRIVED_VALUE && cgw_text_is(inbound->body, "null"))
        body.bytes = CGW_TEXT("");
    else if (inbound->as == CGW_ARRIVED_VALUE || is_object)
        return CGW_NO_TEXT;
    converter->original.len = 0;
    cgw_original_pack(&converter->original, &body, data);
    return cgw_buf_text(&converter->original);
}

bool cgw_inbound_draft(cgw_source *source, cgw_inbound_message *inbound, cgw_draft *draft)
{
    cgw_router *router = source->router;
    const cgw_route *route = source->owner->route;
    cgw_converter *converter = router->converter;
    *draft = (cgw_draft){.broker_id = inbound->id,
                         .binary = inbound->binary,
                         .expires_ms = expiry_of(inbound, router->now.wall_ms),
                         .received_us = router->now.us};
    if (draft->expires_ms && draft->expires_ms <= router->now.wall_ms) {
        cgw_inbound_pass_over(source, inbound->tag, CGW_DROP_EXPIRED);
        return false;
    }
    if (route->recipient) {
        draft->recipient = property_text(converter, route->recipient, &converter->recipient);
        if (!draft->recipient || !*draft->recipient)
            return reject(source, inbound, CGW_DROP_NO_RECIPIENT,
                          "it lacks the property \"%s\", which names its recipient", route->recipient);
    }
    if (!convert_body(source, inbound))
        return false;
    draft->data = cgw_buf_text(&converter->data);
    if (router->config->keeps_originals)
        draft->original = original_of(converter, inbound, draft->data);
    inbound->expires_ms = draft->expires_ms; /* JMSExpiration is a time, even where the message gave a ttl */
    draft->headers = listed_headers(converter, &route->headers_to_client);
    if ((int64_t)(draft->data.len + draft->headers.len) > router->config->limits.message_size)
        return reject_too_large(source, inbound);
    return true;
}
