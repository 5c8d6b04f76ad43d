#include "history/store_writer.h"

#include "base/clock.h"
#include "history/replay.h"

/* How long replays may keep new messages waiting. */
enum { READING_TURN_MS = 10 };

static void report(cgw_durable_history *durable, const char *fault)
{
    bool is_news = !fault || !durable->faulted;
    durable->faulted = fault != NULL;
    if (is_news && !durable->closed)
        cgw_retention_report(&durable->table.retention, durable->history.ipc, durable->history.route_id,
                             fault);
}

static void load(cgw_store_writer *writer, cgw_durable_history *durable)
{
    bool loaded = cgw_table_load(&durable->table);
    if (loaded)
        durable->state = CGW_DURABLE_HISTORY_OPEN;
    report(durable, loaded ? NULL : writer->db.fault.text);
}

static void conclude(cgw_store_writer *writer, cgw_durable_history *durable, bool committed)
{
    bool awaited = durable->table.pending_count > 0;
    if (committed)
        cgw_table_committed(&durable->table);
    if (awaited)
        report(durable, committed ? NULL : writer->db.fault.text);
    cgw_retention_trim(&durable->table.retention, 0);
}

static void commit(cgw_store_writer *writer)
{
    bool ok = cgw_database_begin(&writer->db);
    CGW_LIST_EACH (link, &writer->histories) {
        cgw_durable_history *durable = CGW_OWNER(link, cgw_durable_history, link);
        durable->writing =
            durable->state == CGW_DURABLE_HISTORY_OPEN && cgw_table_has_changes(&durable->table);
        if (durable->writing && ok)
            ok = cgw_table_write(&durable->table);
    }
    ok = cgw_database_finish(&writer->db, ok);
    cgw_database_begin(&writer->db); /* for the reads until the next commit, which also work without it */
    CGW_LIST_EACH (link, &writer->histories) {
        cgw_durable_history *durable = CGW_OWNER(link, cgw_durable_history, link);
        if (durable->writing)
            conclude(writer, durable, ok);
    }
    writer->due = false;
    writer->stalled = !ok;
}

/* False if the read needs another turn; otherwise the job is gone. */
static bool answer(cgw_job *job)
{
    cgw_durable_history *durable = job->durable;
    if (durable->state != CGW_DURABLE_HISTORY_OPEN)
        cgw_replay_give_up(durable->history.ipc, job->read);
    else if (!cgw_replay_answer(&durable->table.retention, durable->history.ipc, job->read, job->now_ms))
        return false;
    cgw_list_remove(&job->link);
    free(job);
    return true;
}

static void retire(cgw_store_writer *writer, cgw_durable_history *durable)
{
    commit(writer);
    CGW_LIST_EACH (link, &writer->reads) {
        cgw_job *job = CGW_OWNER(link, cgw_job, link);
        for (bool waiting = job->durable == durable; waiting;)
            waiting = !answer(job);
    }
    durable->state = CGW_DURABLE_HISTORY_RETIRED;
}

static void open_durable(cgw_store_writer *writer, cgw_durable_history *durable)
{
    CGW_LIST_EACH (link, &writer->histories) {
        cgw_durable_history *other = CGW_OWNER(link, cgw_durable_history, link);
        if (other->table.id == durable->table.id)
            retire(writer, other);
    }
    cgw_list_append(&writer->histories, &durable->link);
    load(writer, durable);
}

static void close_durable(cgw_store_writer *writer, cgw_durable_history *durable)
{
    retire(writer, durable);
    cgw_list_remove(&durable->link);
    cgw_table_free(&durable->table);
    free(durable);
}

static void tick(cgw_store_writer *writer, cgw_durable_history *durable, int64_t now_ms)
{
    if (durable->state == CGW_DURABLE_HISTORY_UNREAD)
        load(writer, durable);
    if (durable->state == CGW_DURABLE_HISTORY_OPEN)
        cgw_retention_trim(&durable->table.retention, now_ms);
    writer->stalled = false;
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

static void append(cgw_store_writer *writer, const cgw_job *job)
{
    cgw_table_set_checkpoint(&job->durable->table, &job->append.checkpoint);
    if (!job->append.message)
        return;
    cgw_table_append(&job->durable->table, job->append.message);
    if (writer->stalled)
        report(job->durable, writer->db.fault.text);
}

void cgw_store_writer_take(cgw_store_writer *writer, cgw_job *job)
{
    cgw_durable_history *durable = job->durable;
    switch (job->kind) {
    case CGW_JOB_READ:
        cgw_list_append(&writer->reads, &job->link);
        return;
    case CGW_JOB_OPEN:
        open_durable(writer, durable);
        break;
    case CGW_JOB_CLOSE:
        close_durable(writer, durable);
        break;
    case CGW_JOB_SET_LIMITS:
        cgw_retention_set_limits(&durable->table.retention, &job->limits);
        break;
    case CGW_JOB_APPEND:
        append(writer, job);
        break;
    case CGW_JOB_MARK_GAP:
        cgw_table_mark_gap(&durable->table, job->now_ms);
        break;
    case CGW_JOB_TICK:
        tick(writer, durable, job->now_ms);
        break;
    case CGW_JOB_FORGET:
        forget(&writer->db, job->forgetting);
        break;
    case CGW_JOB_MARK_STORED_GAP:
        mark_stored_gap(&writer->db, job->channel_template);
        break;
    }
    writer->due = true;
    free(job);
}

bool cgw_store_writer_work(cgw_store_writer *writer)
{
    if (writer->due && !writer->stalled)
        commit(writer);
    int64_t end_ms = cgw_clock_ms() + READING_TURN_MS;
    while (!cgw_list_is_empty(&writer->reads) && cgw_clock_ms() < end_ms) {
        cgw_job *job = CGW_OWNER(cgw_list_shift(&writer->reads), cgw_job, link);
        if (!answer(job))
            cgw_list_append(&writer->reads, &job->link);
    }
    return !cgw_list_is_empty(&writer->reads);
}
