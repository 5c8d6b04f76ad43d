/* members.h: which gateway has whom in which room. It takes this gateway's members from the workers and its
 * peers' from the topic, tells the peers of its own, and counts all into rooms.h. Private to cluster/. */
#pragma once

#include "cluster/peer.h"

#define CGW_MEMBERS_LIST "members"

typedef struct cgw_members cgw_members;

cgw_members *cgw_members_new(cgw_cluster *cluster);
/* After each peer is dropped. */
void cgw_members_free(cgw_members *self);
void cgw_members_read_changes(cgw_members *self, const cgw_presence_changes *changes);

/* For a peer's records. */
void cgw_members_read(cgw_members *self, cgw_peer *peer, cgw_text json);
void cgw_members_begin(cgw_members *self, cgw_peer *peer);
void cgw_members_end(cgw_members *self, cgw_peer *peer);
void cgw_members_resend(cgw_members *self);
/* For some that were lost on the way, or did not fit and now may. */
void cgw_members_ask_if_lacking(cgw_members *self, cgw_peer *peer);
/* Goes on with a resend, as far as the topic has room. */
void cgw_members_continue(cgw_members *self);
/* Its members leave. */
void cgw_members_drop(cgw_members *self, cgw_peer *peer);
