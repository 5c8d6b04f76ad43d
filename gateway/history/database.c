#include "history/database.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "history/migration.h"

#define FILE_NAME "history.db"
#define DRAFT_NAME FILE_NAME ".new"
#define LOG_NAME FILE_NAME "-wal"

enum { APPLICATION_ID = 0x63677721 }; /* "cgw!" */

/* A backup locks the file for a moment as it opens and closes it. */
enum { LOCK_WAIT_MS = 2000 };

/* FULL syncs the log at each commit. */
static const char settings[] =
    "PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 16777216; PRAGMA temp_store = MEMORY;";

static bool refuse_damaged(const cgw_database *db, const char *cause, cgw_error *err)
{
    return cgw_fail(
        err,
        "%s is damaged (%.200s), and was left as it is; restore it from a backup, or move " FILE_NAME
        " and " LOG_NAME " away to start with an empty history",
        db->path, cause);
}

/* Words the connection's last error. */
static bool explain(const cgw_database *db, cgw_error *err)
{
    const char *cause = sqlite3_errmsg(db->connection);
    switch (sqlite3_errcode(db->connection)) {
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
    case SQLITE_ERROR: /* our own SQL fails only if a table is not as we made it */
        return refuse_damaged(db, cause, err);
    case SQLITE_BUSY:
        return cgw_fail(err, "%s is locked by another process; stop that one first", db->path);
    case SQLITE_FULL:
        return cgw_fail(err, "cannot write %s: the disk is full; free some space", db->path);
    default:
        return cgw_fail(err,
                        "cannot use %s: %s; check that the disk is not full, and that this user may write",
                        db->path, cause);
    }
}

static bool execute(cgw_database *db, const char *sql, cgw_error *err)
{
    return sqlite3_exec(db->connection, sql, NULL, NULL, NULL) == SQLITE_OK || explain(db, err);
}

