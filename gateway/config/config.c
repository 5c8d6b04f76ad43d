#include "config/config.h"

#include "base/alloc.h"
#include "config/pool.h"
#include "mapping/table.h"

enum { NAME_LENGTH_MAX = 64 };

cgw_config *cgw_config_ref(cgw_config *config)
{
    atomic_fetch_add(&config->refs, 1);
    return config;
}

void cgw_config_unref(cgw_config *config)
{
    if (!config || atomic_fetch_sub(&config->refs, 1) != 1)
        return;
    cgw_route_table_free(config->table);
    for (size_t i = 0; i < config->route_count; i++)
        cgw_mapping_free(config->routes[i].mapping);
    cgw_pool_free(config->pool);
    free(config);
}

char *cgw_endpoint_url(const char *scheme, cgw_endpoint endpoint, const char *path)
{
    return cgw_format(strchr(endpoint.host, ':') ? "%s://[%s]:%u%s" : "%s://%s:%u%s", scheme, endpoint.host,
                      endpoint.port, path);
}

const cgw_route *cgw_config_route_of(const cgw_config *config, const char *channel)
{
    size_t index = cgw_route_table_find(config->table, channel);
    return index == CGW_NO_ROUTE ? NULL : &config->routes[index];
}

const cgw_jwt_config *cgw_config_entry_of(const cgw_auth_config *auth, const char *issuer)
{
    for (size_t i = 0; issuer && i < auth->jwt.count; i++)
        if (cgw_text_is(cgw_text_of(auth->jwt.at[i].provider.issuer), issuer))
            return &auth->jwt.at[i];
    return NULL;
}

static bool same_text(const char *a, const char *b)
{
    return cgw_text_equals(cgw_text_of(a), cgw_text_of(b));
}

bool cgw_config_is_cluster_topic(const cgw_config *config, const char *address)
{
    return config->cluster.topic && same_text(config->cluster.topic, address);
}

static bool same_endpoint(cgw_endpoint a, cgw_endpoint b)
{
    return same_text(a.host, b.host) && a.port == b.port;
}

const char *cgw_config_restart_key(const cgw_config *running, const cgw_config *next)
{
    const struct {
        const char *key;
        bool same;
    } keys[] = {
        {"listen", same_endpoint(running->listen, next->listen)},
        {"tls", !running->tls.cert == !next->tls.cert},
        {"workers", running->workers == next->workers},
        {"http_fast_path", running->http_fast_path == next->http_fast_path},
        {"io_uring", running->io_uring == next->io_uring},
        {"admin.listen", same_endpoint(running->admin.listen, next->admin.listen)},
        {"data_dir", same_text(running->data_dir, next->data_dir)},
        {"instance", same_text(running->instance, next->instance)},
        {"cluster.topic", same_text(running->cluster.topic, next->cluster.topic)},
        {"websub.url", same_text(running->websub.url, next->websub.url)},
        {"limits.header_size", running->limits.header_size == next->limits.header_size},
    };
    for (size_t i = 0; i < CGW_COUNT(keys); i++)
        if (!keys[i].same)
            return keys[i].key;
    return NULL;
}

bool cgw_config_is_name(const char *text)
{
    size_t len = strspn(text, CGW_ALNUM "-_.");
    return len > 0 && len <= NAME_LENGTH_MAX && !text[len];
}
