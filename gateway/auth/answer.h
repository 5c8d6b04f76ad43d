/* answer.h: sends a worker the auth thread's answer about a token or a webhook call. */
#pragma once

#include "ipc/ipc.h"

/* How many questions may wait to be checked, for keys, and for the webhook, each. More get a 503. */
enum { CGW_QUESTIONS_MAX = 10000 };

/* Takes `question` and `identity`, which may be NULL. */
static inline void cgw_auth_answer(cgw_post *post, cgw_letter *question, cgw_identity *identity,
                                   cgw_refusal refusal)
{
    cgw_letter *answer = cgw_letter_new(CGW_LETTER_VERDICT, question->id);
    answer->verdict.identity = identity;
    answer->verdict.refusal = refusal;
    cgw_mailbox_post(post->workers[question->worker], answer);
    cgw_letter_free(question);
}
