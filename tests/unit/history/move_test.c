/* Replays from another gateway's cursor. A message is a character, and its name is made from that. */
#include <ctype.h>

#include "base/hash.h"
#include "history/move.h"
#include "history/stage.h"

enum { WELL_MS = CGW_CLOCK_SKEW_MS + 1000, PAUSE_MS = CGW_REORDER_MS + 1 };

/* A `?` has none. */
static uint64_t name_of(int message)
{
    if (message == '?')
        return 0;
    return cgw_hash_stable((uint64_t)message, CGW_TEXT("name")) >> (64 - CGW_NAME_BITS);
}

/* The other gateway's cursor after `flow`, in which a space is a pause. It has only just been given out. */
static cgw_cursor cursor_after(const history_stage *stage, const char *flow, uint8_t flags)
{
    cgw_trail trail = {0};
    cgw_cursor cursor = {stage->stored.route, stage->stored.epoch ^ 1ULL << 40};
    for (; *flow; flow++) {
        cursor.time_ms += *flow == ' ' ? PAUSE_MS : 0;
        if (*flow == ' ')
            continue;
        cursor.sequence++;
        cursor.mark = (cgw_mark){name_of(*flow), .flags = flags};
        cgw_trail_mark(&trail, &cursor);
    }
    cgw_trail_clear(&trail);
    cursor.time_ms = stage->now_ms;
    return cursor;
}

static cgw_cursor with_id(const history_stage *stage, const char *flow)
{
    return cursor_after(stage, flow, CGW_MARK_HAS_ID);
}

static void receive_one(history_stage *stage, int message, const char *channel)
{
    stage->appended.mark = (cgw_mark){name_of(message), .flags = CGW_MARK_HAS_ID};
    append(stage, (cgw_draft){.channel = channel});
}

/* This gateway's flow, in which `!` is a gap. Capitals go to a channel of their own. */
static void receive(history_stage *stage, const char *flow)
{
    for (; *flow; flow++) {
        if (*flow == ' ')
            stage->now_ms += PAUSE_MS;
        else if (*flow == '!')
            cgw_history_mark_gap(stage->history, stage->now_ms);
        else
            receive_one(stage, *flow, isupper(*flow) ? "/feed/capital" : NULL);
    }
}

static void attach_long_ago(history_stage *stage)
{
    open_history(stage);
    receive(stage, "!");
    stage->now_ms += WELL_MS;
}

static replayed move(history_stage *stage, cgw_read read)
{
    read.from = CGW_FROM_CURSOR;
    return replay(stage, read);
}

STAGED(a_move_starts_just_after_its_message_though_the_clocks_differ)
{
    attach_long_ago(stage);
    receive(stage, "ab cde");
    const int64_t skews[] = {0, 1 - CGW_CLOCK_SKEW_MS, YEAR_MS};
    for (size_t i = 0; i < 3; i++) {
        cgw_cursor cursor = with_id(stage, "ab cd");
        cursor.time_ms += skews[i];
        assert_replay(replay_from(stage, cursor), "5", true);
    }
    assert_replay(replay_from(stage, with_id(stage, "a")), "2 3 4 5", true);
    assert_replay(replay_from(stage, with_id(stage, "abc")), "4 5", true); /* it got them as a backlog */
    assert_replay(replay_from(stage, with_id(stage, "ab dce")), "", true);
}

STAGED(a_message_that_overtook_the_cursor_is_not_skipped)
{
    attach_long_ago(stage);
    receive(stage, "a bXcd");
    assert_replay(replay_from(stage, with_id(stage, "a bc")), "2 3 4 5", true);
    assert_replay(replay_from(stage, with_id(stage, "c")), "2 3 4 5", true);
    assert_replay(replay_from(stage, with_id(stage, "a bcX")), "2 3 4 5", true);
}

