/* What every history does, in memory and in SQLite alike. */
#include <stdio.h>

#include "history/move.h"
#include "history/stage.h"

STAGED(a_cursor_replays_what_follows_it)
{
    open_history(stage);
    cgw_cursor start = stage->stored;
    assert_replay(replay_from(stage, start), "", true);
    cgw_cursor second = append_many(stage, "/feed/a", 2);
    cgw_cursor last = append_many(stage, "/feed/b", 2);

    assert_replay(replay_from(stage, start), "1 2 3 4", true);
    assert_replay(replay_from(stage, second), "3 4", true);
    assert_replay(replay_from(stage, last), "", true);
    assert_replay(replay(stage, (cgw_read){.from = CGW_FROM_OLDEST, .upto = 3}), "1 2 3", true);
    assert_replay(replay(stage, (cgw_read){.from = CGW_FROM_OLDEST, .subscription = "/feed/b"}), "3 4", true);
}

STAGED(a_cursor_ahead_of_the_worker_says_where_to_join)
{
    open_history(stage);
    cgw_cursor fifth = append_many(stage, NULL, 5);
    replayed result = replay(stage, (cgw_read){.from = CGW_FROM_CURSOR, .cursor = fifth, .upto = 3});
    assert_replay(result, "", true);
    assert_int_equal(result.after, 5);
}

STAGED(the_count_limit_ages_a_cursor_out)
{
    stage->route.history.messages = 3;
    open_history(stage);
    cgw_cursor too_old = append_many(stage, NULL, 196);
    cgw_cursor just_in_time = append_many(stage, NULL, 1);
    append_many(stage, NULL, 3);

    assert_replay(replay_from(stage, just_in_time), "198 199 200", true);
    assert_replay(replay_from(stage, too_old), "198 199 200", false);
    assert_replay(replay(stage, (cgw_read){.from = CGW_FROM_PAGE, .cursor = too_old}), "198 199 200", false);
    assert_replay(replay_all(stage), "198 199 200", true);
}

STAGED(the_size_limit_holds_to_the_byte)
{
    open_history(stage);
    append_many(stage, NULL, 3);
    cgw_history_limits limits = {.messages = 100, .size = (int64_t)replay_all(stage).largest_page_bytes};
    cgw_history_set_limits(stage->history, &limits);
    assert_replay(replay_all(stage), "1 2 3", true);
    append_many(stage, NULL, 1);
    assert_replay(replay_all(stage), "2 3 4", true);
    limits.size--;
    cgw_history_set_limits(stage->history, &limits);
    assert_replay(replay_all(stage), "3 4", true);
}

STAGED(the_age_limit_holds_between_ticks)
{
    stage->route.history.age_ms = 1000;
    open_history(stage);
    cgw_cursor start = stage->stored;
    append_many(stage, NULL, 2);
    stage->now_ms += 1000;
    append_many(stage, NULL, 1);
    assert_replay(replay_from(stage, start), "1 2 3", true);
    stage->now_ms++;
    assert_replay(replay_from(stage, start), "3", false);
    stage->now_ms += 1000;
    tick(stage);
    assert_replay(replay_from(stage, stage->appended), "", true);
    assert_replay(replay_all(stage), "", true);
}

STAGED(an_expired_message_is_never_replayed)
{
    stage->route.history.latest = true;
    open_history(stage);
    append(stage, (cgw_draft){.channel = "/feed/a"});
    append(stage, (cgw_draft){.channel = "/feed/b", .expires_ms = stage->now_ms + 1});
    assert_replay(replay_all(stage), "1 2", true);
    stage->now_ms++;
    assert_replay(replay_all(stage), "1", true);
    assert_replay(replay_latest(stage), "1", true);
    assert_replay(replay(stage, (cgw_read){.from = CGW_FROM_LATEST, .subscription = "/feed/b"}), "", true);
    assert_replay(replay(stage, (cgw_read){.from = CGW_FROM_LAST, .count = 1}), "1", true);
}

