/* peers.h: which gateways there are, by the heads of their frames and by their silence. Private to cluster/.
 */
#pragma once

#include "cluster/peer.h"

/* The state in the head of a gateway's last frame. */
#define CGW_STATE_LEFT "left"

/* NULL if the frame is to be passed over. */
cgw_peer *cgw_peers_hear(cgw_cluster *cluster, const cgw_head *head);
/* Drops those that have fallen silent. Call it a few times a second. */
void cgw_peers_check(cgw_cluster *cluster);
/* The body of GET /api/fleet. The cluster's `head` is up to date. */
char *cgw_peers_describe(const cgw_cluster *cluster);
void cgw_peers_free(cgw_cluster *cluster);
