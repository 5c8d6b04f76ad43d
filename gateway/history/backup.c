#include "history/backup.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "history/database.h"
#include "history/folder.h"
#include "revocation/file.h"

enum { LOCK_WAIT_MS = 5000 };

static int open_folder(const char *path)
{
    return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/* The WebSub hub's subscriptions, whatever their format. SQLite would let anyone read a file that it makes.
 */
static bool copy_subscriptions(const char *data_dir, const char *draft, cgw_error *err)
{
    CGW_AUTO_FREE char *from = cgw_format("%s/websub.db", data_dir);
    CGW_AUTO_FREE char *to = cgw_format("%s/websub.db", draft);
    if (access(from, F_OK) != 0 && errno == ENOENT)
        return true;
    int file = open(to, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0)
        return cgw_fail(err, "cannot write %s: %m", to);
    sqlite3 *db = NULL;
    char *copying = sqlite3_mprintf("VACUUM INTO %Q", to);
    bool ok = sqlite3_open_v2(from, &db, SQLITE_OPEN_READONLY, NULL) == SQLITE_OK &&
              sqlite3_busy_timeout(db, LOCK_WAIT_MS) == SQLITE_OK &&
              sqlite3_exec(db, copying, NULL, NULL, NULL) == SQLITE_OK;
    if (!ok)
        cgw_fail(err, "cannot copy %s: %s", from, sqlite3_errmsg(db));
    ok = ok && (fsync(file) == 0 || cgw_fail(err, "cannot write %s: %m", to));
    sqlite3_free(copying);
    sqlite3_close(db);
    close(file);
    return ok;
}

static bool fill(const char *data_dir, int source, const char *instance, const char *draft, cgw_error *err)
{
    int folder = open_folder(draft);
    if (folder < 0)
        return cgw_fail(err, "cannot use %s: %m", draft);
    char kept[CGW_INSTANCE_MAX + 1];
    bool filled = cgw_database_copy(data_dir, source, draft, folder, err) &&
                  cgw_revocation_file_copy(data_dir, draft, err) &&
                  copy_subscriptions(data_dir, draft, err) &&
                  (instance || cgw_folder_read_instance(data_dir, source, kept, err)) &&
                  cgw_folder_write_instance(draft, folder, instance ? instance : kept, err);
    close(folder);
    return filled;
}

/* Renaming a folder replaces neither a file nor a folder that holds one, should `target` have appeared. */
static bool publish(const char *draft, const char *target, cgw_error *err)
{
    if (rename(draft, target) != 0)
        return cgw_fail(err, "cannot create %s: %m", target);
    cgw_folder_sync_parent(target);
    return true;
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place)
{
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

static bool copy_to(const char *data_dir, int source, const char *instance, const char *target,
                    cgw_error *err)
{
    struct stat existing;
    if (lstat(target, &existing) == 0)
        return cgw_fail(err, "%s exists, and was left as it is; name a folder that is not there yet", target);
    CGW_AUTO_FREE char *draft = cgw_format("%s.partial-XXXXXX", target);
    bool begun = mkdtemp(draft) ||
                 cgw_fail(err, "cannot create %s: %m; its parent folder must exist and be writable", target);
    bool made = begun && fill(data_dir, source, instance, draft, err) && publish(draft, target, err);
    if (begun && !made)
        (void)nftw(draft, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
    return made;
}

bool cgw_backup_make(const char *data_dir, const char *instance, const char *target, cgw_error *err)
{
    (void)signal(SIGXFSZ, SIG_IGN); /* a limit on file size is a full disk, and no reason to die */
    int source = open_folder(data_dir);
    if (source < 0)
        return cgw_fail(err, "cannot read data_dir %s: %m", data_dir);
    CGW_AUTO_FREE char *name = cgw_strdup(target);
    for (size_t len = strlen(name); len > 1 && name[len - 1] == '/'; len--)
        name[len - 1] = '\0';
    bool made = copy_to(data_dir, source, instance, name, err);
    close(source);
    return made;
}
