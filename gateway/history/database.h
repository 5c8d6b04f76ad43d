/* database.h: the SQLite file in `data_dir`: its format, its checks and its statements.
 * One thread at a time. Every call may wait for the disk. */
#pragma once

#include "base/alloc.h"
#include "base/error.h"
#include "history/row.h"

/* In front of a route's `source`, this says that messages after its last one went elsewhere. Format 1 takes
 * it for a changed source, so every release reads it as a gap. */
#define CGW_GAP_MARK "!"
#define CGW_MARK_GAPS \
    "UPDATE routes SET source = '" CGW_GAP_MARK "' || source WHERE source NOT LIKE '" CGW_GAP_MARK "%'"

#define CGW_BY_INDEX "FROM messages INDEXED BY messages_by_channel WHERE route = ?1 AND recipient IS ?3 AND "

#define CGW_STATEMENTS(X)                                                                                   \
    X(BEGIN, "BEGIN")                                                                                       \
    X(COMMIT, "COMMIT")                                                                                     \
    X(GET_ROUTE, "SELECT source, epoch, first, last, gap_sequence, gap_ms, source_hash, stream_kind, "      \
                 "stream_offset, stream_digest, stream_ms, steady_ms, wall_ms FROM routes WHERE id = ?")    \
    X(PUT_ROUTE,                                                                                            \
      "REPLACE INTO routes VALUES (?1, ?14, ?15, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13)")      \
    X(MARK_GAP, CGW_MARK_GAPS " AND id = ?")                                                                \
    X(LIST_EPOCHS, "SELECT epoch, last, before_gap FROM epochs WHERE route = ? ORDER BY ordinal")           \
    X(PUT_EPOCH, "INSERT INTO epochs VALUES (?, ?, ?, ?, ?)")                                               \
    X(DELETE_EPOCHS, "DELETE FROM epochs WHERE route = ?")                                                  \
    X(DELETE_ROUTE, "DELETE FROM routes WHERE id = ?")                                                      \
    X(PEEK, "SELECT " CGW_ROW_SUMMARY " FROM messages WHERE route = ? AND sequence = ?")                    \
    X(LOAD, "SELECT " CGW_ROW_COLUMNS ", " CGW_ROW_MARK                                                     \
            ", original FROM messages WHERE route = ? AND sequence = ?")                                    \
    X(GET_STEADY, "SELECT coalesce(steady_ms, time_ms) FROM messages WHERE route = ? AND sequence = ?")     \
    X(LIST,                                                                                                 \
      "SELECT sequence, size FROM messages WHERE route = ? AND sequence BETWEEN ? AND ? ORDER BY sequence") \
    X(LIST_MARKS, "SELECT sequence, size, time_ms, " CGW_ROW_MARK                                           \
                  " FROM messages WHERE route = ? AND sequence BETWEEN ? AND ? ORDER BY sequence")          \
    X(SEEK, "SELECT sequence " CGW_BY_INDEX "channel = ?4 AND sequence >= ?2 ORDER BY sequence LIMIT 1")    \
    X(SEEK_BACK,                                                                                            \
      "SELECT sequence " CGW_BY_INDEX "channel = ?4 AND sequence <= ?2 ORDER BY sequence DESC LIMIT 1")     \
    X(CHANNEL_AFTER, "SELECT channel " CGW_BY_INDEX "channel > ?4 ORDER BY channel LIMIT 1")                \
    X(INSERT, CGW_ROW_INSERT)                                                                               \
    X(DELETE, "DELETE FROM messages WHERE route = ? AND sequence BETWEEN ? AND ?")

#define CGW_AS_STATEMENT(id, sql) CGW_SQL_##id,
enum { CGW_STATEMENTS(CGW_AS_STATEMENT) CGW_SQL_COUNT };

typedef struct {
    char *path;
    int found_format; /* before any upgrade */
    sqlite3 *connection;
    sqlite3_stmt *statements[CGW_SQL_COUNT];
    cgw_error fault; /* why the last step failed, and the fix */
} cgw_database;

/* `folder` is `data_dir`, open and locked. Makes the file if there is none, and upgrades one of an older
 * format; changes none that it refuses. */
bool cgw_database_open(cgw_database *db, const char *data_dir, int folder, cgw_error *err);
/* Accepts a zeroed one, and one that failed to open. */
void cgw_database_close(cgw_database *db);
/* Copies the file as of one commit into the empty folder `to_dir`, and marks a gap in each route of the copy.
 * `from` and `to` are the folders, open. Needs no lock, and holds up no gateway that has the file open. */
bool cgw_database_copy(const char *from_dir, int from, const char *to_dir, int to, cgw_error *err);

/* The statement CGW_SQL_`name`, with these integers bound to its first parameters. */
#define CGW_BIND(db, name, ...)                                                   \
    cgw_database_bind((db)->statements[CGW_SQL_##name], (int64_t[]){__VA_ARGS__}, \
                      CGW_COUNT(((int64_t[]){__VA_ARGS__})))
sqlite3_stmt *cgw_database_bind(sqlite3_stmt *statement, const int64_t *values, size_t count);
/* Returns SQLITE_ROW, SQLITE_DONE or an error, which it words in `fault`. The caller resets `statement`. */
int cgw_database_step(cgw_database *db, sqlite3_stmt *statement);
/* Runs a statement that is bound and returns no rows. */
bool cgw_database_run(cgw_database *db, sqlite3_stmt *statement);
/* Starts a transaction, unless one is open. Reads that share one also share its file lock. */
bool cgw_database_begin(cgw_database *db);
/* Ends the transaction: commits if `ok`, else rolls back. True once it is on disk. */
bool cgw_database_finish(cgw_database *db, bool ok);
