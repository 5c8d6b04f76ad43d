/* webhook.h: asks `auth.webhook` whether a subscribe or publish is allowed. The auth thread owns it. Past
 * `auth.webhook_calls` a question waits, and that wait counts toward its time-out. Users take turns, and so
 * do the addresses of clients without a token. */
#pragma once

#include "auth/fair_queue.h"
#include "ipc/ipc.h"
#include "ipc/worker_auth.h"
#include "outgoing/call.h"

typedef struct {
    cgw_ipc *ipc;
    CURLM *multi;
    const cgw_config *config; /* borrowed; the owner keeps it current */
    cgw_fair_queue waiting;
    cgw_list calling;
    int64_t calling_count;
} cgw_webhook;

void cgw_webhook_init(cgw_webhook *webhook, cgw_ipc *ipc, CURLM *multi, const cgw_config *config);
/* Takes the event. */
void cgw_webhook_ask(cgw_webhook *webhook, cgw_auth_event *question);
/* Refuses the questions that have waited too long. Call it in every turn. */
void cgw_webhook_tick(cgw_webhook *webhook);
/* Drops the questions that are not answered yet. */
void cgw_webhook_free(cgw_webhook *webhook);
