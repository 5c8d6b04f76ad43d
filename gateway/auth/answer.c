#include "auth/answer.h"

static void post(cgw_ipc *ipc, cgw_auth_event *question, cgw_event *decision)
{
    cgw_mailbox_post(ipc->workers[question->worker], decision);
    cgw_event_free(&question->head);
}

void cgw_auth_answer(cgw_ipc *ipc, cgw_auth_event *question, cgw_identity *identity, cgw_status status)
{
    post(ipc, question,
         CGW_NEW_AUTH_EVENT(CGW_EVENT_DECISION, .id = question->id, .identity = identity, .status = status));
}

void cgw_auth_refuse(cgw_ipc *ipc, cgw_auth_event *question, cgw_status status, const char *cause)
{
    if (status.code == 401 && question->kind == CGW_EVENT_VERIFY_LOGOUT)
        cgw_log(CGW_LOG_WARN, "refused a logout token: %s", cause);
    else if (status.code == 401)
        cgw_log(CGW_LOG_INFO, "refused a token: %s", cause);
    post(ipc, question,
         CGW_NEW_AUTH_EVENT(CGW_EVENT_DECISION, .id = question->id, .status = status,
                            .cause = cgw_strdup(cause)));
}
