/* definition.h: what a mapping is made from, its limits, and why one may be refused. */
#pragma once

enum { CGW_ADDRESS_MAX = 255, CGW_SELECTOR_MAX = 4096 }; /* bytes, without the NUL */

typedef struct cgw_mapping cgw_mapping;

/* A route's templates as written. `address` is NULL for a local route; `selector` may be NULL. */
typedef struct {
    const char *channel, *address, *selector;
} cgw_templates;

typedef struct {
    enum { CGW_IN_CHANNEL, CGW_IN_ADDRESS, CGW_IN_SELECTOR } place;
    char text[400]; /* the cause, and what to write instead */
} cgw_mapping_fault;
