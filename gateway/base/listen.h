/* listen.h: opens a listening TCP socket, for the client port and the admin port. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* Start-up only, as it may resolve a name. Returns a non-blocking socket, or -1 with the cause and what to
 * do in `err`, where `key` names the setting. */
int cgw_listen(const char *host, uint16_t port, const char *key, cgw_error *err);
