#include "history/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/random.h"
#include "base/text.h"

void cgw_folder_sync_parent(const char *path)
{
    CGW_AUTO_FREE char *above = cgw_format("%s/..", path);
    int parent = open(above, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (parent >= 0) { /* one that we may write to but not read cannot be synced */
        (void)fsync(parent);
        close(parent);
    }
}

static bool make_folder(const char *path, mode_t mode)
{
    if (mkdir(path, mode) != 0)
        return errno == EEXIST;
    cgw_folder_sync_parent(path);
    return true;
}

static bool make_folders(const char *path)
{
    CGW_AUTO_FREE char *parent = cgw_strdup(path);
    for (char *slash = strchr(parent + 1, '/'); slash && slash[1]; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        make_folder(parent, 0755); /* a failure that matters fails the last step too */
        *slash = '/';
    }
    return make_folder(path, 0700);
}

int cgw_folder_lock(const char *path, cgw_error *err)
{
    int folder = make_folders(path) ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (folder >= 0 && flock(folder, LOCK_EX | LOCK_NB) == 0)
        return folder;
    if (errno == EWOULDBLOCK)
        cgw_fail(err, "data_dir %s is locked by another cometgw process; stop that one, or give each its own",
                 path);
    else
        cgw_fail(err, "cannot use data_dir %s: %m; name a folder that this user may write to", path);
    if (folder >= 0)
        close(folder);
    return -1;
}

bool cgw_folder_write_instance(const char *path, int folder, const char *name, cgw_error *err)
{
    int file = openat(folder, "instance.new", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    bool made = file >= 0 && dprintf(file, "%s\n", name) > 0 && fsync(file) == 0 &&
                renameat(folder, "instance.new", folder, "instance") == 0 && fsync(folder) == 0;
    if (!made)
        cgw_fail(err, "cannot write %s/instance: %m; the folder must be writable and have room", path);
    if (file >= 0)
        close(file);
    return made;
}

/* A person may have written the file, so a byte order mark and any kind of line end are allowed. */
static bool parse_instance(const char *text, size_t size, char name[CGW_INSTANCE_MAX + 1])
{
    const char *start = cgw_text_without_bom((cgw_text){text, size}).at;
    size_t len = strspn(start, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-");
    if (len == 0 || len > CGW_INSTANCE_MAX || start + len + strspn(start + len, " \t\r\n") != text + size)
        return false;
    memcpy(name, start, len);
    name[len] = '\0';
    return true;
}

bool cgw_folder_read_instance(const char *path, int folder, char name[CGW_INSTANCE_MAX + 1], cgw_error *err)
{
    int file = openat(folder, "instance", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return cgw_fail(err, "cannot read %s/instance: %m", path);
    char text[2 * CGW_INSTANCE_MAX] = "";
    ssize_t size = read(file, text, sizeof text - 1);
    close(file);
    if (size < 0 || !parse_instance(text, (size_t)size, name))
        return cgw_fail(err,
                        "%s/instance is damaged; write this gateway's name in it (the broker shows it in its "
                        "durable subscriptions), or delete it to take a new one",
                        path);
    return true;
}

bool cgw_folder_instance(const char *path, int folder, char name[CGW_INSTANCE_MAX + 1], cgw_error *err)
{
    if (faccessat(folder, "instance", F_OK, 0) == 0 || errno != ENOENT)
        return cgw_folder_read_instance(path, folder, name, err);
    (void)snprintf(name, CGW_INSTANCE_MAX + 1, "gw-%012" PRIx64, cgw_random() >> 16);
    return cgw_folder_write_instance(path, folder, name, err);
}
