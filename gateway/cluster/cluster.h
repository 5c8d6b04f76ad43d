/* cluster.h: this gateway's part in its fleet: it knows the peers, and shares presence, revocations and
 * histories with them over cluster.topic. Without that topic it still keeps the gateway's own presence. It
 * runs on the router's thread, by the router's time and timers, and has no I/O. */
#pragma once

#include "base/timer.h"
#include "broker/driver.h"
#include "cluster/pages.h"
#include "ipc/ipc.h"

typedef struct cgw_cluster cgw_cluster;

/* It borrows all. */
cgw_cluster *cgw_cluster_new(cgw_ipc *ipc, cgw_broker_driver *driver, cgw_histories *histories,
                             const cgw_moment *now, cgw_timers *timers);
/* After every fill has ended. */
void cgw_cluster_free(cgw_cluster *cluster);
/* Comes first. `config` lasts until the next call. */
void cgw_cluster_configure(cgw_cluster *cluster, const cgw_config *config);

/* Whether the event, which came to the router's mailbox, is for the cluster. If so, it has been read. */
bool cgw_cluster_read(cgw_cluster *cluster, const cgw_event *event);
/* A history has opened that may yet be filled, or (-1) one such has its messages or cannot get them. A
 * gateway that is starting is not ready while there are any, for at most cluster.warm_up. */
void cgw_cluster_count_cold(cgw_cluster *cluster, int change);

/* Tells the peers that this gateway stops. Call it again while it is true: the broker has yet to take that.
 */
bool cgw_cluster_leave(cgw_cluster *cluster);
