#include "websub/feeds.h"

#include <sys/param.h>

#include "websub/feed.h"

/* So much of a pause is made up for. */
enum { BURST_US = 100000 };

struct cgw_feeds {
    cgw_feed_context context;
    const char *own_secret;
    cgw_map all; /* by id */
    cgw_list due;
    int64_t next_us; /* when the next may begin */
    cgw_timer pace;
};

static void begin_some(cgw_timer *timer)
{
    cgw_feeds *self = CGW_OWNER(timer, cgw_feeds, pace);
    cgw_websub_loop *loop = self->context.loop;
    self->next_us = MAX(self->next_us, loop->now.us - BURST_US);
    for (; self->next_us <= loop->now.us && !cgw_list_is_empty(&self->due);
         self->next_us += 1000000 / loop->config->websub.feeds.rate)
        cgw_web_feed_begin(CGW_OWNER(cgw_list_shift(&self->due), cgw_web_feed, in_due));
    if (!cgw_list_is_empty(&self->due))
        cgw_timer_set(&loop->timers, timer, self->next_us / 1000 + 1);
}

static void enqueue(cgw_feed_context *context, cgw_web_feed *feed)
{
    cgw_feeds *self = (cgw_feeds *)context;
    if (!cgw_list_is_linked(&feed->in_due))
        cgw_list_append(&self->due, &feed->in_due);
    cgw_timer_hasten(&context->loop->timers, &self->pace, context->loop->now.ms);
}

cgw_feeds *cgw_feeds_new(cgw_websub_loop *loop, const char *own_secret)
{
    cgw_feeds *self = CGW_NEW(cgw_feeds);
    *self = (cgw_feeds){{loop, {loop}, enqueue}, own_secret, .pace.fire = begin_some};
    cgw_list_init(&self->due);
    cgw_feeds_follow_routes(self);
    return self;
}

/* Moves a feed from `before` to the feeds, or makes it. */
static void keep(cgw_feeds *self, cgw_map *before, const char *channel, const char *url)
{
    const cgw_websub_config *websub = &self->context.loop->config->websub;
    cgw_web_feed_key key = cgw_token_feed_key(websub->feeds.secret ? websub->feeds.secret : self->own_secret,
                                              websub->url, channel, url);
    char id[CGW_WEB_FEED_ID_LEN + 1];
    cgw_token_feed_id(&key, id);
    cgw_web_feed *feed = cgw_map_remove(before, cgw_text_of(id));
    if (feed)
        cgw_web_feed_follow_hubs(feed);
    else
        feed = cgw_web_feed_new(&self->context, &key, channel, url);
    cgw_map_put(&self->all, cgw_text_of(feed->row.id), feed);
}

void cgw_feeds_follow_routes(cgw_feeds *feeds)
{
    const cgw_config *config = feeds->context.loop->config;
    cgw_map before = feeds->all;
    feeds->all = (cgw_map){0};
    for (size_t route = 0; route < config->route_count; route++)
        for (size_t i = 0; i < config->routes[route].feeds.count; i++)
            keep(feeds, &before, config->routes[route].channel, config->routes[route].feeds.at[i]);
    CGW_MAP_EACH (cgw_web_feed, feed, &before)
        cgw_web_feed_free(feed, true);
    cgw_map_free(&before);
}

void cgw_feeds_read(cgw_feeds *feeds, const cgw_web_feed_event *event)
{
    cgw_web_feed *feed = cgw_map_get(&feeds->all, (cgw_text){event->token, CGW_WEB_FEED_ID_LEN});
    if (feed)
        cgw_web_feed_read(feed, event);
}

void cgw_feeds_free(cgw_feeds *feeds)
{
    CGW_MAP_EACH (cgw_web_feed, feed, &feeds->all)
        cgw_web_feed_free(feed, false);
    cgw_map_free(&feeds->all);
    cgw_leaving_free(&feeds->context.leaving);
    cgw_timer_cancel(&feeds->context.loop->timers, &feeds->pace);
    free(feeds);
}
