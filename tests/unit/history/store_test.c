/* What only the durable history does: restarts, refusals and a disk that fails. */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <sqlite3.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hash.h"
#include "history/stage.h"

/* While this names a folder, each file that is synced is copied there: it is the disk after a power cut. */
static const char *_Atomic platter;

static int sync_to_platter(int file)
{
    char link[32];
    char path[PATH_MAX] = "";
    struct stat facts;
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    if (platter && fstat(file, &facts) == 0 && S_ISREG(facts.st_mode) &&
        readlink(link, path, sizeof path - 1) > 0)
        copy_file(path, path_in(platter, basename(path)));
    return (int)syscall(SYS_fsync, file);
}

/* SQLite's calls come here instead of to libc. */
int fsync(int fd)
{
    return sync_to_platter(fd);
}

int fdatasync(int fildes)
{
    return sync_to_platter(fildes);
}

static void overwrite(const history_stage *stage, const char *name, off_t offset, const char *text)
{
    int file = open(path_in(stage->dir, name), O_WRONLY | O_CREAT, 0600);
    assert_int_equal(pwrite(file, text, strlen(text), offset), strlen(text));
    close(file);
}

/* Of the names and the contents of all its files, but for the log's index, which any reader makes anew. */
static uint64_t digest_of(const char *dir)
{
    uint64_t digest = 0;
    DIR *listing = opendir(dir);
    assert_non_null(listing);
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (strcmp(entry->d_name, "history.db-shm") == 0)
            continue;
        char block[4096];
        uint64_t own = cgw_hash_stable(0, cgw_text_of(entry->d_name));
        int file = open(path_in(dir, entry->d_name), O_RDONLY);
        for (ssize_t len; (len = read(file, block, sizeof block)) > 0;)
            own = cgw_hash_stable(own, (cgw_text){block, (size_t)len});
        close(file);
        digest += own;
    }
    closedir(listing);
    return digest;
}

static void assert_refused_untouched(const char *dir, const char *cause)
{
    cgw_error err;
    uint64_t before = digest_of(dir);
    assert_null(cgw_store_open(dir, &err));
    if (!strstr(err.text, cause) || !strstr(err.text, dir))
        fail_msg("expected the path and \"%s\" in: %s", cause, err.text);
    assert_int_equal(digest_of(dir), before);
}

static void fill_and_close(history_stage *stage)
{
    open_history(stage);
    append_many(stage, NULL, 300);
    close_history(stage);
}

/* Leaves the files as a crash would, with the messages still in the log. */
static void fill_and_crash(history_stage *stage)
{
    const char *names[][2] = {{"history.db", "1"}, {"history.db-wal", "2"}};
    open_history(stage);
    append_many(stage, NULL, 300);
    await_stored(stage);
    for (size_t i = 0; i < CGW_COUNT(names); i++)
        copy_file(path_in(stage->dir, names[i][0]), path_in(stage->dir, names[i][1]));
    close_history(stage);
    for (size_t i = 0; i < CGW_COUNT(names); i++)
        assert_int_equal(rename(path_in(stage->dir, names[i][1]), path_in(stage->dir, names[i][0])), 0);
}

STAGED(a_restart_keeps_messages_gaps_and_the_name)
{
    open_history(stage);
    char *name = cgw_strdup(cgw_store_instance(stage->store));
    cgw_cursor before_the_gap = append_many(stage, NULL, 1);
    cgw_history_mark_gap(stage->history, stage->now_ms);
    cgw_cursor after_the_gap = append_many(stage, NULL, 1);
    append_many(stage, NULL, 1);
    reopen_history(stage);
    append_many(stage, NULL, 1);

    assert_replay(replay_from(stage, before_the_gap), "2 3 4", false);
    assert_replay(replay_from(stage, after_the_gap), "3 4", true);
    assert_string_equal(cgw_store_instance(stage->store), name);
    free(name);
}

