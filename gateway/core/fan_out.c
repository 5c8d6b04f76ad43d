#include "core/fan_out.h"

#include "core/exchange.h"
#include "core/recheck.h"
#include "core/replay.h"
#include "core/throttle.h"

/* The covers of one feed that subscribed to the same name or pattern. */
typedef struct cgw_audience {
    cgw_list covers;
    char name[];
} cgw_audience;

void cgw_feed_join(cgw_cover *cover)
{
    cgw_feed *feed = cover->feed;
    cgw_text name = cgw_text_of(cover->subscription->name);
    cgw_audience *audience = cgw_map_get(&feed->audiences, name);
    if (!audience) {
        audience = cgw_alloc(sizeof *audience + name.len + 1);
        cgw_list_init(&audience->covers);
        name.at = memcpy(audience->name, name.at, name.len);
        cgw_map_put(&feed->audiences, name, audience);
    }
    cgw_list_append(&audience->covers, &cover->in_audience);
    cover->audience = audience;
    feed->pattern_count += cover->subscription->is_pattern;
}

void cgw_feed_leave(cgw_cover *cover)
{
    cgw_audience *audience = cover->audience;
    cgw_list_remove(&cover->in_audience);
    cover->feed->pattern_count -= cover->subscription->is_pattern;
    if (cgw_list_is_empty(&audience->covers)) {
        cgw_map_remove(&cover->feed->audiences, cgw_text_of(audience->name));
        free(audience);
    }
}

cgw_parcel *cgw_feed_parcel(const cgw_feed *feed, cgw_message *message)
{
    cgw_parcel *parcel = cgw_parcel_new(feed->hub, message);
    parcel->feed = feed->id;
    parcel->stats = feed->stats;
    parcel->cursor =
        (cgw_cursor){feed->position.route, feed->position.epoch, message->sequence, message->time_ms};
    return parcel;
}

void cgw_feed_hand_over(const cgw_cover *cover, cgw_parcel *parcel)
{
    const cgw_route *route = cover->feed->route;
    if (route && route->min_interval_ms) {
        cgw_throttle_add(cover->session, parcel, route->min_interval_ms);
        return;
    }
    if (cover->session->throttles) /* a reload may have lifted max_rate */
        cgw_throttle_flush(cover->session, parcel->feed);
    cgw_outbox_add(cover->session, parcel);
}

/* A client's cursor may come from a worker that was ahead of this one. */
static bool is_for(const cgw_cover *cover, const cgw_message *message)
{
    const cgw_identity *identity = message->recipient ? cover->session->identity : NULL;
    return (!message->recipient || (identity && strcmp(identity->user, message->recipient) == 0)) &&
           (!message->sequence || message->sequence > cover->since) &&
           !(cover->overlapped && cgw_cover_yields(cover, message));
}

/* Returns how many sessions got it. */
static int64_t offer(const cgw_feed *feed, cgw_text name, cgw_parcel *parcel, uint64_t fan_out)
{
    const cgw_audience *audience = cgw_map_get(&feed->audiences, name);
    int64_t taken = 0;
    if (!audience)
        return 0;
    CGW_LIST_EACH (link, &audience->covers) {
        cgw_cover *cover = CGW_OWNER(link, cgw_cover, in_audience);
        if (!is_for(cover, parcel->message))
            continue;
        if (cover->replay) {
            cgw_replay_set_aside(cover->replay, parcel);
        } else if (cover->session->last_fan_out != fan_out) {
            cover->session->last_fan_out = fan_out;
            cgw_feed_hand_over(cover, parcel);
            taken++;
        }
    }
    return taken;
}

/* The patterns that take /a/b/c are those with one star after /a/b/, and two after /a/b/, /a/ and /. */
static int64_t offer_to_patterns(const cgw_feed *feed, cgw_text channel, cgw_parcel *parcel, uint64_t fan_out)
{
    char pattern[CGW_CHANNEL_MAX + 2];
    int64_t taken = 0;
    bool is_parent = true;
    memcpy(pattern, channel.at, channel.len);
    for (size_t len = channel.len - 1; len > 0; len--) {
        if (channel.at[len - 1] != '/')
            continue;
        pattern[len] = pattern[len + 1] = '*';
        if (is_parent)
            taken += offer(feed, (cgw_text){pattern, len + 1}, parcel, fan_out);
        taken += offer(feed, (cgw_text){pattern, len + 2}, parcel, fan_out);
        is_parent = false;
    }
    return taken;
}

