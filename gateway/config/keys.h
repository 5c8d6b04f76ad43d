/* keys.h: the table of keys. Parsing, the reference page and the JSON Schema all read it. */
#pragma once

#include "config/reader.h"

typedef struct {
    const char *noun;   /* for the reference page */
    const char *schema; /* JSON */
    size_t size;        /* of what it reads into, if it can stand in a list */
    bool (*read)(const cgw_value *value);
} cgw_type;

#define CGW_SCHEMA_STRING "{\"type\": \"string\"}"

typedef struct {
    const cgw_key *keys; /* ends with a nameless one */
    size_t size;         /* of what it reads into, if it stands in a list */
    /* Checks the keys against each other. Runs after them, and only if the section was written. */
    bool (*finish)(const cgw_value *section);
} cgw_section;

typedef enum {
    CGW_KEY_REQUIRED = 1 << 0,
    CGW_KEY_LIST = 1 << 1,    /* an array at `offset`, and its length at `count_offset` */
    CGW_KEY_NAMED = 1 << 2,   /* the same, written as a map from names */
    CGW_KEY_TWIN = 1 << 3,    /* NAME_file may stand for it */
    CGW_KEY_SWITCH = 1 << 4,  /* a section that may be written as true or false */
    CGW_KEY_RESTART = 1 << 5, /* see cgw_config_restart_key */
    /* Where a key of a route is refused: */
    CGW_KEY_NOT_LOCAL = 1 << 6,
    CGW_KEY_NOT_TOPIC = 1 << 7,
    CGW_KEY_NOT_QUEUE = 1 << 8,
    CGW_KEY_NOT_REPLY = 1 << 9,
    /* Whom it concerns, so that it has no effect when nobody may: */
    CGW_KEY_FOR_READERS = 1 << 10,
    CGW_KEY_FOR_WRITERS = 1 << 11,
} cgw_key_flag;

struct cgw_key {
    const char *name;
    const cgw_type *type;       /* either this, */
    const cgw_section *section; /* or this, which outside a list fills the same struct as its parent */
    size_t offset, count_offset;
    unsigned flags;
    const char *fallback;       /* the default, as it would be written */
    const char *least, *most;   /* likewise, for a number; or `most` items of a list */
    const char *const *choices; /* in the order of their enum, and then NULL */
    const char *help;
};

extern const cgw_section cgw_root_section;

/* scalar.c */
extern const cgw_type cgw_type_text, cgw_type_name, cgw_type_secret, cgw_type_folder, cgw_type_flag;
extern const cgw_type cgw_type_choice; /* into an enum */
extern const cgw_type cgw_type_either; /* of two choices, into a bool that is true for the second */
/* quantity.c: each into an int64_t, but the last into cgw_history_limits */
extern const cgw_type cgw_type_count, cgw_type_size, cgw_type_duration, cgw_type_rate, cgw_type_on_subscribe;
/* address.c */
extern const cgw_type cgw_type_endpoint, cgw_type_network, cgw_type_mount;
/* url.c */
extern const cgw_type cgw_type_broker_url, cgw_type_http_url, cgw_type_origin;
/* pem.c: a `_path` type checks the file and keeps its path; the others keep the text */
extern const cgw_type cgw_type_cert, cgw_type_private_key, cgw_type_public_key;
extern const cgw_type cgw_type_cert_path, cgw_type_private_key_path;
/* rule.c */
extern const cgw_type cgw_type_rule;

/* Reads `value->node`, which is NULL for a section that was left out, into `value->target`. */
bool cgw_section_read(const cgw_section *section, const cgw_value *value);
/* The value of the key `name` of a section that has been read. Its `node` is NULL if it was left out. */
cgw_value cgw_section_member(const cgw_value *section, const char *name);