STAGED(what_is_stored_survives_a_power_cut)
{
    char after_the_cut[] = "/tmp/cometgw-platter-XXXXXX";
    assert_non_null(mkdtemp(after_the_cut));
    open_history(stage);
    close_history(stage);
    copy_file(path_in(stage->dir, "history.db"), path_in(after_the_cut, "history.db"));
    platter = after_the_cut;
    open_history(stage);
    cgw_cursor first = append_many(stage, NULL, 1);
    append_many(stage, NULL, 2);
    await_stored(stage);
    platter = NULL;
    close_history(stage);

    remove_tree(stage->dir);
    assert_int_equal(rename(after_the_cut, stage->dir), 0);
    open_history(stage);
    assert_replay(replay_from(stage, first), "2 3", true);
}

STAGED(a_changed_selector_is_a_gap_even_if_the_old_history_closes_late)
{
    open_history(stage);
    stage->now_ms = stage->stored.time_ms;
    cgw_cursor cursor = append_many(stage, NULL, 1);
    await_stored(stage);
    cgw_history *old = stage->history;
    stage->route.selector = "region = 'EU'";
    open_history(stage);
    cgw_cursor opening = stage->stored;
    cgw_history_close(old);
    append_many(stage, NULL, 1);

    assert_replay(replay_from(stage, cursor), "2", false);
    assert_replay(replay_from(stage, opening), "2", true);
}

STAGED(adding_recipient_hides_what_named_nobody)
{
    fill_and_close(stage);
    stage->route.recipient = "account";
    open_history(stage);
    assert_int_equal(replay(stage, (cgw_read){.from = CGW_FROM_OLDEST, .user = "alice"}).count, 0);
}

STAGED(only_retained_and_latest_rows_stay_on_disk)
{
    stage->route.history = (cgw_history_limits){.messages = 3, .size = 1 << 20, .latest = true};
    open_history(stage);
    for (int round = 0; round < 10; round++) {
        append_many(stage, "/feed/quiet", 1);
        await_stored(stage);
        append_many(stage, "/feed/busy", 10);
        await_stored(stage);
    }
    close_history(stage);
    assert_int_equal(run_sql(stage, "SELECT count(*) FROM messages"), 4);

    stage->route.history.latest = false;
    open_history(stage);
    close_history(stage);
    assert_int_equal(run_sql(stage, "SELECT count(*) FROM messages"), 3);
}

STAGED(forget_deletes_one_route)
{
    cgw_error err;
    fill_and_close(stage);
    cgw_cursor forgotten = stage->appended;
    stage->route.channel = "/other/{name}";
    fill_and_close(stage);
    stage->store = cgw_store_open(stage->dir, &err);
    assert_true(cgw_store_forget(stage->store, "/feed/{name}", &err));
    close_history(stage);
    assert_int_equal(run_sql(stage, "SELECT count(*) FROM messages"), 300);

    stage->route.channel = "/feed/{name}";
    open_history(stage);
    assert_replay(replay_from(stage, forgotten), "", false);
}

STAGED(a_full_disk_is_reported_and_nothing_is_lost)
{
    open_history(stage);
    append_many(stage, NULL, 2);
    await_stored(stage);
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){64 << 10, usual.rlim_max});
    char *large = cgw_format("\"%0200000d\"", 0);
    append(stage, (cgw_draft){.data = cgw_text_of(large)});
    free(large);
    append_many(stage, NULL, 1);
    await_stored(stage);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_non_null(stage->fault);
    assert_non_null(strstr(stage->fault, "full"));
    assert_int_equal(stage->stored.sequence, 2);

    tick(stage);
    assert_replay(replay_all(stage), "1 2 3 4", true);
    assert_null(stage->fault);
}

STAGED(a_locked_store_is_refused)
{
    open_history(stage);
    append_many(stage, NULL, 1);
    await_stored(stage);
    assert_refused_untouched(stage->dir, "locked by another cometgw");
}

STAGED(a_newer_store_is_refused)
{
    fill_and_close(stage);
    run_sql(stage, "PRAGMA user_version = 99; ALTER TABLE routes RENAME TO feeds");
    assert_refused_untouched(stage->dir, "format 99, from a newer cometgw");
}

