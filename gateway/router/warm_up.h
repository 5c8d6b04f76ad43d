/* warm_up.h: the time from when a history's link attaches with a gap, until what a peer has and what the link
 * has brought meanwhile are appended. It runs the fill, and then hands the splice's steps to the source in
 * slices. Private to router/. */
#pragma once

#include "cluster/splice.h"
#include "router/source.h"

typedef struct cgw_warm_up cgw_warm_up;

typedef struct {
    void (*take_step)(cgw_source *source, const cgw_splice_step *step); /* it is lent the message */
    bool (*has_room)(const cgw_source *source);
    void (*ended)(cgw_source *source); /* the warm-up is freed by now */
} cgw_warm_up_calls;

cgw_warm_up *cgw_warm_up_start(cgw_source *source, const cgw_splice_start *start,
                               const cgw_warm_up_calls *calls);
/* As cgw_splice_hold. If that is too much, it finishes. */
void cgw_warm_up_hold(cgw_warm_up *self, cgw_message *message, cgw_delivery_tag *tag);
/* Takes the remaining steps now, waiting neither for the peer nor for room. Both accept NULL. */
void cgw_warm_up_finish(cgw_warm_up *self);
void cgw_warm_up_free(cgw_warm_up *self);
