#include "websub/store.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <unistd.h>

#include "base/log.h"
#include "base/map.h"
#include "base/random.h"
#include "mapping/channel.h"

/* A backup locks the file for a moment. */
enum { LOCK_WAIT_MS = 200, RETRY_MS = 1000, SECRET_LEN = 48 };

/* EXTRA also syncs the folder, where removing the journal is what commits. */
static const char schema[] =
    "PRAGMA synchronous = EXTRA; PRAGMA temp_store = MEMORY; PRAGMA secure_delete = ON; BEGIN IMMEDIATE;"
    "CREATE TABLE IF NOT EXISTS subscriptions (id INTEGER PRIMARY KEY, topic TEXT NOT NULL, channel TEXT NOT "
    "NULL,"
    " callback TEXT NOT NULL, secret TEXT NOT NULL, token TEXT NOT NULL, cursors TEXT, address BLOB, "
    "lease_ms INTEGER,"
    " verified_ms INTEGER, ends_ms INTEGER, is_first INTEGER, has_gap INTEGER);"
    "CREATE TABLE IF NOT EXISTS secrets (name TEXT PRIMARY KEY, value TEXT NOT NULL)";

enum {
    ID,
    TOPIC,
    CHANNEL,
    CALLBACK,
    SECRET,
    TOKEN,
    CURSORS,
    ADDRESS,
    LEASE,
    VERIFIED,
    ENDS,
    IS_FIRST,
    HAS_GAP
};

struct cgw_websub_store {
    cgw_websub_loop *loop;
    char *path;
    sqlite3 *db; /* NULL without a `data_dir` */
    char *secret;
    cgw_map changes; /* the latest event about each id */
    int64_t retry_ms;
};

static bool execute(sqlite3 *db, const char *sql)
{
    return sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK;
}

static const char *text_at(sqlite3_stmt *row, int column)
{
    const char *text = (const char *)sqlite3_column_text(row, column);
    return text ? text : "";
}

static bool restore_row(cgw_ipc *ipc, sqlite3_stmt *row)
{
    cgw_hub_terms fields = {sqlite3_column_int64(row, ID),   text_at(row, TOPIC),  text_at(row, CHANNEL),
                            text_at(row, CALLBACK),          text_at(row, SECRET), text_at(row, TOKEN),
                            sqlite3_column_int64(row, LEASE)};
    if (sqlite3_column_bytes(row, ADDRESS) != sizeof fields.address ||
        cgw_channel_classify(fields.channel, strlen(fields.channel)) == CGW_NAME_INVALID)
        return false;
    memcpy(&fields.address, sqlite3_column_blob(row, ADDRESS), sizeof fields.address);
    cgw_hub_terms *terms = cgw_hub_terms_new(&fields);
    cgw_hub_progress progress = {sqlite3_column_int64(row, VERIFIED), sqlite3_column_int64(row, ENDS),
                                 cgw_strdup(text_at(row, CURSORS)), sqlite3_column_int(row, IS_FIRST),
                                 sqlite3_column_int(row, HAS_GAP)};
    cgw_mailbox_post(ipc->workers[cgw_hub_key_worker(terms->key) % ipc->worker_count],
                     CGW_NEW_HUB_EVENT(CGW_HUB_RESTORE, .terms = terms, .progress = progress));
    return true;
}

static bool restore(cgw_websub_store *self)
{
    sqlite3_stmt *rows = NULL;
    int step = SQLITE_ERROR;
    if (sqlite3_prepare_v2(self->db, "SELECT * FROM subscriptions ORDER BY verified_ms DESC", -1, &rows,
                           NULL) == SQLITE_OK)
        while ((step = sqlite3_step(rows)) == SQLITE_ROW && restore_row(self->loop->ipc, rows))
            ;
    sqlite3_finalize(rows);
    return step == SQLITE_DONE;
}

static int take_secret(void *store, int count, char **values, char **names)
{
    (void)count, (void)names;
    cgw_websub_store *self = store;
    free(self->secret);
    self->secret = cgw_strdup(values[0]);
    return 0;
}

/* The new secret is of letters and digits, and counts only if the file has none. */
static bool open_file(cgw_websub_store *self, cgw_error *err)
{
    int file = open(self->path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600); /* SQLite would let anyone read it */
    if (file < 0)
        return cgw_fail(err, "cannot write %s: %m", self->path);
    close(file);
    CGW_AUTO_FREE char *keeping = cgw_format("INSERT OR IGNORE INTO secrets VALUES ('feeds', '%s');"
                                             "SELECT value FROM secrets WHERE name = 'feeds'; COMMIT",
                                             self->secret);
    if (sqlite3_open_v2(self->path, &self->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) ==
            SQLITE_OK &&
        sqlite3_busy_timeout(self->db, LOCK_WAIT_MS) == SQLITE_OK && execute(self->db, schema) &&
        sqlite3_exec(self->db, keeping, take_secret, self, NULL) == SQLITE_OK && restore(self))
        return true;
    return cgw_fail(
        err,
        "cannot use %s: %s; check that this user may write it, or restore it from a backup; if you move it "
        "away, the hub's subscribers get nothing until they renew",
        self->path, sqlite3_errcode(self->db) == SQLITE_OK ? "a row is damaged" : sqlite3_errmsg(self->db));
}