STAGED(nothing_is_proved_across_a_gap_or_just_after_one)
{
    attach_long_ago(stage);
    receive(stage, "a b!cd e");
    assert_replay(replay_from(stage, with_id(stage, "a b")), "3 4 5", false);
    assert_replay(replay_from(stage, with_id(stage, "a bc")), "4 5", false);
    assert_replay(replay_from(stage, with_id(stage, "a bcd e")), "", true);
    assert_false(replay_from(stage, with_id(stage, "a bx")).recovered);
}

STAGED(a_run_is_known_after_its_messages_have_left_the_history)
{
    stage->route.history.messages = 2;
    attach_long_ago(stage);
    receive(stage, "abcde");
    assert_replay(replay_from(stage, with_id(stage, "abc")), "4 5", true);
    assert_replay(replay_from(stage, with_id(stage, "ab")), "4 5", false);
    assert_replay(replay_from(stage, with_id(stage, "ac")), "4 5", false);
}

STAGED(without_ids_only_a_run_that_came_once_is_proof)
{
    attach_long_ago(stage);
    receive(stage, "xa by ay ac");
    assert_replay(replay_from(stage, cursor_after(stage, "xa b", 0)), "4 5 6 7 8", true);
    assert_replay(replay_from(stage, cursor_after(stage, "xa", 0)), "3 4 5 6 7 8", true);
    assert_false(replay_from(stage, cursor_after(stage, "y a", 0)).recovered);
    assert_replay(replay_from(stage, cursor_after(stage, "z c", 0)), "7 8", false);

    cgw_cursor earlier = cursor_after(stage, "xa b", 0);
    earlier.time_ms -= WELL_MS; /* the same run may have come before this gateway did */
    assert_false(replay_from(stage, earlier).recovered);
}

STAGED(a_stream_needs_no_margin)
{
    open_history(stage);
    receive(stage, "!abc");
    assert_replay(replay_from(stage, cursor_after(stage, "b", CGW_MARK_ORDERED)), "3", true);
    receive(stage, "!d");
    assert_replay(replay_from(stage, cursor_after(stage, "c", CGW_MARK_ORDERED)), "4", false);
}

STAGED(a_gateway_that_may_be_behind_waits_for_the_message)
{
    attach_long_ago(stage);
    receive(stage, "a");
    cgw_read read = {.cursor = with_id(stage, "ab"), .may_wait = true};
    assert_true(move(stage, read).is_early);
    assert_replay(replay_from(stage, read.cursor), "1", false);
    receive(stage, "bc");
    assert_replay(move(stage, read), "3", true);
    read.upto = 1; /* only the worker is behind */
    assert_true(move(stage, read).is_early);

    receive(stage, "!");
    assert_false(move(stage, (cgw_read){.cursor = with_id(stage, "z"), .may_wait = true}).is_early);
}

STAGED(a_subscription_without_a_message_is_owed_what_came_since_it_began)
{
    attach_long_ago(stage);
    cgw_cursor opening = cursor_after(stage, "", 0);
    opening.mark.flags = CGW_MARK_OPENING;
    receive(stage, "a");
    assert_replay(replay_from(stage, opening), "1", true);
    opening.time_ms -= WELL_MS - CGW_CLOCK_SKEW_MS;
    assert_replay(replay_from(stage, opening), "1", false);
}

STAGED(an_overlap_leaves_out_what_came_before_the_subscription)
{
    attach_long_ago(stage);
    receive(stage, "abXcd");
    cgw_read read = {.cursor = with_id(stage, "abc"), .opening = with_id(stage, "ab").mark};
    assert_replay(move(stage, read), "3 4 5", true);
    receive(stage, "!");
    assert_replay(replay_from(stage, cursor_after(stage, "abc", CGW_MARK_HAS_ID | CGW_MARK_OPENING)), "5",
                  false);
}

