/* A new store takes every step too, so it cannot differ from an upgraded one. Never change the step of a
 * format that has been released. */
#include "history/migration.h"

#include "base/alloc.h"

static bool execute(sqlite3 *connection, const char *sql)
{
    return sqlite3_exec(connection, sql, NULL, NULL, NULL) == SQLITE_OK;
}

/* A route retains the sequences from `first` to `last`. Rows before `first` are either the latest of their
 * channel or not yet swept away. `json` comes last, so the other columns can be read without it. */
static bool to_format_1(sqlite3 *connection)
{
    return execute(
        connection,
        "CREATE TABLE routes (id INTEGER PRIMARY KEY, channel TEXT NOT NULL, source TEXT NOT NULL,"
        " epoch INTEGER NOT NULL, first INTEGER NOT NULL, last INTEGER NOT NULL,"
        " gap_sequence INTEGER NOT NULL, gap_ms INTEGER NOT NULL);"
        "CREATE TABLE messages (route INTEGER NOT NULL, sequence INTEGER NOT NULL, time_ms INTEGER NOT NULL,"
        " expires_ms INTEGER NOT NULL, channel TEXT NOT NULL, recipient TEXT, checksum INTEGER NOT NULL,"
        " json BLOB NOT NULL, PRIMARY KEY (route, sequence));");
}

/* See epochs.h. */
static bool add_epochs(sqlite3 *connection)
{
    return execute(connection, "CREATE TABLE epochs (route INTEGER NOT NULL, ordinal INTEGER NOT NULL,"
                               " epoch INTEGER NOT NULL, last INTEGER NOT NULL, before_gap INTEGER NOT NULL,"
                               " PRIMARY KEY (route, ordinal)) WITHOUT ROWID;");
}

/* See post/checkpoint.h. */
static bool add_checkpoints(sqlite3 *connection)
{
    return execute(connection, "ALTER TABLE routes ADD source_hash INTEGER NOT NULL DEFAULT 0;"
                               "ALTER TABLE routes ADD stream_kind INTEGER NOT NULL DEFAULT 0;"
                               "ALTER TABLE routes ADD stream_offset INTEGER NOT NULL DEFAULT 0;"
                               "ALTER TABLE routes ADD stream_digest INTEGER NOT NULL DEFAULT 0;"
                               "ALTER TABLE routes ADD stream_ms INTEGER NOT NULL DEFAULT 0;");
}

static const struct {
    int format; /* that the step is part of */
    bool (*run)(sqlite3 *connection);
} steps[] = {
    {1, to_format_1},
    {2, add_epochs},
    {2, add_checkpoints},
};

bool cgw_migration_run(sqlite3 *connection, int format)
{
    if (format == CGW_STORE_FORMAT)
        return true;
    for (size_t i = 0; i < CGW_COUNT(steps); i++)
        if (steps[i].format > format && !steps[i].run(connection))
            return false;
    char *sql = cgw_format("PRAGMA user_version = %d", CGW_STORE_FORMAT);
    bool done = execute(connection, sql);
    free(sql);
    return done;
}