static void deliver_to_all(cgw_feed *feed, cgw_message *message)
{
    if (message->sequence) {
        feed->position.sequence = message->sequence;
        feed->position.time_ms = message->time_ms;
    }
    cgw_parcel *parcel = cgw_feed_parcel(feed, message);
    uint64_t fan_out = ++feed->hub->last_id;
    cgw_text channel = cgw_text_of(message->channel);
    int64_t taken = offer(feed, channel, parcel, fan_out);
    if (feed->pattern_count && !cgw_channel_is_service(message->channel))
        taken += offer_to_patterns(feed, channel, parcel, fan_out);
    cgw_count(&feed->stats->deliveries, taken);
    cgw_parcel_release(parcel);
}

/* If the taker or the route is gone, the feed is about to go too, and the router takes the message back. */
static void deliver_to_taker(cgw_feed *feed, cgw_message *message, uint64_t delivery)
{
    cgw_session *taker = cgw_session_find(feed->hub, cgw_text_of(feed->taker));
    if (!taker || taker->ended || !feed->route)
        return;
    cgw_parcel *parcel = cgw_feed_parcel(feed, message);
    parcel->delivery = delivery;
    parcel->needs_confirming = feed->route->persistence != CGW_PERSIST_NONE;
    if (message->by_hand) {
        feed->by_hand = cgw_resize(feed->by_hand, feed->by_hand_count + 1, sizeof *feed->by_hand);
        feed->by_hand[feed->by_hand_count++] = delivery;
    }
    cgw_outbox_add(taker, parcel);
    cgw_parcel_release(parcel);
    cgw_count(&feed->stats->deliveries, 1);
    if (taker->away)
        cgw_outbox_give_back(taker);
}

void cgw_feed_read_delivery(cgw_hub *hub, const cgw_letter *letter)
{
    cgw_feed *feed = cgw_map_get(&hub->feeds, CGW_KEY(letter->id));
    if (feed && feed->taker[0])
        deliver_to_taker(feed, letter->deliver.message, letter->deliver.delivery);
    else if (feed)
        deliver_to_all(feed, letter->deliver.message);
}

void cgw_feed_broadcast(cgw_hub *hub, uint64_t route, cgw_message *message)
{
    cgw_feed *feed = cgw_map_get(&hub->shared_feeds, CGW_KEY(route));
    if (feed)
        deliver_to_all(feed, message);
}

static void notify_all(const cgw_feed *feed, const char *event, const char *more)
{
    CGW_MAP_EACH (cgw_audience, audience, &feed->audiences)
        CGW_LIST_EACH (link, &audience->covers) {
            cgw_cover *cover = CGW_OWNER(link, cgw_cover, in_audience);
            if (cover->replay)
                cgw_replay_distrust_live(cover->replay);
            cgw_outbox_notify(cover->session, event, audience->name, more);
        }
}

/* A reload or a new token moved subscriptions to a link that there is no room for. */
static void revoke_all(cgw_feed *feed)
{
    for (const cgw_audience *audience; (audience = cgw_map_next(&feed->audiences, &(size_t){0}));)
        cgw_revoke(CGW_OWNER(audience->covers.next, cgw_cover, in_audience)->subscription);
}

static void change_state(cgw_feed *feed, const cgw_letter *letter)
{
    cgw_feed_state state = letter->feed.state;
    if (state == CGW_FEED_GAP)
        notify_all(feed, "gap", "");
    else if (state == CGW_FEED_UP && feed->was_up && !feed->up)
        notify_all(feed, "resumed", letter->feed.gap ? ",\"gap\":true" : "");
    else if (state == CGW_FEED_DOWN && feed->up)
        notify_all(feed, "interrupted", "");

    feed->up = state == CGW_FEED_UP || (state == CGW_FEED_GAP && feed->up);
    feed->was_up |= feed->up;
    feed->refusal = letter->feed.refusal;
    if (state == CGW_FEED_UP || state == CGW_FEED_GAP)
        feed->position = letter->feed.position;
    /* With 503 the route is gone, and the configuration that says what follows is on its way. */
    if (state == CGW_FEED_REFUSED)
        cgw_feed_retire(feed);
    if (state == CGW_FEED_REFUSED && feed->refusal.code != 503)
        revoke_all(feed);
}

void cgw_feed_read_state(cgw_hub *hub, const cgw_letter *letter)
{
    cgw_feed *feed = cgw_map_get(&hub->feeds, CGW_KEY(letter->id));
    if (!feed)
        return;
    feed->holds++;
    change_state(feed, letter);
    CGW_LIST_EACH (link, &feed->waiters)
        cgw_exchange_resume(CGW_OWNER(link, cgw_exchange, in_wait));
    cgw_feed_release(feed);
}
