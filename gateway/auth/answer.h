/* answer.h: sends a worker the auth thread's answer about a token or a webhook call. */
#pragma once

#include "ipc/ipc.h"

/* How many questions may wait to be checked, for keys, and for the webhook, each. More get a 503. */
enum { CGW_QUESTIONS_MAX = 10000 };

/* Takes `question` and `identity`, which may be NULL. */
static inline void cgw_auth_answer(cgw_ipc *ipc, cgw_event *question, cgw_identity *identity,
                                   cgw_status refusal)
{
    cgw_event *answer = cgw_event_new(CGW_EVENT_VERDICT, question->id);
    answer->verdict.identity = identity;
    answer->verdict.refusal = refusal;
    cgw_mailbox_post(ipc->workers[question->worker], answer);
    cgw_event_free(question);
}
