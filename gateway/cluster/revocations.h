/* revocations.h: keeps this gateway's revocations and its peers' the same. It has a copy of the keeper's
 * list, passes each change on to the side that lacks it, and compares digests to find what was lost. Private
 * to cluster/. */
#pragma once

#include "cluster/peer.h"

#define CGW_REVOCATIONS_LIST "revocations"

typedef struct cgw_revocation_copy cgw_revocation_copy;

cgw_revocation_copy *cgw_revocation_copy_new(cgw_cluster *cluster);
void cgw_revocation_copy_free(cgw_revocation_copy *self);
void cgw_revocation_copy_read_keeper(cgw_revocation_copy *self, const cgw_shared_revocations *changes);
/* Of those that have not expired, in any order. */
uint64_t cgw_revocation_copy_digest(const cgw_revocation_copy *self);

/* For a peer's records. */
void cgw_revocation_copy_read(cgw_revocation_copy *self, cgw_peer *peer, cgw_text json);
void cgw_revocation_copy_begin(cgw_peer *peer);
void cgw_revocation_copy_end(cgw_revocation_copy *self, cgw_peer *peer);
void cgw_revocation_copy_resend(cgw_revocation_copy *self);
/* Whether it has all that the peer had when it sent its last frame. */
bool cgw_revocation_copy_has_all_of(const cgw_revocation_copy *self, const cgw_peer *peer);
/* Hands the keeper what was read. With a `ticket` that is not 0, it answers once that is in force. */
void cgw_revocation_copy_tell_keeper(cgw_revocation_copy *self, uint64_t ticket);

/* Goes on with a resend, as far as the topic has room. */
void cgw_revocation_copy_continue(cgw_revocation_copy *self);
/* Asks a peer that may have more. Call it a few times a second. */
void cgw_revocation_copy_compare(cgw_revocation_copy *self);
/* After a reload, which may have made room: asks again for those that it did not take. */
void cgw_revocation_copy_retry(cgw_revocation_copy *self);
/* Whether it has once taken all of a peer's. */
bool cgw_revocation_copy_is_warm(const cgw_revocation_copy *self);
