/* mapping.h: one route's templates, and the way from a channel to a broker address and back.
 * Addresses here are neutral: dots between segments, `*` for one segment and a last `**` for one or more.
 * A dialect turns them into a broker's own. A mapping is immutable, so any thread may use it. */
#pragma once

#include "mapping/channel.h"

enum { CGW_ADDRESS_MAX = 255, CGW_SELECTOR_MAX = 4096 }; /* bytes, without the NUL */

typedef struct cgw_mapping cgw_mapping;

/* Supplies "user", "claims.NAME" or "headers.NAME". `find` returns NULL for a value that is missing or is
 * no scalar; its result need last only until the next call. A NULL cgw_values has no values. */
typedef struct cgw_values {
    const char *(*find)(struct cgw_values *values, const char *variable);
} cgw_values;

/* Both are empty for a local route, and `selector` for a route without one. */
typedef struct {
    char address[CGW_ADDRESS_MAX + 1];
    char selector[CGW_SELECTOR_MAX + 1];
} cgw_target;

typedef enum {
    CGW_MAPPED,
    CGW_MAP_BAD_SEGMENT, /* not the canonical spelling, or it would change the address's meaning */
    CGW_MAP_TOO_LONG,
    CGW_MAP_RESERVED,    /* an advisory or management address that the route does not spell out */
    CGW_MAP_NO_IDENTITY, /* {user} or a claim is missing, empty or no scalar */
    CGW_MAP_NOT_OWN,     /* the channel names another user, or another claim value */
} cgw_map_result;

/* Whether the channel template takes `channel`; {user} and claims match any segment here. */
bool cgw_mapping_matches(const cgw_mapping *mapping, const char *channel);
/* Whether some channel of the template is taken by `pattern`. */
bool cgw_mapping_overlaps(const cgw_mapping *mapping, const char *pattern);
/* Whether any template names {user} or a claim. */
bool cgw_mapping_uses_identity(const cgw_mapping *mapping);

/* For a channel that the template takes: checks it against the identity, and expands the templates. */
cgw_map_result cgw_mapping_to_target(const cgw_mapping *mapping, const char *channel, cgw_values *identity,
                                     cgw_target *out);
/* What a standing link listens to: the address with each variable as a wildcard, and the selector. */
void cgw_mapping_standing_target(const cgw_mapping *mapping, cgw_target *out);
/* The channel of a message from a standing link. `address` is the topic that it names: any bytes, or NULL
 * if it names none, which does for an address without wildcards. False if it lies outside the template,
 * is reserved, or lacks a header that the channel needs. */
bool cgw_mapping_to_channel(const cgw_mapping *mapping, const char *address, cgw_values *headers,
                            char out[CGW_CHANNEL_MAX + 1]);
/* Whether the {headers.NAME} segments of `channel`, if there are any, agree with a message's headers. */
bool cgw_mapping_headers_agree(const cgw_mapping *mapping, const char *channel, cgw_values *headers);
/* The unescaped segment of `channel` that stands at {variable}. False if the template has no such variable,
 * or the segment holds a NUL. */
bool cgw_mapping_variable(const cgw_mapping *mapping, const char *channel, const char *variable,
                          char out[CGW_CHANNEL_MAX + 1]);