STAGED(a_damaged_store_is_refused)
{
    fill_and_close(stage);
    overwrite(stage, "history.db", 5 * 4096, "not a page");
    assert_refused_untouched(stage->dir, "is damaged");
    assert_int_equal(truncate(path_in(stage->dir, "history.db"), 3 * 4096), 0);
    assert_refused_untouched(stage->dir, "is damaged");
    overwrite(stage, "history.db", 0, "not a database");
    assert_refused_untouched(stage->dir, "is damaged");
    assert_int_equal(truncate(path_in(stage->dir, "history.db"), 0), 0);
    assert_refused_untouched(stage->dir, "it is empty");
    run_sql(stage, "CREATE TABLE recipes (name)");
    assert_refused_untouched(stage->dir, "cometgw did not write it");
}

STAGED(a_store_that_lacks_a_table_is_refused)
{
    fill_and_close(stage);
    run_sql(stage, "DROP TABLE messages");
    assert_refused_untouched(stage->dir, "no such table");
}

STAGED(a_refusal_leaves_the_log_of_a_crash_alone)
{
    fill_and_crash(stage);
    overwrite(stage, "history.db", 0, "not a database");
    overwrite(stage, "history.db-wal", 100, "not a frame");
    assert_refused_untouched(stage->dir, "is damaged");
    overwrite(stage, "history.db-wal", 0, "not a log");
    assert_refused_untouched(stage->dir, "its log is not");
    assert_int_equal(unlink(path_in(stage->dir, "history.db")), 0);
    assert_refused_untouched(stage->dir, "only its log");
}

STAGED(a_damaged_message_is_left_out_and_not_recovered)
{
    open_history(stage);
    cgw_cursor start = stage->stored;
    append_many(stage, NULL, 4);
    close_history(stage);
    run_sql(stage,
            "UPDATE messages SET data = 'oops' WHERE sequence = 2; DELETE FROM messages WHERE sequence = 3");
    open_history(stage);
    assert_replay(replay_from(stage, start), "1 4", false);
}

STAGED(the_name_may_be_written_by_hand)
{
    overwrite(stage, "instance", 0, "\xEF\xBB\xBFgw-7 \r\n");
    open_history(stage);
    assert_string_equal(cgw_store_instance(stage->store), "gw-7");
    close_history(stage);
    overwrite(stage, "instance", 0, "two words");
    assert_refused_untouched(stage->dir, "instance is damaged");
}

STAGED(missing_folders_are_made_and_a_file_is_refused)
{
    cgw_error err;
    cgw_store *store = cgw_store_open(path_in(stage->dir, "var/lib/data/"), &err);
    assert_non_null(store);
    cgw_store_close(store);
    assert_null(cgw_store_open(path_in(stage->dir, "var/lib/data/instance"), &err));
    assert_non_null(strstr(err.text, "Not a directory"));
}

/* The first release wrote format-1/. Every later one must open it: never make it again. */
STAGED(a_store_of_format_1_opens)
{
    const char *kept = SOURCE_DIR "/tests/unit/history/format-1";
    copy_file(path_in(kept, "history.db"), path_in(stage->dir, "history.db"));
    copy_file(path_in(kept, "instance"), path_in(stage->dir, "instance"));
    stage->route.history.latest = true;
    open_history(stage);
    assert_string_equal(cgw_store_instance(stage->store), "gw-format-1");

    cgw_cursor seventh;
    assert_true(cgw_cursor_read(CGW_TEXT("94c6fde7.b351541fae2a3321.7.18bcfe56800"), &seventh));
    assert_replay(replay_from(stage, seventh), "8", true);
    assert_replay(replay(stage, (cgw_read){.from = CGW_FROM_OLDEST, .user = "alice"}), "6 7 8 10", true);
    assert_replay(replay(stage, (cgw_read){.from = CGW_FROM_LATEST, .subscription = "/feed/quiet"}), "1",
                  true);
    seventh.sequence--;
    assert_replay(replay_from(stage, seventh), "7 8", false);
}

static void copy_format_1(const history_stage *stage)
{
    copy_file(SOURCE_DIR "/tests/unit/history/format-1/history.db", path_in(stage->dir, "history.db"));
}

