#include "core/replay.h"

#include "core/cursors.h"
#include "core/outbox.h"

/* The first page is small, as a subscribe asks for those of all its bindings at once. */
enum { PAGE_BYTES = 128 << 10, FIRST_PAGE_BYTES = 4 << 10 };

/* For the message of another gateway's cursor, if this one may be behind. Clients give up at 10 s. */
enum { CATCH_UP_MS = 4000, CATCH_UP_POLL_MS = 100 };

struct cgw_replay {
    cgw_list in_session;
    cgw_binding *binding;
    uint64_t ticket;   /* of the page that is asked for, or 0 */
    uint64_t reporter; /* the ticket of the subscribe that waits for the first page, or 0 */
    cgw_read_from from;
    int64_t count;     /* with CGW_FROM_LAST */
    cgw_cursor cursor; /* the client's at first; then `sequence` is how far the replay has come */
    uint64_t upto;
    cgw_queue set_aside;
    bool live_has_hole;
    cgw_cursor opening;      /* the live flow's position when the replay began */
    cgw_mark client_opening; /* where the subscription began in an earlier session */
    cgw_overlap overlap;
    cgw_lookup lookup;
    int64_t waits_until_ms;
    cgw_timer poll; /* runs while it waits for the cursor's message */
};

/* A replay fills at most about half of the queue, and leaves the rest to live messages. */
static size_t page_bytes(const cgw_session *session)
{
    size_t share = (size_t)session->manager->config->limits.queue_size / 4;
    return share < PAGE_BYTES ? share : PAGE_BYTES;
}

static void ask(cgw_replay *replay, size_t max_bytes)
{
    const cgw_binding *binding = replay->binding;
    const cgw_identity *identity = binding->session->identity;
    cgw_session_manager *manager = binding->session->manager;
    if (replay->from != CGW_FROM_LATEST)
        replay->upto = binding->feed->position.sequence;
    cgw_queue_free(&replay->set_aside);
    replay->live_has_hole = false;
    replay->ticket = ++manager->last_id;
    cgw_map_put(&manager->replays, CGW_KEY(replay->ticket), replay);

    cgw_read read = {
        .route = binding->feed->route_id,
        .from = replay->from,
        .cursor = replay->cursor,
        .count = replay->count,
        .upto = replay->upto,
        .subscription = cgw_strdup(binding->subscription->name),
        .user = identity ? cgw_strdup(identity->user) : NULL,
        .max_bytes = max_bytes,
        .session = binding->session->handle,
        .opening = replay->client_opening,
        .is_throttled = binding->feed->route && binding->feed->route->min_interval_ms,
        .may_wait = manager->now->ms < replay->waits_until_ms,
        .overlap = replay->overlap,
        .lookup = replay->lookup,
    };
    CGW_ASK_ROUTER(manager, CGW_EVENT_READ, replay->ticket, .read = read);
}

static void ask_again(cgw_timer *timer)
{
    ask(CGW_OWNER(timer, cgw_replay, poll), FIRST_PAGE_BYTES);
}

/* For a new cursor. The feed's position is later than every gap so far, and may be ahead of the clock. */
static int64_t present_ms(const cgw_binding *binding)
{
    int64_t now_ms = binding->feed->manager->now->wall_ms, position_ms = binding->feed->position.time_ms;
    return now_ms > position_ms ? now_ms : position_ms;
}

/* The cursor of a subscription that starts with the live flow. */
static cgw_cursor opening_of(const cgw_binding *binding)
{
    cgw_cursor here = binding->feed->position;
    here.time_ms = present_ms(binding);
    if (here.mark.name)
        here.mark.flags |= CGW_MARK_OPENING;
    return here;
}

static cgw_replay *begin(cgw_binding *binding, cgw_read_from from)
{
    cgw_replay *replay = CGW_NEW(cgw_replay);
    *replay = (cgw_replay){.binding = binding, .from = from, .upto = binding->feed->position.sequence};
    binding->replay = replay;
    cgw_list_append(&binding->session->replays, &replay->in_session);
    cgw_session_mark_ready(binding->session);
    return replay;
}

static void begin_and_report(cgw_replay_group *group, cgw_binding *binding, cgw_read_from from,
                             cgw_cursor cursor, cgw_mark client_opening)
{
    cgw_replay *replay = begin(binding, from);
    replay->cursor = cursor;
    replay->count = binding->subscription->position.at ? 1 : binding->feed->route->history.on_subscribe;
    replay->opening = opening_of(binding);
    replay->client_opening = client_opening;
    replay->waits_until_ms = group->operation.completion->asked_ms + CATCH_UP_MS;
    replay->poll.fire = ask_again;
    replay->reporter = group->operation.ticket;
    group->pages_due++;
    ask(replay, FIRST_PAGE_BYTES);
}

