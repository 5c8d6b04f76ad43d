#include "history/database.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"

#define FILE_NAME "history.db"
#define DRAFT_NAME FILE_NAME ".new"
#define LOG_NAME FILE_NAME "-wal"

enum { APPLICATION_ID = 0x63677721 }; /* "cgw!" */

/* A route retains the sequences from `first` to `last`. Rows before `first` are either the latest of their
 * channel or not yet swept away. `json` comes last, so the other columns can be read without it. */
static const char schema[] =
    "CREATE TABLE routes (id INTEGER PRIMARY KEY, channel TEXT NOT NULL, source TEXT NOT NULL,"
    " epoch INTEGER NOT NULL, first INTEGER NOT NULL, last INTEGER NOT NULL,"
    " gap_sequence INTEGER NOT NULL, gap_ms INTEGER NOT NULL);"
    "CREATE TABLE messages (route INTEGER NOT NULL, sequence INTEGER NOT NULL, time_ms INTEGER NOT NULL,"
    " expires_ms INTEGER NOT NULL, channel TEXT NOT NULL, recipient TEXT, checksum INTEGER NOT NULL,"
    " json BLOB NOT NULL, PRIMARY KEY (route, sequence));";

/* With exclusive locking SQLite needs no shared memory file. FULL syncs the log at each commit. */
static const char settings[] = "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = FULL;"
                               "PRAGMA journal_size_limit = 16777216; PRAGMA temp_store = MEMORY;";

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
    return status == SQLITE_OK || explain(db, err);
}

/* Builds the file under another name, so that a half-made one is never taken for a store. */
static bool create(cgw_database *db, int folder, cgw_error *err)
{
    int file = openat(folder, DRAFT_NAME, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (file < 0)
        return cgw_fail(err, "cannot create %s: %m; data_dir must be writable and have room", db->path);
    close(file);

    char *draft = cgw_format("%s.new", db->path);
    char *sql = cgw_format("%s BEGIN; PRAGMA application_id = %d; PRAGMA user_version = %d; %s COMMIT;"
                           "PRAGMA journal_mode = WAL;",
                           settings, APPLICATION_ID, CGW_STORE_FORMAT, schema);
    bool made = connect_to(db, draft, err) && execute(db, sql, err);
    sqlite3_close(db->connection);
    db->connection = NULL;
    free(sql);
    free(draft);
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

static bool judge(const cgw_database *db, sqlite3_stmt *facts, cgw_error *err)
{
    int format = sqlite3_column_int(facts, 1);
    const char *verdict = (const char *)sqlite3_column_text(facts, 2);
    if (sqlite3_column_int(facts, 0) != APPLICATION_ID || format < 1)
        return refuse_damaged(db, "cometgw did not write it", err);
    if (format > CGW_STORE_FORMAT)
        return cgw_fail(
            err,
            "%s has format %d, from a newer cometgw, and was left as it is; this one reads format "
            "%d, so upgrade it or use another data_dir",
            db->path, format, CGW_STORE_FORMAT);
    return strcmp(verdict, "ok") == 0 || refuse_damaged(db, verdict, err);
}

static bool check(cgw_database *db, cgw_error *err)
{
    static const char sql[] =
        "SELECT * FROM pragma_application_id, pragma_user_version, pragma_quick_check(1)";
    sqlite3_stmt *facts = NULL;
    bool answered = sqlite3_prepare_v2(db->connection, sql, -1, &facts, NULL) == SQLITE_OK &&
                    sqlite3_step(facts) == SQLITE_ROW;
    bool sound = answered ? judge(db, facts, err) : explain(db, err);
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

bool cgw_database_open(cgw_database *db, const char *data_dir, int folder, cgw_error *err)
{
    *db = (cgw_database){.path = cgw_format("%s/" FILE_NAME, data_dir)};
    bool has_log = faccessat(folder, LOG_NAME, F_OK, 0) == 0;
    if (!find_or_create(db, folder, has_log, err) || !connect_to(db, db->path, err))
        return false;

    /* Closing folds the log into the file and deletes it, which must not happen to a store that we refuse. */
    sqlite3_db_config(db->connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_log, NULL);
    if (!execute(db, settings, err) || !check(db, err) || !prepare(db, err))
        return false;
    sqlite3_db_config(db->connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    return true;
}

void cgw_database_close(cgw_database *db)
{
    for (size_t i = 0; i < CGW_SQL_COUNT; i++)
        sqlite3_finalize(db->statements[i]);
    sqlite3_close(db->connection);
    free(db->path);
}

int cgw_database_step(cgw_database *db, sqlite3_stmt *statement)
{
    int status = sqlite3_step(statement);
    if (status != SQLITE_ROW && status != SQLITE_DONE)
        explain(db, &db->fault);
    return status;
}

bool cgw_database_run(cgw_database *db, cgw_statement which)
{
    int status = cgw_database_step(db, db->statements[which]);
    sqlite3_reset(db->statements[which]);
    return status == SQLITE_DONE;
}

bool cgw_database_finish(cgw_database *db, bool ok)
{
    if (ok && cgw_database_run(db, CGW_SQL_COMMIT))
        return true;
    /* Some errors roll back by themselves, so this may fail. A checkpoint lets the next try reuse the log. */
    sqlite3_exec(db->connection, "ROLLBACK", NULL, NULL, NULL);
    sqlite3_wal_checkpoint_v2(db->connection, NULL, SQLITE_CHECKPOINT_PASSIVE, NULL, NULL);
    return false;
}
