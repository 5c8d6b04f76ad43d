/* events_topic.c: checks the `events` topic against the brokers and the routes. */
#include "config/checks.h"
#include "config/nearest.h"

static bool find_broker(const cgw_value *section, const char *broker_name, const cgw_broker **broker)
{
    const cgw_config *config = section->reader->config;
    if (config->broker_count == 0)
        return cgw_value_refuse(section, "there is no broker; add one under `brokers`, or give --broker");
    *broker = config->brokers;
    if (!broker_name)
        return config->broker_count == 1 ||
               cgw_value_refuse(section, "there are several brokers; say which with `broker`");
    cgw_nearest nearest = {.typed = broker_name};
    for (; *broker < config->brokers + config->broker_count; ++*broker) {
        if (strcmp((*broker)->name, broker_name) == 0)
            return true;
        cgw_nearest_offer(&nearest, (*broker)->name);
    }
    cgw_value name = cgw_section_member(section, "broker");
    return cgw_value_refuse(&name, "no broker is named \"%s\"; the nearest is \"%s\"", broker_name,
                            nearest.word);
}

static cgw_mapping *mapping_of(const char *topic, cgw_mapping_fault *fault)
{
    return cgw_mapping_new((cgw_templates){"/topic", topic}, fault);
}

static bool check_name(const cgw_value *value, const char *topic)
{
    if (strpbrk(topic, "{}*>#"))
        return cgw_value_refuse(value, "name one topic, with no variable or wildcard");
    cgw_mapping_fault fault;
    cgw_mapping *mapping = mapping_of(topic, &fault);
    bool is_valid = mapping != NULL;
    cgw_mapping_free(mapping);
    return is_valid || cgw_value_refuse(value, "%s", fault.text);
}

bool cgw_own_topic_check(const cgw_value *section, const char *topic, const char *broker_name,
                         const cgw_broker **broker)
{
    cgw_value value = cgw_section_member(section, "topic");
    return find_broker(section, broker_name, broker) && check_name(&value, topic);
}

/* A queue counts too, as on Artemis it would share the topic's address. An earlier route may take the topic's
 * channel away, but not if that channel depends on a message's headers or on who asks. */
bool cgw_route_reaches_topic(const cgw_config *config, const cgw_route *route, const cgw_broker *broker,
                             const char *topic)
{
    const char *exchange = cgw_terminus_exchange(&(cgw_terminus){.exchange = route->exchange});
    if (route->broker != broker || strcmp(exchange, cgw_terminus_exchange(&(cgw_terminus){0})) != 0)
        return false;
    char address[CGW_ADDRESS_MAX + 1], channel[CGW_CHANNEL_MAX + 1];
    cgw_mapping *mapping = mapping_of(topic, &(cgw_mapping_fault){0});
    bool overlaps = cgw_mapping_common_address(route->mapping, mapping, address);
    cgw_mapping_free(mapping);
    return overlaps && (cgw_mapping_uses_identity(route->mapping) ||
                        !cgw_mapping_to_channel(route->mapping, topic, NULL, channel) ||
                        cgw_config_route_of(config, channel) == route);
}

static bool is_unguarded(const cgw_rules *rules)
{
    for (size_t i = 0; i < rules->count; i++)
        if (rules->at[i].kind == CGW_RULE_ANYONE || rules->at[i].kind == CGW_RULE_USERS)
            return true;
    return false;
}

/* A route that spells the topic out is meant to read it. */
static bool check_route(cgw_reader *reader, const cgw_node *node, const cgw_route *route)
{
    const cgw_events_config *events = &reader->config->events;
    if (!cgw_route_reaches_topic(reader->config, route, events->broker, events->topic))
        return true;
    if (cgw_route_writes(route) || (route->subscribe.count && strcmp(route->address, events->topic) != 0))
        return CGW_REFUSE(
            reader, node,
            "the route %.120s would let clients %s events.topic, %.120s; choose another topic, or "
            "close its channel with an earlier route that allows nobody",
            route->channel, cgw_route_writes(route) ? "publish to" : "read", events->topic);
    if (is_unguarded(&route->subscribe))
        cgw_reader_warn(reader, node,
                        "the route %.120s shows every user's name, address and channels to whoever may "
                        "subscribe; guard it with a claim or a scope",
                        route->channel);
    return true;
}

bool cgw_events_check(const cgw_value *root)
{
    cgw_config *config = root->target;
    if (!config->events.topic)
        return true;
    cgw_value events = cgw_section_member(root, "events");
    if (!cgw_own_topic_check(&events, config->events.topic, config->events.broker_name,
                             &config->events.broker))
        return false;
    const cgw_node *routes = cgw_node_value(root->node, "routes");
    for (size_t i = 0; i < config->route_count; i++)
        if (!check_route(root->reader, cgw_node_item(routes, i), &config->routes[i]))
            return false;
    return true;
}