STAGED(cursors_of_format_1_recover_after_further_restarts)
{
    cgw_cursor seventh;
    assert_true(cgw_cursor_read(CGW_TEXT("94c6fde7.b351541fae2a3321.7.18bcfe56800"), &seventh));
    copy_format_1(stage);
    int64_t rows = run_sql(stage, "SELECT count(*) FROM messages");
    stage->route.history.latest = true;
    open_history(stage);
    close_history(stage);
    assert_int_equal(run_sql(stage, "PRAGMA user_version"), 4);
    assert_int_equal(run_sql(stage, "SELECT count(*) FROM messages"), rows);

    open_history(stage);
    append_many(stage, NULL, 1);
    reopen_history(stage);
    assert_replay(replay_from(stage, seventh), "8 11", true);
}

#define RICH_JSON                                                                  \
    "{\"channel\":\"/feed/a\",\"data\":{\"ext\":\"\\u00e9\"},\"ext\":{\"cursor\":" \
    "\"94c6fde7.b351541fae2a3321.8.18bcfe56800\",\"id\":\"m\\\"1\",\"headers\":{\"a\":1},\"binary\":{}}}"

STAGED(an_upgrade_keeps_every_part_of_a_message)
{
    uint64_t checksum = cgw_hash_stable(cgw_hash_stable(8, CGW_TEXT(RICH_JSON)), CGW_TEXT("/feed/a"));
    char *sql = cgw_format("UPDATE messages SET json = '%s', checksum = %lld WHERE sequence = 8", RICH_JSON,
                           (long long)checksum);
    copy_format_1(stage);
    run_sql(stage, sql);
    free(sql);
    open_history(stage);
    assert_string_equal(
        replay_all(stage).last,
        "94c6fde7.b351541fae2a3321.8.18bcfe56800 /feed/a {\"ext\":\"\\u00e9\"} {\"a\":1} m\"1 1");
    assert_string_equal(replay(stage, (cgw_read){.from = CGW_FROM_OLDEST, .user = "alice"}).last,
                        "94c6fde7.b351541fae2a3321.a.18bcfe56800 /feed/a 10 - - 0");
}

STAGED(an_upgrade_does_not_vouch_for_a_damaged_message)
{
    cgw_cursor seventh;
    assert_true(cgw_cursor_read(CGW_TEXT("94c6fde7.b351541fae2a3321.7.18bcfe56800"), &seventh));
    copy_format_1(stage);
    run_sql(stage, "UPDATE messages SET json = replace(json, ':8,', ':0,') WHERE sequence = 8");
    open_history(stage);
    assert_replay(replay_from(stage, seventh), "", false);
}

STAGED(an_upgrade_that_fails_leaves_format_1_whole)
{
    copy_format_1(stage);
    run_sql(stage, "ALTER TABLE routes ADD stream_ms"); /* in the way of the last statement */
    assert_refused_untouched(stage->dir, "duplicate column");

    copy_format_1(stage);
    run_sql(stage, "DROP TABLE messages"); /* found only after the last statement */
    assert_refused_untouched(stage->dir, "no such table");
}

STAGED(a_store_of_format_2_opens_whole)
{
    cgw_cursor seventh;
    assert_true(cgw_cursor_read(CGW_TEXT("94c6fde7.b351541fae2a3321.7.18bcfe56800"), &seventh));
    copy_file(SOURCE_DIR "/tests/unit/history/format-2/history.db", path_in(stage->dir, "history.db"));
    assert_int_equal(run_sql(stage, "PRAGMA user_version"), 2);
    stage->route.history.latest = true;
    open_history(stage);
    assert_replay(replay_from(stage, seventh), "8", true);
    assert_replay(replay(stage, (cgw_read){.from = CGW_FROM_OLDEST, .user = "alice"}), "6 7 8 10", true);
    assert_replay(replay(stage, (cgw_read){.from = CGW_FROM_LATEST, .subscription = "/feed/quiet"}), "1",
                  true);
}

STAGED(a_store_of_format_3_opens_whole)
{
    open_history(stage);
    cgw_cursor first = append_many(stage, NULL, 1);
    append_many(stage, NULL, 2);
    replayed before = replay_all(stage);
    close_history(stage);
    run_sql(stage, "ALTER TABLE messages DROP name; ALTER TABLE messages DROP run;"
                   "ALTER TABLE messages DROP original; PRAGMA user_version = 3");
    open_history(stage);
    assert_string_equal(replay_all(stage).last, before.last);
    append_many(stage, NULL, 1);
    assert_replay(replay_from(stage, first), "2 3 4", true);
}

