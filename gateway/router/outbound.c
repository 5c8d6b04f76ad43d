#include "router/outbound.h"

#include "base/json.h"
#include "mapping/jms.h"
#include "router/payload.h"

static void begin_member(cgw_buf *object, const char *name)
{
    cgw_buf_putc(object, object->len ? ',' : '{');
    cgw_json_quote(object, cgw_text_of(name));
    cgw_buf_putc(object, ':');
}

/* Access was decided by the channel, so the channel's value for a property is the one that counts. */
static bool comes_from_channel(const cgw_route *route, const char *name)
{
    const char *header;
    for (size_t i = 0; (header = cgw_mapping_header(route->mapping, i)); i++)
        if (strcmp(header, name) == 0)
            return true;
    return false;
}

static bool client_may_set(const cgw_route *route, const char *name)
{
    if (cgw_text_starts(cgw_text_of(name), CGW_TEXT("cometgw_")) || comes_from_channel(route, name))
        return false;
    return !route->reply.enabled || strcmp(name, "JMSCorrelationID") != 0;
}

static bool add_client_headers(cgw_buf *out, const cgw_route *route, cgw_text given)
{
    for (size_t i = 0; i < route->headers_to_broker.count; i++) {
        const char *name = route->headers_to_broker.at[i];
        cgw_text value = cgw_json_member(given, name);
        if (!value.at || cgw_text_is(value, "null") || !client_may_set(route, name))
            continue;
        if (cgw_json_is_object(value) || cgw_json_is_array(value))
            return false;
        begin_member(out, name);
        cgw_buf_add(out, value);
    }
    return true;
}

static void add_channel_headers(cgw_buf *out, const cgw_route *route, const char *channel)
{
    const char *name;
    for (size_t i = 0; (name = cgw_mapping_header(route->mapping, i)); i++) {
        CGW_AUTO_FREE char *variable = cgw_format("headers.%s", name);
        char value[CGW_CHANNEL_MAX + 1];
        if (cgw_mapping_variable(route->mapping, channel, variable, value)) {
            begin_member(out, name);
            cgw_json_quote(out, cgw_text_of(value));
        }
    }
}

static bool holds_nul(cgw_text json)
{
    CGW_AUTO_BUF(text);
    return cgw_json_unquote(&text, json) && strlen(cgw_buf_string(&text)) < text.len;
}

/* Proton takes these as C strings, so a NUL would cut one short. */
static const char *check_jms_texts(cgw_text headers)
{
    enum { JMS_TEXT_MAX = 255 };
    static const char *const names[] = {"JMSType", "JMSCorrelationID", "JMSXGroupID"};
    for (size_t i = 0; i < CGW_COUNT(names); i++) {
        cgw_text value = cgw_json_member(headers, names[i]);
        if (value.len > JMS_TEXT_MAX + strlen("\"\""))
            return "A JMS header is too long";
        if (holds_nul(value))
            return "A JMS header cannot hold a NUL";
    }
    return NULL;
}

/* The digit may be a string, as it is when it comes from the channel. */
static const char *pack_priority(cgw_outbound_message *outbound)
{
    cgw_text value = cgw_json_member(outbound->headers, "JMSPriority");
    if (!value.at)
        return NULL;
    if (cgw_json_is_string(value))
        value = (cgw_text){value.at + 1, value.len - 2};
    if (value.len != 1 || value.at[0] < '0' || value.at[0] > '0' + CGW_JMS_PRIORITY_MAX)
        return "JMSPriority must be a whole number from 0 to 9";
    outbound->has_priority = true;
    outbound->priority = (uint8_t)(value.at[0] - '0');
    return NULL;
}

/* A broker may end the link, and with it other clients' publishes, over a property that it cannot carry. */
static const char *pack_headers(cgw_outbound *outbound, const cgw_route *route,
                                const cgw_publish_request *publish)
{
    enum { HEADERS_MAX = 16 << 10 };
    cgw_buf *out = &outbound->headers;
    if (!add_client_headers(out, route, cgw_text_of(publish->headers)))
        return "A header must be a string or a number or a boolean";
    add_channel_headers(out, route, publish->channel);
    if (publish->web_feed) {
        begin_member(out, "cometgw_feed");
        cgw_json_quote(out, cgw_text_of(publish->web_feed));
    }
    if (!out->len)
        return NULL;
    cgw_buf_putc(out, '}');
    outbound->message.headers = cgw_buf_text(out);
    if (out->len > HEADERS_MAX)
        return "The headers are too long";
    const char *problem = check_jms_texts(outbound->message.headers);
    return problem ? problem : pack_priority(&outbound->message);
}

const char *cgw_outbound_fill(cgw_outbound *outbound, const cgw_route *route,
                              const cgw_publish_request *publish, int64_t now_ms)
{
    outbound->exchange = cgw_strdup(route->exchange);
    outbound->message = (cgw_outbound_message){
        .broker = route->broker->id,
        .route = route->id,
        .terminus = {.kind = route->kind == CGW_ROUTE_QUEUE ? CGW_TERMINUS_QUEUE : CGW_TERMINUS_TOPIC,
                     .address = publish->address,
                     .exchange = outbound->exchange},
        .user = publish->user,
        .durable = route->persistence == CGW_PERSIST_DURABLE,
        .binary = publish->binary,
        .expires_ms = route->ttl_ms ? now_ms + route->ttl_ms : 0,
    };
    const char *problem = pack_headers(outbound, route, publish);
    if (problem)
        return problem;
    if (publish->original.at)
        return cgw_payload_as_sent(publish->original, cgw_text_of(publish->data), &outbound->body,
                                   &outbound->message);
    return cgw_payload_to_broker(route->body, cgw_text_of(publish->data), &outbound->body,
                                 &outbound->message);
}

void cgw_outbound_free(cgw_outbound *outbound)
{
    cgw_buf_free(&outbound->body);
    cgw_buf_free(&outbound->headers);
    free(outbound->exchange);
    *outbound = (cgw_outbound){0};
}
