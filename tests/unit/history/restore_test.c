/* A store that goes back in time: plain copies, backups, and the epochs that tell them from restarts. */
#include <dirent.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "history/backup.h"
#include "history/epochs.h"
#include "history/stage.h"

static const char *const files[] = {"history.db", "history.db-wal", "instance"};

/* Copies the files that are there, and removes the others. */
static void copy_store(const char *from, const char *to)
{
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        unlink(path_in(to, files[i]));
        if (access(path_in(from, files[i]), F_OK) == 0)
            copy_file(path_in(from, files[i]), path_in(to, files[i]));
    }
}

static const char *copy_of(const history_stage *stage)
{
    static char path[128];
    snprintf(path, sizeof path, "%s/copy", stage->dir);
    return path;
}

static void take_plain_copy(const history_stage *stage)
{
    assert_int_equal(mkdir(copy_of(stage), 0700), 0);
    copy_store(stage->dir, copy_of(stage));
}

static void take_backup(const history_stage *stage)
{
    cgw_error err;
    if (!cgw_backup_make(stage->dir, NULL, copy_of(stage), &err))
        fail_msg("%s", err.text);
}

static void restore(history_stage *stage)
{
    close_history(stage);
    copy_store(copy_of(stage), stage->dir);
    open_history(stage);
}

static void assert_never_recovered(history_stage *stage, cgw_cursor cursor)
{
    for (int restarts = 0; restarts < 3; restarts++) {
        assert_false(replay_from(stage, cursor).recovered);
        cgw_cursor since = append_many(stage, NULL, 10);
        assert_false(replay_from(stage, cursor).recovered);
        reopen_history(stage);
        assert_replay(replay_from(stage, since), "", true);
    }
}

STAGED(a_copy_of_a_stopped_store_knows_no_later_cursor)
{
    open_history(stage);
    append_many(stage, NULL, 3);
    close_history(stage);
    take_plain_copy(stage);
    open_history(stage);
    cgw_cursor opening = stage->stored;
    cgw_cursor lost = append_many(stage, NULL, 2);

    restore(stage);
    assert_never_recovered(stage, lost);
    assert_never_recovered(stage, opening);
}

STAGED(a_snapshot_of_a_running_store_knows_no_later_cursor)
{
    open_history(stage);
    append_many(stage, NULL, 3);
    await_stored(stage);
    take_plain_copy(stage);
    cgw_cursor lost = append_many(stage, NULL, 1);

    restore(stage);
    assert_never_recovered(stage, lost);
}

STAGED(one_copy_restored_twice_has_two_futures)
{
    open_history(stage);
    close_history(stage);
    take_plain_copy(stage);
    restore(stage);
    cgw_cursor lost = append_many(stage, NULL, 1);

    restore(stage);
    assert_never_recovered(stage, lost);
}

STAGED(a_backup_has_the_messages_the_name_and_a_gap)
{
    open_history(stage);
    char name[65];
    snprintf(name, sizeof name, "%s", cgw_store_instance(stage->store));
    cgw_cursor first = append_many(stage, NULL, 1);
    cgw_cursor last = append_many(stage, NULL, 2);
    await_stored(stage);
    take_backup(stage);
    cgw_cursor lost = append_many(stage, NULL, 1);
    assert_replay(replay_from(stage, first), "2 3 4", true);

    restore(stage);
    assert_string_equal(cgw_store_instance(stage->store), name);
    assert_replay(replay_from(stage, stage->stored), "", true);
    assert_replay(replay_from(stage, first), "2 3", false);
    assert_never_recovered(stage, last);
    assert_never_recovered(stage, lost);
}

STAGED(a_backup_leaves_format_1_as_it_is)
{
    copy_store(SOURCE_DIR "/tests/unit/history/format-1", stage->dir);
    take_backup(stage);
    assert_int_equal(run_sql(stage, "PRAGMA user_version"), 1);
    copy_store(copy_of(stage), stage->dir);
    assert_int_equal(run_sql(stage, "PRAGMA user_version"), 1);
    open_history(stage);
    assert_replay(replay_all(stage), "6 7 8", true);
}

