#include "base/stats.h"

#include <pthread.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/map.h"

#define AS_LABEL(id, label, help) label,
#define AS_TRANSPORT_LABEL(id, label) label,
const char *const cgw_drop_labels[CGW_DROP_COUNT] = {CGW_DROP_REASONS(AS_LABEL)};
const char *const cgw_loss_labels[CGW_LOSS_COUNT] = {CGW_LOSS_REASONS(AS_LABEL)};
const char *const cgw_end_labels[CGW_END_COUNT] = {CGW_END_REASONS(AS_LABEL)};
const char *const cgw_transport_labels[CGW_TRANSPORT_COUNT] = {CGW_TRANSPORTS(AS_TRANSPORT_LABEL)};
const char *const cgw_web_feed_state_labels[CGW_WEB_FEED_STATES] = {"denied", "failing", "pending", "active"};
const char *const cgw_notification_labels[CGW_NOTIFICATION_OUTCOMES] = {"published", "failed",
                                                                        "bad_signature"};

const int64_t cgw_latency_bounds_us[CGW_LATENCY_BOUNDS] = {100,   250,   500,    1000,   2500,    5000,
                                                           10000, 25000, 100000, 250000, 1000000, 10000000};

cgw_gateway_stats cgw_stats;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static cgw_map routes, brokers;

void cgw_health_note(cgw_health *health, const char *error)
{
    pthread_mutex_lock(&lock);
    cgw_fail(&health->faults.last, "%s", error);
    health->faults.last_ms = cgw_clock_wall_ms();
    pthread_mutex_unlock(&lock);
}

void cgw_health_set_down(cgw_health *health)
{
    cgw_faults *faults = &health->faults;
    pthread_mutex_lock(&lock);
    if (!cgw_faults_go_on(faults)) {
        faults->outage.cause = faults->last;
        faults->outage.began_ms = faults->last_ms;
        faults->outage.ended_ms = 0;
    }
    health->up = false;
    pthread_mutex_unlock(&lock);
}

void cgw_health_set_up(cgw_health *health)
{
    pthread_mutex_lock(&lock);
    if (cgw_faults_go_on(&health->faults))
        health->faults.outage.ended_ms = cgw_clock_wall_ms();
    health->up = true;
    pthread_mutex_unlock(&lock);
}

cgw_faults cgw_health_faults(const cgw_health *health)
{
    pthread_mutex_lock(&lock);
    cgw_faults faults = health->faults;
    pthread_mutex_unlock(&lock);
    return faults;
}

int64_t cgw_stats_sent(const cgw_route_stats *stats)
{
    int64_t total = 0;
    for (size_t worker = 0; worker < CGW_WORKERS_MAX; worker++)
        total += stats->sent[worker].count;
    return total;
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
