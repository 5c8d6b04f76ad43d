/* answer.h: the auth thread's answer to a question, which is a worker's VERIFY or AUTHORIZE event. */
#pragma once

#include "ipc/ipc.h"
#include "ipc/worker_auth.h"

/* How many questions may wait to be checked, for keys, and for the webhook, each. More get a 503. */
enum { CGW_QUESTIONS_MAX = 10000 };

/* Takes `question` and `identity`, which may be NULL. */
static inline void cgw_auth_answer(cgw_ipc *ipc, cgw_auth_event *question, cgw_identity *identity,
                                   cgw_status status)
{
    cgw_mailbox_post(
        ipc->workers[question->worker],
        CGW_NEW_AUTH_EVENT(CGW_EVENT_DECISION, .id = question->id, .identity = identity, .status = status));
    cgw_event_free(&question->head);
}
