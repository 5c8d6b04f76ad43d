/* listen.h: listening sockets. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* Start-up only, as it may resolve a name. Returns a non-blocking socket, or -1 with the cause and the cure
 * in `err`, where `key` names the setting. */
int cgw_listen(const char *host, uint16_t port, const char *key, cgw_error *err);
