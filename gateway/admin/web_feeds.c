#include "admin/web_feeds.h"

#include <inttypes.h>

#include "base/json.h"

typedef struct {
    const char *search;
    int64_t offset, limit, matched;
    cgw_web_feed_state state; /* of this pass */
    cgw_buf *json;
} listing;

static void add_text(cgw_buf *json, const char *name, const char *text)
{
    cgw_buf_printf(json, "\"%s\":", name);
    if (text)
        cgw_json_quote(json, cgw_text_of(text));
    else
        cgw_buf_puts(json, "null");
    cgw_buf_putc(json, ',');
}

static bool matches(const cgw_web_feed_row *row, const char *search)
{
    return strstr(row->url, search) || strstr(row->channel, search) ||
           (row->hub && strstr(row->hub, search)) ||
           strcmp(cgw_web_feed_state_labels[row->state], search) == 0;
}

static void add_row(void *context, const cgw_web_feed_row *row)
{
    listing *self = context;
    if (row->state != self->state || !matches(row, self->search))
        return;
    int64_t place = self->matched++ - self->offset;
    if (place < 0 || place >= self->limit)
        return;
    cgw_buf_puts(self->json, place ? ",{" : "{");
    add_text(self->json, "url", row->url);
    add_text(self->json, "route", row->channel);
    add_text(self->json, "state", cgw_web_feed_state_labels[row->state]);
    add_text(self->json, "hub", row->hub);
    add_text(self->json, "topic", row->topic);
    add_text(self->json, "error", row->error);
    cgw_buf_printf(self->json, "\"error_ms\":%" PRId64 ",\"lease_ends_ms\":%" PRId64 "}", row->error_ms,
                   row->lease_ends_ms);
}

void cgw_admin_web_feeds(cgw_web_feeds *table, const char *search, int64_t offset, int64_t limit,
                         cgw_buf *json)
{
    listing self = {search, offset, limit, .json = json};
    cgw_buf_puts(json, "{\"feeds\":[");
    for (self.state = 0; self.state < CGW_WEB_FEED_STATES; self.state++)
        cgw_web_feeds_each(table, add_row, &self);
    cgw_buf_printf(json, "],\"matched\":%" PRId64 "}", self.matched);
}
