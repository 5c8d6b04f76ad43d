/* fill.h: reads a route's history from a peer, page by page, into a splice. It tries the peers in turn, the
 * oldest first, until one has served, none is left, or cluster.warm_up is over. Router thread only. */
#pragma once

#include "cluster/splice.h"
#include "cluster/wire.h"

typedef struct cgw_cluster cgw_cluster;
typedef struct cgw_fills cgw_fills;
typedef struct cgw_fill cgw_fill;

typedef struct {
    const char *route; /* its channel template */
    uint64_t meaning;  /* a peer serves only if its route has the same */
    bool has_latest;
    cgw_splice *splice;
    const cgw_splice_start *start;
    /* The fill has ended, and is freed. Never called from inside a call of its owner. */
    void (*done)(void *owner);
    void *owner;
} cgw_fill_order;

/* The owner keeps the splice until `done`, or a cancel. */
cgw_fill *cgw_fill_start(cgw_cluster *cluster, const cgw_fill_order *order);
void cgw_fill_cancel(cgw_fill *fill);

/* The rest is for cluster.c. */
cgw_fills *cgw_fills_new(cgw_cluster *cluster);
void cgw_fills_free(cgw_fills *self);
void cgw_fills_read_page(cgw_fills *fills, uint64_t peer, cgw_record record);