STAGED(a_message_that_overtook_the_opening_is_not_skipped)
{
    attach_long_ago(stage);
    receive(stage, "a QPz");
    cgw_read read = {.cursor = with_id(stage, "a P"), .opening = with_id(stage, "a P").mark};
    assert_replay(move(stage, read), "2 3 4", true);
    read.cursor = with_id(stage, "a Pz");
    assert_replay(move(stage, read), "2 3 4", true);
    assert_replay(replay_from(stage, cursor_after(stage, "a P", CGW_MARK_HAS_ID | CGW_MARK_OPENING)), "2 3 4",
                  true);
    read.opening = with_id(stage, "P").mark; /* its gateway had only just attached */
    assert_replay(move(stage, read), "2 3 4", true);
}

STAGED(an_id_that_is_used_again_later_is_no_proof)
{
    const char *flows[] = {"a", "x a"};
    cgw_cursor cursors[2];
    open_history(stage);
    for (size_t i = 0; i < 2; i++)
        cursors[i] = with_id(stage, flows[i]);
    stage->now_ms += 1000; /* a message passes, and then this gateway attaches */
    receive(stage, "!");
    stage->now_ms += WELL_MS;
    receive(stage, "x a");
    for (size_t i = 0; i < 2; i++)
        assert_false(replay_from(stage, cursors[i]).recovered);
}

STAGED(messages_without_a_name_make_no_run)
{
    attach_long_ago(stage);
    receive(stage, "f ?m? x yz");
    assert_replay(replay_from(stage, with_id(stage, "f ?m")), "2 3 4 5 6 7", true);
    assert_replay(replay_from(stage, with_id(stage, "f ?m? x y")), "7", true);
}

STAGED(a_search_goes_on_where_an_early_page_left_it)
{
    attach_long_ago(stage);
    receive(stage, "ab");
    cgw_read read = {.cursor = with_id(stage, "abc"), .may_wait = true};
    read.lookup = move(stage, read).lookup;
    assert_int_equal(read.lookup.next, 3);
    receive(stage, "cd");
    assert_replay(move(stage, read), "4", true);

    read.lookup = (cgw_lookup){.next = 5, .names = 1, .first_name = 4}; /* of the route's earlier history */
    read.may_wait = false;
    assert_false(move(stage, read).recovered);
}

STAGED(an_overlap_takes_no_channel_back_to_an_older_value)
{
    stage->route.history.latest = true;
    attach_long_ago(stage);
    receive(stage, "aXbcd");
    cgw_read read = {.cursor = with_id(stage, "abc"), .opening = {name_of('b')}, .max_bytes = 1};
    assert_replay(move(stage, read), "2 4 5", true);
    read.is_throttled = true;
    assert_replay(move(stage, read), "2 5", true);
    read = (cgw_read){.cursor = cursor_after(stage, "", 0)}; /* as an older release gives out */
    assert_replay(move(stage, read), "2 5", false);
}

STAGED(a_latest_value_from_before_a_gap_is_stale_until_it_is_replaced)
{
    stage->route.history.latest = true;
    attach_long_ago(stage);
    receive(stage, "aX");
    assert_int_equal(replay_latest(stage).stale, 0);
    receive(stage, "!");
    assert_int_equal(replay_latest(stage).stale, 2);
    receive(stage, "b");
    assert_replay(replay_latest(stage), "2 3", true);
    assert_int_equal(replay_latest(stage).stale, 1);
    /* Its client may have had Y, which this gateway missed. */
    assert_replay(replay_from(stage, with_id(stage, "aXY")), "3", false);
}

STAGED(marks_and_stale_values_outlast_a_restart)
{
    stage->route.history.latest = true;
    attach_long_ago(stage);
    receive(stage, "X! a bc");
    stage->appended.mark = with_id(stage, "a bcd").mark;
    append_many(stage, NULL, 1);
    replayed before = replay_all(stage);
    reopen_history(stage);
    assert_string_equal(replay_all(stage).last, before.last);
    assert_int_equal(stage->stored.mark.name, name_of('d'));
    assert_replay(replay_from(stage, with_id(stage, "a b")), "4 5", true);
    assert_int_equal(replay_latest(stage).stale, 1);
}