cgw_websub_store *cgw_websub_store_open(cgw_websub_loop *loop, cgw_error *err)
{
    cgw_websub_store *self = CGW_NEW(cgw_websub_store);
    self->loop = loop;
    self->secret = cgw_alloc(SECRET_LEN + 1);
    cgw_random_name(self->secret, SECRET_LEN);
    self->path = loop->config->data_dir ? cgw_format("%s/websub.db", loop->config->data_dir) : NULL;
    if (!self->path || open_file(self, err))
        return self;
    cgw_websub_store_close(self);
    return NULL;
}

const char *cgw_websub_store_secret(const cgw_websub_store *store)
{
    return store->secret;
}

void cgw_websub_store_take(cgw_websub_store *store, cgw_hub_event *event)
{
    cgw_hub_event *outdated = cgw_map_get(&store->changes, CGW_KEY(event->terms->id));
    cgw_map_put(&store->changes, CGW_KEY(event->terms->id), event);
    if (outdated)
        cgw_event_free(&outdated->head);
}

/* A statement's parameters count from 1. */
static void bind_row(sqlite3_stmt *statement, const cgw_hub_terms *terms, const cgw_hub_progress *progress)
{
    const char *texts[] = {terms->topic,  terms->channel, terms->callback,
                           terms->secret, terms->token,   progress->cursors};
    const int64_t numbers[] = {terms->lease_ms, progress->verified_ms, progress->ends_ms, progress->is_first,
                               progress->has_gap};
    for (int i = 0; i < (int)CGW_COUNT(texts); i++)
        sqlite3_bind_text(statement, 1 + TOPIC + i, texts[i], -1, SQLITE_STATIC);
    sqlite3_bind_blob(statement, 1 + ADDRESS, &terms->address, sizeof terms->address, SQLITE_STATIC);
    for (int i = 0; i < (int)CGW_COUNT(numbers); i++)
        sqlite3_bind_int64(statement, 1 + LEASE + i, numbers[i]);
}

static bool write_all(cgw_websub_store *self, enum cgw_hub_kind kind, const char *sql)
{
    sqlite3_stmt *statement = NULL;
    bool ok = sqlite3_prepare_v2(self->db, sql, -1, &statement, NULL) == SQLITE_OK;
    const cgw_hub_event *each;
    for (size_t at = 0; ok && (each = cgw_map_next(&self->changes, &at));) {
        if (each->kind != kind)
            continue;
        sqlite3_bind_int64(statement, 1 + ID, each->terms->id);
        if (kind == CGW_HUB_SAVE)
            bind_row(statement, each->terms, &each->progress);
        ok = sqlite3_step(statement) == SQLITE_DONE && sqlite3_reset(statement) == SQLITE_OK;
    }
    sqlite3_finalize(statement);
    return ok;
}

static void forget_changes(cgw_websub_store *self)
{
    CGW_MAP_EACH (cgw_event, event, &self->changes)
        cgw_event_free(event);
    cgw_map_free(&self->changes);
    cgw_stats.websub_unstored = 0;
}

/* While changes wait, the hub takes no new subscription, which bounds them. */
void cgw_websub_store_commit(cgw_websub_store *store, bool is_last)
{
    if (!store->changes.count || (!is_last && store->loop->now.ms < store->retry_ms))
        return;
    if (execute(store->db, "BEGIN IMMEDIATE") &&
        write_all(store, CGW_HUB_FORGET, "DELETE FROM subscriptions WHERE id = ?") &&
        write_all(store, CGW_HUB_SAVE,
                  "REPLACE INTO subscriptions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)") &&
        execute(store->db, "COMMIT")) {
        forget_changes(store);
        return;
    }
    cgw_log(CGW_LOG_ERROR,
            "cannot write %s: %s; deliveries go on, but the hub takes no subscription until it can",
            store->path, sqlite3_errmsg(store->db));
    execute(store->db, "ROLLBACK");
    store->retry_ms = store->loop->now.ms + RETRY_MS;
    cgw_stats.websub_unstored = store->changes.count;
}

void cgw_websub_store_close(cgw_websub_store *store)
{
    forget_changes(store);
    sqlite3_close(store->db);
    free(store->secret);
    free(store->path);
    free(store);
}
