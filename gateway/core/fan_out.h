/* fan_out.h: a feed's index of subscribers, and how its messages and its changes of state reach them. */
#pragma once

#include "core/feed.h"

/* Starts and stops a cover's deliveries. */
void cgw_feed_join(cgw_cover *cover);
void cgw_feed_leave(cgw_cover *cover);

/* A parcel of this feed, for the caller to release. */
cgw_parcel *cgw_feed_parcel(const cgw_feed *feed, cgw_message *message);
/* Queues a live message for a cover's session, within the route's max_rate. */
void cgw_feed_hand_over(const cgw_cover *cover, cgw_parcel *parcel);

void cgw_feed_read_state(cgw_hub *hub, const cgw_letter *letter);
void cgw_feed_read_delivery(cgw_hub *hub, const cgw_letter *letter);
/* Delivers a message of a local route without a history. */
void cgw_feed_broadcast(cgw_hub *hub, uint64_t route, cgw_message *message);
