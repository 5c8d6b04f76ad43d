/* channel.h: Bayeux channel names and patterns. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { CGW_CHANNEL_MAX = 1024 }; /* bytes, without the NUL */

typedef enum { CGW_NAME_INVALID, CGW_NAME_CHANNEL, CGW_NAME_PATTERN } cgw_name_kind;

/* Whether the grammar allows `byte` in a segment. */
bool cgw_channel_allows(char byte);
/* By the grammar of the Bayeux specification. Any bytes may be given; everything else in this library
 * takes only names that passed. */
cgw_name_kind cgw_channel_classify(const char *name, size_t len);
/* Whether `name` is /service or lies under it; likewise for /meta. */
bool cgw_channel_is_service(const char *name);
bool cgw_channel_is_meta(const char *name);
/* Whether the gateway itself speaks on `name`, so that no route can own it: /meta and the notice channel. */
bool cgw_channel_is_reserved(const char *name);
/* Whether a subscription, a name or a pattern, takes `channel`. A pattern never reaches /service. */
bool cgw_channel_matches(const char *subscription, const char *channel);

/* Walks the patterns that take a channel. For /a/b/c they are one star after /a/b/, and two after /a/b/, /a/
 * and /. Start it, and then each `next` that is true leaves one in `name`, `len` bytes long, with no NUL. */
typedef struct {
    char name[CGW_CHANNEL_MAX + 2];
    size_t len;
} cgw_channel_patterns;

void cgw_channel_patterns_start(cgw_channel_patterns *walk, const char *channel);
bool cgw_channel_patterns_next(cgw_channel_patterns *walk);
