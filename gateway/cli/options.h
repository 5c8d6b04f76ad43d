/* options.h: reads flags and COMETGW_* variables at start-up, by the table that --help also prints. */
#pragma once

#include "config/config.h"
#include "config/pool.h"

typedef struct {
    const char *file;
    cgw_overrides overrides;
    const char *user, *claims, *ttl, *check, *instance; /* each for one command */
    bool help, version;
    char **words; /* the command and its arguments */
    int word_count;
    cgw_pool *pool;
} cgw_options;

/* A flag wins over its variable, and an empty variable counts as unset. Free `out->pool` either way. */
bool cgw_options_read(int argc, char **argv, cgw_options *out, cgw_error *err);
void cgw_options_print_help(void);
