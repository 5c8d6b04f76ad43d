/* callbacks.h: makes the calls that the workers ask for as a hub, and signs the deliveries among them. It
 * calls only what is under websub.callbacks when its turn comes, and follows no redirect. */
#pragma once

#include "ipc/hub_events.h"
#include "websub/loop.h"

typedef struct cgw_callbacks cgw_callbacks;

cgw_callbacks *cgw_callbacks_new(cgw_websub_loop *loop);
/* Takes a CALL or a CANCEL. A subscription has one call at a time, so websub.subscriptions bounds them. */
void cgw_callbacks_take(cgw_callbacks *callbacks, cgw_hub_event *event);
void cgw_callbacks_free(cgw_callbacks *callbacks);
