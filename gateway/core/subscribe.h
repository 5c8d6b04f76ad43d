/* subscribe.h: /meta/subscribe and /meta/unsubscribe. A subscribe takes all of its names or none, and
 * succeeds only once messages can flow. */
#pragma once

#include "core/subscription.h"

/* How far a subscribe has come. A zeroed one has not begun. */
typedef struct {
    enum { CGW_SUBSCRIBE_NEW, CGW_SUBSCRIBE_RESOLVING, CGW_SUBSCRIBE_LINKING, CGW_SUBSCRIBE_STARTING } phase;
    cgw_names names;  /* those still to resolve */
    cgw_list pending; /* subscriptions that are not the session's yet */
    cgw_map named;    /* the same by name, so that a repeat costs nothing */
    size_t added;     /* how many of them are new to it */
    cgw_config *config;
    cgw_identity *identity; /* the two that it began with, held */

    unsigned pages_due; /* first pages of replays */
    cgw_buf cursors;    /* where they start, joined by commas */
    bool asked_replay, lost;
} cgw_subscribing;

void cgw_subscribing_free(cgw_subscribing *subscribing);
/* Reports where one cover of the subscribe starts. */
void cgw_subscribing_started(cgw_subscribing *subscribing, const cgw_cover *cover, const cgw_cursor *start,
                             bool recovered);

/* Where replays start: by name from `ext.replay`, or for all names from a plain stream's last event id. */
typedef struct {
    cgw_text by_name, for_all;
} cgw_positions;

/* False while it waits; call it again with the same arguments. */
bool cgw_subscribe(cgw_exchange *exchange, cgw_session *session, cgw_text names, cgw_positions positions,
                   cgw_refusal *refusal);
/* The same for a message, with its reply. */
bool cgw_subscribe_run(cgw_exchange *exchange, cgw_session *session, const cgw_envelope *request);
cgw_refusal cgw_unsubscribe(cgw_session *session, cgw_text names);