static size_t count_entries(const char *dir)
{
    size_t count = 0;
    DIR *listing = opendir(dir);
    assert_non_null(listing);
    while (readdir(listing))
        count++;
    closedir(listing);
    return count;
}

STAGED(a_backup_onto_a_full_disk_leaves_nothing_behind)
{
    open_history(stage);
    append_many(stage, NULL, 2000);
    close_history(stage);
    size_t entries = count_entries(stage->dir);
    struct rlimit usual;
    cgw_error err;
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){64 << 10, usual.rlim_max});
    bool made = cgw_backup_make(stage->dir, NULL, copy_of(stage), &err);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_false(made);
    assert_non_null(strstr(err.text, "cannot copy"));
    assert_int_equal(count_entries(stage->dir), entries);
}

/* The stage's messages are an hour ahead of the clock that a history opens by. */
STAGED(a_gap_after_a_restart_counts_though_the_clock_was_set_back)
{
    open_history(stage);
    cgw_cursor before = append_many(stage, NULL, 1);
    reopen_history(stage);
    cgw_history_mark_gap(stage->history, stage->stored.time_ms);
    assert_never_recovered(stage, before);
}

STAGED(the_checkpoint_is_kept_with_or_without_a_message)
{
    open_history(stage);
    stage->checkpoint = (cgw_checkpoint){UINT64_MAX, {CGW_STREAM_AT, 41, UINT64_MAX - 1, 1234}};
    append_many(stage, NULL, 1);
    reopen_history(stage);
    assert_int_equal(stage->checkpoint.source, UINT64_MAX);
    assert_int_equal(stage->checkpoint.stream.kind, CGW_STREAM_AT);
    assert_int_equal(stage->checkpoint.stream.offset, 41);
    assert_int_equal(stage->checkpoint.stream.digest, UINT64_MAX - 1);
    assert_int_equal(stage->checkpoint.stream.time_ms, 1234);

    cgw_history_append(stage->history, NULL, &(cgw_checkpoint){.stream = {CGW_STREAM_AT, .offset = 42}});
    reopen_history(stage);
    assert_int_equal(stage->checkpoint.stream.offset, 42);
}

static void only_the_newest_epochs_are_kept(void **state)
{
    (void)state;
    cgw_epochs epochs = {0};
    for (uint64_t id = 1; id <= CGW_EPOCHS_MAX + 1; id++)
        cgw_epochs_add(&epochs, (cgw_epoch){.id = id, .last = 5});
    assert_int_equal(epochs.count, CGW_EPOCHS_MAX);
    assert_null(cgw_epochs_find(&epochs, &(cgw_cursor){.epoch = 1, .sequence = 5}));
    assert_non_null(cgw_epochs_find(&epochs, &(cgw_cursor){.epoch = 2, .sequence = 5}));
    assert_null(cgw_epochs_find(&epochs, &(cgw_cursor){.epoch = 2, .sequence = 6}));
    cgw_epochs_clear(&epochs);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DURABLE(a_copy_of_a_stopped_store_knows_no_later_cursor),
        DURABLE(a_snapshot_of_a_running_store_knows_no_later_cursor),
        DURABLE(one_copy_restored_twice_has_two_futures),
        DURABLE(a_backup_has_the_messages_the_name_and_a_gap),
        DURABLE(a_backup_leaves_format_1_as_it_is),
        DURABLE(a_backup_onto_a_full_disk_leaves_nothing_behind),
        DURABLE(a_gap_after_a_restart_counts_though_the_clock_was_set_back),
        DURABLE(the_checkpoint_is_kept_with_or_without_a_message),
        cmocka_unit_test(only_the_newest_epochs_are_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
