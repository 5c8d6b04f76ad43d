/* diagnose.h: turns what proton and the brokers say about a failure into its cause and its fix. No state. */
#pragma once

#include <proton/condition.h>

#include "broker/driver.h"
#include "config/config.h"

/* In the fault of a connection that the broker refuses because it has another of that name. */
#define CGW_NAME_IN_USE "another connection uses this gateway's name"

/* For a connection that was lost, or that never opened. `condition` may be unset. */
void cgw_diagnose_connection(pn_condition_t *condition, const cgw_broker *broker, const cgw_broker_url *url,
                             bool was_open, cgw_error *out);
/* For a link that the broker neither attaches nor refuses. */
const char *cgw_diagnose_silence(const cgw_broker *broker);
/* For a link, its session or one message. `what` says what happened, as in "the broker refused X". The
 * fault's text is written to `space`. */
cgw_fault cgw_diagnose_link(pn_condition_t *condition, const char *what, cgw_error *space);
/* The same for a link that has a selector. */
cgw_fault cgw_diagnose_selecting_link(pn_condition_t *condition, const char *what, cgw_error *space);
bool cgw_condition_is(pn_condition_t *condition, const char *name);
