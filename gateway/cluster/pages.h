/* pages.h: serves pages of this gateway's histories to the fills of its peers. Router thread only. */
#pragma once

#include "cluster/wire.h"
#include "ipc/worker_router.h"

typedef struct cgw_cluster cgw_cluster;
typedef struct cgw_pages cgw_pages;

/* What the router does for them. It lives inside the router. */
typedef struct cgw_histories {
    /* Completes the READ and takes it, so that its PAGE comes to the router's mailbox. Sets `*read_ms` to a
     * time up to which the page has all that has come. Otherwise returns why not: "meaning" or "unready". */
    const char *(*read)(struct cgw_histories *histories, const char *route, uint64_t meaning,
                        cgw_router_request *request, int64_t *read_ms);
} cgw_histories;

cgw_pages *cgw_pages_new(cgw_cluster *cluster, cgw_histories *histories);
void cgw_pages_free(cgw_pages *self);
/* For a peer's record, and for the PAGE that follows. */
void cgw_pages_read(cgw_pages *self, uint64_t peer, cgw_text json);
void cgw_pages_send(cgw_pages *self, const cgw_router_event *event);
