/* What long work costs, and who waits for it. Work is counted, never timed: SQLite's steps, and the slices of
 * a history in memory. */
#include <sqlite3.h>
#include <stdio.h>

#include "history/retention.h"
#include "history/stage.h"
#include "ipc/store_router.h"

enum { MANY = 20000, READS = 1000 };

static _Atomic int64_t steps, most_changes;
static int64_t changes_so_far;
static atomic_bool holding;
static bool unwatched; /* the next connection is the test's own */
static sem_t held, let_go;

static int count_step(void *unused)
{
    (void)unused;
    steps++;
    if (atomic_exchange(&holding, false)) {
        sem_post(&held);
        sem_wait(&let_go);
    }
    return 0;
}

static int count_changes(void *connection)
{
    int64_t changes = sqlite3_total_changes(connection) - changes_so_far;
    changes_so_far += changes;
    most_changes = changes > most_changes ? changes : most_changes;
    return 0;
}

static int watch(sqlite3 *connection, char **error, const sqlite3_api_routines *api)
{
    (void)error, (void)api;
    if (unwatched)
        return SQLITE_OK;
    changes_so_far = 0;
    sqlite3_progress_handler(connection, 1, count_step, NULL);
    sqlite3_commit_hook(connection, count_changes, connection);
    return SQLITE_OK;
}

/* Stops the store's thread, if there is one, as a slow disk would. It then finds all that came meanwhile. */
static void hold_store(history_stage *stage)
{
    await_stored(stage);
    if (!stage->store)
        return;
    holding = true;
    cgw_history_append(stage->history, NULL, &stage->checkpoint);
    sem_wait(&held);
}

static void release_store(const history_stage *stage)
{
    if (stage->store)
        sem_post(&let_go);
}

/* Between two quiet messages, `count` for other channels, and for other users of the same channel. */
static cgw_cursor bury_quiet_messages(history_stage *stage, int count)
{
    cgw_draft quiet = {"/feed/quiet/a", .recipient = stage->route.recipient ? "alice" : NULL};
    cgw_cursor start = stage->appended;
    append(stage, quiet);
    for (int i = 0; i < count; i++) {
        char name[32];
        snprintf(name, sizeof name, "/feed/%d", i / 4);
        append(stage, quiet.recipient ? (cgw_draft){quiet.channel, .recipient = name} : (cgw_draft){name});
    }
    append(stage, quiet);
    await_stored(stage);
    return start;
}

static int64_t cost_of_quiet_replays(history_stage *stage, int count)
{
    static char *const names[] = {"/feed/quiet/a", "/feed/quiet/*", "/feed/quiet/**"};
    stage->route.history.latest = true;
    open_history(stage);
    cgw_cursor start = bury_quiet_messages(stage, count);
    steps = 0;
    stage->slices = 0;
    for (size_t i = 0; i < CGW_COUNT(names); i++)
        for (cgw_read_from from = CGW_FROM_CURSOR; from <= CGW_FROM_LATEST; from++) {
            cgw_read read = {.from = from, .count = 5, .subscription = names[i], .user = "alice"};
            read.cursor = from == CGW_FROM_CURSOR ? start : (cgw_cursor){0};
            replayed result = replay(stage, read);
            assert_int_equal(result.count, from == CGW_FROM_LATEST ? 1 : 2);
            assert_int_equal(result.pages, 1);
        }
    int64_t cost = stage->store ? steps : (int64_t)stage->slices;
    close_history(stage);
    return cost;
}

static void compare_costs(history_stage *stage)
{
    int64_t in_few = cost_of_quiet_replays(stage, MANY / 10);
    stage->route.channel = "/feed/**";
    assert_in_range(cost_of_quiet_replays(stage, MANY), 0, 2 * in_few);
}

STAGED(a_quiet_channel_costs_no_more_in_a_longer_history)
{
    compare_costs(stage);
}

STAGED(a_quiet_recipient_costs_no_more_in_a_longer_history)
{
    stage->route.recipient = "account";
    compare_costs(stage);
}

/* It has too many channels under its prefix for the index, and matches none. */
static const cgw_read long_read = {.from = CGW_FROM_LAST, .count = 1, .subscription = "/*", .session = 1};

static void begin_long_reads(history_stage *stage)
{
    open_history(stage);
    bury_quiet_messages(stage, 3 * CGW_SLICE);
    hold_store(stage);
    for (uint64_t ticket = 1; ticket <= READS; ticket++)
        ask(stage, ticket, long_read);
}

static void free_events(cgw_event *events)
{
    for (cgw_event *next; events; events = next) {
        next = events->next;
        cgw_event_free(events);
    }
}