STAGED(only_a_cursor_from_after_a_gap_is_recovered)
{
    open_history(stage);
    cgw_cursor earlier = append_many(stage, NULL, 1);
    cgw_cursor at_the_gap = append_many(stage, NULL, 1);
    cgw_history_mark_gap(stage->history, stage->now_ms - 500); /* the clock was set back */
    cgw_cursor subscribed_since = at_the_gap;
    subscribed_since.time_ms++;
    cgw_cursor later = append_many(stage, NULL, 1);

    assert_replay(replay_from(stage, earlier), "2 3", false);
    assert_replay(replay_from(stage, at_the_gap), "3", false);
    assert_replay(replay_from(stage, subscribed_since), "3", true);
    assert_replay(replay_from(stage, later), "", true);
}

STAGED(a_foreign_cursor_replays_from_a_little_before_its_time)
{
    open_history(stage);
    append_many(stage, NULL, 2);
    stage->now_ms++;
    cgw_cursor own = append_many(stage, NULL, 2);
    own.time_ms += CGW_REPLAY_OVERLAP_MS;

    assert_replay(replay_from(stage, (cgw_cursor){own.route, own.epoch + 1, 4, own.time_ms}), "3 4", false);
    assert_replay(replay_from(stage, (cgw_cursor){own.route + 1, own.epoch, 4, own.time_ms}), "3 4", false);
    assert_replay(replay_from(stage, (cgw_cursor){own.route, own.epoch, 5, own.time_ms}), "3 4", false);
    assert_replay(replay_from(stage, (cgw_cursor){.time_ms = own.time_ms + 1}), "", false);
    assert_replay(replay_from(stage, (cgw_cursor){.time_ms = 0}), "1 2 3 4", false);
}

STAGED(each_recipient_sees_only_their_own)
{
    stage->route.recipient = "account";
    stage->route.history.latest = true;
    open_history(stage);
    const char *recipients[] = {"alice", "bob", NULL, "alice2", "", "alice", "bob"};
    for (size_t i = 0; i < 7; i++)
        append(stage, (cgw_draft){.recipient = recipients[i]});

    assert_replay(replay(stage, (cgw_read){.from = CGW_FROM_OLDEST, .user = "alice"}), "1 6", true);
    assert_replay(replay(stage, (cgw_read){.from = CGW_FROM_LAST, .count = 1, .user = "alice"}), "6", true);
    assert_replay(replay(stage, (cgw_read){.from = CGW_FROM_LATEST, .user = "alice"}), "6", true);
    assert_replay(
        replay(stage, (cgw_read){.from = CGW_FROM_LATEST, .user = "bob", .subscription = "/feed/a"}), "7",
        true);
    assert_replay(replay_all(stage), "", true);
    assert_replay(replay_latest(stage), "", true);
}

STAGED(latest_outlives_every_limit)
{
    stage->route.history = (cgw_history_limits){.messages = 2, .size = 1000, .age_ms = 10, .latest = true};
    open_history(stage);
    append_many(stage, "/feed/quiet", 2);
    append_many(stage, "/feed/busy", 98);
    stage->now_ms += 1000;

    assert_replay(replay_all(stage), "", true);
    assert_replay(replay_latest(stage), "2 100", true);
    assert_replay(replay(stage, (cgw_read){.from = CGW_FROM_LATEST, .max_bytes = 1}), "2 100", true);
    assert_replay(replay(stage, (cgw_read){.from = CGW_FROM_LATEST, .upto = 99}), "2", true);
    assert_replay(replay(stage, (cgw_read){.from = CGW_FROM_LATEST, .subscription = "/feed/quiet"}), "2",
                  true);
}

STAGED(latest_follows_a_reload)
{
    open_history(stage);
    append_many(stage, "/feed/a", 2);
    append_many(stage, "/feed/b", 2);
    assert_replay(replay_latest(stage), "", true);
    cgw_history_limits limits = stage->route.history;
    limits.latest = true;
    cgw_history_set_limits(stage->history, &limits);
    assert_replay(replay_latest(stage), "2 4", true);
    cgw_history_set_limits(stage->history, &stage->route.history);
    assert_replay(replay_latest(stage), "", true);
}