STAGED(a_long_trail_is_searched_in_slices)
{
    enum { COUNT = 300000 };
    attach_long_ago(stage);
    for (int n = 0; n < COUNT; n++)
        receive_one(stage, 1000 + n, NULL);
    receive(stage, " a bc");
    stage->slices = 0;
    replayed result = replay_from(stage, with_id(stage, "a b"));
    assert_replay(result, "300003", true);
    assert_true(stage->slices > 0);
}

static unsigned below(uint64_t *seed, unsigned bound)
{
    return (unsigned)((*seed = cgw_hash_stable(*seed, CGW_TEXT("next"))) % bound);
}

/* Here, a message now and then overtakes up to eight others. Every cursor of the other gateway is tried. */
STAGED(whatever_the_order_a_move_skips_nothing_and_mostly_repeats_nothing)
{
    enum { COUNT = 2000, STEP_MS = 100, AHEAD_MAX = 8 };
    uint64_t seed = 1;
    int order[COUNT];
    for (int n = 0; n < COUNT; n++)
        order[n] = n;
    for (int n = AHEAD_MAX; n < COUNT; n += AHEAD_MAX + 1 + (int)below(&seed, 60)) {
        int ahead = 1 + (int)below(&seed, AHEAD_MAX);
        memmove(order + n - ahead + 1, order + n - ahead, (size_t)ahead * sizeof *order);
        order[n - ahead] = n;
    }
    attach_long_ago(stage);
    for (int at = 0; at < COUNT; at++, stage->now_ms += STEP_MS)
        receive_one(stage, 1000 + order[at], NULL);

    cgw_trail trail = {0};
    cgw_cursor cursor = cursor_after(stage, "", 0);
    int exact = 0;
    for (int had = 0; had < COUNT; had++, cursor.time_ms += STEP_MS) {
        cursor.sequence++;
        cursor.mark = (cgw_mark){name_of(1000 + had), .flags = CGW_MARK_HAS_ID};
        cgw_trail_mark(&trail, &cursor);
        replayed result = move(stage, (cgw_read){.cursor = cursor, .subscription = "/feed/none"});
        assert_true(result.recovered);
        for (uint64_t at = 0; at < result.after; at++)
            assert_true(order[at] <= had);
        exact += result.after == cursor.sequence;
    }
    cgw_trail_clear(&trail);
    assert_in_range(exact, COUNT / 2, COUNT - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        EITHER(a_move_starts_just_after_its_message_though_the_clocks_differ),
        EITHER(a_message_that_overtook_the_cursor_is_not_skipped),
        EITHER(nothing_is_proved_across_a_gap_or_just_after_one),
        EITHER(a_run_is_known_after_its_messages_have_left_the_history),
        EITHER(without_ids_only_a_run_that_came_once_is_proof),
        EITHER(a_stream_needs_no_margin),
        EITHER(a_gateway_that_may_be_behind_waits_for_the_message),
        EITHER(a_subscription_without_a_message_is_owed_what_came_since_it_began),
        EITHER(an_overlap_leaves_out_what_came_before_the_subscription),
        EITHER(a_message_that_overtook_the_opening_is_not_skipped),
        EITHER(an_id_that_is_used_again_later_is_no_proof),
        EITHER(messages_without_a_name_make_no_run),
        EITHER(a_search_goes_on_where_an_early_page_left_it),
        EITHER(an_overlap_takes_no_channel_back_to_an_older_value),
        EITHER(a_latest_value_from_before_a_gap_is_stale_until_it_is_replaced),
        DURABLE(marks_and_stale_values_outlast_a_restart),
        IN_MEMORY(a_long_trail_is_searched_in_slices),
        IN_MEMORY(whatever_the_order_a_move_skips_nothing_and_mostly_repeats_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
