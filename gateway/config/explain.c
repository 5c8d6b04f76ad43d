#include "config/explain.h"

#include <stdio.h>

#include "base/alloc.h"
#include "config/quantity.h"

/* Starts a line: the label in a column of its own, and then the formatted text. */
#define LABELLED(out, label, format, ...) cgw_buf_printf(out, "%-12s " format, label, __VA_ARGS__)

/* Nothing for a NULL `text`. */
static void write_line(cgw_buf *out, const char *label, const char *text)
{
    if (text)
        LABELLED(out, label, "%s\n", text);
}

/* Stands for the identity, which is not known here. */
typedef struct {
    cgw_values values;
    const cgw_mapping *mapping;
    const char *channel;
    char text[CGW_CHANNEL_MAX + 1];
} placeholder;

/* What the channel says of the variable, or else the variable itself. */
static const char *find_placeholder(cgw_values *values, const char *variable)
{
    placeholder *own = CGW_OWNER(values, placeholder, values);
    if (cgw_mapping_variable(own->mapping, own->channel, variable, own->text))
        return own->text;
    snprintf(own->text, sizeof own->text, "{%.200s}", variable);
    return own->text;
}

/* The dot of a placeholder such as {claims.team} was escaped like that of any value. */
static void write_address(cgw_buf *out, const char *label, const char *address)
{
    CGW_AUTO_BUF(shown);
    for (bool in_braces = false; *address; address++) {
        in_braces = *address == '{' || (in_braces && *address != '}');
        bool is_dot = in_braces && strncmp(address, "~2E", 3) == 0;
        cgw_buf_putc(&shown, (char)(is_dot ? '.' : *address));
        address += is_dot ? 2 : 0;
    }
    write_line(out, label, cgw_buf_string(&shown));
}

static const char *why_unmapped(const cgw_route *route, const char *channel, cgw_map_result result)
{
    if (result == CGW_MAP_TOO_LONG)
        return "it would be longer than 255 bytes";
    if (result == CGW_MAP_RESERVED)
        return "it is the broker's own, and the route does not spell it out";
    if (route->standing && cgw_mapping_check_standing(route->mapping, channel) == CGW_MAPPED)
        return "a client cannot put such a segment into an address, so it may only subscribe here";
    return "a segment is not in the canonical ~XX spelling, or stands for a byte that brokers read specially";
}

static void write_target(cgw_buf *out, const cgw_route *route, const char *channel)
{
    placeholder identity = {.values = {find_placeholder}, .mapping = route->mapping, .channel = channel};
    cgw_target target;
    cgw_map_result result = cgw_mapping_to_target(route->mapping, channel, &identity.values, &target);
    const char *label = route->kind == CGW_ROUTE_QUEUE ? "queue" : "topic";
    if (result == CGW_MAPPED)
        write_address(out, label, target.address);
    else
        LABELLED(out, label, "refused: %s\n", why_unmapped(route, channel, result));
    write_line(out, "selector", target.selector[0] ? target.selector : NULL);
}

static void write_broker(cgw_buf *out, const cgw_broker *broker)
{
    LABELLED(out, "broker", "%s", broker->name);
    for (size_t i = 0; i < broker->url_count; i++) {
        CGW_AUTO_FREE char *url =
            cgw_endpoint_url(broker->urls[i].tls ? "amqps" : "amqp", broker->urls[i].endpoint, "");
        cgw_buf_printf(out, " %s %s", i ? "or" : "at", url);
    }
    cgw_buf_putc(out, '\n');
}

static void write_links(cgw_buf *out, const cgw_route *route)
{
    cgw_target target;
    cgw_mapping_standing_target(route->mapping, &target);
    if (route->standing)
        LABELLED(out, "links", "one standing link, on %s\n",
                 route->source_queue ? route->source_queue : target.address);
    else if (route->on_demand)
        LABELLED(out, "links", "opened on demand, up to %lld\n", (long long)route->max_links);
    else
        write_line(out, "links", "the route only sends");
}

static void write_rule(cgw_buf *out, const cgw_rule *rule)
{
    static const char *const words[] = {[CGW_RULE_ANYONE] = "anyone",
                                        [CGW_RULE_USERS] = "users with a valid token",
                                        [CGW_RULE_CLAIMS] = "users whose claims have",
                                        [CGW_RULE_WEBHOOK] = "those whom the webhook allows"};
    cgw_buf_puts(out, words[rule->kind]);
    for (size_t i = 0; i < rule->claim_count; i++) {
        const cgw_claim_test *claim = &rule->claims[i];
        cgw_buf_printf(out, "%s %s%s %s%s%s", i ? " and" : "", claim->name ? claim->name : "the scope",
                       claim->name ? " =" : "", claim->is_variable ? "{" : "\"", claim->value,
                       claim->is_variable ? "}" : "\"");
    }
}

static void write_rules(cgw_buf *out, const char *label, const cgw_rules *rules)
{
    LABELLED(out, label, "%s", rules->count ? "" : "nobody");
    for (size_t i = 0; i < rules->count; i++) {
        cgw_buf_puts(out, i ? ", or " : "");
        write_rule(out, &rules->at[i]);
    }
    cgw_buf_putc(out, '\n');
}

