#include "bayeux/replay.h"

#include "bayeux/cursors.h"
#include "bayeux/exchange.h"
#include "bayeux/fan_out.h"

/* The first page is small, as a subscribe asks for those of all its covers at once. */
enum { PAGE_BYTES = 128 << 10, FIRST_PAGE_BYTES = 4 << 10 };

struct cgw_replay {
    cgw_list in_session;
    cgw_cover *cover;
    uint64_t ticket;   /* of the page that is asked for, or 0 */
    uint64_t reporter; /* the ticket of the exchange that waits for the first page, or 0 */
    cgw_read_from from;
    cgw_cursor cursor; /* the client's at first; then `sequence` is how far the replay has come */
    uint64_t upto;
    cgw_queue set_aside;
    bool live_has_hole;
};

/* A replay fills at most about half of the queue, and leaves the rest to live messages. */
static size_t page_bytes(const cgw_session *session)
{
    size_t share = (size_t)session->hub->config->limits.queue_size / 4;
    return share < PAGE_BYTES ? share : PAGE_BYTES;
}

static bool has_room(const cgw_session *session)
{
    return cgw_outbox_bytes(&session->outbox) <= page_bytes(session);
}

static void ask(cgw_replay *replay, size_t max_bytes)
{
    const cgw_cover *cover = replay->cover;
    const cgw_identity *identity = cover->session->identity;
    cgw_hub *hub = cover->session->hub;
    if (replay->from != CGW_FROM_LATEST)
        replay->upto = cover->feed->position.sequence;
    cgw_queue_free(&replay->set_aside);
    replay->live_has_hole = false;
    replay->ticket = ++hub->last_id;
    cgw_map_put(&hub->replays, CGW_KEY(replay->ticket), replay);

    cgw_letter *letter = cgw_hub_letter(hub, CGW_LETTER_READ, replay->ticket);
    letter->read = (cgw_read){
        .route = cover->feed->route_id,
        .from = replay->from,
        .cursor = replay->cursor,
        .count = cover->feed->route ? cover->feed->route->history.on_subscribe : 0,
        .upto = replay->upto,
        .subscription = cgw_strdup(cover->subscription->name),
        .user = identity ? cgw_strdup(identity->user) : NULL,
        .max_bytes = max_bytes,
    };
    cgw_mailbox_post(hub->post->router, letter);
}

static cgw_replay *begin(cgw_cover *cover, cgw_read_from from)
{
    cgw_replay *replay = CGW_NEW(cgw_replay);
    replay->cover = cover;
    replay->from = from;
    replay->upto = cover->feed->position.sequence;
    cover->replay = replay;
    cgw_list_append(&cover->session->replays, &replay->in_session);
    cgw_session_wake(cover->session);
    return replay;
}

static void begin_and_report(cgw_exchange *exchange, cgw_cover *cover, cgw_read_from from, cgw_cursor cursor)
{
    cgw_replay *replay = begin(cover, from);
    replay->cursor = cursor;
    replay->reporter = cgw_exchange_ticket(exchange);
    exchange->subscribing.pages_due++;
    ask(replay, FIRST_PAGE_BYTES);
}

static bool has_history(const cgw_cover *cover)
{
    return cover->feed->route && cover->feed->route->has_history;
}

/* For a new cursor. The feed's position is later than every gap so far, and may be ahead of the clock. */
static int64_t present_ms(const cgw_feed *feed)
{
    int64_t now_ms = cgw_hub_now(feed->hub)->wall_ms;
    return now_ms > feed->position.time_ms ? now_ms : feed->position.time_ms;
}

void cgw_replay_skip(cgw_exchange *exchange, const cgw_cover *cover, cgw_text position)
{
    cgw_cursor here = cover->feed->position;
    here.time_ms = present_ms(cover->feed);
    bool recovered = !position.at || cgw_text_is(position, "-1");
    cgw_subscribing_started(&exchange->subscribing, cover, has_history(cover) ? &here : NULL, recovered);
}

void cgw_replay_start(cgw_exchange *exchange, cgw_cover *cover, cgw_text position)
{
    cgw_cursor cursor = {0};
    if (!has_history(cover) || cgw_text_is(position, "-1")) {
        cgw_replay_skip(exchange, cover, position);
        return;
    }
    const cgw_history_limits *history = &cover->feed->route->history;
    if (cgw_text_is(position, "-2")) {
        begin_and_report(exchange, cover, CGW_FROM_OLDEST, cursor);
    } else if (cgw_cursors_find(position, cover->feed->position.route, &cursor)) {
        begin_and_report(exchange, cover, CGW_FROM_CURSOR, cursor);
    } else if (!position.at && history->on_subscribe) {
        begin_and_report(exchange, cover, CGW_FROM_LAST, cursor);
    } else {
        cgw_replay_skip(exchange, cover, position);
        if (history->latest)
            begin(cover, CGW_FROM_LATEST);
    }
}

static void report(cgw_replay *replay, const cgw_cursor *start, bool recovered)
{
    cgw_exchange *exchange = cgw_exchange_find(replay->cover->session->hub, replay->reporter);
    replay->reporter = 0;
    if (!exchange || !exchange->subscribing.pages_due)
        return;
    cgw_subscribing_started(&exchange->subscribing, replay->cover, start, recovered);
    if (--exchange->subscribing.pages_due == 0)
        cgw_exchange_resume(exchange);
}