static bool has_history(const cgw_binding *binding)
{
    return binding->feed->route && binding->feed->route->has_history;
}

static bool has_latest(const cgw_binding *binding)
{
    return has_history(binding) && binding->feed->route->history.latest;
}

static void note_start(cgw_replay_group *group, const cgw_binding *binding, const cgw_cursor *start,
                       bool recovered)
{
    group->lost |= !recovered;
    if (binding->subscription) /* a repeat has none */
        binding->subscription->lost |= !recovered;
    if (start)
        cgw_cursors_add(&group->cursors, start, CGW_KEEP_EARLIEST);
    if (start && has_latest(binding))
        cgw_buf_printf(&group->latest, "%s%x", group->latest.len ? "," : "", (unsigned)start->route);
}

void cgw_replay_skip(cgw_replay_group *group, const cgw_binding *binding, cgw_text position)
{
    cgw_cursor here = opening_of(binding);
    bool recovered = !position.at || cgw_text_is(position, "-1");
    note_start(group, binding, has_history(binding) ? &here : NULL, recovered);
}

void cgw_replay_start(cgw_replay_group *group, cgw_binding *binding, cgw_text position)
{
    cgw_cursor cursor = {0};
    if (!has_history(binding) || cgw_text_is(position, "-1")) {
        cgw_replay_skip(group, binding, position);
        return;
    }
    const cgw_history_limits *history = &binding->feed->route->history;
    if (cgw_text_is(position, "-2")) {
        begin_and_report(group, binding, CGW_FROM_OLDEST, cursor, (cgw_mark){0});
    } else if (cgw_cursors_find(position, binding->feed->position.route, &cursor).at) {
        begin_and_report(group, binding, CGW_FROM_CURSOR, cursor,
                         cgw_cursors_opening(position, cursor.route));
    } else if (position.at ? cgw_text_is(position, "last") && !history->latest : history->on_subscribe > 0) {
        begin_and_report(group, binding, CGW_FROM_LAST, cursor, (cgw_mark){0});
    } else if (history->latest) {
        cursor = opening_of(binding);
        cursor.mark.flags |= CGW_MARK_OWES_LATEST;
        note_start(group, binding, &cursor, !position.at || cgw_text_is(position, "last"));
        begin(binding, CGW_FROM_LATEST);
    } else {
        cgw_replay_skip(group, binding, position);
    }
}

static void report(cgw_replay *replay, const cgw_cursor *start, bool recovered)
{
    cgw_replay_group *group =
        cgw_map_get(&replay->binding->session->manager->operations, CGW_KEY(replay->reporter));
    replay->reporter = 0;
    if (!group)
        return;
    note_start(group, replay->binding, start, recovered);
    if (--group->pages_due == 0)
        cgw_operation_wake(&group->operation);
}

static void finish(cgw_replay *replay)
{
    cgw_session *session = replay->binding->session;
    report(replay, NULL, false);
    if (cgw_map_remove(&session->manager->replays, CGW_KEY(replay->ticket)))
        CGW_ASK_ROUTER(session->manager, CGW_EVENT_CANCEL_READ, replay->ticket,
                       .read.route = replay->binding->feed->route_id);
    cgw_timer_cancel(&session->manager->timers, &replay->poll);
    cgw_list_remove(&replay->in_session);
    cgw_queue_free(&replay->set_aside);
    replay->binding->replay = NULL;
    free(replay);
    cgw_session_mark_ready(session);
}

void cgw_replay_abandon(cgw_replay *replay)
{
    const cgw_binding *binding = replay->binding;
    if (!binding->session->ended && binding->since < binding->feed->position.sequence)
        cgw_binding_notify_covered(binding);
    finish(replay);
}

void cgw_replay_distrust_live(cgw_replay *replay)
{
    replay->live_has_hole = true;
    cgw_queue_free(&replay->set_aside);
}

void cgw_replay_set_aside(cgw_replay *replay, cgw_message_handle *ref)
{
    if (!replay->ticket || replay->live_has_hole)
        return;
    cgw_queue_push(&replay->set_aside, (cgw_entry){ref});
    if (replay->set_aside.bytes > page_bytes(replay->binding->session))
        cgw_replay_distrust_live(replay);
}

