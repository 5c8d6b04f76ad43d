/* forget.c: deletes a route's durable subscription from its broker, and its history from data_dir. */
#include <stdio.h>
#include <unistd.h>

#include "broker/amqp10/probe.h"
#include "cli/cli.h"
#include "router/terminus.h"

typedef struct {
    cgw_config *config;
    const char *template;
    const cgw_broker *broker; /* NULL if the route is no longer in the file: then each is asked */
    const char *instance;
} deletion;

static bool is_durable(const cgw_route *route)
{
    return route->kind == CGW_ROUTE_TOPIC && route->persistence == CGW_PERSIST_DURABLE;
}

/* `channel` is a template as it is written in the file, or a channel that a durable route takes. */
static const cgw_route *find_route(const cgw_config *config, const char *channel)
{
    for (size_t i = 0; i < config->route_count; i++)
        if (strcmp(config->routes[i].channel, channel) == 0)
            return &config->routes[i];
    if (cgw_channel_classify(channel, strlen(channel)) != CGW_NAME_CHANNEL)
        return NULL;
    const cgw_route *route = cgw_config_route_of(config, channel);
    return route && is_durable(route) ? route : NULL;
}

static bool erase_on(const deletion *self, const cgw_broker *broker, bool *any, cgw_error *err)
{
    char name[CGW_DURABLE_NAME_MAX + 1];
    cgw_durable_name(self->instance, self->template, name);
    cgw_terminus terminus = {.kind = CGW_TERMINUS_DURABLE_TOPIC, .address = "", .name = name};
    cgw_probe *probe = cgw_probe_connect(self->config, broker, self->instance, err);
    bool existed = false;
    bool good = probe && (cgw_dialect_why_unsupported(cgw_probe_peer_of(probe).dialect, &terminus) ||
                          cgw_probe_erase(probe, &terminus, &existed, err));
    cgw_probe_close(probe);
    if (good && existed)
        printf("deleted the durable subscription %s of %s from broker %s\n", name, self->template,
               broker->name);
    *any |= existed;
    return good;
}

/* Finding nothing is fine for a route of the file. Otherwise a name was probably mistyped. */
static bool forget(const deletion *self, cgw_store *store, bool names_are_sure, cgw_error *err)
{
    bool any = false;
    for (size_t i = 0; i < self->config->broker_count; i++) {
        const cgw_broker *broker = &self->config->brokers[i];
        if ((!self->broker || self->broker == broker) && !erase_on(self, broker, &any, err))
            return false;
    }
    if (store && !cgw_store_forget(store, self->template, err))
        return false;
    if (any)
        return true;
    if (!names_are_sure)
        return cgw_fail(err,
                        "no broker has a durable subscription of instance %s for %s; give the channel as "
                        "it was written in the route, and check --instance",
                        self->instance, self->template);
    printf("the broker has no durable subscription of instance %s for %s\n", self->instance, self->template);
    return true;
}

/* The store's lock is what shows that this gateway is not running. */
int cgw_command_forget(cgw_config *config, const cgw_options *options)
{
    const char *channel = options->words[1], *instance = options->instance;
    if (instance && !cgw_config_is_name(instance))
        return CGW_CLI_MISUSE("--instance takes a name of %s", CGW_NAME_RULE);
    cgw_error err;
    cgw_store *store = NULL;
    if (!instance && config->data_dir && access(config->data_dir, F_OK) == 0) {
        store = cgw_store_open(config->data_dir, &err);
        if (!store)
            return cgw_cli_fail(CGW_EXIT_FAILED, "%s", err.text);
    }
    const cgw_route *route = find_route(config, channel);
    deletion self = {.config = config,
                     .template = route ? route->channel : channel,
                     .broker = route ? route->broker : NULL,
                     .instance = instance ? instance : cgw_instance_name(config, store)};
    if (!self.instance)
        return cgw_cli_fail(CGW_EXIT_USAGE,
                            "no instance is named in the file or kept in data_dir, so this gateway has no "
                            "durable subscriptions; for another gateway's, give --instance NAME");
    bool good = forget(&self, store, route && is_durable(route) && !instance, &err);
    cgw_store_close(store);
    return good ? CGW_EXIT_OK : cgw_cli_fail(CGW_EXIT_FAILED, "%s", err.text);
}
