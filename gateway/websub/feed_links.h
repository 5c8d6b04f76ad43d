/* feed_links.h: reads the link elements of Atom and RSS with Expat. It builds no tree and opens nothing, and
 * it gives up on a document that declares an entity. Pure; any thread. */
#pragma once

#include "websub/links.h"

/* `document` is any bytes, and may be cut short. Only the feed's own links count, and not an entry's. False
 * if it is no feed. */
bool cgw_feed_links_read(cgw_links *links, const char *base, cgw_text document);