static void write_history(cgw_buf *out, const cgw_history_limits *history)
{
    LABELLED(out, "history", "up to %lld messages and ", (long long)history->messages);
    cgw_size_print(out, history->size);
    if (history->age_ms) {
        cgw_buf_puts(out, ", for ");
        cgw_duration_print(out, history->age_ms);
    }
    if (history->latest)
        cgw_buf_puts(out, "; a new subscriber gets the latest of each channel");
    if (history->on_subscribe)
        cgw_buf_printf(out, "; a new subscriber gets the last %lld", (long long)history->on_subscribe);
    cgw_buf_putc(out, '\n');
}

/* Nothing for 0. */
static void write_duration(cgw_buf *out, const char *label, const char *words, int64_t ms)
{
    if (!ms)
        return;
    LABELLED(out, label, "%s", words);
    cgw_duration_print(out, ms);
    cgw_buf_putc(out, '\n');
}

static void write_delivery(cgw_buf *out, const cgw_route *route)
{
    static const char *const levels[] = {"none", "memory", "durable"};
    write_line(out, "persistence", levels[route->persistence]);
    if (route->has_history)
        write_history(out, &route->history);
    if (route->kind == CGW_ROUTE_QUEUE && route->on_demand && route->persistence != CGW_PERSIST_NONE)
        LABELLED(out, "confirm", "%s, with up to %lld unconfirmed for each session\n",
                 route->manual_confirm ? "by hand" : "on receipt", (long long)route->prefetch);
    write_line(out, "require_ack", route->require_ack ? "subscribers need the ack extension" : NULL);
    write_duration(out, "max_rate", "at most one delivery in ", route->min_interval_ms);
    write_duration(out, "reply", route->reply.many ? "any number, within " : "one, within ",
                   route->reply.enabled ? route->reply.timeout_ms : 0);
    write_duration(out, "ttl", "", route->ttl_ms);
}

static void write_route(cgw_buf *out, const cgw_route *route, const char *channel)
{
    LABELLED(out, "route", "%s (number %zu)\n", route->channel, route->index + 1);
    if (route->broker) {
        write_broker(out, route->broker);
        write_line(out, "exchange", route->exchange);
        write_target(out, route, channel);
        write_links(out, route);
    } else {
        write_line(out, "broker", "none: messages stay inside this gateway");
    }
    write_rules(out, "subscribe", &route->subscribe);
    write_rules(out, "publish", &route->publish);
    if (route->feeds.count > 1)
        LABELLED(out, "feed", "%s and %zu more\n", route->feeds.at[0], route->feeds.count - 1);
    else
        write_line(out, "feed", route->feeds.count ? route->feeds.at[0] : NULL);
    if (cgw_mapping_uses_identity(route->mapping))
        write_line(out, "identity", "a token is needed, and each user reaches only their own");
    write_line(out, "recipient", route->recipient);
    write_delivery(out, route);
}

/* NULL if a pattern can cover the route. */
static const char *why_not_covered(const cgw_route *route)
{
    if (!route->subscribe.count)
        return "nobody may subscribe";
    if (!route->standing && (route->broker || cgw_mapping_uses_identity(route->mapping)))
        return "it takes exact channels only";
    for (size_t i = 0; i < route->subscribe.count; i++)
        if (!route->subscribe.at[i].names_variable)
            return NULL;
    return "its rule depends on the channel";
}

static bool write_pattern(cgw_buf *out, const cgw_config *config, const char *pattern)
{
    bool covers_any = false;
    for (size_t i = 0; i < config->route_count; i++) {
        const cgw_route *route = &config->routes[i];
        if (!cgw_mapping_overlaps(route->mapping, pattern))
            continue;
        const char *reason = why_not_covered(route);
        LABELLED(out, reason ? "leaves out" : "covers", "%s%s%s\n", route->channel, reason ? ": " : "",
                 reason ? reason : "");
        if (!reason)
            write_rules(out, "  for", &route->subscribe);
        covers_any |= !reason;
    }
    if (!covers_any)
        write_line(out, "route", "none: this pattern covers no route, so a subscribe is refused");
    return covers_any;
}

bool cgw_explain(const cgw_config *config, const char *channel, cgw_buf *out)
{
    cgw_name_kind kind = cgw_channel_classify(channel, strlen(channel));
    if (kind == CGW_NAME_INVALID) {
        cgw_buf_puts(
            out,
            "This is no Bayeux channel. One starts with a slash and has up to 1024 bytes. Its segments hold\n"
            "letters, digits and - _ ! ~ ( ) $ @; any other byte is written ~XX, and a pattern ends in * or "
            "**.\n");
        return false;
    }
    write_line(out, kind == CGW_NAME_PATTERN ? "pattern" : "channel", channel);
    if (kind == CGW_NAME_PATTERN)
        return write_pattern(out, config, channel);
    const cgw_route *route = cgw_config_route_of(config, channel);
    if (route)
        write_route(out, route, channel);
    else if (cgw_channel_is_reserved(channel))
        write_line(out, "route", "none: the gateway itself speaks on this channel");
    else
        write_line(out, "route", "none: no route takes this channel, so it is refused");
    return route != NULL;
}
