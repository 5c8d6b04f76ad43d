/* document.c: builds the tree of node.h from libyaml's events. libyaml's own loader would bound neither
 * nesting nor aliases. A syntax error never quotes the file, which may hold a password. */
#include <yaml.h>

#include "base/map.h"
#include "config/node.h"

enum { DEPTH_MAX = 16, WEIGHT_MAX = 16 << 20 };

typedef struct {
    yaml_parser_t yaml;
    yaml_event_t event; /* the current one */
    cgw_map anchors;
    size_t weight; /* so far */
    cgw_pool **pool;
    const char *file;
    cgw_text text;
    cgw_error *err;
} parser;

static cgw_place place_of(const parser *in, yaml_mark_t mark)
{
    return (cgw_place){in->file, mark.line + 1, mark.column + 1};
}

static cgw_place place_of_offset(const parser *in, size_t offset)
{
    cgw_place place = {in->file, 1, 1};
    for (size_t i = 0; i < offset && i < in->text.len; i++) {
        place.line += in->text.at[i] == '\n';
        place.column = in->text.at[i] == '\n' ? 1 : place.column + 1;
    }
    return place;
}

static bool fail_syntax(const parser *in)
{
    const yaml_parser_t *yaml = &in->yaml;
    const char *problem = yaml->problem ? yaml->problem : "out of memory";
    if (yaml->error == YAML_READER_ERROR)
        return cgw_fail_at(in->err, place_of_offset(in, yaml->problem_offset),
                           "%s; save the file as plain UTF-8 text", problem);
    /* An open quote or a missing colon is noticed only later, on a line that is not at fault. */
    bool in_token = yaml->error == YAML_SCANNER_ERROR && yaml->context && !strstr(problem, "tab");
    yaml_mark_t mark = in_token ? yaml->context_mark : yaml->problem_mark;
    /* libyaml does not say which characters it means, and a tab cannot be seen. */
    const char *which = strstr(problem, "cannot start") ? " (a tab, or @, % or ` without quotes)" : "";
    cgw_fail_at(in->err, place_of(in, mark), "%s%s", problem, which);
    if (yaml->context)
        cgw_fail(in->err, "%s %s (from line %zu)", in->err->text, yaml->context, yaml->context_mark.line + 1);
    const char *unseen = memmem(in->text.at, in->text.len, "\u00A0", strlen("\u00A0"));
    return unseen && cgw_fail(in->err, "%s; line %zu holds a no-break space, which YAML takes for a letter",
                              in->err->text, place_of_offset(in, (size_t)(unseen - in->text.at)).line);
}

static bool advance(parser *in)
{
    yaml_event_delete(&in->event);
    return yaml_parser_parse(&in->yaml, &in->event) || fail_syntax(in);
}

static const cgw_node *refuse(const parser *in, const char *cause)
{
    cgw_fail_at(in->err, place_of(in, in->event.start_mark), "%s", cause);
    return NULL;
}

static const cgw_node *parse_node(parser *in, int depth);

static const cgw_node *parse_scalar(parser *in)
{
    cgw_text text = {(const char *)in->event.data.scalar.value, in->event.data.scalar.length};
    const char *tag = (const char *)in->event.data.scalar.tag;
    cgw_place place = place_of(in, in->event.start_mark);
    if (tag && strcmp(tag, YAML_STR_TAG) != 0)
        return refuse(in, "tags are not supported; put quotes around a value that starts with !");
    if (memchr(text.at, '\0', text.len))
        return refuse(in, "a value cannot hold a NUL");
    bool is_null = !text.len || cgw_text_is(text, "~") || cgw_text_is(text, "null");
    if (is_null && in->event.data.scalar.plain_implicit)
        return cgw_node_new(in->pool, CGW_NODE_EMPTY, place);
    return cgw_node_scalar(in->pool, cgw_pool_copy(in->pool, text), place);
}

static const cgw_node *parse_list(parser *in, int depth)
{
    cgw_node *list = cgw_node_new(in->pool, CGW_NODE_LIST, place_of(in, in->event.start_mark));
    while (advance(in)) {
        if (in->event.type == YAML_SEQUENCE_END_EVENT)
            return list;
        const cgw_node *item = parse_node(in, depth + 1);
        if (!item)
            return NULL;
        cgw_node_add(in->pool, list, (cgw_node_entry){NULL, item});
    }
    return NULL;
}

/* A map that is being read. */
typedef struct {
    cgw_node *node;
    cgw_map keys;
    const cgw_node *merged; /* the value of `<<` */
} open_map;

static bool parse_entry(parser *in, open_map *map, int depth)
{
    const cgw_node *key = parse_node(in, depth + 1);
    if (!key)
        return false;
    if (key->kind != CGW_NODE_SCALAR)
        return cgw_fail_at(in->err, key->place,
                           "a key must be a name; put quotes around a value with braces");
    const cgw_node *first = cgw_map_get(&map->keys, cgw_text_of(key->text));
    if (first)
        return cgw_fail_at(in->err, key->place, "the key \"%.60s\" is repeated from line %zu; keep one",
                           key->text, first->place.line);
    cgw_map_put(&map->keys, cgw_text_of(key->text), (void *)key);
    const cgw_node *value = advance(in) ? parse_node(in, depth + 1) : NULL;
    if (value && strcmp(key->text, "<<") == 0)
        map->merged = value;
    else if (value)
        cgw_node_add(in->pool, map->node, (cgw_node_entry){key, value});
    return value != NULL;
}

