/* nearest.h: finds the known key, flag or command that is nearest to a mistyped one. */
#pragma once

#include <stddef.h>

/* Start with `{typed}`, and offer each known word. */
typedef struct {
    const char *typed;
    const char *word; /* NULL until one is offered */
    size_t distance;  /* in edits */
} cgw_nearest;

void cgw_nearest_offer(cgw_nearest *nearest, const char *known);
