/* shard.h: a worker's many small libmicrohttpd daemons. After each resume a daemon walks all of its suspended
 * connections, so a few dozen to a daemon keep a delivery cheap however many are held. The library gives
 * every connection of a daemon a memory pool of one size, so shards come in classes. */
#pragma once

#include <microhttpd.h>

#include "http/worker.h"

typedef struct cgw_shards cgw_shards;

typedef struct {
    cgw_shards *shards;
    struct MHD_Daemon *daemon;
    size_t pool_size;
    struct MHD_Connection **members;
    unsigned count;
    cgw_list answered;                  /* connections whose request ended in this run */
    struct cgw_connection *adopting;    /* during cgw_shard_add */
    struct cgw_shard_class *size_class; /* NULL once it is retired */
    cgw_list in_class, in_due;
} cgw_shard;

/* On failure returns NULL and fills `err`. */
cgw_shards *cgw_shards_new(cgw_worker *worker, cgw_error *err);
/* No connection may be suspended. Accepts NULL. */
void cgw_shards_free(cgw_shards *shards);
/* New connections go to new daemons, which take the worker's new certificate. */
void cgw_shards_retire(cgw_shards *shards);

/* Whether its pools have at least this size, or are the largest. */
bool cgw_shard_suits(const cgw_shard *shard, size_t pool_size);
/* A shard that suits, with room. NULL if none can be made. */
cgw_shard *cgw_shards_pick(cgw_shards *shards, size_t pool_size, int fd);
/* On failure the library has closed `fd`. */
bool cgw_shard_add(cgw_shard *shard, struct cgw_connection *connection, int fd);
void cgw_shard_note_closed(cgw_shard *shard, const struct MHD_Connection *member);

/* Something has happened that its daemon must look at. */
void cgw_shard_wake(cgw_shard *shard);
bool cgw_shards_have_work(const cgw_shards *shards);
void cgw_shards_run(cgw_shards *shards);