static bool merge(parser *in, open_map *map)
{
    for (size_t i = 0; i < cgw_node_length(map->merged); i++) {
        const cgw_node *other = cgw_node_item(map->merged, i);
        if (other->kind != CGW_NODE_MAP)
            return cgw_fail_at(in->err, map->node->place, "<< takes an alias of a map, or a list of those");
        for (size_t at = 0; at < other->count; at++) {
            const cgw_node_entry *entry = &other->entries[at];
            if (cgw_map_get(&map->keys, cgw_text_of(entry->key->text)))
                continue;
            cgw_map_put(&map->keys, cgw_text_of(entry->key->text), (void *)entry->key);
            cgw_node_add(in->pool, map->node, *entry);
        }
    }
    return true;
}

static const cgw_node *parse_map(parser *in, int depth)
{
    open_map map = {.node = cgw_node_new(in->pool, CGW_NODE_MAP, place_of(in, in->event.start_mark))};
    bool ok = advance(in);
    while (ok && in->event.type != YAML_MAPPING_END_EVENT)
        ok = parse_entry(in, &map, depth) && advance(in);
    ok = ok && merge(in, &map);
    cgw_map_free(&map.keys);
    return ok ? map.node : NULL;
}

static const cgw_node *parse_alias(parser *in)
{
    const cgw_node *node = cgw_map_get(&in->anchors, cgw_text_of((const char *)in->event.data.alias.anchor));
    if (node)
        return node;
    return refuse(in, "this alias has no anchor before it; put quotes around a value that starts with *");
}

static const char *copy_anchor(parser *in)
{
    const yaml_event_t *event = &in->event;
    const yaml_char_t *anchor = event->type == YAML_SCALAR_EVENT           ? event->data.scalar.anchor
                                : event->type == YAML_SEQUENCE_START_EVENT ? event->data.sequence_start.anchor
                                : event->type == YAML_MAPPING_START_EVENT  ? event->data.mapping_start.anchor
                                                                           : NULL;
    return cgw_pool_copy(in->pool, cgw_text_of((const char *)anchor));
}

/* Starts at the node's first event, and ends at its last. */
static const cgw_node *parse_node(parser *in, int depth)
{
    if (depth > DEPTH_MAX)
        return refuse(in, "this is nested more than 16 levels deep");
    const char *anchor = copy_anchor(in);
    yaml_event_type_t type = in->event.type;
    const cgw_node *node = type == YAML_SCALAR_EVENT           ? parse_scalar(in)
                           : type == YAML_SEQUENCE_START_EVENT ? parse_list(in, depth)
                           : type == YAML_MAPPING_START_EVENT  ? parse_map(in, depth)
                                                               : parse_alias(in);
    if (!node)
        return NULL;
    in->weight +=
        type == YAML_SCALAR_EVENT || type == YAML_ALIAS_EVENT ? node->weight : sizeof(cgw_node_entry);
    if (in->weight > WEIGHT_MAX)
        return refuse(in, "the configuration takes more than 16 MB once its aliases are written out");
    if (anchor)
        cgw_map_put(&in->anchors, cgw_text_of(anchor), (void *)node);
    return node;
}

/* Empty documents, which a stray `---` makes, are passed over. */
static const cgw_node *parse_stream(parser *in)
{
    const cgw_node *root = NULL;
    while (advance(in)) {
        if (in->event.type == YAML_STREAM_END_EVENT) {
            if (!root)
                cgw_fail_at(in->err, place_of_offset(in, 0), "the file is empty; it needs at least `routes`");
            return root;
        }
        if (in->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        const cgw_node *node = advance(in) ? parse_node(in, 1) : NULL;
        if (!node)
            return NULL;
        if (node->kind != CGW_NODE_EMPTY && root) {
            cgw_fail_at(in->err, node->place, "a second document starts here; remove the --- before it");
            return NULL;
        }
        root = node->kind == CGW_NODE_EMPTY ? root : node;
    }
    return NULL;
}

const cgw_node *cgw_document_parse(cgw_pool **pool, const char *file, cgw_text text, cgw_error *err)
{
    parser in = {.pool = pool, .file = file, .text = text, .err = err};
    if (!yaml_parser_initialize(&in.yaml)) {
        cgw_fail(err, "%s: out of memory", file);
        return NULL;
    }
    yaml_parser_set_input_string(&in.yaml, (const unsigned char *)text.at, text.len);
    const cgw_node *root = parse_stream(&in);
    yaml_event_delete(&in.event);
    yaml_parser_delete(&in.yaml);
    cgw_map_free(&in.anchors);
    return root;
}
