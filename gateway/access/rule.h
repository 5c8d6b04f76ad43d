/* rule.h: decides by a route's `subscribe` or `publish` rules whether a user may do so. Pure; any thread. */
#pragma once

#include "access/identity.h"
#include "config/config.h"

typedef enum {
    CGW_ALLOW,
    CGW_DENY,
    CGW_NEEDS_TOKEN, /* there is no identity, and one might be allowed */
    CGW_ASK_WEBHOOK, /* no other rule allows, and the webhook may */
} cgw_decision;

/* `name` is a channel that `route` owns, or a pattern that overlaps it. A rule that names a variable of the
 * channel never allows a pattern. `identity` may be NULL. */
cgw_decision cgw_rules_decide(const cgw_rules *rules, const cgw_route *route, const char *name,
                              const cgw_identity *identity);
/* Whether the claim or scope that `test` is about has `value`: the test's own, or that of its variable. */
bool cgw_claim_test_holds(const cgw_claim_test *test, const char *value, const cgw_identity *identity);
