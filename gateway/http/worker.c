#include "http/worker.h"

#include <limits.h>
#include <sys/resource.h>

bool cgw_worker_watch(cgw_worker *worker, int operation, int fd, uint32_t events, cgw_watch *watch)
{
    return epoll_ctl(worker->epoll, operation, fd, &(struct epoll_event){events, {.ptr = watch}}) == 0;
}

int cgw_descriptor_limit(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur < INT_MAX ? (int)limit.rlim_cur : INT_MAX;
}
