/* reader.h: what the parts that turn a document into a configuration share. */
#pragma once

#include "config/config.h"
#include "config/node.h"

typedef struct {
    cgw_config *config; /* being filled */
    cgw_pool *scratch;  /* for what does not outlive the reading */
    cgw_error *err;
} cgw_reader;

typedef struct cgw_key cgw_key;

/* One value on its way into the configuration. */
typedef struct {
    cgw_reader *reader;
    const cgw_key *key;
    const cgw_node *node;
    void *target;         /* of the C type that the key's type reads into */
    bool names_file;      /* it was given by the key's `_file` twin */
    const cgw_node *name; /* of an entry in a map from names */
} cgw_value;

/* Reports a fault at `node`, and is false. */
#define CGW_REFUSE(reader, node, ...) cgw_fail_at((reader)->err, (node)->place, __VA_ARGS__)

__attribute__((format(printf, 3, 4))) void cgw_reader_warn(cgw_reader *reader, const cgw_node *node,
                                                           const char *format, ...);
/* A copy that lasts as long as the configuration. NULL gives NULL. */
char *cgw_reader_keep(cgw_reader *reader, const char *text);
/* The same, made absolute from the folder of the file `beside`; if that is NULL, from the working folder. */
char *cgw_reader_path(cgw_reader *reader, const char *path, const char *beside);
void cgw_reader_add_source(cgw_reader *reader, char *path);

/* Reports "KEY: cause" at the value, and returns false. */
__attribute__((format(printf, 2, 3))) bool cgw_value_refuse(const cgw_value *value, const char *format, ...);

/* Each of the following returns NULL once it has reported a fault. Results last until the reading ends. */

/* The scalar with ${NAME} expanded, and otherwise exactly as written. */
char *cgw_value_exact(const cgw_value *value);
/* The same without the space around it. It is UTF-8, and not empty. */
char *cgw_value_text(const cgw_value *value);
/* The scalar as an absolute path, which lasts as long as the configuration. */
char *cgw_value_path(const cgw_value *value);
/* The text of the file at `path`, without a BOM. The file becomes one of the configuration's sources. */
char *cgw_value_load(const cgw_value *value, char *path);
