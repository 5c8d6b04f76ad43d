/* web_feeds.c: checks the routes that have `feed`, and websub.feeds. */
#include "base/alloc.h"
#include "base/map.h"
#include "config/checks.h"
#include "config/url_prefix.h"

enum { SECRET_LEAST = 32, FEEDS_MAX = 50000 };

static bool check_url(const cgw_value *item, char *url, cgw_map *seen)
{
    CGW_AUTO_FREE char *normal = cgw_url_normalize(cgw_text_of(url));
    if (!normal)
        return cgw_value_refuse(
            item, "write a feed's URL in up to %d bytes of ASCII, with no user name or password",
            CGW_URL_MAX);
    if (cgw_map_get(seen, cgw_text_of(url)))
        return cgw_value_refuse(item, "this route already has %.300s", url);
    cgw_map_put(seen, cgw_text_of(url), url);
    return true;
}

static bool check_urls(const cgw_value *list, const cgw_strings *urls)
{
    cgw_map seen = {0};
    bool is_sound = true;
    for (size_t i = 0; is_sound && i < urls->count; i++)
        is_sound = check_url(&(cgw_value){list->reader, list->key, cgw_node_item(list->node, i)}, urls->at[i],
                             &seen);
    cgw_map_free(&seen);
    return is_sound;
}

bool cgw_web_feeds_check_route(const cgw_value *section, const cgw_route *route)
{
    cgw_config *config = section->reader->config;
    cgw_value list = cgw_section_member(section, "feed");
    cgw_target target;
    if (!route->feeds.count)
        return true;
    if (!config->websub.url)
        return cgw_value_refuse(&list, "a hub must be able to call this gateway; set websub.url");
    if (!config->websub.hubs.count)
        return cgw_value_refuse(&list, "no hub may be called; list the feeds' hubs in websub.hubs");
    if (cgw_channel_classify(route->channel, strlen(route->channel)) != CGW_NAME_CHANNEL ||
        cgw_mapping_uses_identity(route->mapping) ||
        cgw_mapping_to_target(route->mapping, route->channel, NULL, &target) != CGW_MAPPED)
        return cgw_value_refuse(&list, "notifications need one channel and one address, with no variable or "
                                       "wildcard; give the feeds a route of their own");
    if (!route->broker && cgw_channel_is_service(route->channel))
        return cgw_value_refuse(&list, "nobody gets what is published to a local /service channel");
    config->websub.feeds.count += (int64_t)route->feeds.count;
    if (config->websub.feeds.count > FEEDS_MAX)
        return cgw_value_refuse(&list, "the routes have more than %d feeds", FEEDS_MAX);
    return check_urls(&list, &route->feeds);
}

bool cgw_web_feeds_check(const cgw_value *root)
{
    const cgw_config *config = root->target;
    const char *secret = config->websub.feeds.secret;
    const cgw_node *websub = cgw_node_value(root->node, "websub");
    if (secret && strlen(secret) < SECRET_LEAST)
        return CGW_REFUSE(root->reader, cgw_node_value(websub, "feeds"),
                          "a hub could guess so short a secret; give %d bytes or more, as from `openssl rand "
                          "-hex 32`",
                          SECRET_LEAST);
    if (!config->websub.feeds.count || secret)
        return true;
    if (config->cluster.topic)
        cgw_reader_warn(
            root->reader, websub,
            "each gateway of the fleet would subscribe for itself, and refuse the others' callbacks; "
            "give them all the same websub.feeds.secret");
    else if (!config->data_dir)
        cgw_reader_warn(root->reader, websub,
                        "a restart changes the feeds' callbacks, and loses what hubs send meanwhile; set "
                        "websub.feeds.secret or `data_dir`");
    return true;
}