STAGED(an_upgrade_lets_messages_from_a_clock_that_was_ahead_age)
{
    copy_file(SOURCE_DIR "/tests/unit/history/format-2/history.db", path_in(stage->dir, "history.db"));
    run_sql(stage, "UPDATE messages SET time_ms = 9e12");
    stage->route.history.age_ms = 60000;
    open_history(stage);
    assert_int_equal(replay_all(stage).after, 5);
    stage->now_ms += 120000;
    assert_int_equal(replay_all(stage).after, 10);
}

STAGED(age_counts_the_time_before_a_restart_and_during_it_though_the_clock_was_ahead)
{
    enum { MINUTE_MS = 60000 };
    stage->now_ms = cgw_clock_wall_ms();
    stage->route.history.age_ms = 10 * MINUTE_MS;
    open_history(stage);
    step_clock(stage, YEAR_MS);
    cgw_cursor first = append_many(stage, NULL, 1);
    stage->now_ms += 4 * MINUTE_MS;
    append_many(stage, NULL, 1);
    await_stored(stage);
    step_clock(stage, -YEAR_MS - 4 * MINUTE_MS);
    close_history(stage);
    run_sql(stage, "UPDATE routes SET wall_ms = wall_ms - 3 * 60000"); /* it was down for so long */

    open_history(stage);
    stage->now_ms += 2 * MINUTE_MS;
    assert_replay(replay_all(stage), "1 2", true);
    stage->now_ms += 2 * MINUTE_MS;
    assert_replay(replay_from(stage, first), "2", true);
    assert_replay(replay_all(stage), "2", true);
    stage->now_ms += 4 * MINUTE_MS;
    assert_replay(replay_from(stage, first), "", false);
}

STAGED(the_index_does_not_hide_a_missing_message)
{
    open_history(stage);
    cgw_cursor start = stage->stored;
    append_many(stage, "/feed/busy", 100);
    cgw_cursor missing = append_many(stage, "/feed/quiet", 1);
    append_many(stage, "/feed/busy", 100);
    append_many(stage, "/feed/quiet", 1);
    close_history(stage);
    run_sql(stage, "DELETE FROM messages WHERE sequence = 101");
    open_history(stage);
    assert_replay(replay(stage, (cgw_read){.cursor = start, .subscription = "/feed/quiet"}), "202", false);
    assert_replay(replay(stage, (cgw_read){.cursor = missing, .subscription = "/feed/quiet"}), "202", true);
}

STAGED(a_name_that_was_damaged_on_the_disk_does_not_stop_the_route_for_good)
{
    stage->route.history.messages = 1;
    open_history(stage);
    append_many(stage, "/feed/damaged", 1);
    close_history(stage);
    static char bytes[64 << 10];
    int file = open(path_in(stage->dir, "history.db"), O_RDONLY);
    ssize_t len = read(file, bytes, sizeof bytes);
    close(file);
    /* The row and the index each have a copy, and this changes only one. */
    overwrite(stage, "history.db", (char *)memmem(bytes, (size_t)len, "damaged", 7) - bytes, "D");

    open_history(stage);
    for (int i = 0; i < 3; i++) {
        append_many(stage, NULL, 1);
        for (int tries = 0; tries < 100 && stage->stored.sequence < stage->appended.sequence; tries++) {
            tick(stage);
            await_stored(stage);
        }
    }
    assert_replay(replay_all(stage), "4", true);
}

static void assert_refused(const history_stage *stage, const char *cause)
{
    cgw_error err;
    assert_null(cgw_store_open(stage->dir, &err));
    if (!strstr(err.text, cause))
        fail_msg("expected \"%s\" in: %s", cause, err.text);
}

