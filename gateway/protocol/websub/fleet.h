/* fleet.h: a subscription lives on one gateway, and a renewal or an unsubscribe may reach another. That one
 * then asks its peers to hand the subscription over. The question is its key and the time of the
 * verification. The peer that has an older one ends that, and reports {"cursors", "first", "gap"}. No URL,
 * secret or token crosses. */
#pragma once

#include "ipc/cluster_events.h"
#include "protocol/websub/subscription.h"

/* For one that has just been verified. False if there is no fleet; otherwise an ANSWER with its ticket
 * follows. */
bool cgw_hub_ask_fleet(cgw_hub_subscription *self);
void cgw_hub_hand_over(cgw_hub *hub, const cgw_fleet_event *question);
/* Takes the progress that a peer has reported. False if none had the subscription. */
bool cgw_hub_take_over(cgw_hub_subscription *self, cgw_text answer);
