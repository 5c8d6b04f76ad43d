#include "core/feed.h"

#include "core/quota.h"

/* What the router keeps for a feed, besides the texts in its key. */
enum { ROUTER_BYTES = 256 };

static void add_key_part(cgw_buf *key, const char *part)
{
    cgw_buf_add(key, (cgw_text){part, strlen(part) + 1});
}

/* That of a standing or local route is just the route's id. */
static cgw_buf key_of(const cgw_session *session, const cgw_route *route, const char *channel,
                      const cgw_target *target, uint32_t tag)
{
    cgw_buf key = {0};
    cgw_buf_add(&key, CGW_KEY(route->id));
    if (route->on_demand) {
        add_key_part(&key, channel);
        add_key_part(&key, target->address);
        add_key_part(&key, target->selector);
    }
    if (route->kind == CGW_ROUTE_QUEUE) {
        add_key_part(&key, session->id);
        cgw_buf_add(&key, CGW_KEY(tag));
    }
    return key;
}

cgw_feed *cgw_feed_open(cgw_session *session, const cgw_route *route, const char *channel,
                        const cgw_target *target, cgw_terms terms)
{
    cgw_session_manager *manager = session->manager;
    cgw_buf key = key_of(session, route, channel, target, terms.tag);
    cgw_feed *feed = cgw_map_get(&manager->shared_feeds, cgw_buf_text(&key));
    if (feed) {
        cgw_buf_free(&key);
        feed->refs++;
        return feed;
    }
    feed = CGW_NEW(cgw_feed);
    *feed = (cgw_feed){.manager = manager,
                       .id = ++manager->last_id,
                       .route_id = route->id,
                       .route = route,
                       .stats = manager->route_stats[route->index],
                       .refs = 1,
                       .terms = terms,
                       .on_demand = route->on_demand,
                       .bytes = 2 * CGW_ENTRY_OVERHEAD + ROUTER_BYTES +
                                (int64_t)(sizeof *feed + key.capacity + key.len),
                       .key = key};
    cgw_quota_count_subscribed(manager, feed->bytes);
    cgw_list_init(&feed->waiters);
    cgw_map_put(&manager->feeds, CGW_KEY(feed->id), feed);
    cgw_map_put(&manager->shared_feeds, cgw_buf_text(&feed->key), feed);
    feed->asked_router = route->kind != CGW_ROUTE_LOCAL || route->has_history;
    if (!feed->asked_router)
        feed->up = feed->was_up = true;
    else if (route->on_demand)
        CGW_ASK_ROUTER(manager, CGW_EVENT_SUBSCRIBE, feed->id,
                       .subscribe = {route->id, cgw_strdup(channel), cgw_strdup(target->address),
                                     cgw_strdup(target->selector), session->handle});
    else
        CGW_ASK_ROUTER(manager, CGW_EVENT_SUBSCRIBE, feed->id, .subscribe.route = route->id);
    if (route->kind == CGW_ROUTE_QUEUE)
        memcpy(feed->consumer, session->id, sizeof feed->consumer);
    return feed;
}

void cgw_feed_retire(cgw_feed *feed)
{
    if (feed->key.at)
        cgw_map_remove(&feed->manager->shared_feeds, cgw_buf_text(&feed->key));
    cgw_buf_free(&feed->key);
}

void cgw_feed_free(cgw_feed *feed)
{
    cgw_session_manager *manager = feed->manager;
    if (feed->asked_router)
        CGW_ASK_ROUTER(manager, CGW_EVENT_UNSUBSCRIBE, feed->id, .sent_through = feed->sent_through);
    cgw_feed_retire(feed);
    cgw_timer_cancel(&manager->timers, &feed->late);
    cgw_timer_cancel(&manager->timers, &feed->round.timer);
    cgw_quota_count_subscribed(manager, -feed->bytes);
    cgw_map_remove(&manager->feeds, CGW_KEY(feed->id));
    cgw_map_free(&feed->subscriber_sets);
    free(feed->unsettled);
    free(feed);
}

void cgw_feeds_follow_config(cgw_session_manager *manager)
{
    cgw_map routes = {0};
    for (size_t i = 0; i < manager->config->route_count; i++)
        cgw_map_put(&routes, CGW_KEY(manager->config->routes[i].id), &manager->config->routes[i]);
    CGW_MAP_EACH (cgw_feed, feed, &manager->feeds)
        feed->route = cgw_map_get(&routes, CGW_KEY(feed->route_id));
    cgw_map_free(&routes);
}

cgw_message_handle *cgw_feed_handle_of(const cgw_feed *feed, cgw_message *message)
{
    cgw_message_handle *ref = cgw_message_handle_new(feed->manager, message);
    ref->feed = feed->id;
    ref->stats = feed->stats;
    ref->cursor = (cgw_cursor){feed->position.route, feed->position.epoch, message->sequence,
                               message->time_ms, message->mark};
    return ref;
}

void cgw_feed_pause(cgw_feed *feed, bool paused)
{
    if (feed->flowing != paused)
        return;
    feed->flowing = !paused;
    CGW_ASK_ROUTER(feed->manager, CGW_EVENT_PAUSE, feed->id, .paused = paused, .terms = feed->terms);
}

static uint64_t *find_unsettled(const cgw_feed *feed, uint64_t delivery)
{
    for (size_t i = 0; i < feed->unsettled_count; i++)
        if (feed->unsettled[i] == delivery)
            return &feed->unsettled[i];
    return NULL;
}

bool cgw_feed_awaits_settling(const cgw_feed *feed, uint64_t delivery)
{
    return find_unsettled(feed, delivery) != NULL;
}

void cgw_feed_settle(cgw_session_manager *manager, uint64_t feed, uint64_t delivery, cgw_settlement how,
                     uint64_t ticket)
{
    cgw_feed *known = cgw_map_get(&manager->feeds, CGW_KEY(feed));
    uint64_t *unsettled = known ? find_unsettled(known, delivery) : NULL;
    if (unsettled)
        *unsettled = known->unsettled[--known->unsettled_count];
    CGW_ASK_ROUTER(manager, CGW_EVENT_SETTLE, feed, .settle = {delivery, ticket, how});
}
