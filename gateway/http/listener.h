/* listener.h: accepts connections on the first worker, and gives them to the workers in turn. Short of
 * descriptors it stops accepting, so that those connected are still served and brokers can still be reached.
 */
#pragma once

#include "http/worker.h"

typedef struct cgw_listener cgw_listener;

/* Borrows `fd`. */
cgw_listener *cgw_listener_new(cgw_worker *worker, int fd);
/* Accepts NULL. */
void cgw_listener_free(cgw_listener *listener);
