/* route.c: works out what a route is, and refuses keys that cannot mean anything on it. */
#include "base/alloc.h"
#include "base/hash.h"
#include "config/checks.h"
#include "config/nearest.h"
#include "mapping/jms.h"
#include "mapping/table.h"

static bool has(const cgw_value *section, const char *name)
{
    return cgw_node_value(section->node, name) != NULL;
}

/* Reports a fault of the key `name`, which was written, and is false. */
#define REFUSE_KEY(section, name, ...) \
    cgw_value_refuse((cgw_value[]){cgw_section_member(section, name)}, __VA_ARGS__)

bool cgw_reply_finish(const cgw_value *reply)
{
    ((cgw_route *)reply->target)->reply.enabled = true;
    return true;
}

static const char *why_refused(const cgw_route *route, unsigned flags)
{
    if (route->kind == CGW_ROUTE_LOCAL && (flags & CGW_KEY_NOT_LOCAL))
        return "a route without a `topic` or `queue`, which stays inside the gateway";
    if (route->kind == CGW_ROUTE_TOPIC && (flags & CGW_KEY_NOT_TOPIC))
        return "a topic route; it is for queues";
    if (route->kind == CGW_ROUTE_QUEUE && (flags & CGW_KEY_NOT_QUEUE))
        return "a queue route, where each message goes to one session; it is for topics";
    return route->reply.enabled && (flags & CGW_KEY_NOT_REPLY) ? "a reply route, which only sends requests"
                                                               : NULL;
}

static bool check_kind(const cgw_value *section, cgw_route *route)
{
    if (has(section, "topic") && has(section, "queue"))
        return REFUSE_KEY(section, "queue", "a route has a topic or a queue, not both");
    route->kind = has(section, "topic")   ? CGW_ROUTE_TOPIC
                  : has(section, "queue") ? CGW_ROUTE_QUEUE
                                          : CGW_ROUTE_LOCAL;
    for (const cgw_key *key = section->key->section->keys; key->name; key++) {
        const cgw_node *written = cgw_node_key(section->node, key->name);
        if (written && why_refused(route, key->flags))
            return CGW_REFUSE(section->reader, written, "`%s` has no meaning on %s", key->name,
                              why_refused(route, key->flags));
    }
    return true;
}

static const char *address_key(const cgw_route *route)
{
    return route->kind == CGW_ROUTE_QUEUE ? "queue" : "topic";
}

static bool find_broker(const cgw_value *section, cgw_route *route)
{
    const cgw_config *config = section->reader->config;
    if (route->kind == CGW_ROUTE_LOCAL)
        return true;
    if (config->broker_count == 0)
        return REFUSE_KEY(section, address_key(route),
                          "there is no broker; add one under `brokers`, or give --broker");
    if (!route->broker_name) {
        route->broker = config->brokers;
        return config->broker_count == 1 ||
               REFUSE_KEY(section, address_key(route), "there are several brokers; say which with `broker`");
    }
    cgw_nearest nearest = {.typed = route->broker_name};
    for (size_t i = 0; i < config->broker_count; i++) {
        route->broker = &config->brokers[i];
        if (strcmp(route->broker->name, route->broker_name) == 0)
            return true;
        cgw_nearest_offer(&nearest, route->broker->name);
    }
    return REFUSE_KEY(section, "broker", "no broker is named \"%s\"; the nearest is \"%s\"",
                      route->broker_name, nearest.word);
}

static bool build_mapping(const cgw_value *section, cgw_route *route)
{
    cgw_config *config = section->reader->config;
    cgw_mapping_fault fault;
    route->mapping =
        cgw_mapping_new((cgw_templates){route->channel, route->address, route->selector}, &fault);
    if (!route->mapping) {
        const char *keys[] = {[CGW_IN_CHANNEL] = "channel",
                              [CGW_IN_ADDRESS] = address_key(route),
                              [CGW_IN_SELECTOR] = "selector"};
        return REFUSE_KEY(section, keys[fault.place], "%s", fault.text);
    }
    size_t shadow = cgw_route_table_shadow(config->table, route->mapping);
    if (shadow != CGW_NO_ROUTE)
        return REFUSE_KEY(section, "channel",
                          "%.200s can never match, because the earlier route %.200s owns its channels; put "
                          "the narrower route first",
                          route->channel, config->routes[shadow].channel);
    route->index = (size_t)(route - config->routes);
    return cgw_route_table_add(config->table, route->mapping, route->index) ||
           cgw_value_refuse(section, "out of memory");
}

static bool check_own_property(const cgw_value *section, const cgw_route *route, const char *name)
{
    for (size_t i = 0; i < route->headers_to_broker.count; i++)
        if (strcmp(route->headers_to_broker.at[i], name) == 0)
            return REFUSE_KEY(section, "headers",
                              "the gateway sets %s, and a client cannot; remove it from to_broker", name);
    for (size_t i = 0; cgw_mapping_header(route->mapping, i); i++)
        if (route->publish.count && strcmp(cgw_mapping_header(route->mapping, i), name) == 0)
            return REFUSE_KEY(section, "publish",
                              "the channel would let a client choose %s; publish on another route", name);
    return true;
}

