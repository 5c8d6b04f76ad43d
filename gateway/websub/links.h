/* links.h: the hubs and the canonical URL that a topic advertises. Pure; any thread. */
#pragma once

#include "base/text.h"

enum { CGW_LINKS_HUBS_MAX = 16, CGW_LINK_MAX = 2048 }; /* further hubs and longer URLs are passed over */

/* Absolute http or https URLs of printable ASCII. A zeroed one is empty. */
typedef struct {
    char *hubs[CGW_LINKS_HUBS_MAX];
    size_t hub_count;
    char *self; /* the first, or NULL */
} cgw_links;

/* Keeps `target` if one of the words of `relations` is hub or self. */
void cgw_links_add(cgw_links *links, const char *base, cgw_text relations, cgw_text target);
void cgw_links_free(cgw_links *links);
/* `reference` as an absolute URL, for the caller to free; or NULL. One that is absolute keeps its spelling,
 * since a hub may compare topics as text. */
char *cgw_link_resolve(const char *base, cgw_text reference);
