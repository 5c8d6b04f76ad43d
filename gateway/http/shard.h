/* shard.h: a worker's libmicrohttpd daemons, each of which is a shard. All connections of a daemon get memory
 * pools of one size, so shards come in size classes. After a resume a daemon walks all of its suspended
 * connections, so a few dozen to a daemon keep a delivery cheap however many are held. The fast path spares
 * that walk, and has one shard in each class. */
#pragma once

#include "http/chore.h"
#include "http/mhd.h"
#include "http/tls.h"
#include "http/worker.h"

enum { CGW_SHARD_CLASSES = 11 };

typedef struct {
    size_t pool_size;
    cgw_list open, full; /* of shards */
} cgw_shard_class;

typedef struct cgw_shards {
    cgw_worker *worker;
    const cgw_mhd_handlers *handlers;
    cgw_shard_class classes[CGW_SHARD_CLASSES];
    cgw_list retired; /* shards that take no more connections */
    cgw_list due;     /* shards that should run */

    cgw_list chores; /* the worker's */
    cgw_timer chores_timer;
    cgw_tls_credentials *credentials; /* for the fast path's handshakes; NULL until one needs them */
} cgw_shards;

typedef struct {
    cgw_shards *shards;
    cgw_mhd_daemon *daemon;
    size_t pool_size;
    unsigned count, capacity; /* it is full at `capacity`, and then grows only while descriptors are short */
    cgw_list answered;        /* connections whose request ended in this run */
    cgw_list visited;         /* connections that the library visits first, in its next run */
    cgw_shard_class *size_class; /* NULL once it is retired */
    cgw_list in_class, in_due;
    cgw_watch watch;
} cgw_shard;

/* Borrows `handlers`. On failure returns NULL and fills `err`. */
cgw_shards *cgw_shards_new(cgw_worker *worker, const cgw_mhd_handlers *handlers, cgw_error *err);
/* No connection may be suspended. Does the chores that are left. Accepts NULL. */
void cgw_shards_free(cgw_shards *shards);
/* New connections get the worker's new certificate. */
void cgw_shards_retire(cgw_shards *shards);

/* Whether its pools have at least this size, or are the largest. */
bool cgw_shard_suits(const cgw_shard *shard, size_t pool_size);
/* A shard that suits and has room. NULL if there is none, and none can be made. */
cgw_shard *cgw_shards_pick(cgw_shards *shards, size_t pool_size);
/* Takes `fd`. cgw_shard_note_closed must follow in the end, even on failure. */
bool cgw_shard_add(cgw_shard *shard, struct cgw_connection *connection, int fd);
void cgw_shard_note_closed(cgw_shard *shard);

/* Makes it due: something has happened that its daemon must look at. */
void cgw_shard_wake(cgw_shard *shard);
/* Frees an empty shard, unless it is the last of its class with room. */
void cgw_shard_free_if_spare(cgw_shard *shard);
