/* publish_key.h: turns a client's idempotency key into the name of its publish, which is the same on every
 * gateway and in every release, and which no other user's key leads to. Pure. Private to core/. */
#pragma once

#include <netinet/in.h>

#include "access/identity.h"
#include "ipc/worker_router.h"

enum {
    CGW_PUBLISH_KEY_MAX = 255,
    /* Clients without a token have no name to keep their keys apart. A shorter key may well be another's too,
     * so it counts only for its address. A longer one, such as a UUID, outlasts a change of address. */
    CGW_UNIQUE_KEY_MIN = 32,
};

/* `key` is valid JSON. False unless it is a string of 1 to CGW_PUBLISH_KEY_MAX bytes. `identity` may be NULL.
 */
bool cgw_publish_key_read(cgw_text key, const cgw_identity *identity, const struct in6_addr *address,
                          cgw_publish_key *out);
