#include "http/descriptors.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/param.h>
#include <unistd.h>

enum { RESERVED = 32, SERVING_ROOM = 16, A_BROKER = 2, A_WORKER = 4, INHERITED_BELOW = 1024 };

static int permanent;
static _Atomic int64_t taken, most[2]; /* by use */

void cgw_descriptors_start(const cgw_config *config)
{
    permanent = A_WORKER * (int)config->workers;
    for (int fd = 0; fd < INHERITED_BELOW; fd++)
        permanent += fcntl(fd, F_GETFD) >= 0;
    cgw_descriptors_configure(config);
}

void cgw_descriptors_configure(const cgw_config *config)
{
    int64_t limit = getdtablesize();
    int64_t reserved = RESERVED + A_BROKER * (int64_t)config->broker_count +
                       (config->auth.webhook ? config->auth.webhook_calls : 0) +
                       (config->websub.url ? config->websub.calls : 0);
    int64_t for_clients = limit - permanent - MIN(reserved, limit / 8);
    most[CGW_FOR_SERVING] = for_clients;
    /* Serving a crowd also takes daemons, in proportion to it. */
    most[CGW_FOR_NEW_CLIENT] = for_clients - MIN(SERVING_ROOM, limit / 8) - limit / 256;
}

bool cgw_descriptors_take(int count, cgw_descriptor_use use)
{
    int64_t before = taken;
    do {
        if (before + count > most[use])
            return false;
    } while (!atomic_compare_exchange_weak(&taken, &before, before + count));
    return true;
}

void cgw_descriptors_give_back(int count)
{
    if (count)
        taken -= count;
}

bool cgw_descriptors_are_over(int percent)
{
    return taken * 100 > most[CGW_FOR_NEW_CLIENT] * percent;
}

int cgw_descriptor_duplicate(int fd)
{
    if (!cgw_descriptors_take(1, CGW_FOR_SERVING))
        return -1;
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    cgw_descriptors_give_back(copy < 0);
    return copy;
}

void cgw_descriptor_close(int fd)
{
    close(fd);
    cgw_descriptors_give_back(1);
}
