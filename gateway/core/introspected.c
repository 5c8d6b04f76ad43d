#include "core/introspected.h"

#include <sys/param.h>

#include "core/operation.h"
#include "core/session.h"
#include "core/subscription.h"

enum { RETRY_MS = 10000 };

typedef struct {
    cgw_operation operation;
    cgw_list waiting; /* holds the operation between checks */
    char token[];
} followed;

static void end_following(cgw_completion *completion, const cgw_result *result)
{
    (void)completion, (void)result;
}

/* No call waits for a check, so all of a worker's share this. */
static _Thread_local cgw_completion unawaited = {end_following};

static void check(cgw_operation *operation);

static void check_at(followed *self, int64_t due_ms)
{
    self->operation.resume = check;
    cgw_operation_wait_in(&self->operation, &self->waiting, due_ms);
}

static void take_new_claims(cgw_session *session, cgw_identity *identity)
{
    if (strcmp(identity->claims, session->identity->claims) == 0)
        return;
    cgw_session_set_identity(session, identity);
    cgw_session_schedule(session);
    cgw_recheck(session);
    cgw_recheck_with_webhook(session);
}

/* A provider that gives no answer has withdrawn nothing, so the session goes on. */
static void checked(cgw_operation *operation)
{
    const cgw_session_manager *manager = operation->manager;
    cgw_session *session = operation->session;
    cgw_identity *identity = cgw_identity_ref(operation->identity);
    if (operation->answer.code == 401 || (identity && strcmp(identity->user, session->identity->user) != 0)) {
        cgw_operation_free(operation);
        cgw_session_end(session, CGW_END_REVOKED);
    } else if (!identity) {
        check_at((followed *)operation,
                 manager->now->ms + MIN(manager->config->auth.introspection.interval_ms, RETRY_MS));
    } else {
        if (identity->recheck_ms)
            check_at((followed *)operation, identity->recheck_ms);
        else
            cgw_operation_free(operation); /* after a reload, its signature vouches for it */
        take_new_claims(session, identity);
    }
    cgw_identity_unref(identity);
}

static void check(cgw_operation *operation)
{
    operation->resume = checked;
    cgw_mailbox_post(operation->manager->ipc->auth,
                     CGW_NEW_AUTH_EVENT(CGW_EVENT_VERIFY, operation->manager->worker, operation->ticket,
                                        .token = cgw_strdup(((followed *)operation)->token),
                                        .identity = cgw_identity_ref(operation->session->identity)));
}

void cgw_introspected_follow(cgw_session *session, cgw_text token)
{
    CGW_LIST_EACH (cgw_operation, operation, &session->operations, in_session)
        if (operation->completion == &unawaited)
            cgw_operation_free(operation);
    if (!session->identity->recheck_ms)
        return;
    followed *self = cgw_operation_new(sizeof *self + token.len + 1, session->manager, session, &unawaited);
    memcpy(self->token, token.at, token.len);
    cgw_list_init(&self->waiting);
    check_at(self, session->identity->recheck_ms);
}