/* Returns false if the page is of no use, because the latest values must come before it. */
static bool read_first_page(cgw_replay *replay, const cgw_page *page)
{
    cgw_binding *binding = replay->binding;
    cgw_cursor start = binding->feed->position;
    start.sequence = page->after;
    start.time_ms = page->count ? page->messages[0]->time_ms : present_ms(binding);
    start.mark = (cgw_mark){page->after_name};
    if (!page->count && page->through >= replay->upto && replay->upto == replay->opening.sequence) {
        start.mark = replay->opening.mark; /* nothing is due from before the live flow */
        start.time_ms = replay->opening.time_ms;
    }
    bool latest_first =
        has_latest(binding) && (!page->recovered || replay->cursor.mark.flags & CGW_MARK_OWES_LATEST);
    if (latest_first)
        start.mark.flags |= CGW_MARK_OWES_LATEST;
    /* The cursors of latest values are old, and only one of this history keeps a client from taking them. */
    bool keeps_cursor = replay->from == CGW_FROM_CURSOR && page->recovered && !latest_first;
    report(replay, keeps_cursor ? &replay->cursor : &start, page->recovered);
    replay->overlap = page->overlap;
    binding->since = page->after;

    replay->from = latest_first ? CGW_FROM_LATEST : CGW_FROM_PAGE;
    if (latest_first)
        replay->upto = page->after;
    replay->cursor.sequence = latest_first ? 0 : page->after;
    return !latest_first;
}

/* Since a message was stored, a reload may have given its channel to another route. */
static bool is_wanted(const cgw_replay *replay, const cgw_message *message)
{
    const cgw_binding *binding = replay->binding;
    return cgw_config_route_of(binding->session->manager->config, message->channel) == binding->feed->route &&
           !(binding->overlapped && replay->from != CGW_FROM_LATEST &&
             cgw_binding_is_covered(binding, message));
}

static void queue_page(cgw_replay *replay, const cgw_page *page)
{
    cgw_binding *binding = replay->binding;
    for (size_t i = 0; i < page->count; i++) {
        cgw_message *message = page->messages[i];
        if (cgw_outbox_bytes(&binding->session->outbox) > 2 * page_bytes(binding->session))
            return;
        replay->cursor.sequence = message->sequence;
        if (!is_wanted(replay, message))
            continue;
        cgw_message_handle *ref = cgw_feed_handle_of(binding->feed, message);
        ref->replayed = true;
        cgw_outbox_add_tagged(binding->session, ref, binding->tag);
        cgw_message_handle_unref(ref);
        cgw_count(&binding->feed->stats->deliveries, 1);
    }
    /* A cursor may be ahead of this worker. */
    replay->cursor.sequence = page->through > page->after ? page->through : page->after;
}

static void join_live_flow(cgw_replay *replay)
{
    for (uint32_t i = 0; i < replay->set_aside.count; i++) {
        cgw_message_handle *ref = cgw_queue_at(&replay->set_aside, i).ref;
        if (ref->message->sequence <= replay->cursor.sequence)
            continue;
        cgw_binding_deliver(replay->binding, ref);
        cgw_count(&ref->stats->deliveries, 1);
    }
    finish(replay);
}

void cgw_replay_read_page(cgw_session_manager *manager, const cgw_router_event *event)
{
    cgw_replay *replay = cgw_map_remove(&manager->replays, CGW_KEY(event->id));
    if (!replay)
        return;
    const cgw_page *page = &event->page;
    cgw_binding *binding = replay->binding;
    replay->ticket = 0;
    if (page->is_early) {
        replay->lookup = page->lookup;
        cgw_timer_set(&manager->timers, &replay->poll, manager->now->ms + CATCH_UP_POLL_MS);
        return;
    }
    cgw_session_mark_ready(binding->session);
    if (replay->from != CGW_FROM_PAGE && replay->from != CGW_FROM_LATEST) {
        if (!read_first_page(replay, page))
            return;
    } else if (!page->recovered) {
        cgw_outbox_notify(binding->session, "gap", binding->subscription->name, "");
    }
    queue_page(replay, page);
    if (replay->cursor.sequence < replay->upto)
        return;
    if (replay->from == CGW_FROM_PAGE && !replay->live_has_hole)
        join_live_flow(replay);
    else if (replay->cursor.sequence >= binding->feed->position.sequence)
        finish(replay);
    else
        replay->from = CGW_FROM_PAGE;
}

void cgw_replays_continue(cgw_session *session)
{
    cgw_replay *first = CGW_OWNER(session->replays.next, cgw_replay, in_session);
    if (!first->ticket && !first->poll.slot && cgw_outbox_bytes(&session->outbox) <= page_bytes(session))
        ask(first, page_bytes(session));
}
