/* node.h: a YAML document as a tree, whose nodes keep their line and column for error messages. A pool owns
 * the nodes. */
#pragma once

#include "base/error.h"
#include "config/pool.h"

typedef struct {
    const char *origin;  /* a file, a flag or a variable */
    size_t line, column; /* from 1; 0 outside a file */
} cgw_place;

typedef enum { CGW_NODE_EMPTY, CGW_NODE_SCALAR, CGW_NODE_LIST, CGW_NODE_MAP } cgw_node_kind;

typedef struct cgw_node cgw_node;

typedef struct {
    const cgw_node *key; /* a scalar; NULL in a list */
    const cgw_node *value;
} cgw_node_entry;

struct cgw_node {
    cgw_node_kind kind;
    cgw_place place;
    const char *text; /* of a scalar */
    cgw_node_entry *entries;
    size_t count;
    size_t weight; /* about its size in bytes, with aliases written out */
};

/* Parses YAML or JSON into `pool`. Keys are unique, and `<<` is merged. On failure returns NULL. */
const cgw_node *cgw_document_parse(cgw_pool **pool, const char *file, cgw_text text, cgw_error *err);

cgw_node *cgw_node_new(cgw_pool **pool, cgw_node_kind kind, cgw_place place);
/* Borrows `text`. */
cgw_node *cgw_node_scalar(cgw_pool **pool, const char *text, cgw_place place);
void cgw_node_add(cgw_pool **pool, cgw_node *parent, cgw_node_entry entry);
/* Both give NULL unless `map`, which may be NULL, is a map with that key. */
const cgw_node *cgw_node_key(const cgw_node *map, const char *name);
const cgw_node *cgw_node_value(const cgw_node *map, const char *name);
/* Where a list is expected, a lone value is a list of one. */
size_t cgw_node_length(const cgw_node *list);
const cgw_node *cgw_node_item(const cgw_node *list, size_t index);

/* Writes "FILE:LINE:COLUMN: cause", as one line whatever the arguments hold, and returns false. */
__attribute__((format(printf, 3, 4))) bool cgw_fail_at(cgw_error *err, cgw_place place, const char *format,
                                                       ...);
