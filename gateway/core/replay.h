/* replay.h: joins a route's history to its live flow, with no hole and no repeat. A replaying binding asks
 * for pages as its session's outbox has room. Live messages that come while a page is asked for are set
 * aside: if that page is the last, they follow it, and the binding is live. Private to core/. */
#pragma once

#include "core/binding.h"
#include "core/operation.h"

typedef struct cgw_replay cgw_replay;

/* The replays of one subscribe. Each reports where it starts, and the last to do so wakes the operation. */
typedef struct {
    cgw_operation operation;
    unsigned pages_due;
    cgw_buf cursors, latest; /* as in cgw_result */
    bool lost;
} cgw_replay_group;

/* Starts an active binding from `position` (see subscribe.h). Reports at once, or with the first page. */
void cgw_replay_start(cgw_replay_group *group, cgw_binding *binding, cgw_text position);
/* Reports that a binding starts with the live flow, whatever was asked. */
void cgw_replay_skip(cgw_replay_group *group, const cgw_binding *binding, cgw_text position);
/* Its binding is going. */
void cgw_replay_abandon(cgw_replay *replay);

void cgw_replay_set_aside(cgw_replay *replay, cgw_message_handle *ref);
/* The live flow may have a hole, which the next page must fill. */
void cgw_replay_distrust_live(cgw_replay *replay);
void cgw_replay_read_page(cgw_session_manager *manager, const cgw_router_event *event);
/* Asks for a page if the outbox has room. */
void cgw_replays_continue(cgw_session *session);
