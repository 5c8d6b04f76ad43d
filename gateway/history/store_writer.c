#include "history/store_writer.h"

#include "base/clock.h"
#include "history/replay.h"
#include "ipc/store_router.h"

/* How long replays may keep new messages waiting. */
enum { READING_TURN_MS = 10 };

static void report(cgw_durable_history *durable, const char *fault)
{
    bool is_news = !fault || !durable->faulted;
    durable->faulted = fault != NULL;
    const cgw_retention *kept = &durable->table.retention;
    if (is_news && !durable->closed)
        cgw_mailbox_post(
            durable->history.ipc->router,
            CGW_NEW_STORE_EVENT(durable->history.route_id, kept->last, kept->checkpoint, cgw_strdup(fault)));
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
    CGW_LIST_EACH (cgw_durable_history, durable, &writer->histories, link) {
        durable->writing =
            durable->state == CGW_DURABLE_HISTORY_OPEN && cgw_table_has_changes(&durable->table);
        if (durable->writing && ok)
            ok = cgw_table_write(&durable->table);
    }
    ok = cgw_database_finish(&writer->db, ok);
    cgw_database_begin(&writer->db); /* for the reads until the next commit, which also work without it */
    CGW_LIST_EACH (cgw_durable_history, durable, &writer->histories, link)
        if (durable->writing)
            conclude(writer, durable, ok);
    writer->due = false;
    writer->stalled = !ok;
}

/* False if the read needs another turn; otherwise the job is gone. */
static bool answer(cgw_job *job)
{
    cgw_durable_history *durable = (cgw_durable_history *)job->history;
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
    CGW_LIST_EACH (cgw_job, job, &writer->reads, link)
        for (bool waiting = job->history == &durable->history; waiting;)
            waiting = !answer(job);
    durable->state = CGW_DURABLE_HISTORY_RETIRED;
}

static void open_durable(cgw_store_writer *writer, cgw_durable_history *durable)
{
    CGW_LIST_EACH (cgw_durable_history, other, &writer->histories, link)
        if (other->table.id == durable->table.id)
            retire(writer, other);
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

static void append(cgw_store_writer *writer, cgw_durable_history *durable, const cgw_job *job)
{
    cgw_table_set_checkpoint(&durable->table, &job->append.checkpoint);
    if (!job->append.message)
        return;
    cgw_table_append(&durable->table, job->append.message);
    if (writer->stalled)
        report(durable, writer->db.fault.text);
}

void cgw_store_writer_take(cgw_store_writer *writer, cgw_job *job)
{
    cgw_durable_history *durable = (cgw_durable_history *)job->history;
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
        append(writer, durable, job);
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
