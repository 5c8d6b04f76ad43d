#include "base/stats.h"

#include <pthread.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/map.h"

#define AS_LABEL(id, label, help) label,
#define AS_TRANSPORT_LABEL(id, label) label,
const char *const cgw_drop_labels[CGW_DROP_COUNT] = {CGW_DROP_REASONS(AS_LABEL)};
const char *const cgw_end_labels[CGW_END_COUNT] = {CGW_END_REASONS(AS_LABEL)};
const char *const cgw_transport_labels[CGW_TRANSPORT_COUNT] = {CGW_TRANSPORTS(AS_TRANSPORT_LABEL)};

const int64_t cgw_latency_bounds_us[CGW_LATENCY_BOUNDS] = {100,   250,   500,    1000,   2500,    5000,
                                                           10000, 25000, 100000, 250000, 1000000, 10000000};

cgw_gateway_stats cgw_stats;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static cgw_map routes, brokers;

void cgw_health_note(cgw_health *health, const char *error)
{
    pthread_mutex_lock(&lock);
    cgw_fail(&health->last_error, "%s", error);
    health->last_error_ms = cgw_clock_wall_ms();
    pthread_mutex_unlock(&lock);
}

int64_t cgw_health_error(const cgw_health *health, cgw_error *out)
{
    pthread_mutex_lock(&lock);
    *out = health->last_error;
    int64_t when_ms = health->last_error_ms;
    pthread_mutex_unlock(&lock);
    return when_ms;
}

static void *intern(cgw_map *known, const char *name, size_t size)
{
    cgw_text key = cgw_text_of(name);
    pthread_mutex_lock(&lock);
    char *stats = cgw_map_get(known, key);
    if (!stats) {
        stats = cgw_alloc(size + key.len);
        key.at = memcpy(stats + size, key.at, key.len);
        cgw_map_put(known, key, stats);
    }
    pthread_mutex_unlock(&lock);
    return stats;
}

cgw_route_stats *cgw_stats_route(const char *channel_template)
{
    return intern(&routes, channel_template, sizeof(cgw_route_stats));
}

cgw_broker_stats *cgw_stats_broker(const char *name)
{
    return intern(&brokers, name, sizeof(cgw_broker_stats));
}

void cgw_stats_add_workers(cgw_worker_stats *sum)
{
    for (const cgw_worker_stats *worker = cgw_stats.workers; worker < cgw_stats.workers + CGW_WORKERS_MAX;
         worker++)
        for (size_t at = 0; at < sizeof *sum; at += sizeof(cgw_counter))
            cgw_count((void *)((char *)sum + at),
                      *(const cgw_counter *)(const void *)((const char *)worker + at));
}