STAGED(a_file_that_cannot_be_made_or_read_is_named_and_a_later_start_works)
{
    assert_int_equal(mkdir(path_in(stage->dir, "history.db.new"), 0700), 0);
    assert_refused(stage, "cannot create");
    assert_int_equal(rmdir(path_in(stage->dir, "history.db.new")), 0);

    assert_int_equal(symlink("history.db", path_in(stage->dir, "history.db")), 0);
    assert_refused(stage, "cannot read");
    assert_int_equal(unlink(path_in(stage->dir, "history.db")), 0);

    struct rlimit usual;
    cgw_error err;
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){5000, usual.rlim_max});
    cgw_store *store = cgw_store_open(stage->dir, &err);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_null(store);
    assert_non_null(strstr(err.text, "full"));

    open_history(stage);
    append_many(stage, NULL, 1);
    assert_replay(replay_all(stage), "1", true);
}

STAGED(a_store_that_another_program_has_open_is_refused)
{
    sqlite3 *other = NULL;
    fill_and_close(stage);
    assert_int_equal(sqlite3_open(path_in(stage->dir, "history.db"), &other), SQLITE_OK);
    assert_int_equal(sqlite3_exec(other, "BEGIN EXCLUSIVE", NULL, NULL, NULL), SQLITE_OK);
    assert_refused(stage, "locked by another process");
    sqlite3_close(other);
}

STAGED(a_forget_that_fails_midway_says_so_and_deletes_nothing)
{
    cgw_error err;
    fill_and_close(stage);
    run_sql(stage, "CREATE TRIGGER fault BEFORE DELETE ON messages BEGIN SELECT raise(FAIL, 'a fault'); END");
    stage->store = cgw_store_open(stage->dir, &err);
    assert_false(cgw_store_forget(stage->store, stage->route.channel, &err));
    assert_non_null(strstr(err.text, "a fault"));
    close_history(stage);
    assert_int_equal(run_sql(stage, "SELECT count(*) FROM routes, messages"), 300);
}

STAGED(a_read_that_was_meant_for_a_longer_history_is_not_recovered)
{
    open_history(stage);
    append_many(stage, NULL, 2);
    assert_replay(replay(stage, (cgw_read){.from = CGW_FROM_OLDEST, .upto = 3}), "", false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DURABLE(a_restart_keeps_messages_gaps_and_the_name),
        DURABLE(what_is_stored_survives_a_power_cut),
        DURABLE(a_changed_selector_is_a_gap_even_if_the_old_history_closes_late),
        DURABLE(adding_recipient_hides_what_named_nobody),
        DURABLE(only_retained_and_latest_rows_stay_on_disk),
        DURABLE(forget_deletes_one_route),
        DURABLE(a_full_disk_is_reported_and_nothing_is_lost),
        DURABLE(a_locked_store_is_refused),
        DURABLE(a_newer_store_is_refused),
        DURABLE(a_damaged_store_is_refused),
        DURABLE(a_store_that_lacks_a_table_is_refused),
        DURABLE(a_refusal_leaves_the_log_of_a_crash_alone),
        DURABLE(a_damaged_message_is_left_out_and_not_recovered),
        DURABLE(the_name_may_be_written_by_hand),
        DURABLE(missing_folders_are_made_and_a_file_is_refused),
        DURABLE(a_store_of_format_1_opens),
        DURABLE(cursors_of_format_1_recover_after_further_restarts),
        DURABLE(an_upgrade_keeps_every_part_of_a_message),
        DURABLE(an_upgrade_does_not_vouch_for_a_damaged_message),
        DURABLE(an_upgrade_that_fails_leaves_format_1_whole),
        DURABLE(a_store_of_format_2_opens_whole),
        DURABLE(a_store_of_format_3_opens_whole),
        DURABLE(an_upgrade_lets_messages_from_a_clock_that_was_ahead_age),
        DURABLE(age_counts_the_time_before_a_restart_and_during_it_though_the_clock_was_ahead),
        DURABLE(the_index_does_not_hide_a_missing_message),
        DURABLE(a_name_that_was_damaged_on_the_disk_does_not_stop_the_route_for_good),
        DURABLE(a_file_that_cannot_be_made_or_read_is_named_and_a_later_start_works),
        DURABLE(a_store_that_another_program_has_open_is_refused),
        DURABLE(a_forget_that_fails_midway_says_so_and_deletes_nothing),
        DURABLE(a_read_that_was_meant_for_a_longer_history_is_not_recovered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
