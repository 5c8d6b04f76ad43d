/* explain.h: says who a token's holder is, and what the routes let them do. Pure. */
#pragma once

#include "access/identity.h"
#include "config/config.h"

/* Appends whole lines. What comes from the token is written as JSON, so it stays text on a terminal. */
void cgw_identity_explain(const cgw_identity *identity, const cgw_config *config, cgw_buf *out);
