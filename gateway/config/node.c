#include "config/node.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

cgw_node *cgw_node_new(cgw_pool **pool, cgw_node_kind kind, cgw_place place)
{
    cgw_node *node = cgw_pool_alloc(pool, sizeof *node);
    *node = (cgw_node){.kind = kind, .place = place, .weight = sizeof(cgw_node_entry)};
    return node;
}

cgw_node *cgw_node_scalar(cgw_pool **pool, const char *text, cgw_place place)
{
    cgw_node *node = cgw_node_new(pool, CGW_NODE_SCALAR, place);
    node->text = text;
    node->weight += strlen(text);
    return node;
}

void cgw_node_add(cgw_pool **pool, cgw_node *parent, cgw_node_entry entry)
{
    parent->entries = cgw_pool_extend(pool, parent->entries, parent->count, sizeof entry);
    parent->entries[parent->count++] = entry;
    parent->weight += entry.value->weight + (entry.key ? entry.key->weight : 0);
}

static cgw_node_entry find(const cgw_node *map, const char *name)
{
    for (size_t i = 0; map && map->kind == CGW_NODE_MAP && i < map->count; i++)
        if (strcmp(map->entries[i].key->text, name) == 0)
            return map->entries[i];
    return (cgw_node_entry){NULL, NULL};
}

const cgw_node *cgw_node_key(const cgw_node *map, const char *name)
{
    return find(map, name).key;
}

const cgw_node *cgw_node_value(const cgw_node *map, const char *name)
{
    return find(map, name).value;
}

size_t cgw_node_length(const cgw_node *list)
{
    if (!list || list->kind == CGW_NODE_EMPTY)
        return 0;
    return list->kind == CGW_NODE_LIST ? list->count : 1;
}

const cgw_node *cgw_node_item(const cgw_node *list, size_t index)
{
    return list->kind == CGW_NODE_LIST ? list->entries[index].value : list;
}

bool cgw_fail_at(cgw_error *err, cgw_place place, const char *format, ...)
{
    cgw_error cause;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause.text, sizeof cause.text, format, arguments);
    va_end(arguments);
    if (place.line)
        cgw_fail(err, "%s:%zu:%zu: %s", place.origin, place.line, place.column, cause.text);
    else
        cgw_fail(err, "%s: %s", place.origin, cause.text);
    for (char *byte = err->text; *byte; byte++)
        if (iscntrl((unsigned char)*byte))
            *byte = ' ';
    return false;
}