static bool check_access(const cgw_value *section, cgw_route *route)
{
    if (!cgw_rules_finish(cgw_section_member(section, "subscribe"), route, &route->subscribe) ||
        !cgw_rules_finish(cgw_section_member(section, "publish"), route, &route->publish))
        return false;
    if (!check_own_property(section, route, "cometgw_user") ||
        (section->reader->config->websub.url && !check_own_property(section, route, "cometgw_feed")))
        return false;
    if (section->reader->config->auth.jwt.enabled)
        return true;
    if (route->recipient)
        return REFUSE_KEY(section, "recipient", "users are known from their tokens; add auth.jwt");
    return !cgw_mapping_uses_identity(route->mapping) ||
           REFUSE_KEY(section, "channel",
                      "this route uses {user} or a claim, which come from a token; add auth.jwt");
}

static bool links_on_demand(const cgw_route *route)
{
    return route->kind == CGW_ROUTE_QUEUE || route->exact_links || cgw_mapping_uses_identity(route->mapping);
}

static bool check_links(const cgw_value *section, cgw_route *route)
{
    bool on_demand = links_on_demand(route);
    bool reads = route->kind != CGW_ROUTE_LOCAL && route->subscribe.count && !route->reply.enabled;
    route->on_demand = reads && on_demand;
    route->standing = reads && !on_demand;
    if (on_demand && has(section, "links") && !route->exact_links)
        return REFUSE_KEY(section, "links",
                          "a route that uses the identity opens its links on demand; remove this key");
    if (!on_demand && has(section, "max_links"))
        return REFUSE_KEY(section, "max_links",
                          "this route holds one standing link; remove the key, or add `links: exact`");
    if (!on_demand && cgw_mapping_selects_by_channel(route->mapping))
        return REFUSE_KEY(section, "selector",
                          "a variable of the channel needs a link for each channel; add `links: exact`");
    if (reads && route->kind == CGW_ROUTE_QUEUE && cgw_mapping_header(route->mapping, 0))
        return REFUSE_KEY(section, "channel",
                          "a queue cannot be read by {headers.NAME}, as other values would be "
                          "consumed too; use a {name}, and a selector such as \"NAME = {name}\"");
    return true;
}

static bool check_source_queue(const cgw_value *section, const cgw_route *route)
{
    static const char variable[] = "{instance}";
    const cgw_config *config = section->reader->config;
    const char *name = route->source_queue;
    if (!name)
        return true;
    if (links_on_demand(route))
        return REFUSE_KEY(section, "source_queue",
                          "it feeds one standing link, but this route opens links on demand");
    for (const char *rest = name; (rest = strpbrk(rest, "{}*>,?\n")); rest += strlen(variable))
        if (strncmp(rest, variable, strlen(variable)) != 0)
            return REFUSE_KEY(section, "source_queue",
                              "name one queue, with no wildcard, and no variable but {instance}");
    if (strstr(name, "://"))
        return REFUSE_KEY(section, "source_queue", "give the name alone; the dialect supplies the prefix");
    if (strlen(name) > CGW_ADDRESS_MAX)
        return REFUSE_KEY(section, "source_queue", "it is longer than %d bytes", CGW_ADDRESS_MAX);
    return !strstr(name, variable) || config->instance || config->data_dir ||
           REFUSE_KEY(section, "source_queue",
                      "{instance} has no value; set `instance`, or `data_dir` to keep one");
}

static bool check_history(const cgw_value *section, cgw_route *route)
{
    static const char cannot[] = "a route with `links: exact`, {user} or a claim cannot have a history; for "
                                 "private messages with one, use `recipient`";
    bool wanted = route->kind != CGW_ROUTE_QUEUE && route->persistence != CGW_PERSIST_NONE;
    bool kept_here = route->kind == CGW_ROUTE_LOCAL || route->standing || route->on_demand;
    if (has(section, "history") && !wanted)
        return REFUSE_KEY(section, "history",
                          "`persistence: none` keeps no history; write memory or durable");
    if (links_on_demand(route) && has(section, "history"))
        return REFUSE_KEY(section, "history", cannot);
    if (links_on_demand(route) && wanted && kept_here)
        return REFUSE_KEY(section, "persistence", cannot);
    route->has_history = wanted && kept_here;
    return route->history.on_subscribe <= route->history.messages ||
           REFUSE_KEY(section, "history", "on_subscribe asks for more than the %lld `messages` that are kept",
                      (long long)route->history.messages);
}

