/* doctor.c: connects to each broker and tries each route, without consuming or publishing on it. */
#include <stdarg.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/json.h"
#include "broker/amqp10/probe.h"
#include "cli/cli.h"
#include "router/terminus.h"

typedef enum { FINE, NOTE, WARNING, FAULT } finding;

enum { QUORUM_DELIVERY_LIMIT = 20 }; /* RabbitMQ 4's default */

typedef struct {
    cgw_config *config;
    char *instance;           /* NULL if none is known yet */
    const cgw_broker *broker; /* that is being tried, or NULL */
    const cgw_route *route;   /* the same */
    cgw_broker one_url;       /* `broker` with only the URL that `probe` was given */
    cgw_probe *probe;
    const cgw_dialect *dialect;
    unsigned counts[FAULT + 1];
} visit;

/* Names the route, or else the broker, that is being tried. What a broker says is quoted, so control bytes
 * are kept from the terminal. */
__attribute__((format(printf, 3, 4))) static void say(visit *self, finding kind, const char *format, ...)
{
    static const char *const labels[] = {"ok", "note", "warning", "FAULT"};
    char text[2 * sizeof(cgw_error)];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(text, sizeof text, format, args);
    va_end(args);
    CGW_AUTO_BUF(line);
    if (self->route)
        cgw_buf_printf(&line, "route %s: ", self->route->channel);
    else if (self->broker)
        cgw_buf_printf(&line, "broker %s: ", self->broker->name);
    cgw_buf_puts(&line, text);
    for (size_t i = 0; i < line.len; i++)
        if ((unsigned char)line.at[i] < ' ')
            line.at[i] = '?';
    printf("%-8s%s\n", labels[kind], cgw_buf_string(&line));
    self->counts[kind]++;
}

static bool is_published_to(const visit *self)
{
    for (size_t i = 0; i < self->config->route_count; i++)
        if (self->config->routes[i].broker == self->broker && cgw_route_writes(&self->config->routes[i]))
            return true;
    return false;
}

static void check_transformer(visit *self)
{
    bool is_native;
    cgw_error found;
    finding kind = WARNING;
    if (cgw_probe_transformer(self->probe, &is_native, &found))
        kind = !is_native ? FINE : is_published_to(self) ? FAULT : WARNING;
    say(self, kind, "%s", found.text);
}

static void check_peer(visit *self)
{
    cgw_probe_peer peer = cgw_probe_peer_of(self->probe);
    self->dialect = peer.dialect;
    say(self, FINE, "connected to %s at %s:%u (dialect %s)", peer.product, peer.endpoint->host,
        peer.endpoint->port, peer.dialect->name);
    if (peer.dialect != peer.detected && peer.detected->id != CGW_DIALECT_GENERIC)
        say(self, WARNING, "\"dialect\" says %s, but it is %s; remove \"dialect\", or set it to %s",
            peer.dialect->name, peer.product, peer.detected->name);
    if (!self->broker->user && !self->broker->cert)
        say(self, NOTE,
            "the gateway logs in anonymously; set \"user\" and \"password\" to give it permissions of its "
            "own");
    if (peer.detected->id == CGW_DIALECT_ACTIVEMQ)
        check_transformer(self);
}

/* Why trying `terminus` would prove nothing or do harm; NULL if it can be tried. */
static const char *reason_not_to_read(const visit *self, const cgw_terminus *terminus)
{
    if (strstr(terminus->address, "{instance}"))
        return "the instance gets its name when the gateway first starts";
    if (self->route->on_demand && cgw_address_has_wildcard(terminus->address) &&
        !(terminus->kind == CGW_TERMINUS_TOPIC && self->dialect->managed))
        return "its address depends on the client";
    return NULL;
}

static void warn_of_orphans(visit *self)
{
    say(self, WARNING,
        "RabbitMQ 3 keeps the queue that it makes for each link of this route, for ever, so the link was not "
        "tried; have them expire: rabbitmqctl set_policy cometgw-orphans '^(amq\\.gen-|cometgw-reply-)' "
        "'{\"expires\":60000}' --apply-to queues");
}

/* A quorum queue deletes a message that has gone back too often, unless it can dead-letter it. */
static void check_delivery_limit(visit *self, const cgw_terminus *terminus)
{
    CGW_AUTO_BUF(queue);
    cgw_error err;
    if (!cgw_probe_describe_queue(self->probe, terminus, &queue, &err))
        say(self, WARNING, "cannot tell whether its queue has a delivery limit: %s", err.text);
    cgw_text arguments = cgw_json_member(cgw_buf_text(&queue), "arguments");
    int64_t limit = QUORUM_DELIVERY_LIMIT;
    bool is_stated = cgw_json_integer(cgw_json_member(arguments, "x-delivery-limit"), &limit);
    if (cgw_json_string_is(cgw_json_member(cgw_buf_text(&queue), "type"), CGW_TEXT("quorum")) && limit >= 0 &&
        !cgw_json_member(arguments, "x-dead-letter-exchange").at)
        say(self, WARNING,
            "the quorum queue %s has a delivery limit of %lld%s and no dead-letter exchange in its "
            "arguments, so a message that goes back more often is deleted. A policy may set either, and the "
            "gateway cannot see policies: unless \"rabbitmqctl list_queues name "
            "effective_policy_definition\" shows a dead-letter-exchange, set one",
            terminus->address, (long long)limit, is_stated ? "" : " (the default)");
}