static bool connect_to(cgw_database *db, const char *path, cgw_error *err)
{
    int status = sqlite3_open_v2(path, &db->connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
    if (status != SQLITE_OK)
        return explain(db, err);
    sqlite3_busy_timeout(db->connection, LOCK_WAIT_MS);
    return true;
}

static bool migrate(cgw_database *db, int format, cgw_error *err)
{
    return cgw_migration_run(db->connection, format) || explain(db, err);
}

/* SQLite would make the file readable by anyone. */
static bool create_private(int folder, const char *name)
{
    int file = openat(folder, name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    return file >= 0 && close(file) == 0;
}

/* Builds the file under another name, so that a half-made one is never taken for a store. */
static bool create(cgw_database *db, int folder, cgw_error *err)
{
    if (!create_private(folder, DRAFT_NAME))
        return cgw_fail(err, "cannot create %s: %m; data_dir must be writable and have room", db->path);

    CGW_AUTO_FREE char *draft = cgw_format("%s.new", db->path);
    CGW_AUTO_FREE char *sql = cgw_format("%s BEGIN; PRAGMA application_id = %d;", settings, APPLICATION_ID);
    bool made = connect_to(db, draft, err) && execute(db, sql, err) && migrate(db, 0, err) &&
                execute(db, "COMMIT; PRAGMA journal_mode = WAL;", err);
    sqlite3_close(db->connection);
    db->connection = NULL;
    if (made && (renameat(folder, DRAFT_NAME, folder, FILE_NAME) != 0 || fsync(folder) != 0))
        return cgw_fail(err, "cannot create %s: %m", db->path);
    return made;
}

/* SQLite takes a log with a foreign header for an empty one, and would drop its messages in silence. */
static bool log_is_foreign(int folder)
{
    unsigned char magic[3] = {0};
    int file = openat(folder, LOG_NAME, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    bool whole = read(file, magic, sizeof magic) == sizeof magic;
    close(file);
    return whole && memcmp(magic, "\x37\x7f\x06", 3) != 0 && memcmp(magic, "\0\0\0", 3) != 0;
}

static bool find_or_create(cgw_database *db, int folder, bool has_log, cgw_error *err)
{
    struct stat file;
    if (fstatat(folder, FILE_NAME, &file, 0) != 0) {
        if (errno != ENOENT)
            return cgw_fail(err, "cannot read %s: %m", db->path);
        return has_log ? refuse_damaged(db, "only its log is there", err) : create(db, folder, err);
    }
    if (file.st_size == 0)
        return refuse_damaged(db, "it is empty", err);
    if (log_is_foreign(folder))
        return refuse_damaged(db, "its log is not SQLite's", err);
    if (faccessat(folder, FILE_NAME, R_OK | W_OK, AT_EACCESS) != 0)
        return cgw_fail(err, "cannot use %s: %m; this user must be able to read and write it", db->path);
    return true;
}

static bool check_facts(cgw_database *db, sqlite3_stmt *facts, cgw_error *err)
{
    int format = db->found_format = sqlite3_column_int(facts, 1);
    const char *integrity = (const char *)sqlite3_column_text(facts, 2);
    if (sqlite3_column_int(facts, 0) != APPLICATION_ID || format < 1)
        return refuse_damaged(db, "cometgw did not write it", err);
    if (format > CGW_STORE_FORMAT)
        return cgw_fail(
            err,
            "%s has format %d, from a newer cometgw, and was left as it is; this one reads format "
            "%d, so upgrade it or use another data_dir",
            db->path, format, CGW_STORE_FORMAT);
    return strcmp(integrity, "ok") == 0 || refuse_damaged(db, integrity, err);
}

static bool check(cgw_database *db, cgw_error *err)
{
    static const char sql[] =
        "SELECT * FROM pragma_application_id, pragma_user_version, pragma_quick_check(1)";
    sqlite3_stmt *facts = NULL;
    bool answered = sqlite3_prepare_v2(db->connection, sql, -1, &facts, NULL) == SQLITE_OK &&
                    sqlite3_step(facts) == SQLITE_ROW;
    bool sound = answered ? check_facts(db, facts, err) : explain(db, err);
    sqlite3_finalize(facts);
    return sound;
}

static bool prepare(cgw_database *db, cgw_error *err)
{
#define AS_TEXT(id, sql) (sql),
    static const char *const texts[] = {CGW_STATEMENTS(AS_TEXT)};
    for (size_t i = 0; i < CGW_SQL_COUNT; i++)
        if (sqlite3_prepare_v2(db->connection, texts[i], -1, &db->statements[i], NULL) != SQLITE_OK)
            return explain(db, err);
    return true;
}

/* The statements are prepared before the commit, since that is what finds a missing table. */
static bool check_and_upgrade(cgw_database *db, cgw_error *err)
{
    if (!execute(db, settings, err) || !execute(db, "BEGIN IMMEDIATE", err) || !check(db, err) ||
        !migrate(db, db->found_format, err) || !prepare(db, err) || !execute(db, "COMMIT", err))
        return false;
    if (db->found_format < CGW_STORE_FORMAT)
        cgw_log(CGW_LOG_INFO, "upgraded %s from format %d to %d, which older releases cannot open", db->path,
                db->found_format, CGW_STORE_FORMAT);
    return true;
}

static bool exists(int folder, const char *name)
{
    return faccessat(folder, name, F_OK, 0) == 0;
}

/* Closing folds the log into the file and deletes it, which must not happen to a store that we refuse. */
static void keep_log(cgw_database *db, bool keep)
{
    sqlite3_db_config(db->connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, keep, NULL);
}

static bool open_file(cgw_database *db, int folder, cgw_error *err)
{
    bool has_log = exists(folder, LOG_NAME);
    if (!find_or_create(db, folder, has_log, err) || !connect_to(db, db->path, err))
        return false;
    keep_log(db, has_log);
    return true;
}

bool cgw_database_open(cgw_database *db, const char *data_dir, int folder, cgw_error *err)
{
    *db = (cgw_database){.path = cgw_format("%s/" FILE_NAME, data_dir)};
    if (!open_file(db, folder, err) || !check_and_upgrade(db, err))
        return false;
    keep_log(db, false);
    return true;
}

/* The original has just been checked, so a failure is the copy's. */
static bool vacuum_into(cgw_database *db, const char *path, int folder, cgw_error *err)
{
    if (!create_private(folder, FILE_NAME))
        return cgw_fail(err, "cannot create %s: %m", path);
    char *sql = sqlite3_mprintf("VACUUM INTO %Q", path);
    bool copied = sqlite3_exec(db->connection, sql, NULL, NULL, NULL) == SQLITE_OK;
    sqlite3_free(sql);
    return copied || cgw_fail(err, "cannot copy %s to %s: %s; check that the disk is not full", db->path,
                              path, sqlite3_errmsg(db->connection));
}

/* The copy's own commits sync it. */
bool cgw_database_copy(const char *from_dir, int from, const char *to_dir, int to, cgw_error *err)
{
    cgw_database original = {.path = cgw_format("%s/" FILE_NAME, from_dir)};
    cgw_database copy = {.path = cgw_format("%s/" FILE_NAME, to_dir)};
    bool copied = (exists(from, FILE_NAME) || cgw_fail(err, "cannot read %s: %m", original.path)) &&
                  open_file(&original, from, err) && check(&original, err) &&
                  vacuum_into(&original, copy.path, to, err);
    cgw_database_close(&original);
    copied = copied && connect_to(&copy, copy.path, err) && execute(&copy, settings, err) &&
             execute(&copy, CGW_MARK_GAPS "; PRAGMA journal_mode = WAL;", err);
    cgw_database_close(&copy);
    return copied;
}

void cgw_database_close(cgw_database *db)
{
    for (sqlite3_stmt *statement; db->connection && (statement = sqlite3_next_stmt(db->connection, NULL));)
        sqlite3_finalize(statement);
    sqlite3_close(db->connection);
    free(db->path);
}

sqlite3_stmt *cgw_database_bind(sqlite3_stmt *statement, const int64_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sqlite3_bind_int64(statement, (int)i + 1, values[i]);
    return statement;
}

int cgw_database_step(cgw_database *db, sqlite3_stmt *statement)
{
    int status = sqlite3_step(statement);
    if (status != SQLITE_ROW && status != SQLITE_DONE)
        explain(db, &db->fault);
    return status;
}

bool cgw_database_run(cgw_database *db, sqlite3_stmt *statement)
{
    int status = cgw_database_step(db, statement);
    sqlite3_reset(statement);
    return status == SQLITE_DONE;
}

bool cgw_database_begin(cgw_database *db)
{
    return !sqlite3_get_autocommit(db->connection) || cgw_database_run(db, db->statements[CGW_SQL_BEGIN]);
}

bool cgw_database_finish(cgw_database *db, bool ok)
{
    if (ok && cgw_database_run(db, db->statements[CGW_SQL_COMMIT]))
        return true;
    bool is_index_at_odds = sqlite3_extended_errcode(db->connection) == SQLITE_CORRUPT_INDEX;
    /* Some errors roll back by themselves, so this may fail. A checkpoint lets the next try reuse the log. */
    sqlite3_exec(db->connection, "ROLLBACK", NULL, NULL, NULL);
    if (is_index_at_odds) { /* a row whose name was damaged could otherwise never be deleted */
        cgw_log(CGW_LOG_WARN, "%s has a damaged message or index, so the index is built again", db->path);
        sqlite3_exec(db->connection, "REINDEX messages_by_channel", NULL, NULL, NULL);
    }
    sqlite3_wal_checkpoint_v2(db->connection, NULL, SQLITE_CHECKPOINT_PASSIVE, NULL, NULL);
    return false;
}
