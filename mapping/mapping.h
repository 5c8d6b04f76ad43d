/* mapping.h: one route's templates, and the way from a channel to a broker address and back.
 * Addresses here are neutral: dots between segments, `*` for one segment and a last `**` for one or more.
 * A dialect turns them into a broker's own. A mapping is immutable, so any thread may use it. */
#pragma once

#include "mapping/channel.h"
#include "mapping/definition.h"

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

/* Copies the templates. On failure returns NULL and fills `fault`. */
cgw_mapping *cgw_mapping_new(cgw_templates templates, cgw_mapping_fault *fault);
/* Accepts NULL. */
void cgw_mapping_free(cgw_mapping *mapping);

/* Whether the channel template takes `channel`; {user} and claims match any segment here. */
bool cgw_mapping_matches(const cgw_mapping *mapping, const char *channel);
/* Whether some channel of the template is taken by `pattern`. */
bool cgw_mapping_overlaps(const cgw_mapping *mapping, const char *pattern);
/* Whether any template names {user} or a claim. */
bool cgw_mapping_uses_identity(const cgw_mapping *mapping);
/* Whether the selector names a variable of the channel, so that one link cannot serve all channels. */
bool cgw_mapping_selects_by_channel(const cgw_mapping *mapping);
/* Whether the channel template has {variable}. */
bool cgw_mapping_has_variable(const cgw_mapping *mapping, const char *variable);
/* The NAME of the channel's `nth` {headers.NAME}, from 0, or NULL. */
const char *cgw_mapping_header(const cgw_mapping *mapping, size_t nth);

/* For a channel that the template takes: checks it against the identity, and expands the templates. */
cgw_map_result cgw_mapping_to_target(const cgw_mapping *mapping, const char *channel, cgw_values *identity,
                                     cgw_target *out);
/* Whether a standing link, the one receiver for all of a route's channels, could deliver on `channel`. More
 * passes than above, because nothing is sent to the broker: /fx/EUR~2FUSD can be listened to, but not
 * published on. */
cgw_map_result cgw_mapping_check_standing(const cgw_mapping *mapping, const char *channel);
/* The same, and gives the address that such a message came from. */
enum { CGW_STANDING_ADDRESS_MAX = CGW_ADDRESS_MAX + CGW_CHANNEL_MAX };
cgw_map_result cgw_mapping_standing_address(const cgw_mapping *mapping, const char *channel,
                                            char out[CGW_STANDING_ADDRESS_MAX + 1]);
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
 * or the segment holds a NUL or is not in the canonical spelling. */
bool cgw_mapping_variable(const cgw_mapping *mapping, const char *channel, const char *variable,
                          char out[CGW_CHANNEL_MAX + 1]);
/* An example of an address that both mappings can reach. False if there is none. */
bool cgw_mapping_common_address(const cgw_mapping *a, const cgw_mapping *b, char out[CGW_ADDRESS_MAX + 1]);
