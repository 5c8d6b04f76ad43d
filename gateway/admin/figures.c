#include "admin/figures.h"

#include "base/alloc.h"

static void add_each(cgw_counter *sums, const cgw_counter *counters, size_t count)
{
    for (size_t i = 0; i < count; i++)
        cgw_count(&sums[i], counters[i]);
}

void cgw_figures_add_workers(cgw_worker_stats *sum)
{
    for (size_t i = 0; i < CGW_WORKERS_MAX; i++) {
        const cgw_worker_stats *worker = &cgw_stats.workers[i];
        add_each(sum->sessions, worker->sessions, CGW_COUNT(sum->sessions));
        add_each(sum->ended, worker->ended, CGW_COUNT(sum->ended));
        add_each(sum->latency, worker->latency, CGW_COUNT(sum->latency));
        cgw_count(&sum->latency_sum_us, worker->latency_sum_us);
        cgw_count(&sum->connections, worker->connections);
        cgw_count(&sum->handshakes, worker->handshakes);
        cgw_count(&sum->rate_limited, worker->rate_limited);
        cgw_count(&sum->denied, worker->denied);
        cgw_count(&sum->wrong_gateway, worker->wrong_gateway);
        cgw_count(&sum->wrong_worker, worker->wrong_worker);
    }
}

bool cgw_figures_route_is_up(const cgw_route *route)
{
    return !route->broker || cgw_stats_route(route->channel)->health.up;
}

const char *cgw_figures_unready(void)
{
    if (cgw_stats.draining)
        return "draining";
    return cgw_stats.attached ? NULL : "starting";
}
