#include "admin/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"

struct cgw_process {
    int64_t started_ms;
    int statm;
    DIR *descriptors;
};

cgw_process *cgw_process_open(cgw_error *err)
{
    cgw_process *process = CGW_NEW(cgw_process);
    process->started_ms = cgw_clock_wall_ms();
    process->statm = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    process->descriptors = opendir("/proc/self/fd");
    if (process->statm >= 0 && process->descriptors)
        return process;
    cgw_fail(err, "the admin port cannot read /proc/self: %s; mount /proc", strerror(errno));
    cgw_process_close(process);
    return NULL;
}

/* The file holds page counts: the whole size, then the resident part. */
static int64_t resident_bytes(const cgw_process *process)
{
    char line[128] = "";
    const char *second = pread(process->statm, line, sizeof line - 1, 0) > 0 ? strchr(line, ' ') : NULL;
    return second ? strtoll(second, NULL, 10) * sysconf(_SC_PAGESIZE) : 0;
}

cgw_usage cgw_process_usage(const cgw_process *process)
{
    struct timespec cpu = {0};
    struct rlimit limit = {0};
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
    getrlimit(RLIMIT_NOFILE, &limit);
    return (cgw_usage){
        .started_ms = process->started_ms,
        .cpu_us = cpu.tv_sec * 1000000 + cpu.tv_nsec / 1000,
        .resident_bytes = resident_bytes(process),
        .max_descriptors = (int64_t)limit.rlim_cur,
    };
}

int64_t cgw_process_descriptors(cgw_process *process)
{
    int64_t count = 0;
    rewinddir(process->descriptors);
    for (const struct dirent *entry; (entry = readdir(process->descriptors));)
        count += entry->d_name[0] != '.';
    return count;
}

void cgw_process_close(cgw_process *process)
{
    if (!process)
        return;
    if (process->statm >= 0)
        close(process->statm);
    if (process->descriptors)
        closedir(process->descriptors);
    free(process);
}
