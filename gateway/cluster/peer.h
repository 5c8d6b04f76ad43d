/* peer.h: another gateway, and how this one keeps a copy of a list that is the peer's. A peer sends each
 * change of a list. Whoever has missed one asks it to `resend`, and it sends all of the list between a
 * `begin` and an `end`, with further changes among them. Private to cluster/. */
#pragma once

#include "cluster/cluster_state.h"

typedef struct {
    enum { CGW_COPY_WHOLE, CGW_COPY_LACKING, CGW_COPY_COMING } state;
    int64_t asked_ms; /* or 0 */
} cgw_copy;

typedef struct {
    cgw_head head; /* of its last frame */
    int64_t heard_ms;
    enum {
        CGW_PEER_LIVE,
        CGW_PEER_LEFT, /* it said so; its members stay for a moment, as they are on their way to others */
        CGW_PEER_GONE, /* it fell silent */
    } state;
    cgw_copy members_copy, revocations_copy;
    struct cgw_roster *roster;   /* members.c's own; may be NULL */
    uint64_t merged_revocations; /* its digest when they were last taken whole */
    int64_t revocations_ms;      /* when that digest last changed */
    bool has_untaken_revocation; /* one did not fit, or could not be read */
} cgw_peer;

/* Whether it is live, and speaks this gateway's format. */
static inline bool cgw_peer_can_talk(const cgw_peer *peer)
{
    return peer->state == CGW_PEER_LIVE && peer->head.format == CGW_WIRE_FORMAT;
}

/* Asks for the list named `list`, unless it has just been asked for. */
void cgw_copy_ask(cgw_cluster *cluster, const cgw_peer *peer, cgw_copy *copy, const char *list);
/* `type` is "begin" or "end". */
void cgw_copy_post_marker(cgw_cluster *cluster, const char *type, const char *list);
/* For the peer's markers. Each is true if it changes the copy's state. */
bool cgw_copy_begin(cgw_copy *copy);
bool cgw_copy_end(cgw_copy *copy);
