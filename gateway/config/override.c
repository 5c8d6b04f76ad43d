#include "config/override.h"

static bool is_map_or_absent(const cgw_node *node)
{
    return !node || node->kind == CGW_NODE_MAP || node->kind == CGW_NODE_EMPTY;
}

static bool is_same_key(const char *a, const char *b)
{
    size_t len = strlen(a) < strlen(b) ? strlen(a) : strlen(b);
    const char *tail = a[len] ? a + len : b + len;
    return strncmp(a, b, len) == 0 && (!*tail || strcmp(tail, "_file") == 0);
}

/* A copy of `map` in which `value`, or nothing, takes the place of the key `name` and of `name`_file.
 * What is no map stays as it is, to be refused when it is read. */
static const cgw_node *with_key(cgw_pool **pool, const cgw_node *map, const char *name, const cgw_node *value)
{
    if (!is_map_or_absent(map) || (!map && !value))
        return map;
    cgw_node *copy = cgw_node_new(pool, CGW_NODE_MAP, map ? map->place : value->place);
    for (size_t i = 0; map && i < map->count; i++)
        if (!is_same_key(map->entries[i].key->text, name))
            cgw_node_add(pool, copy, map->entries[i]);
    if (value)
        cgw_node_add(pool, copy, (cgw_node_entry){cgw_node_scalar(pool, name, value->place), value});
    return copy;
}

static const cgw_node *with_dotted_key(cgw_pool **pool, const cgw_node *map, const char *key,
                                       const cgw_node *value)
{
    size_t len = strcspn(key, ".");
    const char *name = cgw_pool_copy(pool, (cgw_text){key, len});
    if (key[len])
        value = with_dotted_key(pool, cgw_node_value(map, name), key + len + 1, value);
    return with_key(pool, map, name, value);
}

static const cgw_node *find_dotted_key(cgw_pool **pool, const cgw_node *map, const char *key)
{
    for (char *rest = cgw_pool_copy(pool, cgw_text_of(key)); rest;)
        map = cgw_node_value(map, strsep(&rest, "."));
    return map;
}

const cgw_node *cgw_overrides_isolate(cgw_reader *reader, const cgw_node *root, const char *key)
{
    cgw_pool **pool = &reader->scratch;
    return with_dotted_key(pool, cgw_node_new(pool, CGW_NODE_MAP, root->place), key,
                           find_dotted_key(pool, root, key));
}

/* A variable may come from an image or a unit file that its user never saw, so it does not win in silence. */
static const cgw_node *with_setting(cgw_reader *reader, const cgw_node *root, const char *key,
                                    const cgw_node *value)
{
    const cgw_node *old = find_dotted_key(&reader->scratch, root, key);
    bool is_variable = value->place.origin[0] != '-';
    bool agrees =
        old && old->text &&
        (strstr(old->text, value->place.origin) || (value->text && strcmp(old->text, value->text) == 0));
    if (old && is_variable && !agrees)
        cgw_reader_warn(reader, old, "%s takes the place of this `%s`; unset or empty it to use the file's",
                        value->place.origin, key);
    return with_dotted_key(&reader->scratch, root, key, value);
}

/* Appends a route to which anyone may subscribe, and that has one more key. */
static const cgw_node *with_route(cgw_pool **pool, const cgw_node *root, cgw_place place, const char *channel,
                                  const char *key, const char *value)
{
    const cgw_node *route = with_key(pool, NULL, "channel", cgw_node_scalar(pool, channel, place));
    route = with_key(pool, route, "subscribe", cgw_node_scalar(pool, "anyone", place));
    route = with_key(pool, route, key, cgw_node_scalar(pool, value, place));
    const cgw_node *old = cgw_node_value(root, "routes");
    cgw_node *routes = cgw_node_new(pool, CGW_NODE_LIST, old ? old->place : place);
    for (size_t i = 0; i < cgw_node_length(old); i++)
        cgw_node_add(pool, routes, (cgw_node_entry){NULL, cgw_node_item(old, i)});
    cgw_node_add(pool, routes, (cgw_node_entry){NULL, route});
    return with_key(pool, root, "routes", routes);
}

