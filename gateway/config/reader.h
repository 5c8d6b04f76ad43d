/* reader.h: the state of one load of a configuration, the shape of a row in the table of keys, and the
 * helpers with which a type reads a value or reports a fault at its line and column. */
#pragma once

#include "config/config.h"
#include "config/node.h"

typedef struct cgw_key cgw_key;
typedef struct cgw_section cgw_section;

typedef struct {
    cgw_config *config;      /* being filled */
    const cgw_section *root; /* the top level of the table of keys */
    cgw_pool *scratch;       /* for what does not outlive the reading */
    cgw_error *err;
} cgw_reader;

/* One value on its way into the configuration. */
typedef struct {
    cgw_reader *reader;
    const cgw_key *key;
    const cgw_node *node;
    void *target;         /* of the C type that the key's type reads into */
    bool names_file;      /* it was given as KEY_file */
    const cgw_node *name; /* of an entry in a map from names */
} cgw_value;

typedef struct {
    const char *noun; /* for the reference page */
    /* Each fills the value's target, or reports a fault. A type has one of the two: `parse` is given the
     * result of cgw_value_text, and `read` is for a value that is more than such a text. */
    bool (*parse)(const cgw_value *value, const char *text);
    bool (*read)(const cgw_value *value);
    size_t size;                       /* of what it reads into, if it can stand in a list */
    const char *schema;                /* JSON; NULL for a plain string */
    const struct cgw_measure *measure; /* the units of a number */
} cgw_type;

struct cgw_section {
    const cgw_key *keys; /* ends with a nameless one */
    size_t size;         /* of what it reads into, if it stands in a list */
    /* Checks the keys against each other. Runs after them, and only if the section was written. */
    bool (*finish)(const cgw_value *section);
};

typedef enum {
    CGW_KEY_REQUIRED = 1 << 0,
    CGW_KEY_LIST = 1 << 1,    /* an array at `offset`, and its length at `count_offset` */
    CGW_KEY_NAMED = 1 << 2,   /* the same, written as a map from names */
    CGW_KEY_FILE = 1 << 3,    /* it may be given as KEY_file, which names a file with the value */
    CGW_KEY_SWITCH = 1 << 4,  /* a section that may be written as true or false */
    CGW_KEY_RESTART = 1 << 5, /* for the docs; cgw_config_restart_key in config.c needs a row too */
    /* Where a key of a route is refused: */
    CGW_KEY_NOT_LOCAL = 1 << 6,
    CGW_KEY_NOT_TOPIC = 1 << 7,
    CGW_KEY_NOT_QUEUE = 1 << 8,
    CGW_KEY_NOT_REPLY = 1 << 9,
    /* It has no effect, and gets a warning, when nobody may subscribe, or publish: */
    CGW_KEY_FOR_READERS = 1 << 10,
    CGW_KEY_FOR_WRITERS = 1 << 11,
    CGW_KEY_OFTEN_ONE = 1 << 12, /* a list of sections, for which the schema takes a lone one too */
} cgw_key_flag;

struct cgw_key {
    const char *name;
    const cgw_type *type;       /* either this, */
    const cgw_section *section; /* or this, which outside a list fills the struct at `offset` */
    size_t offset, count_offset;
    unsigned flags;
    const char *fallback;       /* the default, as it would be written */
    const char *least, *most;   /* likewise, for a number; or `most` items of a list */
    const char *const *choices; /* in the order of their enum, and then NULL */
    const char *help;
};

/* Reports a fault at `node`, and is false. */
#define CGW_REFUSE(reader, node, ...) cgw_fail_at((reader)->err, (node)->place, __VA_ARGS__)

__attribute__((format(printf, 3, 4))) void cgw_reader_warn(cgw_reader *reader, const cgw_node *node,
                                                           const char *format, ...);
/* A copy that lasts as long as the configuration. NULL gives NULL. */
char *cgw_reader_keep(cgw_reader *reader, const char *text);
/* The same, made absolute from the folder of the file `beside`; if that is NULL, from the working folder. */
char *cgw_reader_path(cgw_reader *reader, const char *path, const char *beside);
void cgw_reader_add_source(cgw_reader *reader, char *path);

/* Stores a lasting copy of `text` in the target, which is a `char *`. False for NULL. */
bool cgw_value_keep(const cgw_value *value, const char *text);
/* Reports "KEY: cause" at the value, and returns false. */
__attribute__((format(printf, 2, 3))) bool cgw_value_refuse(const cgw_value *value, const char *format, ...);

/* Each of the following returns NULL once it has reported a fault. Results last until the reading ends. */

/* The scalar with ${NAME} expanded, and otherwise exactly as written. */
char *cgw_value_exact(const cgw_value *value);
/* The same without the space around it. It is UTF-8, and not empty. */
char *cgw_value_text(const cgw_value *value);
/* The scalar as an absolute path, which lasts as long as the configuration. */
char *cgw_value_path(const cgw_value *value);
/* The text of the file that it names, without a BOM. The file becomes one of the configuration's sources. */
char *cgw_value_load(const cgw_value *value);
