#include "router/packing.h"

#include "base/alloc.h"
#include "base/json.h"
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
        char *variable = cgw_format("headers.%s", name);
        char value[CGW_CHANNEL_MAX + 1];
        if (cgw_mapping_variable(route->mapping, channel, variable, value)) {
            begin_member(out, name);
            cgw_json_quote(out, cgw_text_of(value));
        }
        free(variable);
    }
}

/* A broker may end the link, and with it other clients' publishes, over a property that it cannot carry. */
static const char *pack_headers(cgw_packing *packing, const cgw_route *route, const cgw_letter *publish)
{
    enum { HEADERS_MAX = 16 << 10, JMS_FIELD_MAX = 255 };
    static const char *const jms_fields[] = {"JMSType", "JMSCorrelationID", "JMSXGroupID"};
    cgw_buf *out = &packing->headers;
    if (!add_client_headers(out, route, cgw_text_of(publish->publish.headers)))
        return "A header must be a string or a number or a boolean";
    add_channel_headers(out, route, publish->publish.channel);
    if (!out->len)
        return NULL;
    cgw_buf_putc(out, '}');
    packing->shipment.headers = cgw_buf_text(out);
    for (size_t i = 0; i < CGW_COUNT(jms_fields); i++)
        if (cgw_json_member(packing->shipment.headers, jms_fields[i]).len > JMS_FIELD_MAX + strlen("\"\""))
            return "A JMS header is too long";
    return out->len > HEADERS_MAX ? "The headers are too long" : NULL;
}

const char *cgw_packing_fill(cgw_packing *packing, const cgw_route *route, const cgw_letter *publish,
                             int64_t now_ms)
{
    int64_t ttl_ms = !route->ttl_ms && route->reply.enabled ? route->reply.timeout_ms : route->ttl_ms;
    packing->exchange = cgw_strdup(route->exchange);
    packing->shipment = (cgw_shipment){
        .broker = route->broker->id,
        .route = route->id,
        .terminus = {.kind = route->kind == CGW_ROUTE_QUEUE ? CGW_TERMINUS_QUEUE : CGW_TERMINUS_TOPIC,
                     .address = publish->publish.address,
                     .exchange = packing->exchange},
        .user = publish->publish.user,
        .durable = route->persistence == CGW_PERSIST_DURABLE,
        .binary = publish->publish.binary,
        .expires_ms = ttl_ms ? now_ms + ttl_ms : 0,
    };
    const char *problem = pack_headers(packing, route, publish);
    if (problem)
        return problem;
    return cgw_payload_to_broker(route->body, cgw_text_of(publish->publish.data), &packing->body,
                                 &packing->shipment);
}

void cgw_packing_free(cgw_packing *packing)
{
    cgw_buf_free(&packing->body);
    cgw_buf_free(&packing->headers);
    free(packing->exchange);
    *packing = (cgw_packing){0};
}
