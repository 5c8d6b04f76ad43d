#include "revocation/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <unistd.h>

#include "base/alloc.h"

#define FILE_NAME "revocations.db"

/* A backup locks the file for a moment. */
enum { LOCK_WAIT_MS = 2000 };

/* EXTRA also syncs the folder, where removing the journal is what commits. An empty issuer stands for any. */
static const char beginning[] =
    "PRAGMA synchronous = EXTRA; BEGIN IMMEDIATE;"
    "CREATE TABLE IF NOT EXISTS revocations (kind INTEGER NOT NULL, value TEXT NOT NULL, issuer TEXT NOT "
    "NULL,"
    " time_ms INTEGER, issued_by_ms INTEGER, until_ms INTEGER, expires_ms INTEGER, is_logout INTEGER,"
    " is_lifted INTEGER, PRIMARY KEY (kind, value, issuer)) WITHOUT ROWID";

static bool execute(sqlite3 *db, const char *sql)
{
    return sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK;
}

static bool connect_to(const char *path, sqlite3 **db)
{
    return sqlite3_open_v2(path, db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) == SQLITE_OK &&
           sqlite3_busy_timeout(*db, LOCK_WAIT_MS) == SQLITE_OK && execute(*db, "PRAGMA temp_store = MEMORY");
}

static bool is_missing(const char *path)
{
    return access(path, F_OK) != 0 && errno == ENOENT;
}

static bool take_row(sqlite3_stmt *row, void (*take)(void *context, cgw_revocation *revocation),
                     void *context)
{
    int kind = sqlite3_column_int(row, 0);
    const char *value = (const char *)sqlite3_column_text(row, 1);
    const char *issuer = (const char *)sqlite3_column_text(row, 2);
    if (kind < 0 || kind >= CGW_REVOKE_KINDS || !value || !issuer)
        return false;
    cgw_revocation *revocation = cgw_revocation_new((cgw_revocation){
        (cgw_revocation_kind)kind, value, *issuer ? issuer : NULL, sqlite3_column_int64(row, 3),
        sqlite3_column_int64(row, 4), sqlite3_column_int64(row, 5), sqlite3_column_int64(row, 6),
        sqlite3_column_int(row, 7), sqlite3_column_int(row, 8)});
    take(context, revocation);
    cgw_revocation_unref(revocation);
    return true;
}

bool cgw_revocation_file_read(const char *data_dir, void (*take)(void *context, cgw_revocation *revocation),
                              void *context, cgw_error *err)
{
    CGW_AUTO_FREE char *path = cgw_format("%s/" FILE_NAME, data_dir);
    if (is_missing(path))
        return true;
    sqlite3 *db = NULL;
    sqlite3_stmt *rows = NULL;
    int step = SQLITE_ERROR;
    if (connect_to(path, &db) && execute(db, beginning) &&
        sqlite3_prepare_v2(db, "SELECT * FROM revocations ORDER BY time_ms", -1, &rows, NULL) == SQLITE_OK)
        while ((step = sqlite3_step(rows)) == SQLITE_ROW && take_row(rows, take, context))
            ;
    if (step != SQLITE_DONE)
        cgw_fail(err,
                 "cannot use %s: %s; check that this user may write it, or restore it from a backup; if you "
                 "move it away, every revoked token works again",
                 path,
                 step == SQLITE_ROW ? "this release does not know one of its rows" : sqlite3_errmsg(db));
    sqlite3_finalize(rows);
    sqlite3_close(db);
    return step == SQLITE_DONE;
}

/* `sql` has the first three columns as its parameters, or all of them. */
static bool run_for_each(sqlite3 *db, const char *sql, const cgw_map *revocations)
{
    sqlite3_stmt *statement = NULL;
    bool ok = sqlite3_prepare_v2(db, sql, -1, &statement, NULL) == SQLITE_OK;
    const cgw_revocation *each;
    for (size_t at = 0; ok && (each = cgw_map_next(revocations, &at));) {
        const int64_t numbers[] = {each->time_ms,    each->issued_by_ms, each->until_ms,
                                   each->expires_ms, each->is_logout,    each->is_lifted};
        sqlite3_bind_int(statement, 1, each->kind);
        sqlite3_bind_text(statement, 2, each->value, -1, SQLITE_STATIC);
        sqlite3_bind_text(statement, 3, each->issuer ? each->issuer : "", -1, SQLITE_STATIC);
        for (int i = 0; sqlite3_bind_parameter_count(statement) > 3 && i < (int)CGW_COUNT(numbers); i++)
            sqlite3_bind_int64(statement, 4 + i, numbers[i]);
        ok = sqlite3_step(statement) == SQLITE_DONE && sqlite3_reset(statement) == SQLITE_OK;
    }
    sqlite3_finalize(statement);
    return ok;
}

bool cgw_revocation_file_write(const char *data_dir, const cgw_map *removed, const cgw_map *stored,
                               cgw_error *err)
{
    CGW_AUTO_FREE char *path = cgw_format("%s/" FILE_NAME, data_dir);
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600); /* SQLite would let anyone read it */
    if (file < 0)
        return cgw_fail(err, "cannot write %s: %m", path);
    close(file);
    sqlite3 *db = NULL;
    bool ok = connect_to(path, &db) && execute(db, beginning) &&
              run_for_each(db, "DELETE FROM revocations WHERE (kind, value, issuer) = (?, ?, ?)", removed) &&
              run_for_each(db, "REPLACE INTO revocations VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", stored) &&
              execute(db, "COMMIT");
    if (!ok)
        cgw_fail(err, "cannot write %s: %s", path, sqlite3_errmsg(db));
    sqlite3_close(db);
    return ok;
}

static void collect(void *map, cgw_revocation *revocation)
{
    cgw_map_put(map, revocation->key, cgw_revocation_ref(revocation));
}

bool cgw_revocation_file_copy(const char *data_dir, const char *to_dir, cgw_error *err)
{
    cgw_map all = {0};
    bool ok = cgw_revocation_file_read(data_dir, collect, &all, err) &&
              (!all.count || cgw_revocation_file_write(to_dir, &(cgw_map){0}, &all, err));
    CGW_MAP_EACH (cgw_revocation, each, &all)
        cgw_revocation_unref(each);
    cgw_map_free(&all);
    return ok;
}