/* Artemis has permissions of its own for durable subscriptions, so one is made and deleted. It selects
 * nothing, and its name and its connection's are fixed, so that one that cannot be deleted stays empty and
 * alone. */
static void try_durable(visit *self, const cgw_terminus *served)
{
    char name[CGW_DURABLE_NAME_MAX + 1];
    cgw_durable_name("doctor", served->address, name);
    CGW_AUTO_FREE char *selector = cgw_format("(%s) AND 1 = 0", served->selector ? served->selector : "TRUE");
    cgw_terminus trial = {CGW_TERMINUS_DURABLE_TOPIC, served->address, selector, .name = name};
    cgw_error err;
    bool existed;
    cgw_probe *probe = cgw_probe_connect(self->config, &self->one_url, "doctor", &err);
    if (probe) /* one that an earlier visit left would hide that no new one can be made */
        (void)cgw_probe_erase(probe, &trial, &existed, &err);
    if (!probe || !cgw_probe_read(probe, &trial, &err))
        say(self, FAULT, "%s", err.text);
    else if (!cgw_probe_erase(probe, &trial, &existed, &err))
        say(self, WARNING, "can read %s, but \"forget\" and a change of the route would fail: %s",
            trial.address, err.text);
    else
        say(self, FINE, "can read %s with a durable subscription", trial.address);
    cgw_probe_close(probe);
}

static void try_source(visit *self, const cgw_terminus *terminus)
{
    cgw_error err;
    if (!cgw_probe_read(self->probe, terminus, &err)) {
        say(self, FAULT, "%s", err.text);
        return;
    }
    say(self, FINE, "can read %s", terminus->address);
    if (terminus->kind == CGW_TERMINUS_QUEUE && self->dialect->managed)
        check_delivery_limit(self, terminus);
}

static void try_reading(visit *self, const cgw_route *route)
{
    cgw_route_terminus source;
    cgw_route_terminus_of(route, self->instance, &source);
    cgw_terminus terminus = source.terminus;
    bool durable = route->standing && !route->source_queue && route->persistence == CGW_PERSIST_DURABLE;
    cgw_terminus as_served = {durable ? CGW_TERMINUS_DURABLE_TOPIC : terminus.kind,
                              route->on_demand ? "" : terminus.address, terminus.selector, NULL, NULL};
    const char *why = cgw_dialect_why_unsupported(self->dialect, &as_served);
    if (why) {
        say(self, FAULT, "%s", why);
        return;
    }
    if (durable) /* the real subscription is the gateway's, and trying it would make or disturb it */
        terminus =
            (cgw_terminus){CGW_TERMINUS_TOPIC, terminus.address, terminus.selector, terminus.exchange, NULL};
    if (route->on_demand && terminus.selector && strchr(terminus.selector, '{'))
        terminus.selector = NULL;
    if (terminus.kind == CGW_TERMINUS_TOPIC && self->dialect->id == CGW_DIALECT_RABBITMQ3)
        warn_of_orphans(self);
    else if ((why = reason_not_to_read(self, &terminus)))
        say(self, NOTE, "reading was not tried, as %s", why);
    else if (durable && self->dialect->id == CGW_DIALECT_ARTEMIS)
        try_durable(self, &terminus);
    else
        try_source(self, &terminus);
}

static void try_writing(visit *self, const cgw_route *route)
{
    cgw_target target;
    cgw_mapping_standing_target(route->mapping, &target);
    cgw_terminus terminus = {.kind = route->kind == CGW_ROUTE_QUEUE ? CGW_TERMINUS_QUEUE : CGW_TERMINUS_TOPIC,
                             .address = target.address,
                             .exchange = route->exchange};
    /* On RabbitMQ the exchange is what must exist and be allowed, whatever the key. */
    bool by_exchange =
        terminus.kind == CGW_TERMINUS_TOPIC && (self->dialect->managed || self->dialect->subject_is_key);
    cgw_error err;
    if (cgw_address_has_wildcard(terminus.address) && !by_exchange)
        say(self, NOTE, "publishing was not tried, as its address depends on the client");
    else if (cgw_probe_write(self->probe, &terminus, &err))
        say(self, FINE, "can open a link to publish to %s", terminus.address);
    else
        say(self, FAULT, "%s", err.text);
}

