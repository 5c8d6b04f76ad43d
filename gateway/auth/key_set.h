/* key_set.h: the keys of one entry of `auth.jwt`. Those that a provider publishes (JWKS) are fetched, after
 * OpenID discovery if need be, and kept fresh. The auth thread only. */
#pragma once

#include "auth/keys.h"
#include "config/config.h"
#include "outgoing/call.h"

/* Lives inside its owner. Zero it, and set `multi` and `fetched`. */
typedef struct cgw_key_set {
    CURLM *multi;
    void (*fetched)(struct cgw_key_set *set); /* a fetch has ended, well or not */
    const cgw_jwt_config *config;
    cgw_keys keys;
    cgw_error failure; /* of the last fetch; empty if it went well */

    cgw_call call;
    char *discovered_url;
    int64_t refresh_ms;   /* when the next periodic fetch is due */
    int64_t on_demand_ms; /* from when a token may cause a fetch */
} cgw_key_set;

/* Whether `set` fetches its keys from where `config` says, so that they can stay in use. */
bool cgw_key_set_has_source(const cgw_key_set *set, const cgw_jwt_config *config);
/* For a new set, or one that has this source. Borrows `config`. If this fails there are no keys. */
bool cgw_key_set_configure(cgw_key_set *set, const cgw_jwt_config *config, cgw_error *err);
/* Starts a fetch if one is due. */
void cgw_key_set_tick(cgw_key_set *set);
/* For a token that no known key signed. True if a fetch is now under way. Anyone can send a token, so such
 * fetches are rate-limited. */
bool cgw_key_set_fetch_on_demand(cgw_key_set *set);
void cgw_key_set_free(cgw_key_set *set);
