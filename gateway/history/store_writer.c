#include "history/store_writer.h"

#include "base/clock.h"
#include "history/replay.h"

/* How long replays may keep new messages waiting. */
enum { READING_TURN_MS = 10 };

static void report(cgw_shelf *shelf, const char *fault)
{
    bool is_news = !fault || !shelf->faulted;
    shelf->faulted = fault != NULL;
    if (is_news && !shelf->closed)
        cgw_ledger_report(&shelf->table.ledger, shelf->history.post, shelf->history.route_id, fault);
}

static void load(cgw_clerk *clerk, cgw_shelf *shelf)
{
    bool loaded = cgw_table_load(&shelf->table);
    if (loaded)
        shelf->state = CGW_SHELF_OPEN;
    report(shelf, loaded ? NULL : clerk->db.fault.text);
}

static void conclude(cgw_clerk *clerk, cgw_shelf *shelf, bool committed)
{
    bool awaited = shelf->table.pending_count > 0;
    if (committed)
        cgw_table_committed(&shelf->table);
    if (awaited)
        report(shelf, committed ? NULL : clerk->db.fault.text);
    cgw_ledger_trim(&shelf->table.ledger, 0);
}

static void commit(cgw_clerk *clerk)
{
    bool ok = cgw_database_begin(&clerk->db);
    CGW_LIST_EACH (link, &clerk->shelves) {
        cgw_shelf *shelf = CGW_OWNER(link, cgw_shelf, link);
        shelf->writing = shelf->state == CGW_SHELF_OPEN && cgw_table_has_changes(&shelf->table);
        if (shelf->writing && ok)
            ok = cgw_table_write(&shelf->table);
    }
    ok = cgw_database_finish(&clerk->db, ok);
    cgw_database_begin(&clerk->db); /* for the reads until the next commit, which also work without it */
    CGW_LIST_EACH (link, &clerk->shelves) {
        cgw_shelf *shelf = CGW_OWNER(link, cgw_shelf, link);
        if (shelf->writing)
            conclude(clerk, shelf, ok);
    }
    clerk->due = false;
    clerk->stalled = !ok;
}

/* False if the read needs another turn; otherwise the job is gone. */
static bool answer(cgw_job *job)
{
    cgw_shelf *shelf = job->shelf;
    if (shelf->state != CGW_SHELF_OPEN)
        cgw_replay_give_up(shelf->history.post, job->read);
    else if (!cgw_replay_answer(&shelf->table.ledger, shelf->history.post, job->read, job->now_ms))
        return false;
    cgw_list_remove(&job->link);
    free(job);
    return true;
}

static void retire(cgw_clerk *clerk, cgw_shelf *shelf)
{
    commit(clerk);
    CGW_LIST_EACH (link, &clerk->reads) {
        cgw_job *job = CGW_OWNER(link, cgw_job, link);
        for (bool waiting = job->shelf == shelf; waiting;)
            waiting = !answer(job);
    }
    shelf->state = CGW_SHELF_RETIRED;
}

static void open_shelf(cgw_clerk *clerk, cgw_shelf *shelf)
{
    CGW_LIST_EACH (link, &clerk->shelves) {
        cgw_shelf *other = CGW_OWNER(link, cgw_shelf, link);
        if (other->table.id == shelf->table.id)
            retire(clerk, other);
    }
    cgw_list_append(&clerk->shelves, &shelf->link);
    load(clerk, shelf);
}

static void close_shelf(cgw_clerk *clerk, cgw_shelf *shelf)
{
    retire(clerk, shelf);
    cgw_list_remove(&shelf->link);
    cgw_table_free(&shelf->table);
    free(shelf);
}

static void tick(cgw_clerk *clerk, cgw_shelf *shelf, int64_t now_ms)
{
    if (shelf->state == CGW_SHELF_UNREAD)
        load(clerk, shelf);
    if (shelf->state == CGW_SHELF_OPEN)
        cgw_ledger_trim(&shelf->table.ledger, now_ms);
    clerk->stalled = false;
}

static void forget(cgw_database *db, cgw_forgetting *forgetting)
{
    bool ok = cgw_database_begin(db) && cgw_table_delete(db, forgetting->channel_template);
    forgetting->ok = cgw_database_finish(db, ok);
    if (!forgetting->ok)
        *forgetting->err = db->fault;
    sem_post(&forgetting->done);
}

static void mark_stored_gap(cgw_database *db, char *channel_template)
{
    if (!cgw_database_finish(db, cgw_database_begin(db) && cgw_table_mark_stored_gap(db, channel_template)))
        cgw_log(CGW_LOG_ERROR, "route %s: cannot note the gap in its former history: %s", channel_template,
                db->fault.text);
    free(channel_template);
}

static void append(cgw_clerk *clerk, const cgw_job *job)
{
    cgw_table_set_checkpoint(&job->shelf->table, &job->append.checkpoint);
    if (!job->append.message)
        return;
    cgw_table_append(&job->shelf->table, job->append.message);
    if (clerk->stalled)
        report(job->shelf, clerk->db.fault.text);
}

void cgw_clerk_take(cgw_clerk *clerk, cgw_job *job)
{
    cgw_shelf *shelf = job->shelf;
    switch (job->kind) {
    case CGW_JOB_READ:
        cgw_list_append(&clerk->reads, &job->link);
        return;
    case CGW_JOB_OPEN:
        open_shelf(clerk, shelf);
        break;
    case CGW_JOB_CLOSE:
        close_shelf(clerk, shelf);
        break;
    case CGW_JOB_SET_LIMITS:
        cgw_ledger_set_limits(&shelf->table.ledger, &job->limits);
        break;
    case CGW_JOB_APPEND:
        append(clerk, job);
        break;
    case CGW_JOB_MARK_GAP:
        cgw_table_mark_gap(&shelf->table, job->now_ms);
        break;
    case CGW_JOB_TICK:
        tick(clerk, shelf, job->now_ms);
        break;
    case CGW_JOB_FORGET:
        forget(&clerk->db, job->forgetting);
        break;
    case CGW_JOB_MARK_STORED_GAP:
        mark_stored_gap(&clerk->db, job->channel_template);
        break;
    }
    clerk->due = true;
    free(job);
}

bool cgw_clerk_work(cgw_clerk *clerk)
{
    if (clerk->due && !clerk->stalled)
        commit(clerk);
    int64_t end_ms = cgw_clock_ms() + READING_TURN_MS;
    while (!cgw_list_is_empty(&clerk->reads) && cgw_clock_ms() < end_ms) {
        cgw_job *job = CGW_OWNER(cgw_list_shift(&clerk->reads), cgw_job, link);
        if (!answer(job))
            cgw_list_append(&clerk->reads, &job->link);
    }
    return !cgw_list_is_empty(&clerk->reads);
}
