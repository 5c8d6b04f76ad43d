/* cluster_state.h: what the modules of cluster/ share. Router thread only. Private to cluster/. */
#pragma once

#include "base/list.h"
#include "base/map.h"
#include "base/timer.h"
#include "broker/driver.h"
#include "cluster/wire.h"
#include "ipc/cluster_events.h"
#include "ipc/ipc.h"

typedef struct cgw_cluster cgw_cluster;

struct cgw_cluster {
    cgw_ipc *ipc;
    const cgw_moment *now;
    cgw_timers *timers;
    const cgw_config *config;
    cgw_head head; /* this gateway's, as of its last frame */
    cgw_map peers; /* by id */
    size_t live_peers;
    uint64_t last_ticket;

    struct cgw_cluster_topic *topic;
    struct cgw_rooms *rooms;
    struct cgw_members *members;
    struct cgw_revocation_copy *revocations;
    struct cgw_questions *questions;
    struct cgw_fills *fills;
    struct cgw_pages *pages;
};

static inline int64_t cgw_cluster_now_ms(const cgw_cluster *cluster)
{
    return cluster->now->us / 1000;
}

static inline void cgw_cluster_after(cgw_cluster *cluster, cgw_timer *timer, int64_t delay_ms)
{
    cgw_timer_hasten(cluster->timers, timer, cgw_cluster_now_ms(cluster) + delay_ms);
}
