/* listener.h: accepts connections on the first worker, and gives them to the workers in turn. Short of
 * descriptors it pauses, and new clients wait in the kernel's backlog. */
#pragma once

#include "http/worker.h"

typedef struct cgw_listener cgw_listener;

/* Borrows `fd`. Release it with free(), once the worker's timers are freed. */
cgw_listener *cgw_listener_new(cgw_worker *worker, int fd);