STAGED(a_pattern_with_too_many_channels_for_the_index_is_found_in_steps)
{
    open_history(stage);
    append_many(stage, "/feed/rare", 3);
    for (int i = 0; i < 3 * CGW_SLICE; i++) {
        char channel[32];
        snprintf(channel, sizeof channel, "/feed/deeper/%d", i);
        append_many(stage, channel, 1);
    }
    append_many(stage, "/feed/rare", 1);

    replayed last = replay(stage, (cgw_read){.from = CGW_FROM_LAST, .count = 3, .subscription = "/feed/*"});
    assert_replay(last, "2 3 3076", true);
    assert_in_range(last.pages, 4, 6);
    assert_replay(replay(stage, (cgw_read){.from = CGW_FROM_LAST, .count = 9, .subscription = "/feed/*"}),
                  "1 2 3 3076", true);
}

STAGED(age_goes_on_after_the_clock_has_stepped_forward_and_back)
{
    stage->route.history.age_ms = 60000;
    stage->route.history.latest = true;
    open_history(stage);
    step_clock(stage, YEAR_MS);
    cgw_cursor ahead = append_many(stage, "/feed/quiet", 1);
    step_clock(stage, -YEAR_MS);
    stage->now_ms += 1000;
    append_many(stage, NULL, 1);

    stage->now_ms += 59000;
    assert_replay(replay_all(stage), "1 2", true);
    stage->now_ms++;
    assert_replay(replay_all(stage), "2", true);
    assert_replay(replay_from(stage, ahead), "2", true);
    stage->now_ms += 1000;
    assert_replay(replay_from(stage, ahead), "", false);
    assert_replay(replay_latest(stage), "1 2", true);
}

typedef struct {
    const char *channel, *recipient;
} address;

static bool is_for(address to, const cgw_read *read, bool by_recipient)
{
    return cgw_channel_matches(read->subscription, to.channel) &&
           (to.recipient ? read->user && strcmp(read->user, to.recipient) == 0 : !by_recipient);
}

static bool is_latest(const address *sent, uint64_t sequence, uint64_t last)
{
    for (uint64_t later = sequence + 1; later <= last; later++)
        if (sent[later].channel == sent[sequence].channel &&
            sent[later].recipient == sent[sequence].recipient)
            return false;
    return true;
}

static void compare_with_a_scan(history_stage *stage, const address *sent, cgw_read read)
{
    uint64_t last = stage->appended.sequence, kept = (uint64_t)stage->route.history.messages;
    uint64_t after = last > kept && read.from != CGW_FROM_LATEST ? last - kept : 0;
    if (read.from == CGW_FROM_CURSOR && read.cursor.sequence > after)
        after = read.cursor.sequence;
    char expected[8192] = "", rest[8192];
    size_t count = 0;
    for (uint64_t at = last; at > after && (read.from != CGW_FROM_LAST || count < (size_t)read.count); at--) {
        if (!is_for(sent[at], &read, stage->route.recipient) ||
            (read.from == CGW_FROM_LATEST && !is_latest(sent, at, last)))
            continue;
        memcpy(rest, expected, sizeof rest);
        snprintf(expected, sizeof expected, "%d%s%.8000s", (int)at, count++ ? " " : "", rest);
    }
    replayed actual = replay(stage, read);
    expected[sizeof actual.sequences - 1] = '\0';
    assert_string_equal(actual.sequences, expected);
    assert_int_equal(actual.count, count);
}

