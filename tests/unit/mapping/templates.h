/* templates.h: mappings and values for tests. */
#pragma once

#include "mapping/mapping.h"
#include "unit.h"

/* Fails the test if the templates are refused. */
cgw_mapping *must_map(const char *channel, const char *address, const char *selector);

typedef struct {
    cgw_values values;
    const char *const *pairs;
} listed_values;

const char *find_listed(cgw_values *values, const char *variable);

/* VALUES("user", "alice", "claims.team", "red") */
#define VALUES(...) (&(&(listed_values){{find_listed}, (const char *const[]){__VA_ARGS__, NULL}})->values)