static void try_replies(visit *self)
{
    cgw_error err;
    if (self->dialect->id == CGW_DIALECT_RABBITMQ3)
        warn_of_orphans(self);
    else if (cgw_probe_read(self->probe, &(cgw_terminus){.kind = CGW_TERMINUS_REPLIES}, &err))
        say(self, FINE, "can make a temporary queue for replies");
    else
        say(self, FAULT, "%s", err.text);
}

static void note_untried_permissions(visit *self)
{
    if (self->dialect->id == CGW_DIALECT_ARTEMIS && self->broker->user)
        say(self, NOTE,
            "Artemis tells only its own log if the role lacks \"deleteNonDurableQueue\"; without it, a link "
            "to a topic or for replies leaves its queue behind until the gateway reconnects");
    if (self->dialect->id == CGW_DIALECT_RABBITMQ3 && is_published_to(self))
        say(self, NOTE, "RabbitMQ 3 checks \"write\" on an exchange only once a message is sent");
}

static void try_events(visit *self)
{
    const char *topic = self->config->events.topic;
    cgw_error err;
    if (cgw_probe_write(self->probe, &(cgw_terminus){CGW_TERMINUS_TOPIC, topic}, &err))
        say(self, FINE, "can open a link to publish events to %s", topic);
    else
        say(self, FAULT, "events.topic: %s", err.text);
}

static void try_cluster(visit *self)
{
    const cgw_terminus topic = {CGW_TERMINUS_TOPIC, self->config->cluster.topic};
    cgw_error err;
    if (self->dialect->id == CGW_DIALECT_RABBITMQ3)
        warn_of_orphans(self);
    else if (!cgw_probe_read(self->probe, &topic, &err))
        say(self, FAULT, "cluster.topic: %s", err.text);
    else
        say(self, FINE, "can read cluster.topic, %s", topic.address);
    if (cgw_probe_write(self->probe, &topic, &err))
        say(self, FINE, "can open a link to publish to cluster.topic, %s", topic.address);
    else
        say(self, FAULT, "cluster.topic: %s", err.text);
}

static void try_routes(visit *self)
{
    for (size_t i = 0; i < self->config->route_count; i++) {
        const cgw_route *route = self->route = &self->config->routes[i];
        if (route->broker != self->broker)
            continue;
        if (route->standing || route->on_demand)
            try_reading(self, route);
        if (cgw_route_writes(route))
            try_writing(self, route);
        if (route->reply.enabled)
            try_replies(self);
    }
    self->route = NULL;
    if (self->config->events.broker == self->broker)
        try_events(self);
    if (self->config->cluster.broker == self->broker)
        try_cluster(self);
    note_untried_permissions(self);
}

/* Each URL is tried alone. A standby may well refuse, so that is a fault only if none answers. */
static void visit_broker(visit *self, const cgw_broker *broker)
{
    self->broker = broker;
    CGW_AUTO_FREE cgw_error *faults = cgw_alloc(broker->url_count * sizeof *faults);
    bool reached = false;
    for (size_t i = 0; i < broker->url_count; i++) {
        self->one_url = *broker;
        self->one_url.urls += i;
        self->one_url.url_count = 1;
        self->probe = cgw_probe_connect(self->config, &self->one_url, NULL, &faults[i]);
        if (!self->probe)
            continue;
        check_peer(self);
        if (!reached)
            try_routes(self);
        reached = true;
        cgw_probe_close(self->probe);
    }
    self->broker = NULL; /* these faults name it themselves */
    for (size_t i = 0; i < broker->url_count; i++)
        if (*faults[i].text)
            say(self, reached ? WARNING : FAULT, "%s", faults[i].text);
}

/* The store itself may be locked by a gateway that is running. */
static char *find_instance(const cgw_config *config)
{
    if (config->instance || !config->data_dir)
        return cgw_strdup(config->instance);
    CGW_AUTO_FREE char *path = cgw_format("%s/instance", config->data_dir);
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    char name[CGW_DURABLE_NAME_MAX + 1];
    bool found = fscanf(file, "%255s", name) == 1;
    (void)fclose(file);
    return found ? cgw_strdup(name) : NULL;
}

int cgw_command_doctor(cgw_config *config, const cgw_options *options)
{
    (void)options;
    visit self = {.config = config, .instance = find_instance(config)};
    for (size_t i = 0; i < config->warnings.count; i++)
        say(&self, WARNING, "%s", config->warnings.at[i]);
    for (size_t i = 0; i < config->broker_count; i++)
        visit_broker(&self, &config->brokers[i]);
    free(self.instance);
    unsigned faults = self.counts[FAULT], warnings = self.counts[WARNING];
    printf("%u %s, %u %s\n", faults, faults == 1 ? "problem" : "problems", warnings,
           warnings == 1 ? "warning" : "warnings");
    return faults ? CGW_EXIT_FAILED : CGW_EXIT_OK;
}
