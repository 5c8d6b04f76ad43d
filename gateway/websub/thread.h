/* thread.h: the WebSub thread, which makes the outgoing calls of the hub and of `feed` routes, so that no
 * worker waits for a server. It exists only with a `websub` section. The main thread starts and stops it. */
#pragma once

#include "ipc/ipc.h"

typedef struct cgw_websub_thread cgw_websub_thread;

#ifdef COMETGW_NO_WEBSUB
#define cgw_websub_thread_start(...) true
#define cgw_websub_thread_stop(thread) ((void)(thread))
#else
/* Sets `*thread`, which must be stopped even after a failure, unless WebSub is off. */
bool cgw_websub_thread_start(cgw_websub_thread **thread, cgw_config *config, cgw_ipc *ipc, cgw_error *err);
/* After the workers. Drops the calls in flight, and joins the thread. Accepts NULL. */
void cgw_websub_thread_stop(cgw_websub_thread *thread);
#endif
