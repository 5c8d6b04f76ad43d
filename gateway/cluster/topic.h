/* topic.h: the gateway's two links to the cluster topic. It batches records into frames, sends a frame when
 * it has been silent for a beat, and knows by its own frames' return that the topic works. Private to
 * cluster/. */
#pragma once

#include "cluster/cluster_state.h"

/* A frame is closed at the first size. A record past the second holds a single message, so that a frame
 * always fits in what a receiver allows beyond limits.message_size. */
enum { CGW_FRAME_BYTES = 32 << 10, CGW_RECORD_BYTES = 48 << 10 };

typedef struct cgw_cluster_topic cgw_cluster_topic;

typedef struct {
    void (*describe)(cgw_cluster *cluster); /* brings `head` up to date */
    /* A frame of another gateway. `records` last for the call. */
    void (*receive)(cgw_cluster *cluster, const cgw_head *head, cgw_text records);
    void (*has_room)(cgw_cluster *cluster);
} cgw_cluster_topic_calls;

cgw_cluster_topic *cgw_cluster_topic_new(cgw_cluster *cluster, cgw_broker_driver *driver,
                                         const cgw_cluster_topic_calls *calls);
void cgw_cluster_topic_free(cgw_cluster_topic *self);
/* Opens the links, or moves them if the cluster's configuration names another broker. */
void cgw_cluster_topic_configure(cgw_cluster_topic *self);

typedef enum { CGW_WITH_BATCH, CGW_AT_ONCE } cgw_urgency;

/* Takes whole records out of `records`, which may be empty. They leave in order. If they cannot, peers see a
 * hole in the frames' sequence. */
void cgw_cluster_topic_post(cgw_cluster_topic *self, cgw_buf *records, cgw_urgency urgency);
/* Whether a long list may go on now. If not, `has_room` follows. */
bool cgw_cluster_topic_has_room(const cgw_cluster_topic *self);
/* Sends what waits. True while the broker has yet to take some of it, and may. */
bool cgw_cluster_topic_flush(cgw_cluster_topic *self);

/* Times are monotonic. */
typedef struct {
    bool is_connected; /* its own frames come back */
    bool is_failing;   /* the broker is away or refuses, so waiting is of no use */
    int64_t since_ms;  /* when the link last attached */
    int64_t heard_ms;  /* since then, it has read what was sent up to this time; or 0 */
    bool knows_all;    /* every peer has had time to answer since */
} cgw_hearing;

cgw_hearing cgw_cluster_topic_hearing(const cgw_cluster_topic *self);
