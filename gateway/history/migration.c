/* A new store takes every step too, so it cannot differ from an upgraded one. Never change the step of a
 * format that has been released. */
#include "history/migration.h"

#include "base/hash.h"
#include "base/json.h"
#include "history/row.h"

static bool execute(sqlite3 *connection, const char *sql)
{
    return sqlite3_exec(connection, sql, NULL, NULL, NULL) == SQLITE_OK;
}

static bool prepare(sqlite3 *connection, const char *sql, sqlite3_stmt **statement)
{
    return sqlite3_prepare_v2(connection, sql, -1, statement, NULL) == SQLITE_OK;
}

static bool run(sqlite3_stmt *statement)
{
    return sqlite3_step(statement) == SQLITE_DONE && sqlite3_reset(statement) == SQLITE_OK;
}

/* A route retains the sequences from `first` to `last`. Rows before `first` are either the latest of their
 * channel or not yet swept away. `json` comes last, so the other columns can be read without it. */
static const char to_format_1[] =
    "CREATE TABLE routes (id INTEGER PRIMARY KEY, channel TEXT NOT NULL, source TEXT NOT NULL,"
    " epoch INTEGER NOT NULL, first INTEGER NOT NULL, last INTEGER NOT NULL,"
    " gap_sequence INTEGER NOT NULL, gap_ms INTEGER NOT NULL);"
    "CREATE TABLE messages (route INTEGER NOT NULL, sequence INTEGER NOT NULL, time_ms INTEGER NOT NULL,"
    " expires_ms INTEGER NOT NULL, channel TEXT NOT NULL, recipient TEXT, checksum INTEGER NOT NULL,"
    " json BLOB NOT NULL, PRIMARY KEY (route, sequence));";

/* See epochs.h. */
static const char add_epochs[] =
    "CREATE TABLE epochs (route INTEGER NOT NULL, ordinal INTEGER NOT NULL,"
    " epoch INTEGER NOT NULL, last INTEGER NOT NULL, before_gap INTEGER NOT NULL,"
    " PRIMARY KEY (route, ordinal)) WITHOUT ROWID;";

/* See ipc/checkpoint.h. */
static const char add_checkpoints[] = "ALTER TABLE routes ADD source_hash INTEGER NOT NULL DEFAULT 0;"
                                      "ALTER TABLE routes ADD stream_kind INTEGER NOT NULL DEFAULT 0;"
                                      "ALTER TABLE routes ADD stream_offset INTEGER NOT NULL DEFAULT 0;"
                                      "ALTER TABLE routes ADD stream_digest INTEGER NOT NULL DEFAULT 0;"
                                      "ALTER TABLE routes ADD stream_ms INTEGER NOT NULL DEFAULT 0;";

/* See table.h for the steady clock. A row without `steady_ms` goes by its `time_ms`, which must not be ahead.
 */
#define NOW_MS "strftime('%s') * 1000"
static const char to_format_3[] =
    "CREATE INDEX messages_by_channel ON messages (route, recipient, channel, sequence);"
    "ALTER TABLE routes ADD steady_ms INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE routes ADD wall_ms INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE messages ADD steady_ms INTEGER;"
    "UPDATE messages SET steady_ms = " NOW_MS " + 1000 WHERE time_ms > " NOW_MS " + 1000;"
    "PRAGMA user_version = 3;";

/* A message's mark: see ipc/cursor.h. Older messages have none. */
static const char to_format_4[] = "ALTER TABLE messages ADD name INTEGER;"
                                  "ALTER TABLE messages ADD run INTEGER;"
                                  "ALTER TABLE messages ADD original BLOB;"
                                  "PRAGMA user_version = 4;";

