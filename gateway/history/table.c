#include "history/table.h"

#include "base/hash.h"

static int64_t id_of(const char *channel_template)
{
    return (int64_t)cgw_hash_stable(0, cgw_text_of(channel_template));
}

static void log_unreadable(const cgw_table *table, uint64_t sequence)
{
    cgw_log(CGW_LOG_ERROR, "route %s: message %llu in %s is damaged or cannot be read; replay leaves it out",
            table->channel, (unsigned long long)sequence, table->db->path);
}

static const cgw_message *peek(cgw_retention *retention, uint64_t sequence)
{
    cgw_table *table = CGW_OWNER(retention, cgw_table, retention);
    sqlite3_stmt *row = CGW_BIND(table->db, PEEK, table->id, sequence);
    bool found = cgw_database_step(table->db, row) == SQLITE_ROW &&
                 cgw_row_read_summary(row, sequence, &table->peeked, &table->peeked_names);
    sqlite3_reset(row);
    if (!found)
        log_unreadable(table, sequence);
    return found ? &table->peeked : NULL;
}

static cgw_message *load(cgw_retention *retention, uint64_t sequence)
{
    cgw_table *table = CGW_OWNER(retention, cgw_table, retention);
    sqlite3_stmt *row = CGW_BIND(table->db, LOAD, table->id, sequence);
    cgw_cursor place = {.route = retention->last.route, .sequence = sequence};
    cgw_message *message = cgw_database_step(table->db, row) == SQLITE_ROW ? cgw_row_read(row, place) : NULL;
    sqlite3_reset(row);
    if (!message)
        log_unreadable(table, sequence);
    return message;
}

static int ask_index(cgw_table *table, sqlite3_stmt *row, const char *recipient, const char *channel)
{
    sqlite3_bind_text(row, 3, recipient, -1, SQLITE_STATIC);
    sqlite3_bind_text(row, 4, channel, -1, SQLITE_STATIC);
    return cgw_database_step(table->db, row);
}

static bool seek(cgw_retention *retention, const char *recipient, const char *channel, uint64_t from,
                 bool backward, uint64_t *found)
{
    cgw_table *table = CGW_OWNER(retention, cgw_table, retention);
    sqlite3_stmt *row = backward ? CGW_BIND(table->db, SEEK_BACK, table->id, from)
                                 : CGW_BIND(table->db, SEEK, table->id, from);
    int status = ask_index(table, row, recipient, channel);
    *found = status == SQLITE_ROW ? (uint64_t)sqlite3_column_int64(row, 0) : 0;
    sqlite3_reset(row);
    return status == SQLITE_ROW || status == SQLITE_DONE;
}

static bool channel_after(cgw_retention *retention, const char *recipient, const char *name,
                          const char **found)
{
    cgw_table *table = CGW_OWNER(retention, cgw_table, retention);
    sqlite3_stmt *row = CGW_BIND(table->db, CHANNEL_AFTER, table->id);
    int status = ask_index(table, row, recipient, name);
    *found = NULL;
    if (status == SQLITE_ROW) {
        table->found_channel.len = 0;
        cgw_buf_add(&table->found_channel, cgw_text_of((const char *)sqlite3_column_text(row, 0)));
        *found = cgw_buf_string(&table->found_channel);
    }
    sqlite3_reset(row);
    return status == SQLITE_ROW || status == SQLITE_DONE;
}

static int64_t received_ms(cgw_retention *retention, uint64_t sequence)
{
    cgw_table *table = CGW_OWNER(retention, cgw_table, retention);
    sqlite3_stmt *row = CGW_BIND(table->db, GET_STEADY, table->id, sequence);
    bool found = cgw_database_step(table->db, row) == SQLITE_ROW;
    int64_t ms = found ? sqlite3_column_int64(row, 0) - table->steady_lead_ms : table->now.ms;
    sqlite3_reset(row);
    return ms;
}

static void note_stray(cgw_latest *latest, uint64_t sequence)
{
    cgw_table *table = CGW_OWNER(latest, cgw_table, retention.latest);
    if (sequence >= table->swept)
        return;
    table->strays = cgw_grow(table->strays, table->stray_count, sizeof *table->strays);
    table->strays[table->stray_count++] = sequence;
}

static char *source_of(const cgw_route *route)
{
    const char *parts[] = {route->broker ? route->broker->name : NULL, route->exchange, route->source_queue,
                           route->address, route->selector};
    cgw_buf source = {0};
    for (size_t i = 0; i < CGW_COUNT(parts); i++)
        cgw_buf_printf(&source, "%s\n", parts[i] ? parts[i] : "");
    return cgw_buf_take(&source);
}

