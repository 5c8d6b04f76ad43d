/* nearest.h: what a mistyped word was meant to be. */
#pragma once

#include <stddef.h>

/* Start with `{typed}`, and offer each known word. */
typedef struct {
    const char *typed;
    const char *word; /* NULL until one is offered */
    size_t distance;  /* in slips of the finger */
} cgw_nearest;

void cgw_nearest_offer(cgw_nearest *nearest, const char *known);
