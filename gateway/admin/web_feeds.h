/* web_feeds.h: GET /api/feeds: the feeds that routes name, and how their subscriptions stand. */
#pragma once

#include "base/buf.h"
#include "ipc/web_feeds.h"

enum { CGW_WEB_FEEDS_PAGE_MAX = 1000 };

/* Appends {"feeds": [...], "matched": N}: a page of those that have `search` in their URL, hub or route, or
 * as their state. The feeds that need attention come first. */
void cgw_admin_web_feeds(cgw_web_feeds *table, const char *search, int64_t offset, int64_t limit,
                         cgw_buf *json);
