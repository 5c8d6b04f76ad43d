#include "router/naming.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/hash.h"

/* Whether some subscriber may read only part of the route. */
static bool is_private(const cgw_route *route)
{
    bool is_partial = route->recipient != NULL;
    for (size_t i = 0; i < route->subscribe.count; i++)
        is_partial |=
            route->subscribe.at[i].names_variable || route->subscribe.at[i].kind == CGW_RULE_WEBHOOK;
    return is_partial;
}

/* A cursor also speaks of messages that its client may not read, and a hash lets one test a guess. So on a
 * private route a name is made without the channel and the data. */
cgw_mark cgw_name_message(const cgw_route *route, const cgw_draft *draft, const cgw_stream_position *stream,
                          uint64_t copy)
{
    cgw_mark mark = {.flags = draft->broker_id.len ? CGW_MARK_HAS_ID : 0};
    uint64_t name = cgw_hash_stable(copy, draft->broker_id);
    if (stream->kind == CGW_STREAM_AT && route->source_queue && !strstr(route->source_queue, "{instance}")) {
        mark.flags |= CGW_MARK_ORDERED;
        name = cgw_hash_stable(name + stream->offset, cgw_text_of(route->source_queue));
    }
    if (!is_private(route))
        name = cgw_hash_stable(cgw_hash_stable(name, cgw_text_of(draft->channel)), draft->data);
    else if (!mark.flags)
        return mark;
    name >>= 64 - CGW_NAME_BITS;
    mark.name = name ? name : 1;
    return mark;
}

static uint64_t add_text(uint64_t hash, const char *text)
{
    return cgw_hash_stable(hash, cgw_text_of(text ? text : ""));
}

/* By the parts of their templates that are fixed. */
static bool may_share_channels(const cgw_route *a, const cgw_route *b)
{
    return strncmp(a->channel, b->channel, MIN(strcspn(a->channel, "{*"), strcspn(b->channel, "{*"))) == 0;
}

uint64_t cgw_route_meaning(const cgw_config *config, const cgw_route *route)
{
    /* The gateways of a fleet may have different names for its own broker. */
    bool is_elsewhere = route->broker != config->cluster.broker;
    const char *texts[] = {route->channel,
                           route->address,
                           route->selector,
                           route->exchange,
                           route->source_queue,
                           route->recipient,
                           is_elsewhere ? route->broker->name : NULL,
                           is_elsewhere ? route->broker->vhost : NULL};
    uint64_t hash = (uint64_t)config->limits.message_size << 8 | route->body << 1 | is_private(route);
    for (size_t i = 0; i < CGW_COUNT(texts); i++)
        hash = add_text(hash, texts[i]);
    for (size_t i = 0; i < route->headers_to_client.count; i++)
        hash = add_text(hash, route->headers_to_client.at[i]);
    for (const cgw_route *earlier = config->routes; earlier < route; earlier++)
        if (may_share_channels(earlier, route))
            hash = add_text(hash, earlier->channel);
    return hash;
}
