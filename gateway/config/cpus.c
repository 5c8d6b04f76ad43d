#include "config/cpus.h"

#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/stats.h"
#include "config/file.h"

/* Both are 0 where the file is missing, or says "max". */
static void read_numbers(cgw_text folder, const char *name, long long numbers[2])
{
    CGW_AUTO_FREE char *path = cgw_format("%.*s/%s", (int)folder.len, folder.at, name);
    CGW_AUTO_BUF(text);
    char *rest;
    cgw_file_read(path, &text, &(cgw_error){0});
    numbers[0] = strtoll(cgw_buf_string(&text), &rest, 10);
    numbers[1] = strtoll(rest, NULL, 10);
}

static int quota_in(cgw_text folder)
{
    long long v2[2], v1_quota[2], v1_period[2];
    read_numbers(folder, "cpu.max", v2);
    read_numbers(folder, "cpu.cfs_quota_us", v1_quota);
    read_numbers(folder, "cpu.cfs_period_us", v1_period);
    long long quota = v2[0] ? v2[0] : v1_quota[0], period = v2[0] ? v2[1] : v1_period[0];
    return quota > 0 && period > 0 ? (int)MIN((quota - 1) / period + 1, INT_MAX) : INT_MAX;
}

int cgw_cpus_quota(const char *root, const char *group)
{
    CGW_AUTO_FREE char *path = cgw_format("%s%s/", root, group);
    int tightest = INT_MAX;
    for (const char *slash = path + strlen(root); slash; slash = strchr(slash + 1, '/')) {
        int quota = quota_in((cgw_text){path, (size_t)(slash - path)});
        tightest = MIN(tightest, quota);
    }
    return tightest;
}

/* `line` is "ID:CONTROLLERS:GROUP", with no controllers under version 2. */
static int quota_of_membership(const char *line)
{
    const char *controllers = strchr(line, ':');
    const char *group = controllers ? strchr(controllers + 1, ':') : NULL;
    if (group && group == controllers + 1)
        return cgw_cpus_quota("/sys/fs/cgroup", group + 1);
    if (group && (strstr(line, ":cpu:") || strstr(line, ":cpu,") || strstr(line, ",cpu:")))
        return cgw_cpus_quota("/sys/fs/cgroup/cpu", group + 1);
    return INT_MAX;
}

static int usable;

static void measure(void)
{
    cpu_set_t allowed;
    usable = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : INT_MAX;
    usable = MIN(usable, CGW_WORKERS_MAX);
    cgw_buf memberships = {0};
    cgw_file_read("/proc/self/cgroup", &memberships, &(cgw_error){0});
    CGW_AUTO_FREE char *lines = cgw_buf_take(&memberships);
    for (char *rest = lines; rest;) {
        int quota = quota_of_membership(strsep(&rest, "\n"));
        usable = MIN(usable, quota);
    }
}

int cgw_cpus_usable(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, measure);
    return usable;
}