static bool check_persistence(const cgw_value *section, cgw_route *route)
{
    if (!has(section, "persistence"))
        route->persistence = route->kind == CGW_ROUTE_QUEUE ? CGW_PERSIST_DURABLE
                             : has(section, "history")      ? CGW_PERSIST_MEMORY
                                                            : CGW_PERSIST_NONE;
    bool durable = route->persistence == CGW_PERSIST_DURABLE;
    if (durable && route->kind == CGW_ROUTE_LOCAL)
        return REFUSE_KEY(section, "persistence",
                          "durable needs a broker's topic or queue; a local route can have memory");
    if (route->manual_confirm && route->persistence == CGW_PERSIST_NONE)
        return REFUSE_KEY(
            section, "confirm",
            "`persistence: none` settles a message as it is sent, so there is nothing to confirm");
    if (!check_history(section, route))
        return false;
    return !durable || !route->has_history || section->reader->config->data_dir ||
           REFUSE_KEY(section, "persistence",
                      "a durable topic keeps its history on disk; set `data_dir` to a folder");
}

/* These are no errors, so that a route can be closed for a while by its rules alone. */
static void warn_of_idle_keys(const cgw_value *section, const cgw_route *route)
{
    unsigned idle = (route->subscribe.count ? 0 : CGW_KEY_FOR_READERS) |
                    (cgw_route_writes(route) ? 0 : CGW_KEY_FOR_WRITERS);
    for (const cgw_key *key = section->key->section->keys; key->name; key++) {
        const cgw_node *written = cgw_node_key(section->node, key->name);
        if (written && (key->flags & idle))
            cgw_reader_warn(section->reader, written, "`%s` has no effect while nobody may %s", key->name,
                            key->flags & CGW_KEY_FOR_READERS ? "subscribe" : "publish");
    }
}

static void warn_of_jms_names(const cgw_value *section, const cgw_strings *names, bool to_broker)
{
    const char *key = to_broker ? "to_broker" : "to_client";
    const cgw_node *list = cgw_node_value(cgw_node_value(section->node, "headers"), key);
    for (size_t i = 0; i < names->count; i++)
        if (!cgw_jms_crosses(names->at[i], to_broker))
            cgw_reader_warn(section->reader, cgw_node_item(list, i),
                            "the JMS header %.100s cannot cross to %s; remove it from `%s`", names->at[i],
                            to_broker ? "the broker" : "a client", key);
}

static void warn_of_broker_traps(const cgw_value *section, const cgw_route *route)
{
    cgw_dialect_id dialect = route->broker->dialect;
    bool is_rabbitmq = dialect == CGW_DIALECT_RABBITMQ3 || dialect == CGW_DIALECT_RABBITMQ4;
    if (route->kind == CGW_ROUTE_QUEUE && strncmp(route->address, "Consumer.", strlen("Consumer.")) == 0 &&
        strstr(route->address, ".VirtualTopic."))
        cgw_reader_warn(section->reader, cgw_node_value(section->node, "queue"),
                        "as a queue, %s gives each event of its virtual topic to one browser only; to reach "
                        "them all, write a `topic` route with this queue as its `source_queue`",
                        route->address);
    if (route->selector && is_rabbitmq)
        cgw_reader_warn(
            section->reader, cgw_node_value(section->node, "selector"),
            "RabbitMQ applies no selector, so this route will stay down; use a topic for each value");
    if (route->exchange && !is_rabbitmq && dialect != CGW_DIALECT_AUTO)
        cgw_reader_warn(section->reader, cgw_node_value(section->node, "exchange"),
                        "only RabbitMQ has exchanges; remove the key");
}

static uint64_t id_of(const cgw_route *route)
{
    const char *texts[] = {route->channel,  route->address,      route->selector,
                           route->exchange, route->source_queue, route->recipient};
    uint64_t numbers[] = {route->broker ? route->broker->id : 0,
                          route->kind,
                          route->persistence,
                          route->standing,
                          route->on_demand,
                          route->reply.enabled};
    uint64_t id = cgw_hash_stable(0, (cgw_text){(const char *)numbers, sizeof numbers});
    for (size_t i = 0; i < CGW_COUNT(texts); i++)
        id = cgw_id_add(id, texts[i]);
    return id;
}

bool cgw_route_finish(const cgw_value *section)
{
    cgw_route *route = section->target;
    if (!check_kind(section, route) || !build_mapping(section, route) || !find_broker(section, route) ||
        !check_access(section, route) || !check_links(section, route) ||
        !check_source_queue(section, route) || !check_persistence(section, route) ||
        !cgw_web_feeds_check_route(section, route))
        return false;
    if (route->reply.enabled && !has(section, "ttl"))
        route->ttl_ms = route->reply.timeout_ms;
    route->id = id_of(route);
    warn_of_idle_keys(section, route);
    warn_of_jms_names(section, &route->headers_to_client, false);
    warn_of_jms_names(section, &route->headers_to_broker, true);
    if (route->broker)
        warn_of_broker_traps(section, route);
    return true;
}