STAGED(a_thousand_reads_of_one_session_do_not_starve_that_of_another)
{
    begin_long_reads(stage);
    cgw_read other = long_read;
    other.session = 2;
    ask(stage, READS + 1, other);
    release_store(stage);
    cgw_event *pages = await_pages(stage);
    assert_int_equal(((cgw_router_event *)pages)->id, READS + 1);
    free_events(pages);
}

static void assert_all_cancelled(history_stage *stage)
{
    for (uint64_t ticket = 1; ticket <= READS; ticket++)
        cgw_history_cancel_read(stage->history, (cgw_read_ticket){ticket, 0});
    release_store(stage);
    assert_replay(replay(stage, long_read), "", true); /* whose page must be the only one */
    close_history(stage);
    assert_null(cgw_mailbox_take_all(stage->ipc->workers[0]));
}

STAGED(cancelled_reads_get_no_page)
{
    begin_long_reads(stage);
    assert_all_cancelled(stage);
}

STAGED(reads_are_cancelled_after_the_store_has_begun_them)
{
    begin_long_reads(stage);
    release_store(stage);
    append_many(stage, NULL, 1);
    hold_store(stage);
    assert_all_cancelled(stage);
}

STAGED(closing_gives_up_the_reads_that_wait)
{
    begin_long_reads(stage);
    steps = 0;
    cgw_history_close(stage->history);
    stage->history = NULL;
    release_store(stage);
    close_history(stage);
    assert_in_range(steps, 0, READS);
    size_t count = 0;
    CGW_MAILBOX_EACH (page, stage->ipc->workers[0]) {
        count += !((cgw_router_event *)page)->page.recovered;
        cgw_event_free(page);
    }
    assert_int_equal(count, READS);
}

STAGED(a_lower_limit_is_reached_in_slices)
{
    open_history(stage);
    append_many(stage, NULL, MANY);
    await_stored(stage);
    most_changes = 0;
    stage->slices = 0;
    cgw_history_set_limits(stage->history, &(cgw_history_limits){.messages = 1, .size = 1000});
    assert_int_equal(replay_all(stage).count, 1);
    if (!stage->store) {
        assert_true(stage->slices >= MANY / CGW_SLICE / 2);
        return;
    }
    unwatched = true;
    while (run_sql(stage, "PRAGMA busy_timeout = 9000; SELECT count(*) FROM messages") > 1)
        continue; /* it needs neither a tick nor a message to go on */
    unwatched = false;
    assert_in_range(most_changes, 1, CGW_SLICE + 10);
}

STAGED(latest_is_whole_though_messages_come_and_go_while_it_is_gathered)
{
    open_history(stage);
    append_many(stage, "/feed/first", 1);
    append_many(stage, "/feed/busy", 3 * CGW_SLICE);
    append_many(stage, "/feed/later", 1);
    hold_store(stage);
    cgw_history_set_limits(stage->history,
                           &(cgw_history_limits){.messages = 1, .size = 1000, .latest = true});
    append_many(stage, "/feed/new", 2);
    release_store(stage);
    assert_replay(replay_latest(stage), "1 3073 3074 3076", true);
}

STAGED(a_write_does_not_wait_while_another_history_opens)
{
    open_history(stage);
    append_many(stage, NULL, 3 * CGW_SLICE);
    close_history(stage);
    cgw_route long_one = stage->route;
    long_one.id++;
    stage->route.channel = "/other";
    open_history(stage);
    hold_store(stage);
    cgw_history *opening = cgw_history_open(stage->ipc, stage->store, &long_one);
    append_many(stage, "/other", 1);
    release_store(stage);

    cgw_event *events = await_store_events(stage);
    assert_int_equal(((cgw_store_event *)events)->route, stage->route.id);
    free_events(events);
    cgw_history_close(opening);
}

int main(void)
{
    sem_init(&held, 0, 0);
    sem_init(&let_go, 0, 0);
    sqlite3_auto_extension((void (*)(void))watch);
    const struct CMUnitTest tests[] = {
        EITHER(a_quiet_channel_costs_no_more_in_a_longer_history),
        EITHER(a_quiet_recipient_costs_no_more_in_a_longer_history),
        EITHER(a_thousand_reads_of_one_session_do_not_starve_that_of_another),
        EITHER(cancelled_reads_get_no_page),
        DURABLE(reads_are_cancelled_after_the_store_has_begun_them),
        EITHER(closing_gives_up_the_reads_that_wait),
        EITHER(a_lower_limit_is_reached_in_slices),
        EITHER(latest_is_whole_though_messages_come_and_go_while_it_is_gathered),
        DURABLE(a_write_does_not_wait_while_another_history_opens),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
