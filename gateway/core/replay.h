/* replay.h: joins a route's history to its live flow, with no hole and no repeat. A replaying cover pulls
 * pages as its session's queue has room. Live messages that come while a page is asked for are set aside:
 * if that page is the last, they follow it, and the cover is live. */
#pragma once

#include "core/subscription.h"

typedef struct cgw_replay cgw_replay;

/* Starts an active cover from the client's position: "-1", "-2", cursors, or absent. Reports to the
 * exchange's subscribe, at once or with the first page. */
void cgw_replay_start(cgw_exchange *exchange, cgw_cover *cover, cgw_text position);
/* Reports that a cover starts with the live flow, whatever was asked. */
void cgw_replay_skip(cgw_exchange *exchange, const cgw_cover *cover, cgw_text position);
/* Its cover is going. */
void cgw_replay_abandon(cgw_replay *replay);

void cgw_replay_set_aside(cgw_replay *replay, cgw_parcel *parcel);
/* The live flow may have a hole, which the next page must fill. */
void cgw_replay_distrust_live(cgw_replay *replay);
void cgw_replay_read_page(cgw_hub *hub, const cgw_letter *letter);
/* Asks for a page if the queue has room. */
void cgw_replays_continue(cgw_session *session);
