#include "router/naming.h"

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
