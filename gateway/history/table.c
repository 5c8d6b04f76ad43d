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

void cgw_table_init(cgw_table *table, cgw_database *db, const cgw_route *route, int64_t now_ms)
{
    static const cgw_retention_medium medium = {.peek = peek, .load = load};
    *table = (cgw_table){
        .db = db,
        .id = id_of(route->channel),
        .channel = cgw_strdup(route->channel),
        .source = source_of(route),
        .unsaved = true,
    };
    cgw_retention_init(&table->retention, &medium, route, now_ms);
    table->retention.latest.on_drop = note_stray;
}

void cgw_table_free(cgw_table *table)
{
    for (size_t i = 0; i < table->pending_count; i++)
        cgw_message_unref(table->pending[i]);
    cgw_retention_free(&table->retention);
    cgw_buf_free(&table->peeked_names);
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
    retention->bytes = sqlite3_column_int64(row, 6);
    retention->checkpoint = (cgw_checkpoint){.source = (uint64_t)sqlite3_column_int64(row, 7),
                                             .stream = {.kind = (unsigned)sqlite3_column_int(row, 8),
                                                        .offset = (uint64_t)sqlite3_column_int64(row, 9),
                                                        .digest = (uint64_t)sqlite3_column_int64(row, 10),
                                                        .time_ms = sqlite3_column_int64(row, 11)}};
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

static bool take_up_latest(cgw_table *table)
{
    cgw_retention *retention = &table->retention;
    cgw_latest_clear(&retention->latest);
    sqlite3_stmt *rows = CGW_BIND(table->db, LIST_BEFORE, table->id, retention->first);
    int status;
    while ((status = cgw_database_step(table->db, rows)) == SQLITE_ROW) {
        cgw_message *message = load(retention, (uint64_t)sqlite3_column_int64(rows, 0));
        if (message)
            cgw_latest_put(&retention->latest, message);
        cgw_message_unref(message);
    }
    sqlite3_reset(rows);
    cgw_retention_gather_latest(retention);
    return status == SQLITE_DONE;
}

bool cgw_table_load(cgw_table *table)
{
    if (!cgw_epochs_load(&table->retention.epochs, table->db, table->id))
        return false;
    sqlite3_stmt *row = CGW_BIND(table->db, GET_ROUTE, table->id);
    int status = cgw_database_step(table->db, row);
    if (status == SQLITE_ROW)
        take_up_route(table, row);
    sqlite3_reset(row);
    if (status != SQLITE_ROW)
        return status == SQLITE_DONE;
    return !table->retention.limits.latest || take_up_latest(table);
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

bool cgw_table_has_changes(const cgw_table *table)
{
    return table->pending_count || table->unsaved || table->stray_count ||
           table->swept < table->retention.first;
}

static bool delete_range(cgw_database *db, int64_t id, uint64_t first, uint64_t last)
{
    return cgw_database_run(db, CGW_BIND(db, DELETE, id, first, last));
}

/* Deletes what is no longer retained, but for the latest of each channel. */
static bool sweep(cgw_table *table)
{
    const cgw_retention *retention = &table->retention;
    for (size_t i = 0; i < table->stray_count; i++)
        if (!delete_range(table->db, table->id, table->strays[i], table->strays[i]))
            return false;
    for (uint64_t from = table->swept ? table->swept : 1; from < retention->first;) {
        const cgw_message *spared = cgw_latest_after(&retention->latest, from - 1);
        uint64_t end = spared && spared->sequence < retention->first ? spared->sequence : retention->first;
        if (from < end && !delete_range(table->db, table->id, from, end - 1))
            return false;
        from = end + 1;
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
                 stream.digest, stream.time_ms);
    sqlite3_bind_text(row, 12, table->channel, -1, SQLITE_STATIC);
    sqlite3_bind_text(row, 13, table->source, -1, SQLITE_STATIC);
    return cgw_database_run(table->db, row);
}

bool cgw_table_write(cgw_table *table)
{
    if (!sweep(table))
        return false;
    for (size_t i = 0; i < table->pending_count; i++)
        if (!cgw_database_run(
                table->db, cgw_row_bind(table->db->statements[CGW_SQL_INSERT], table->id, table->pending[i])))
            return false;
    const cgw_epochs *epochs = &table->retention.epochs;
    return save_route(table) && (!epochs->unsaved || cgw_epochs_save(epochs, table->db, table->id));
}

void cgw_table_committed(cgw_table *table)
{
    table->unsaved = table->retention.epochs.unsaved = false;
    table->swept = table->retention.first;
    table->stray_count = 0;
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