void cgw_table_init(cgw_table *table, cgw_database *db, const cgw_route *route, cgw_now now)
{
    static const cgw_retention_medium medium = {peek, load, seek, channel_after, received_ms};
    *table = (cgw_table){
        .db = db,
        .id = id_of(route->channel),
        .channel = cgw_strdup(route->channel),
        .source = source_of(route),
        .now = now,
        .steady_lead_ms = now.wall_ms - now.ms,
        .unsaved = true,
        .swept = 1,
    };
    cgw_retention_init(&table->retention, &medium, route, now.wall_ms);
    cgw_retention_set_clocks(&table->retention, now.wall_ms, now.ms);
    table->retention.latest.on_drop = note_stray;
}

void cgw_table_free(cgw_table *table)
{
    for (size_t i = 0; i < table->pending_count; i++)
        cgw_message_unref(table->pending[i]);
    cgw_retention_free(&table->retention);
    cgw_buf_free(&table->peeked_names);
    cgw_buf_free(&table->found_channel);
    free(table->pending);
    free(table->strays);
    free(table->source);
    free(table->channel);
}

/* Why messages may be missing after the last one that was stored from `source`, or NULL. */
static const char *cause_of_gap(const cgw_table *table, cgw_text source)
{
    if (cgw_text_starts(source, CGW_TEXT(CGW_GAP_MARK)))
        return "it was restored from a backup, or was not durable for a while";
    return cgw_text_is(source, table->source) ? NULL : "its address or selector has changed";
}

static void take_up_route(cgw_table *table, sqlite3_stmt *row)
{
    cgw_retention *retention = &table->retention;
    uint64_t ended = (uint64_t)sqlite3_column_int64(row, 1);
    retention->last.epoch = cgw_cursor_next_epoch(ended);
    retention->first = (uint64_t)sqlite3_column_int64(row, 2);
    retention->last.sequence = (uint64_t)sqlite3_column_int64(row, 3);
    retention->gap.sequence = (uint64_t)sqlite3_column_int64(row, 4);
    retention->gap.time_ms = sqlite3_column_int64(row, 5);
    retention->checkpoint = (cgw_checkpoint){.source = (uint64_t)sqlite3_column_int64(row, 6),
                                             .stream = {.kind = (unsigned)sqlite3_column_int(row, 7),
                                                        .offset = (uint64_t)sqlite3_column_int64(row, 8),
                                                        .digest = (uint64_t)sqlite3_column_int64(row, 9),
                                                        .time_ms = sqlite3_column_int64(row, 10)}};
    int64_t closed_ms = table->now.wall_ms - sqlite3_column_int64(row, 12);
    table->steady_lead_ms = sqlite3_column_int64(row, 11) + (closed_ms > 0 ? closed_ms : 0) - table->now.ms;
    cgw_epochs_add(&retention->epochs, (cgw_epoch){.id = ended, .last = retention->last.sequence});
    const char *cause = cause_of_gap(table, cgw_text_of((const char *)sqlite3_column_text(row, 0)));
    if (cause) {
        cgw_log(CGW_LOG_WARN, "route %s: %s, so its history has a gap", table->channel, cause);
        cgw_table_mark_gap(table, retention->last.time_ms);
    }
    /* Whoever starts from the opening position comes after every gap. */
    if (retention->last.time_ms <= retention->gap.time_ms)
        retention->last.time_ms = retention->gap.time_ms + 1;
}

static bool load_route(cgw_table *table)
{
    if (!cgw_epochs_load(&table->retention.epochs, table->db, table->id))
        return false;
    sqlite3_stmt *row = CGW_BIND(table->db, GET_ROUTE, table->id);
    int status = cgw_database_step(table->db, row);
    if (status == SQLITE_ROW)
        take_up_route(table, row);
    sqlite3_reset(row);
    return table->has_route = status == SQLITE_ROW || status == SQLITE_DONE;
}

/* The store has no row between `loaded` and `sequence`. */
static void skip_to(cgw_table *table, uint64_t sequence)
{
    if (sequence > table->loaded + 1 && sequence > table->retention.first)
        table->retention.last_missing = sequence - 1;
}

