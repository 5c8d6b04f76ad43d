/* cluster.c: checks the `cluster` topic, and makes the digest by which gateways compare their settings. */
#include "base/alloc.h"
#include "base/hash.h"
#include "config/checks.h"

/* These are each gateway's own, or else may hold a secret, which a digest would let one guess at. */
static bool is_left_out(const char *key)
{
    static const char *const keys[] = {"instance", "listen", "data_dir", "workers",      "url",
                                       "password", "secret", "token",    "client_secret"};
    for (size_t i = 0; i < CGW_COUNT(keys); i++)
        if (strcmp(key, keys[i]) == 0)
            return true;
    return false;
}

/* Comments, spacing and the order of keys do not count. */
/* NOLINTNEXTLINE(misc-no-recursion): a document has a bounded depth */
static uint64_t digest_of(const cgw_node *node)
{
    uint64_t digest = node->kind == CGW_NODE_SCALAR ? cgw_hash_stable(0, cgw_text_of(node->text)) : 0;
    for (const cgw_node_entry *entry = node->entries; node->count && entry < node->entries + node->count;
         entry++) {
        if (entry->key && is_left_out(entry->key->text))
            continue;
        uint64_t value = digest_of(entry->value);
        if (!entry->key)
            digest = cgw_hash_stable(digest, CGW_KEY(value));
        else if (value)
            digest += cgw_hash_stable(value, cgw_text_of(entry->key->text));
    }
    return digest;
}

bool cgw_cluster_check(const cgw_value *root)
{
    cgw_config *config = root->target;
    cgw_cluster_config *cluster = &config->cluster;
    cluster->digest = digest_of(root->node);
    if (!cluster->topic)
        return true;
    cgw_value section = cgw_section_member(root, "cluster");
    cgw_value topic = cgw_section_member(&section, "topic");
    if (!cgw_own_topic_check(&section, cluster->topic, cluster->broker_name, &cluster->broker))
        return false;
    if (cgw_config_is_cluster_topic(config, config->events.topic))
        return cgw_value_refuse(&topic, "this is also events.topic; the gateways need one to themselves");
    const cgw_node *routes = cgw_node_value(root->node, "routes");
    for (size_t i = 0; i < config->route_count; i++)
        if (cgw_config_is_cluster_topic(config, config->routes[i].address))
            return CGW_REFUSE(
                root->reader, cgw_node_item(routes, i),
                "the route %.120s names cluster.topic, which no route can reach; choose another",
                config->routes[i].channel);
    return true;
}
