#include "history/store_writer.h"

#include "base/clock.h"
#include "history/replay.h"
#include "ipc/store_router.h"

/* How long loading, trimming and reading may keep new messages waiting. */
enum { TURNS_MS = 5 };

static void report(cgw_durable_history *durable, const char *fault)
{
    bool is_news = !fault || !durable->faulted;
    durable->faulted = fault != NULL;
    const cgw_retention *kept = &durable->table.retention;
    if (is_news && !durable->history.closed)
        cgw_mailbox_post(
            durable->history.ipc->router,
            CGW_NEW_STORE_EVENT(durable->history.route_id, kept->last, kept->checkpoint, cgw_strdup(fault)));
}

static void give_turn(cgw_store_writer *writer, cgw_durable_history *durable)
{
    if (!cgw_list_is_linked(&durable->history.turn))
        cgw_list_append(&writer->busy, &durable->history.turn);
}

static void conclude(cgw_store_writer *writer, cgw_durable_history *durable, bool committed)
{
    bool awaited = durable->table.pending_count > 0;
    if (committed)
        cgw_table_committed(&durable->table);
    if (awaited)
        report(durable, committed ? NULL : writer->db.fault.text);
}

static bool has_changes(const cgw_durable_history *durable)
{
    return durable->state == CGW_DURABLE_HISTORY_OPEN && cgw_table_has_changes(&durable->table);
}

static void commit(cgw_store_writer *writer)
{
    int64_t sweeping = CGW_SLICE;
    bool ok = cgw_database_begin(&writer->db);
    CGW_LIST_EACH (cgw_durable_history, durable, &writer->histories, link) {
        durable->writing = has_changes(durable) && (sweeping > 0 || cgw_table_is_unsaved(&durable->table));
        if (durable->writing && ok)
            ok = cgw_table_write(&durable->table, &sweeping);
    }
    ok = cgw_database_finish(&writer->db, ok);
    cgw_database_begin(&writer->db); /* for the reads until the next commit, which also work without it */
    CGW_LIST_EACH (cgw_durable_history, durable, &writer->histories, link)
        if (durable->writing)
            conclude(writer, durable, ok);
    writer->due = sweeping <= 0;
    writer->stalled = !ok;
}

/* After a failure it waits for a tick. */
static bool load(cgw_store_writer *writer, cgw_durable_history *durable)
{
    bool done = false;
    if (!cgw_table_load(&durable->table, &done)) {
        report(durable, writer->db.fault.text);
        return false;
    }
    if (done) {
        durable->state = CGW_DURABLE_HISTORY_OPEN;
        writer->due = true;
        report(durable, NULL);
    }
    return true;
}

/* Does a slice of its long work. True if some may be left. */
static bool take_turn(cgw_store_writer *writer, cgw_durable_history *durable)
{
    if (durable->history.closed || durable->state == CGW_DURABLE_HISTORY_RETIRED)
        return false;
    if (durable->state == CGW_DURABLE_HISTORY_LOADING)
        return load(writer, durable);
    cgw_retention *retention = &durable->table.retention;
    uint64_t first = retention->first;
    cgw_retention_work(retention);
    writer->due |= retention->first != first;
    return cgw_reads_work(&durable->reads, retention) || cgw_retention_is_behind(retention);
}

static void retire(cgw_store_writer *writer, cgw_durable_history *durable)
{
    cgw_reads_give_up(&durable->reads);
    if (has_changes(durable))
        commit(writer);
    durable->state = CGW_DURABLE_HISTORY_RETIRED;
}

static void open_durable(cgw_store_writer *writer, cgw_durable_history *durable)
{
    CGW_LIST_EACH (cgw_durable_history, other, &writer->histories, link)
        if (other->table.id == durable->table.id)
            retire(writer, other);
    cgw_list_append(&writer->histories, &durable->link);
    give_turn(writer, durable);
}

static void close_durable(cgw_store_writer *writer, cgw_durable_history *durable)
{
    retire(writer, durable);
    cgw_list_remove(&durable->link);
    cgw_list_remove(&durable->history.turn);
    cgw_table_free(&durable->table);
    free(durable);
}

static void take_read(cgw_store_writer *writer, cgw_durable_history *durable, const cgw_job *job)
{
    if (durable->state != CGW_DURABLE_HISTORY_OPEN) {
        cgw_replay_give_up(durable->history.ipc, job->read);
        return;
    }
    durable->table.retention.now_ms = job->now_ms;
    cgw_reads_add(&durable->reads, job->read);
    give_turn(writer, durable);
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
        take_read(writer, durable, job);
        break;
    case CGW_JOB_CANCEL_READ:
        cgw_reads_cancel(&durable->reads, job->ticket);
        break;
    case CGW_JOB_OPEN:
        open_durable(writer, durable);
        break;
    case CGW_JOB_CLOSE:
        close_durable(writer, durable);
        break;
    case CGW_JOB_SET_LIMITS:
        cgw_table_set_limits(&durable->table, &job->limits);
        give_turn(writer, durable);
        break;
    case CGW_JOB_APPEND:
        append(writer, durable, job);
        break;
    case CGW_JOB_MARK_GAP:
        cgw_table_mark_gap(&durable->table, job->now_ms);
        break;
    case CGW_JOB_BACKDATE_GAP:
        durable->table.retention.gap.time_ms = job->now_ms;
        durable->table.unsaved = true;
        break;
    case CGW_JOB_TICK:
        cgw_table_set_clocks(&durable->table, job->now_ms, job->monotonic_ms);
        give_turn(writer, durable);
        writer->stalled = false;
        break;
    case CGW_JOB_FORGET:
        forget(&writer->db, job->forgetting);
        break;
    case CGW_JOB_MARK_STORED_GAP:
        mark_stored_gap(&writer->db, job->channel_template);
        break;
    }
    writer->due |= job->kind != CGW_JOB_READ && job->kind != CGW_JOB_CANCEL_READ;
    free(job);
}

bool cgw_store_writer_work(cgw_store_writer *writer)
{
    if (writer->due && !writer->stalled)
        commit(writer);
    int64_t end_ms = cgw_clock_ms() + TURNS_MS;
    while (!cgw_list_is_empty(&writer->busy) && cgw_clock_ms() < end_ms) {
        cgw_durable_history *durable =
            CGW_OWNER(cgw_list_shift(&writer->busy), cgw_durable_history, history.turn);
        if (take_turn(writer, durable))
            give_turn(writer, durable);
    }
    return !cgw_list_is_empty(&writer->busy) || (writer->due && !writer->stalled);
}
