#include "router/inbound.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/json.h"
#include "router/content.h"
#include "router/payload.h"

enum { CHANNELS_MAX = 100 }; /* of one message, as each gets a copy */

struct cgw_intake {
    cgw_values values;
    cgw_arrival *arrival;
    cgw_content content;
    cgw_buf data, headers, recipient, property, property_json;
    char channels[CHANNELS_MAX + 1][CGW_CHANNEL_MAX + 1];
    size_t channel_count, channels_given;
};

/* A scalar property as text. One with a NUL would pass for a shorter one, so it counts as missing. */
static const char *property_text(cgw_intake *intake, const char *name, cgw_buf *out)
{
    cgw_buf *json = &intake->property_json;
    json->len = out->len = 0;
    if (!intake->arrival->header(intake->arrival, name, json))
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
    cgw_intake *intake = CGW_OWNER(values, cgw_intake, values);
    cgw_text prefix = CGW_TEXT("headers.");
    if (!cgw_text_starts(cgw_text_of(variable), prefix))
        return NULL;
    return property_text(intake, variable + prefix.len, &intake->property);
}

cgw_intake *cgw_intake_new(void)
{
    cgw_intake *intake = CGW_NEW(cgw_intake);
    intake->values.find = find_header;
    return intake;
}

void cgw_intake_free(cgw_intake *intake)
{
    cgw_content_free(&intake->content);
    cgw_buf_free(&intake->data);
    cgw_buf_free(&intake->headers);
    cgw_buf_free(&intake->recipient);
    cgw_buf_free(&intake->property);
    cgw_buf_free(&intake->property_json);
    free(intake);
}

cgw_values *cgw_intake_headers(cgw_tap *tap)
{
    return &tap->lane->router->intake->values;
}

__attribute__((format(printf, 4, 5))) static bool reject(cgw_tap *tap, const cgw_arrival *arrival,
                                                         cgw_drop_reason reason, const char *format, ...)
{
    cgw_error why;
    va_list args;
    va_start(args, format);
    (void)vsnprintf(why.text, sizeof why.text, format, args);
    va_end(args);
    cgw_fail(&why, "rejected a message: %s", why.text);

    cgw_lane *lane = tap->lane;
    cgw_log(CGW_LOG_WARN, "route %s: %s", lane->route->channel, why.text);
    cgw_health_note(&lane->stats->health, why.text);
    cgw_count(&lane->stats->dropped[reason], 1);
    cgw_tap_settle(tap, arrival->receipt, CGW_SETTLE_REJECT);
    return false;
}

static bool reject_too_large(cgw_tap *tap, const cgw_arrival *arrival)
{
    return reject(
        tap, arrival, CGW_DROP_TOO_LARGE,
        "it is larger than limits.message_size (%lld bytes); raise that limit to deliver such messages",
        (long long)tap->lane->router->config->limits.message_size);
}

void cgw_intake_pass_over(cgw_tap *tap, cgw_receipt *receipt, cgw_drop_reason reason)
{
    cgw_log(CGW_LOG_DEBUG, "route %s: dropped a message: %s", tap->lane->route->channel,
            cgw_drop_labels[reason]);
    cgw_count(&tap->lane->stats->dropped[reason], 1);
    cgw_tap_settle(tap, receipt, CGW_SETTLE_ACCEPT);
}

bool cgw_intake_decode(cgw_tap *tap, cgw_arrival *arrival)
{
    tap->lane->router->intake->arrival = arrival;
    if (arrival->too_large)
        return reject_too_large(tap, arrival);
    if (!arrival->decode(arrival))
        return reject(tap, arrival, CGW_DROP_BAD_BODY,
                      "it is not well-formed AMQP, or holds a value too deep or too large for JSON");
    return true;
}

static void reject_unplaced(cgw_tap *tap, const cgw_arrival *arrival)
{
    const cgw_route *route = tap->lane->route;
    cgw_intake *intake = tap->lane->router->intake;
    const char *header;
    for (size_t i = 0; (header = cgw_mapping_header(route->mapping, i)); i++) {
        const char *value = property_text(intake, header, &intake->property);
        if (!value || !*value) {
            reject(tap, arrival, CGW_DROP_NO_CHANNEL, "it lacks the property \"%s\", which its channel needs",
                   header);
            return;
        }
    }
    static const char cure[] = "have its producer set \"to\" (\"subject\" on RabbitMQ 3) and use no BCC, add "
                               "transport.transformer=jms to the connector on ActiveMQ Classic, or set "
                               "\"links: exact\" on the route";
    if (arrival->topic)
        reject(tap, arrival, CGW_DROP_NO_TOPIC, "it names the topic \"%.255s\", which is outside %s; %s",
               arrival->topic, route->address, cure);
    else
        reject(tap, arrival, CGW_DROP_NO_TOPIC, "it names no topic; %s", cure);
}

/* Notes the channel of `topic`, unless it has been noted or is another route's. False if there is none. */
static bool note_channel(const cgw_lane *lane, const char *topic)
{
    cgw_intake *intake = lane->router->intake;
    char *channel = intake->channels[intake->channel_count];
    if (!cgw_mapping_to_channel(lane->route->mapping, topic, &intake->values, channel))
        return false;
    for (size_t i = 0; i < intake->channel_count; i++)
        if (strcmp(intake->channels[i], channel) == 0)
            return true;
    intake->channel_count += cgw_config_route_of(lane->router->config, channel) == lane->route;
    return true;
}

