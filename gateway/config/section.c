#include "config/section.h"

#include <assert.h>

#include "base/alloc.h"
#include "config/nearest.h"
#include "config/types.h"

static bool is_file_form(const cgw_key *key, const char *name)
{
    size_t len = strlen(key->name);
    return (key->flags & CGW_KEY_FILE) && strncmp(name, key->name, len) == 0 &&
           strcmp(name + len, "_file") == 0;
}

static const cgw_key *find_key(const cgw_section *section, const char *name)
{
    for (const cgw_key *key = section->keys; key->name; key++)
        if (strcmp(key->name, name) == 0 || is_file_form(key, name))
            return key;
    return NULL;
}

/* The key whose section has a key `name`, at any depth. */
static const cgw_key *find_home(const cgw_section *section, const char *name)
{
    for (const cgw_key *key = section->keys; key->name; key++) {
        if (!key->section)
            continue;
        const cgw_key *home = find_key(key->section, name) ? key : find_home(key->section, name);
        if (home)
            return home;
    }
    return NULL;
}

static bool refuse_unknown(const cgw_section *section, cgw_reader *reader, const cgw_node *key)
{
    const char *name = key->text;
    if (strstr(name, "\u00A0") || strstr(name, "\u200B"))
        return CGW_REFUSE(reader, key, "this key holds a no-break or zero-width space; type it again");
    int len = (int)strcspn(name, ":="); /* what follows may be a password */
    if (name[len])
        return CGW_REFUSE(reader, key, "write a colon and a space after the key \"%.*s\"", len, name);
    cgw_nearest nearest = {.typed = name};
    for (const cgw_key *known = section->keys; known->name; known++)
        cgw_nearest_offer(&nearest, known->name);
    const cgw_key *home = find_home(reader->root, name);
    if (nearest.distance > 1 && find_key(reader->root, name))
        return CGW_REFUSE(reader, key, "unknown key \"%s\" here; it belongs at the top level, not indented",
                          name);
    if (nearest.distance > 1 && home)
        return CGW_REFUSE(
            reader, key,
            "unknown key \"%s\" here; it belongs under %s\"%s\", and the nearest key here is \"%s\"", name,
            home->count_offset && !(home->flags & CGW_KEY_OFTEN_ONE) ? "an entry of " : "", home->name,
            nearest.word);
    return CGW_REFUSE(reader, key, "unknown key \"%.60s\"; the nearest known key is \"%s\"", name,
                      nearest.word);
}

static bool check_keys(const cgw_section *section, const cgw_value *value)
{
    const cgw_node *map = value->node;
    if (!map || map->kind == CGW_NODE_EMPTY)
        return true;
    if (map->kind != CGW_NODE_MAP && value->name)
        return CGW_REFUSE(value->reader, value->name,
                          "each entry of \"%s\" is a name with its keys beneath, as in main: {%s: ...}",
                          value->key->name, section->keys[0].name);
    if (map->kind != CGW_NODE_MAP)
        return cgw_value_refuse(value, "expected keys such as \"%s\", each with a colon and a space after it",
                                section->keys[0].name);
    for (size_t i = 0; i < map->count; i++)
        if (!find_key(section, map->entries[i].key->text))
            return refuse_unknown(section, value->reader, map->entries[i].key);
    return true;
}

static bool read_as(const cgw_type *type, const cgw_value *value)
{
    if (type->read)
        return type->read(value);
    const char *text = cgw_value_text(value);
    return text && type->parse(value, text);
}

static bool read_one(const cgw_value *value)
{
    const cgw_key *key = value->key;
    return key->section ? cgw_section_read(key->section, value) : read_as(key->type, value);
}

static bool read_switch(cgw_value *value)
{
    bool on;
    if (!read_as(&cgw_type_flag, &(cgw_value){value->reader, value->key, value->node, .target = &on}))
        return false;
    value->node = on ? cgw_node_new(&value->reader->scratch, CGW_NODE_MAP, value->node->place) : NULL;
    return read_one(value);
}

/* `value->target` is the struct that holds the array and its length. */
static bool read_items(const cgw_value *value)
{
    const cgw_key *key = value->key;
    bool named = key->flags & CGW_KEY_NAMED;
    if (named && value->node->kind != CGW_NODE_MAP && value->node->kind != CGW_NODE_EMPTY)
        return cgw_value_refuse(value, "expected a name for each entry, as in {main: {%s: ...}}",
                                key->section->keys[0].name);
    size_t count = named ? value->node->count : cgw_node_length(value->node);
    if (!count && (key->flags & CGW_KEY_REQUIRED))
        return cgw_value_refuse(value, "the value is missing");
    if (key->most && count > strtoul(key->most, NULL, 10))
        return cgw_value_refuse(value, "there are %zu entries, and the most is %s", count, key->most);
    size_t size = key->section ? key->section->size : key->type->size;
    assert(size);
    char *items = cgw_pool_alloc(&value->reader->config->pool, count * size);
    memcpy((char *)value->target + key->offset, (void *)&items, sizeof items);
    memcpy((char *)value->target + key->count_offset, &count, sizeof count);
    for (size_t i = 0; i < count; i++) {
        const cgw_node *node = named ? value->node->entries[i].value : cgw_node_item(value->node, i);
        const cgw_node *name = named ? value->node->entries[i].key : NULL;
        if (!read_one(&(cgw_value){value->reader, key, node, items + i * size, .name = name}))
            return false;
    }
    return true;
}

static cgw_value member_of(const cgw_value *section, const cgw_key *key)
{
    CGW_AUTO_FREE char *file_key = key->flags & CGW_KEY_FILE ? cgw_format("%s_file", key->name) : NULL;
    const cgw_node *file = file_key ? cgw_node_value(section->node, file_key) : NULL;
    const cgw_node *node = file ? file : cgw_node_value(section->node, key->name);
    return (cgw_value){section->reader, key, node, section->target, .names_file = file != NULL};
}

cgw_value cgw_section_member(const cgw_value *section, const char *name)
{
    return member_of(section, find_key(section->key->section, name));
}

static bool read_key(const cgw_value *section, const cgw_key *key)
{
    cgw_value value = member_of(section, key);
    if (value.names_file && cgw_node_value(section->node, key->name))
        return cgw_value_refuse(&value, "\"%s\" is given as well; keep one of the two", key->name);
    if (!value.node && section->node && (key->flags & CGW_KEY_REQUIRED))
        return cgw_value_refuse(section, "the key \"%s\" is missing", key->name);
    if (!value.node && key->fallback)
        value.node = cgw_node_scalar(&value.reader->scratch, key->fallback, (cgw_place){.origin = key->name});
    if (key->flags & (CGW_KEY_LIST | CGW_KEY_NAMED))
        return !value.node || read_items(&value);
    if (value.node && value.node->kind == CGW_NODE_SCALAR && (key->flags & CGW_KEY_SWITCH))
        return read_switch(&value);
    value.target = (char *)value.target + key->offset;
    return (!value.node && !key->section) || read_one(&value);
}

bool cgw_section_read(const cgw_section *section, const cgw_value *value)
{
    if (!check_keys(section, value))
        return false;
    for (const cgw_key *key = section->keys; key->name; key++)
        if (!read_key(value, key))
            return false;
    return !value->node || !section->finish || section->finish(value);
}
