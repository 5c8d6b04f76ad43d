/* history_source.h: the tap of a route with a history. A message reaches the feeders, and a durable route's
 * broker hears of it, only once it is stored. Private to router/. */
#pragma once

#include "router/source.h"

cgw_tap *cgw_journal_open(cgw_lane *lane);
/* Takes the limits of the lane's new snapshot. */
void cgw_journal_reconfigure(cgw_tap *tap);
void cgw_journal_stored(cgw_tap *tap, const cgw_letter *stored);
/* Takes the letter. */
void cgw_journal_read(cgw_tap *tap, cgw_letter *read);

/* For a local route. Returns the message's sequence, or 0 if the history cannot take one just now. */
uint64_t cgw_journal_append(cgw_tap *tap, cgw_draft *draft);
/* The last sequence that is stored. */
uint64_t cgw_journal_safe_through(const cgw_tap *tap);