const char *cgw_intake_channel(cgw_tap *tap, cgw_arrival *arrival, bool trust_link)
{
    cgw_intake *intake = tap->lane->router->intake;
    intake->channel_count = intake->channels_given = 0;
    trust_link = trust_link && !arrival->may_be_stray;
    bool placed = note_channel(tap->lane, trust_link ? NULL : arrival->topic);
    const char *topic;
    while (!trust_link && arrival->next_topic && intake->channel_count <= CHANNELS_MAX &&
           (topic = arrival->next_topic(arrival)))
        placed = note_channel(tap->lane, topic) || placed;
    if (!placed)
        reject_unplaced(tap, arrival);
    else if (intake->channel_count > CHANNELS_MAX)
        reject(tap, arrival, CGW_DROP_TOO_LARGE,
               "its CC header names more than %d channels of the route; have its producer send fewer",
               CHANNELS_MAX);
    else if (intake->channel_count == 0)
        cgw_intake_pass_over(tap, arrival->receipt, CGW_DROP_NO_CHANNEL);
    else
        return cgw_intake_next_channel(tap);
    return NULL;
}

const char *cgw_intake_next_channel(cgw_tap *tap)
{
    cgw_intake *intake = tap->lane->router->intake;
    return intake->channels_given < intake->channel_count ? intake->channels[intake->channels_given++] : NULL;
}

static cgw_text listed_headers(cgw_intake *intake, const cgw_strings *names)
{
    cgw_buf *out = &intake->headers;
    out->len = 0;
    for (size_t i = 0; i < names->count; i++) {
        size_t before = out->len;
        cgw_buf_putc(out, before ? ',' : '{');
        cgw_json_quote(out, cgw_text_of(names->at[i]));
        cgw_buf_putc(out, ':');
        if (!intake->arrival->header(intake->arrival, names->at[i], out))
            out->len = before;
    }
    if (!out->len)
        return CGW_NO_TEXT;
    cgw_buf_putc(out, '}');
    return cgw_buf_text(out);
}

static int64_t expiry_of(const cgw_arrival *arrival, int64_t now_ms)
{
    if (arrival->expires_ms > 0)
        return arrival->expires_ms;
    return arrival->ttl_ms ? now_ms + arrival->ttl_ms : 0;
}

static void explain_misfit(cgw_body_mode mode, const cgw_arrival *arrival, cgw_error *why)
{
    enum { SHOWN_MAX = 64 };
    cgw_fail(why, "its body is not %s", mode == CGW_BODY_TEXT ? "UTF-8 text" : "valid JSON");
    cgw_text label = arrival->content_encoding;
    if (!label.len)
        return;
    cgw_buf shown = {0};
    cgw_json_quote(&shown, (cgw_text){label.at, label.len < SHOWN_MAX ? label.len : SHOWN_MAX});
    cgw_fail(why, "%s, and has the content-encoding %s", why->text, cgw_buf_string(&shown));
    cgw_buf_free(&shown);
}

/* Puts the body into the intake's `data`, as JSON. */
static bool convert_body(cgw_tap *tap, const cgw_arrival *arrival)
{
    cgw_router *router = tap->lane->router;
    cgw_body_mode mode = tap->lane->route->body;
    cgw_arrival plain = *arrival;
    cgw_error why;
    cgw_content_outcome outcome = cgw_content_decode(&router->intake->content, mode, &plain,
                                                     (size_t)router->config->limits.message_size, &why);
    if (outcome == CGW_CONTENT_TOO_LARGE)
        return reject_too_large(tap, arrival);
    if (outcome == CGW_CONTENT_READY) {
        router->intake->data.len = 0;
        if (cgw_payload_to_client(mode, &plain, &router->intake->data))
            return true;
        explain_misfit(mode, &plain, &why);
    }
    return reject(tap, arrival, CGW_DROP_BAD_BODY,
                  "%s; correct its producer, or set \"body: base64\" on the route", why.text);
}

bool cgw_intake_draft(cgw_tap *tap, cgw_arrival *arrival, cgw_draft *draft)
{
    cgw_router *router = tap->lane->router;
    const cgw_route *route = tap->lane->route;
    cgw_intake *intake = router->intake;
    *draft = (cgw_draft){.broker_id = arrival->id,
                         .binary = arrival->binary,
                         .expires_ms = expiry_of(arrival, router->now.wall_ms),
                         .received_us = router->now.us};
    if (draft->expires_ms && draft->expires_ms <= router->now.wall_ms) {
        cgw_intake_pass_over(tap, arrival->receipt, CGW_DROP_EXPIRED);
        return false;
    }
    if (route->recipient) {
        draft->recipient = property_text(intake, route->recipient, &intake->recipient);
        if (!draft->recipient || !*draft->recipient)
            return reject(tap, arrival, CGW_DROP_NO_RECIPIENT,
                          "it lacks the property \"%s\", which names its recipient", route->recipient);
    }
    if (!convert_body(tap, arrival))
        return false;
    draft->data = cgw_buf_text(&intake->data);
    arrival->expires_ms = draft->expires_ms; /* JMSExpiration is a time, even where the message gave a ttl */
    draft->headers = listed_headers(intake, &route->headers_to_client);
    if ((int64_t)(draft->data.len + draft->headers.len) > router->config->limits.message_size)
        return reject_too_large(tap, arrival);
    return true;
}