/* Returns the work that it took. */
static int64_t take_up_message(cgw_table *table, sqlite3_stmt *row)
{
    cgw_retention *retention = &table->retention;
    uint64_t sequence = (uint64_t)sqlite3_column_int64(row, 0);
    int64_t size = sqlite3_column_int64(row, 1);
    cgw_mark mark = cgw_row_read_mark(row, 3);
    cgw_trail_add(&retention->trail, sequence, mark.name, sqlite3_column_int64(row, 2));
    if (sequence == retention->last.sequence && sequence > retention->gap.sequence)
        retention->last.mark = mark;
    skip_to(table, sequence);
    table->loaded = sequence;
    retention->bytes += sequence >= retention->first ? size : 0;
    cgw_message *message = retention->limits.latest ? load(retention, sequence) : NULL;
    if (!message)
        return 1;
    cgw_latest_put(&retention->latest, message);
    cgw_message_unref(message);
    return cgw_work_of((size_t)size);
}

bool cgw_table_load(cgw_table *table, bool *done)
{
    if (!table->has_route && !load_route(table))
        return false;
    cgw_retention *retention = &table->retention;
    sqlite3_stmt *rows =
        CGW_BIND(table->db, LIST_MARKS, table->id, table->loaded + 1, retention->last.sequence);
    int status = SQLITE_ROW;
    for (int64_t work = CGW_SLICE; work > 0 && (status = cgw_database_step(table->db, rows)) == SQLITE_ROW;)
        work -= take_up_message(table, rows);
    sqlite3_reset(rows);
    *done = table->is_loaded = status == SQLITE_DONE;
    if (*done) {
        skip_to(table, retention->last.sequence + 1);
        retention->gathered = retention->last.sequence;
        if (retention->trail.end != retention->last.sequence + 1) /* the newest rows are gone */
            cgw_trail_clear(&retention->trail);
    }
    return *done || status == SQLITE_ROW;
}

void cgw_table_set_limits(cgw_table *table, const cgw_history_limits *limits)
{
    if (!table->is_loaded && limits->latest != table->retention.limits.latest) { /* it loads them again */
        table->loaded = 0;
        table->retention.bytes = 0;
    }
    cgw_retention_set_limits(&table->retention, limits);
}

void cgw_table_set_clocks(cgw_table *table, int64_t wall_ms, int64_t monotonic_ms)
{
    enum { STEP_MS = 100 };
    int64_t step_ms = (wall_ms - table->now.wall_ms) - (monotonic_ms - table->now.ms);
    table->unsaved |= llabs(step_ms) > STEP_MS; /* the next opening counts from the stored pair of clocks */
    table->now = (cgw_now){.ms = monotonic_ms, .wall_ms = wall_ms};
    cgw_retention_set_clocks(&table->retention, wall_ms, monotonic_ms);
}

void cgw_table_append(cgw_table *table, cgw_message *message)
{
    table->pending = cgw_grow(table->pending, table->pending_count, sizeof(cgw_message *));
    table->pending[table->pending_count++] = message;
}

void cgw_table_set_checkpoint(cgw_table *table, const cgw_checkpoint *checkpoint)
{
    table->retention.checkpoint = *checkpoint;
    table->unsaved = true;
}

static uint64_t last_appended(const cgw_table *table)
{
    return table->retention.last.sequence + table->pending_count;
}

void cgw_table_mark_gap(cgw_table *table, int64_t now_ms)
{
    cgw_cursor last = table->retention.last;
    last.sequence = last_appended(table);
    if (table->pending_count)
        last.time_ms = table->pending[table->pending_count - 1]->time_ms;
    cgw_retention_mark_gap(&table->retention, &last, now_ms);
    table->unsaved = true;
}

bool cgw_table_is_unsaved(const cgw_table *table)
{
    return table->pending_count || table->unsaved;
}

bool cgw_table_has_changes(const cgw_table *table)
{
    return cgw_table_is_unsaved(table) || table->stray_count || table->swept < table->retention.first;
}

static bool delete_range(cgw_database *db, int64_t id, uint64_t first, uint64_t last)
{
    return cgw_database_run(db, CGW_BIND(db, DELETE, id, first, last));
}

/* Deletes from `written.swept` on, up to `end` or as far as the work allows, and moves it there. */
static bool sweep_before(cgw_table *table, uint64_t end, int64_t *work)
{
    uint64_t from = table->written.swept;
    sqlite3_stmt *rows = CGW_BIND(table->db, LIST, table->id, from, end - 1);
    int status;
    while ((status = cgw_database_step(table->db, rows)) == SQLITE_ROW && *work > 0)
        *work -= cgw_work_of((size_t)sqlite3_column_int64(rows, 1));
    table->written.swept = status == SQLITE_ROW ? (uint64_t)sqlite3_column_int64(rows, 0) : end;
    sqlite3_reset(rows);
    return (status == SQLITE_ROW || status == SQLITE_DONE) &&
           delete_range(table->db, table->id, from, table->written.swept - 1);
}

