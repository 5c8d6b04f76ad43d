/* exposure.c: warns when one route restricts a broker address and another leaves it open, and when a route
 * has no rule at all. */
#include "base/alloc.h"
#include "config/checks.h"

/* Whom a route lets in, from the widest to the narrowest. */
typedef enum { ANYONE, ALL_USERS, SOME_USERS, CLOSED, NOT_USED } openness;

typedef struct {
    openness to_subscribe, to_publish;
} route_openness;

static openness openness_of(const cgw_route *route, const cgw_rules *rules, bool is_private)
{
    /* A route that allows nothing is there to block; one that only writes says nothing about readers. */
    if (!rules->count)
        return route->subscribe.count || cgw_route_writes(route) ? NOT_USED : CLOSED;
    openness widest = SOME_USERS;
    for (size_t i = 0; i < rules->count && !is_private && widest != ANYONE; i++)
        widest = rules->at[i].kind == CGW_RULE_ANYONE  ? ANYONE
                 : rules->at[i].kind == CGW_RULE_USERS ? ALL_USERS
                                                       : widest;
    return widest;
}

static route_openness route_openness_of(const cgw_route *route)
{
    bool is_private = cgw_mapping_uses_identity(route->mapping);
    if (!route->broker)
        return (route_openness){NOT_USED, NOT_USED};
    return (route_openness){
        route->reply.enabled ? NOT_USED
                             : openness_of(route, &route->subscribe, is_private || route->recipient),
        openness_of(route, &route->publish, is_private),
    };
}

static bool is_wider(openness open, openness guarded)
{
    return open <= ALL_USERS && open < guarded && guarded != NOT_USED;
}

static const char *exchange_of(const cgw_route *route)
{
    return cgw_terminus_exchange(&(cgw_terminus){.exchange = route->exchange});
}

static const char *any_header(cgw_values *values, const char *variable)
{
    (void)values;
    return variable;
}

/* Whether `open` leads to an address of `guarded`, by a channel that no earlier route takes from it. */
static bool reaches(const cgw_config *config, const cgw_route *open, const cgw_route *guarded)
{
    char address[CGW_ADDRESS_MAX + 1], channel[CGW_CHANNEL_MAX + 1];
    if (open->broker != guarded->broker || open->kind != guarded->kind ||
        !cgw_mapping_common_address(open->mapping, guarded->mapping, address) ||
        strcmp(exchange_of(open), exchange_of(guarded)) != 0)
        return false;
    if (!cgw_mapping_to_channel(open->mapping, address, &(cgw_values){any_header}, channel))
        return cgw_mapping_selects_by_channel(open->mapping); /* then the address alone gives no channel */
    return cgw_config_route_of(config, channel) == open;
}

static void warn_of_route(cgw_reader *reader, const cgw_node *node, const cgw_route *open,
                          const route_openness *all)
{
    const cgw_config *config = reader->config;
    route_openness own = all[open->index];
    for (size_t i = 0; i < config->route_count; i++) {
        const cgw_route *guarded = &config->routes[i];
        bool reads = is_wider(own.to_subscribe, all[i].to_subscribe);
        if ((!reads && !is_wider(own.to_publish, all[i].to_publish)) || !reaches(config, open, guarded))
            continue;
        cgw_reader_warn(
            reader, node,
            "the route %.120s lets %s %s %.120s, which covers %.120s of the guarded route %.120s; narrow "
            "the address, or guard both alike",
            open->channel, (reads ? own.to_subscribe : own.to_publish) == ANYONE ? "anyone" : "any user",
            reads ? "subscribe to" : "publish to", open->address, guarded->address, guarded->channel);
        return;
    }
}

/* Whether a route that allows nothing may be there to close a channel or an address of `other`. */
static bool may_block(const cgw_config *config, const cgw_route *closed, const cgw_route *other)
{
    int fixed = (int)strcspn(closed->channel, "{*");
    CGW_AUTO_FREE char *pattern = cgw_format("%.*s**", fixed, closed->channel);
    bool overlaps = closed->channel[fixed] ? cgw_mapping_overlaps(other->mapping, pattern)
                                           : cgw_mapping_matches(other->mapping, closed->channel);
    return (overlaps && other->index > closed->index) || reaches(config, other, closed);
}

static void warn_of_missing_rules(cgw_reader *reader, const cgw_node *node, const cgw_route *route)
{
    const cgw_config *config = reader->config;
    if (!route->broker || route->feeds.count || cgw_node_key(node, "subscribe") ||
        cgw_node_key(node, "publish"))
        return;
    for (size_t i = 0; i < config->route_count; i++)
        if (i != route->index && may_block(config, route, &config->routes[i]))
            return;
    cgw_reader_warn(reader, node,
                    "the route %.120s refuses everyone; add a rule, such as `subscribe: anyone` or "
                    "`publish: users`",
                    route->channel);
}

void cgw_exposure_warn(cgw_reader *reader, const cgw_node *routes)
{
    const cgw_config *config = reader->config;
    route_openness *all = cgw_pool_alloc(&reader->scratch, config->route_count * sizeof *all);
    for (size_t i = 0; i < config->route_count; i++)
        all[i] = route_openness_of(&config->routes[i]);
    for (size_t i = 0; i < config->route_count; i++) {
        warn_of_route(reader, cgw_node_item(routes, i), &config->routes[i], all);
        warn_of_missing_rules(reader, cgw_node_item(routes, i), &config->routes[i]);
    }
}