static const cgw_node *with_topics(cgw_reader *reader, const cgw_node *root, const cgw_node *topics)
{
    for (size_t i = 0; i < cgw_node_length(topics); i++) {
        const cgw_node *given = cgw_node_item(topics, i);
        const char *equals = strchr(given->text, '=');
        if (!equals) {
            CGW_REFUSE(reader, given, "\"%.100s\" is not CHANNEL=TOPIC, as in '/prices/**=PRICES.**'",
                       given->text);
            return NULL;
        }
        const char *channel =
            cgw_pool_copy(&reader->scratch, (cgw_text){given->text, (size_t)(equals - given->text)});
        root = with_route(&reader->scratch, root, given->place, channel, "topic", equals + 1);
    }
    return root;
}

static const cgw_node *with_broker_key(cgw_reader *reader, const cgw_node *root, const char *key,
                                       const cgw_node *value)
{
    cgw_pool **pool = &reader->scratch;
    const cgw_node *brokers = cgw_node_value(root, "brokers");
    if (!is_map_or_absent(brokers))
        return root;
    size_t count = brokers ? brokers->count : 0;
    bool is_url = strcmp(key, "url") == 0;
    if (count > 1 || (count == 0 && !is_url)) {
        CGW_REFUSE(reader, value, "%s",
                   count ? "the file has several brokers; set this there instead"
                         : "there is no broker; give its URL with --broker or COMETGW_BROKER");
        return NULL;
    }
    const cgw_node *broker = count ? brokers->entries[0].value : NULL;
    const char *name = count ? brokers->entries[0].key->text : "main";
    if (is_url && strchr(cgw_node_item(value, 0)->text, '@'))
        broker = with_key(pool, with_key(pool, broker, "user", NULL), "password", NULL);
    return with_key(pool, root, "brokers", with_key(pool, brokers, name, with_key(pool, broker, key, value)));
}

/* The value of the override at `*at`, as a list if the next ones repeat its key. Moves past them. */
static const cgw_node *shift_value(cgw_pool **pool, cgw_overrides overrides, size_t *at)
{
    const char *key = overrides.at[*at].key;
    cgw_node *list = cgw_node_new(pool, CGW_NODE_LIST, (cgw_place){.origin = overrides.at[*at].origin});
    for (; *at < overrides.count && strcmp(overrides.at[*at].key, key) == 0; ++*at)
        cgw_node_add(pool, list,
                     (cgw_node_entry){NULL, cgw_node_scalar(pool, overrides.at[*at].value, list->place)});
    return list->count == 1 ? list->entries[0].value : list;
}

static bool is_broker_key(const char *key)
{
    return strncmp(key, "broker.", strlen("broker.")) == 0;
}

bool cgw_overrides_leave_open(const cgw_config *config)
{
    for (size_t i = 0; i < config->overrides.count; i++)
        if (is_broker_key(config->overrides.at[i].key) || strcmp(config->overrides.at[i].key, "topic") == 0)
            return false;
    return !config->file;
}

const cgw_node *cgw_overrides_apply(cgw_reader *reader, const cgw_node *root)
{
    cgw_overrides overrides = reader->config->overrides;
    if (!root)
        root = cgw_node_new(&reader->scratch, CGW_NODE_MAP, (cgw_place){.origin = "cometgw"});
    if (cgw_overrides_leave_open(reader->config))
        root = with_route(&reader->scratch, root, root->place, "/**", "publish", "anyone");
    for (size_t at = 0; root && at < overrides.count;) {
        const char *key = overrides.at[at].key;
        const cgw_node *value = shift_value(&reader->scratch, overrides, &at);
        if (is_broker_key(key))
            root = with_broker_key(reader, root, key + strlen("broker."), value);
        else if (strcmp(key, "topic") == 0)
            root = with_topics(reader, root, value);
        else
            root = with_setting(reader, root, key, value);
    }
    return root;
}
