/* data_dir itself: making it, and the file that names the instance. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buf.h"
#include "history/folder.h"
#include "history/stage.h"

static char root[] = "/tmp/cometgw-folder-XXXXXX";
static cgw_buf synced; /* the last part of each name, with spaces between */
static bool disk_fails;
static cgw_error err;

/* Calls come here instead of to libc. */
int fsync(int fd)
{
    char link[32];
    char path[PATH_MAX] = "";
    (void)snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    assert_true(readlink(link, path, sizeof path - 1) > 0);
    cgw_buf_printf(&synced, "%s ", strcmp(basename(path), basename(root)) == 0 ? "root" : basename(path));
    errno = EIO;
    return disk_fails ? -1 : 0;
}

static int enter_root(void **state)
{
    (void)state;
    return !mkdtemp(root) || chdir(root) != 0;
}

static int leave_root(void **state)
{
    (void)state;
    cgw_buf_free(&synced);
    remove_tree(root);
    return 0;
}

TEST(each_new_folder_is_synced_into_its_parent)
{
    close(cgw_folder_lock("a/b/c", &err));
    assert_string_equal(cgw_buf_string(&synced), "root a b ");
    close(cgw_folder_lock("a/b/c", &err));
    assert_string_equal(cgw_buf_string(&synced), "root a b ");
}

TEST(a_name_that_cannot_be_kept_is_not_used)
{
    char name[CGW_INSTANCE_MAX + 1];
    int folder = cgw_folder_lock("failing", &err);
    disk_fails = true;
    assert_false(cgw_folder_instance("failing", folder, name, &err));
    disk_fails = false;
    assert_non_null(strstr(err.text, "cannot write failing/instance: Input/output error"));
    assert_int_equal(access("failing/instance", F_OK), -1);

    assert_int_equal(symlink("instance", "failing/instance"), 0);
    assert_false(cgw_folder_instance("failing", folder, name, &err));
    assert_non_null(strstr(err.text, "cannot read failing/instance"));
    close(folder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_new_folder_is_synced_into_its_parent),
        cmocka_unit_test(a_name_that_cannot_be_kept_is_not_used),
    };
    return cmocka_run_group_tests(tests, enter_root, leave_root);
}
