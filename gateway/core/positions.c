#include "core/positions.h"

#include <sys/param.h>

#include "core/outbox.h"

/* A subscriber is told at the second round after its last message. So that this comes while the history still
 * has that message, a round is due after a quarter of what it retains. */
enum { CHECK_MS = 1000, ROUND_LEAST_MS = 5000, ROUND_MOST_MS = 60000, ROUNDS_A_HISTORY = 4 };

/* Whether all that it is owed up to the feed's position is in its outbox. */
static bool is_up_to_date(const cgw_binding *binding)
{
    const cgw_session *session = binding->session;
    return cgw_list_is_empty(&session->replays) && binding->since < binding->feed->position.sequence &&
           (!binding->feed->route->min_interval_ms || cgw_list_is_empty(&session->throttles));
}

static cgw_message_handle *new_notice(const cgw_feed *feed, const char *name)
{
    char cursor[CGW_CURSOR_MAX + 1];
    cgw_cursor_write(&feed->position, cursor);
    CGW_AUTO_FREE char *data =
        cgw_format("{\"event\":\"position\",\"channel\":\"%s\",\"cursor\":\"%s\"}", name, cursor);
    cgw_message *message = cgw_message_new(&(cgw_draft){CGW_NOTICE_CHANNEL, cgw_text_of(data)});
    cgw_message_handle *notice = cgw_message_handle_new(feed->manager, message);
    cgw_message_unref(message);
    notice->cursor = feed->position;
    notice->is_position = true;
    return notice;
}

static void tell_set(const cgw_feed *feed, cgw_subscriber_set *set)
{
    cgw_message_handle *notice = NULL;
    set->through = feed->position.sequence;
    CGW_LIST_EACH (cgw_binding, binding, &set->bindings, in_set) {
        if (!binding->subscription->wants_positions || !is_up_to_date(binding))
            continue;
        notice = notice ? notice : new_notice(feed, set->name);
        cgw_outbox_add(binding->session, notice);
    }
    if (notice)
        cgw_message_handle_unref(notice);
}

static void check_feed(cgw_feed *feed)
{
    const cgw_history_limits *history = &feed->route->history;
    int64_t elapsed_ms = feed->manager->now->ms - feed->round.ms;
    uint64_t advance = feed->position.sequence - feed->round.sequence;
    int64_t most_ms =
        history->age_ms ? MIN(history->age_ms / ROUNDS_A_HISTORY, ROUND_MOST_MS) : ROUND_MOST_MS;
    if (!feed->up || elapsed_ms < ROUND_LEAST_MS ||
        (elapsed_ms < most_ms && advance < (uint64_t)history->messages / ROUNDS_A_HISTORY))
        return;
    /* A history that is replaced between two rounds would outrun the notices anyway. */
    if (advance <= (uint64_t)history->messages)
        CGW_MAP_EACH (cgw_subscriber_set, set, &feed->subscriber_sets)
            if (set->through <= feed->round.sequence && set->through < feed->position.sequence)
                tell_set(feed, set);
    feed->round.ms = feed->manager->now->ms;
    feed->round.sequence = feed->position.sequence;
}

static void check(cgw_timer *timer)
{
    cgw_feed *feed = CGW_OWNER(timer, cgw_feed, round.timer);
    if (!feed->route)
        return;
    check_feed(feed);
    cgw_timer_set(&feed->manager->timers, timer, feed->manager->now->ms + CHECK_MS);
}

void cgw_positions_follow(cgw_subscription *subscription)
{
    for (cgw_binding *binding = subscription->bindings; binding && subscription->wants_positions;
         binding = binding->next) {
        cgw_feed *feed = binding->feed;
        if (!feed->route || !feed->route->has_history || feed->round.timer.fire)
            continue;
        feed->round.ms = feed->manager->now->ms;
        feed->round.sequence = feed->position.sequence;
        feed->round.timer.fire = check;
        cgw_timer_set(&feed->manager->timers, &feed->round.timer, feed->round.ms + CHECK_MS);
    }
}
