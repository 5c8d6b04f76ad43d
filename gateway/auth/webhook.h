/* webhook.h: asks `auth.webhook` whether a subscribe or publish is allowed. The auth thread owns it. Past
 * `auth.webhook_calls` a question waits its turn, and that wait counts toward its time-out. */
#pragma once

#include "auth/call.h"
#include "base/list.h"
#include "ipc/ipc.h"
#include "ipc/worker_auth.h"

typedef struct {
    cgw_ipc *ipc;
    CURLM *multi;
    const cgw_config *config; /* borrowed; the owner keeps it current */
    cgw_list waiting, calling;
    int64_t waiting_count, calling_count;
} cgw_webhook;

void cgw_webhook_init(cgw_webhook *webhook, cgw_ipc *ipc, CURLM *multi, const cgw_config *config);
/* Takes the event. */
void cgw_webhook_ask(cgw_webhook *webhook, cgw_auth_event *question);
/* Drops the questions that are not answered yet. */
void cgw_webhook_free(cgw_webhook *webhook);