static void finish(cgw_replay *replay)
{
    cgw_session *session = replay->cover->session;
    report(replay, NULL, false);
    cgw_map_remove(&session->hub->replays, CGW_KEY(replay->ticket));
    cgw_list_remove(&replay->in_session);
    cgw_queue_free(&replay->set_aside);
    replay->cover->replay = NULL;
    free(replay);
    if (!session->ended)
        cgw_session_wake(session);
}

void cgw_replay_abandon(cgw_replay *replay)
{
    const cgw_cover *cover = replay->cover;
    if (!cover->session->ended && cover->since < cover->feed->position.sequence)
        cgw_cover_tell_yielders(cover);
    finish(replay);
}

void cgw_replay_distrust_live(cgw_replay *replay)
{
    replay->live_has_hole = true;
    cgw_queue_free(&replay->set_aside);
}

void cgw_replay_set_aside(cgw_replay *replay, cgw_parcel *parcel)
{
    if (!replay->ticket || replay->live_has_hole)
        return;
    cgw_queue_push(&replay->set_aside, (cgw_entry){parcel, 0});
    if (replay->set_aside.bytes > page_bytes(replay->cover->session))
        cgw_replay_distrust_live(replay);
}

/* Returns false if the page is of no use, because the latest values must come before it. */
static bool read_first_page(cgw_replay *replay, const cgw_page *page)
{
    cgw_cover *cover = replay->cover;
    cgw_cursor start = cover->feed->position;
    start.sequence = page->after;
    start.time_ms = page->count ? page->messages[0]->time_ms : present_ms(cover->feed);
    report(replay, replay->from == CGW_FROM_CURSOR && page->recovered ? &replay->cursor : &start,
           page->recovered);
    cover->since = page->after;

    bool latest_first = !page->recovered && has_history(cover) && cover->feed->route->history.latest;
    replay->from = latest_first ? CGW_FROM_LATEST : CGW_FROM_PAGE;
    if (latest_first)
        replay->upto = page->after;
    replay->cursor.sequence = latest_first ? 0 : page->after;
    return !latest_first;
}

/* Since a message was stored, a reload may have given its channel to another route. */
static bool is_wanted(const cgw_replay *replay, const cgw_message *message)
{
    const cgw_cover *cover = replay->cover;
    return cgw_config_route_of(cover->session->hub->config, message->channel) == cover->feed->route &&
           !(cover->overlapped && replay->from != CGW_FROM_LATEST && cgw_cover_yields(cover, message));
}

static void queue_page(cgw_replay *replay, const cgw_page *page)
{
    cgw_cover *cover = replay->cover;
    for (size_t i = 0; i < page->count; i++) {
        cgw_message *message = page->messages[i];
        if (cgw_outbox_bytes(&cover->session->outbox) > 2 * page_bytes(cover->session))
            return;
        replay->cursor.sequence = message->sequence;
        if (!is_wanted(replay, message))
            continue;
        cgw_parcel *parcel = cgw_feed_parcel(cover->feed, message);
        parcel->replayed = true;
        cgw_outbox_add(cover->session, parcel);
        cgw_parcel_release(parcel);
        cgw_count(&cover->feed->stats->deliveries, 1);
    }
    replay->cursor.sequence = page->through;
}

static void join_live_flow(cgw_replay *replay)
{
    for (uint32_t i = 0; i < replay->set_aside.count; i++) {
        cgw_parcel *parcel = cgw_queue_at(&replay->set_aside, i).parcel;
        if (parcel->message->sequence <= replay->cursor.sequence)
            continue;
        cgw_feed_hand_over(replay->cover, parcel);
        cgw_count(&parcel->stats->deliveries, 1);
    }
    finish(replay);
}

void cgw_replay_read_page(cgw_hub *hub, const cgw_letter *letter)
{
    cgw_replay *replay = cgw_map_remove(&hub->replays, CGW_KEY(letter->id));
    if (!replay)
        return;
    const cgw_page *page = &letter->page;
    cgw_cover *cover = replay->cover;
    replay->ticket = 0;
    cgw_session_wake(cover->session);
    if (replay->from != CGW_FROM_PAGE && replay->from != CGW_FROM_LATEST) {
        if (!read_first_page(replay, page))
            return;
    } else if (!page->recovered) {
        cgw_outbox_notify(cover->session, "gap", cover->subscription->name, "");
    }
    queue_page(replay, page);
    if (replay->cursor.sequence < replay->upto)
        return;
    if (replay->from == CGW_FROM_PAGE && !replay->live_has_hole)
        join_live_flow(replay);
    else if (replay->cursor.sequence >= cover->feed->position.sequence)
        finish(replay);
    else
        replay->from = CGW_FROM_PAGE;
}

void cgw_replays_continue(cgw_session *session)
{
    cgw_replay *first = CGW_OWNER(session->replays.next, cgw_replay, in_session);
    if (!first->ticket && has_room(session))
        ask(first, page_bytes(session));
}