/* Deletes what is no longer retained, but for the latest of each channel. The strays go first: should the
 * process end, one that outlasted a later message of its channel would be taken for the latest. */
static bool sweep(cgw_table *table, int64_t *work)
{
    const cgw_retention *retention = &table->retention;
    for (table->written.stray_count = table->stray_count; table->written.stray_count && *work > 0; --*work) {
        uint64_t stray = table->strays[--table->written.stray_count];
        if (!delete_range(table->db, table->id, stray, stray))
            return false;
    }
    for (table->written.swept = table->swept; table->written.swept<retention->first && * work> 0; --*work) {
        const cgw_message *spared = cgw_latest_after(&retention->latest, table->written.swept - 1);
        uint64_t end = spared && spared->sequence < retention->first ? spared->sequence : retention->first;
        if (table->written.swept == end)
            table->written.swept++;
        else if (!sweep_before(table, end, work))
            return false;
    }
    return true;
}

static bool save_route(cgw_table *table)
{
    const cgw_retention *kept = &table->retention;
    cgw_stream_position stream = kept->checkpoint.stream;
    sqlite3_stmt *row =
        CGW_BIND(table->db, PUT_ROUTE, table->id, kept->last.epoch, kept->first, last_appended(table),
                 kept->gap.sequence, kept->gap.time_ms, kept->checkpoint.source, stream.kind, stream.offset,
                 stream.digest, stream.time_ms, table->now.ms + table->steady_lead_ms, table->now.wall_ms);
    sqlite3_bind_text(row, 14, table->channel, -1, SQLITE_STATIC);
    sqlite3_bind_text(row, 15, table->source, -1, SQLITE_STATIC);
    return cgw_database_run(table->db, row);
}

static bool insert(cgw_table *table, const cgw_message *message)
{
    sqlite3_stmt *row = cgw_row_bind(table->db->statements[CGW_SQL_INSERT], table->id, message);
    sqlite3_bind_int64(row, CGW_ROW_STEADY_PARAMETER, message->received_us / 1000 + table->steady_lead_ms);
    sqlite3_bind_int64(row, CGW_ROW_NAME_PARAMETER, (int64_t)message->mark.name);
    sqlite3_bind_int64(row, CGW_ROW_RUN_PARAMETER, (int64_t)cgw_mark_pack(&message->mark));
    sqlite3_bind_blob64(row, CGW_ROW_ORIGINAL_PARAMETER, message->original.at, message->original.len,
                        SQLITE_STATIC);
    return cgw_database_run(table->db, row);
}

bool cgw_table_write(cgw_table *table, int64_t *work)
{
    enum { SWEEPING_SHARE = 4 }; /* enough to gain on any flow, though a row may be spared and then stray */
    int64_t allowed = *work;
    for (size_t i = 0; i < table->pending_count; i++)
        allowed += SWEEPING_SHARE * cgw_work_of(table->pending[i]->size);
    if (!sweep(table, &allowed))
        return false;
    if (allowed < *work)
        *work = allowed > 0 ? allowed : 0;
    for (size_t i = 0; i < table->pending_count; i++)
        if (!insert(table, table->pending[i]))
            return false;
    const cgw_epochs *epochs = &table->retention.epochs;
    return save_route(table) && (!epochs->unsaved || cgw_epochs_save(epochs, table->db, table->id));
}

void cgw_table_committed(cgw_table *table)
{
    table->unsaved = table->retention.epochs.unsaved = false;
    table->swept = table->written.swept;
    table->stray_count = table->written.stray_count;
    for (size_t i = 0; i < table->pending_count; i++) {
        cgw_retention_add(&table->retention, table->pending[i]);
        cgw_message_unref(table->pending[i]);
    }
    table->pending_count = 0;
}

bool cgw_table_delete(cgw_database *db, const char *channel_template)
{
    int64_t id = id_of(channel_template);
    return cgw_database_run(db, CGW_BIND(db, DELETE_ROUTE, id)) && delete_range(db, id, 0, INT64_MAX) &&
           cgw_epochs_save(&(cgw_epochs){0}, db, id);
}

bool cgw_table_mark_stored_gap(cgw_database *db, const char *channel_template)
{
    return cgw_database_run(db, CGW_BIND(db, MARK_GAP, id_of(channel_template)));
}