static void compare_random_reads(history_stage *stage)
{
    static char *const names[] = {"/a/busy", "/a/b/c",  "/a/b", "/a/b/d", "/a/b-c",  "/a/b/c/d", "/b/a",
                                  "/a/c",    "/a/none", "/a/*", "/a/b/*", "/a/b/**", "/b/**",    "/**"};
    static char *const users[] = {NULL, "al", "alice", ""};
    enum { CHANNELS = 8, ROUNDS = 150, EACH_ROUND = 10 };
    static address sent[ROUNDS * EACH_ROUND + 1];
    stage->route.history = (cgw_history_limits){.messages = 300, .size = 1 << 20, .latest = true};
    open_history(stage);
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < EACH_ROUND; i++) {
            address to = {names[random_below(4) ? 0 : random_below(CHANNELS)], users[random_below(4)]};
            sent[append(stage, (cgw_draft){to.channel, .recipient = to.recipient}).sequence] = to;
        }
        for (cgw_read_from from = CGW_FROM_CURSOR; from <= CGW_FROM_LATEST; from++) {
            cgw_read read = {.from = from,
                             .count = 1 + random_below(9),
                             .subscription = names[random_below(CGW_COUNT(names))],
                             .user = users[random_below(4)],
                             .max_bytes = 200 << random_below(8)};
            if (from == CGW_FROM_CURSOR) {
                read.cursor = stage->appended;
                read.cursor.sequence = random_below((uint32_t)stage->appended.sequence);
            }
            compare_with_a_scan(stage, sent, read);
        }
    }
}

STAGED(the_index_finds_what_a_scan_would)
{
    compare_random_reads(stage);
}

STAGED(the_index_finds_what_a_scan_would_for_recipients)
{
    stage->route.recipient = "account";
    compare_random_reads(stage);
}

STAGED(a_page_keeps_to_its_bytes_but_holds_at_least_one)
{
    open_history(stage);
    append_many(stage, NULL, 500);
    replayed small = replay(stage, (cgw_read){.from = CGW_FROM_OLDEST, .max_bytes = 1000});
    assert_int_equal(small.count, 500);
    assert_in_range(small.largest_page_bytes, 850, 1000);
    assert_int_equal(replay(stage, (cgw_read){.from = CGW_FROM_OLDEST, .max_bytes = 1}).pages, 500);
}

/* The model is the last sequence of each channel. A durable history is also restarted at random. */
STAGED(random_use_agrees_with_a_model)
{
    enum { CHANNELS = 12, RETAINED = 5 };
    stage->route.history = (cgw_history_limits){.messages = RETAINED, .size = 1 << 20, .latest = true};
    open_history(stage);
    uint64_t last_of[CHANNELS] = {0};
    for (int round = 0; round < 100; round++) {
        char channel[16];
        uint32_t which = random_below(1 + random_below(CHANNELS));
        snprintf(channel, sizeof channel, "/feed/%u", which);
        uint64_t last = last_of[which] = append_many(stage, channel, 1 + (int)random_below(4)).sequence;
        if (stage->store && random_below(8) == 0)
            reopen_history(stage);

        cgw_buf expected = {0};
        for (uint64_t sequence = 1; sequence <= last; sequence++)
            for (int i = 0; i < CHANNELS; i++)
                if (last_of[i] == sequence)
                    cgw_buf_printf(&expected, "%s%d", expected.len ? " " : "", (int)sequence);
        assert_replay(replay_latest(stage), cgw_buf_string(&expected), true);
        assert_int_equal(replay_all(stage).count, last < RETAINED ? last : RETAINED);
        cgw_buf_free(&expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        EITHER(a_cursor_replays_what_follows_it),
        EITHER(a_cursor_ahead_of_the_worker_says_where_to_join),
        EITHER(the_count_limit_ages_a_cursor_out),
        EITHER(the_size_limit_holds_to_the_byte),
        EITHER(the_age_limit_holds_between_ticks),
        EITHER(an_expired_message_is_never_replayed),
        EITHER(only_a_cursor_from_after_a_gap_is_recovered),
        EITHER(a_foreign_cursor_replays_from_a_little_before_its_time),
        EITHER(each_recipient_sees_only_their_own),
        EITHER(latest_outlives_every_limit),
        EITHER(latest_follows_a_reload),
        EITHER(a_pattern_with_too_many_channels_for_the_index_is_found_in_steps),
        EITHER(age_goes_on_after_the_clock_has_stepped_forward_and_back),
        EITHER(the_index_finds_what_a_scan_would),
        EITHER(the_index_finds_what_a_scan_would_for_recipients),
        EITHER(a_page_keeps_to_its_bytes_but_holds_at_least_one),
        EITHER(random_use_agrees_with_a_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
