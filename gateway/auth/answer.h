/* answer.h: the auth thread's answer to a question, which is a worker's VERIFY, VERIFY_LOGOUT or AUTHORIZE
 * event. Each function takes the question. */
#pragma once

#include "ipc/ipc.h"
#include "ipc/worker_auth.h"

/* How many questions may wait to be checked, for keys, for introspection and for the webhook, each. */
enum { CGW_QUESTIONS_MAX = 10000 };

#define CGW_TOKEN_INVALID ((cgw_status){401, "Invalid token"})
#define CGW_TOKEN_EXPIRED ((cgw_status){401, "Token expired"})

/* Takes `identity`, which may be NULL. */
void cgw_auth_answer(cgw_ipc *ipc, cgw_auth_event *question, cgw_identity *identity, cgw_status status);
/* For a token that does not pass, or that cannot be checked. Logs the `cause` of a 401. */
void cgw_auth_refuse(cgw_ipc *ipc, cgw_auth_event *question, cgw_status status, const char *cause);