/* A row of format 1 holds the whole Bayeux message. Returns its parts, or NULL if the row is damaged. */
static cgw_message *read_format_1(sqlite3_stmt *row)
{
    cgw_cursor cursor = {0};
    cgw_draft draft = {.channel = (const char *)sqlite3_column_text(row, 4),
                       .cursor = &cursor,
                       .recipient = (const char *)sqlite3_column_text(row, 5),
                       .expires_ms = sqlite3_column_int64(row, 3)};
    cgw_text json = {sqlite3_column_blob(row, 7), 0};
    json.len = (size_t)sqlite3_column_bytes(row, 7);
    uint64_t sum = cgw_hash_stable((uint64_t)sqlite3_column_int64(row, 1), json);
    sum = cgw_hash_stable(sum, cgw_text_of(draft.channel));
    sum = draft.recipient ? cgw_hash_stable(sum, cgw_text_of(draft.recipient)) : sum;
    if (!json.at || (int64_t)sum != sqlite3_column_int64(row, 6))
        return NULL;

    /* The checksum vouches that it is valid JSON. With its envelope it may be too deep to validate. */
    cgw_text ext = cgw_json_member(json, "ext");
    CGW_AUTO_BUF(text);
    cgw_json_unquote(&text, cgw_json_member(ext, "cursor"));
    bool has_cursor = cgw_cursor_read(cgw_buf_text(&text), &cursor);
    text.len = 0;
    cgw_json_unquote(&text, cgw_json_member(ext, "id"));
    draft.broker_id = cgw_buf_text(&text);
    draft.data = cgw_json_member(json, "data");
    draft.headers = cgw_json_member(ext, "headers");
    draft.binary = cgw_json_member(ext, "binary").at != NULL;
    return has_cursor ? cgw_message_new(&draft) : NULL;
}

/* Gives each part of a message a column: see row.h. The large ones come last, so the others can be read
 * without them. A damaged row is left out, which a replay reports as it did the damage. Each row is deleted
 * once it is copied, so the file does not double. */
static bool split_messages(sqlite3 *connection)
{
    sqlite3_stmt *rows = NULL;
    sqlite3_stmt *insert = NULL;
    sqlite3_stmt *delete = NULL;
    bool good =
        execute(
            connection,
            "ALTER TABLE messages RENAME TO messages_1;"
            "CREATE TABLE messages (route INTEGER NOT NULL, sequence INTEGER NOT NULL,"
            " time_ms INTEGER NOT NULL, expires_ms INTEGER NOT NULL, channel TEXT NOT NULL, recipient TEXT,"
            " size INTEGER NOT NULL, checksum INTEGER NOT NULL, epoch INTEGER NOT NULL,"
            " binary INTEGER NOT NULL, broker_id BLOB, headers BLOB, data BLOB NOT NULL,"
            " PRIMARY KEY (route, sequence));") &&
        prepare(connection, "SELECT *, rowid FROM messages_1 ORDER BY rowid", &rows) &&
        prepare(connection, CGW_ROW_INSERT_OF("", ""), &insert) &&
        prepare(connection, "DELETE FROM messages_1 WHERE rowid = ?", &delete);
    int status = SQLITE_DONE;
    while (good && (status = sqlite3_step(rows)) == SQLITE_ROW) {
        cgw_message *message = read_format_1(rows);
        sqlite3_bind_int64(delete, 1, sqlite3_column_int64(rows, 8));
        good = (!message || run(cgw_row_bind(insert, sqlite3_column_int64(rows, 0), message))) && run(delete);
        cgw_message_unref(message);
    }
    good = good && status == SQLITE_DONE;
    /* Finalizing a sound statement would clear the cause of a failure, so the caller's close does it then. */
    if (good) {
        sqlite3_finalize(rows);
        sqlite3_finalize(insert);
        sqlite3_finalize(delete);
    }
    return good && execute(connection, "DROP TABLE messages_1");
}

bool cgw_migration_run(sqlite3 *connection, int format)
{
    if (format < 1 && !execute(connection, to_format_1))
        return false;
    if (format < 2 && !(execute(connection, add_epochs) && execute(connection, add_checkpoints) &&
                        split_messages(connection)))
        return false;
    if (format < 3 && !execute(connection, to_format_3))
        return false;
    return format >= 4 || execute(connection, to_format_4);
}
