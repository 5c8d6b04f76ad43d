#include "core/operation.h"

#include "core/audit.h"
#include "core/revocations.h"

static const char authenticating[] = "authenticate";

static void time_out(cgw_timer *timer)
{
    cgw_operation *operation = CGW_OWNER(timer, cgw_operation, timer);
    if (cgw_list_is_linked(&operation->in_wait))
        cgw_operation_wake(operation);
}

void *cgw_operation_new(size_t size, cgw_session_manager *manager, cgw_session *session,
                        cgw_completion *completion)
{
    /* Not calloc, which in glibc bypasses the thread's cache. */
    cgw_operation *operation = memset(cgw_resize(NULL, 1, size), 0, size);
    *operation = (cgw_operation){manager, session, completion, ++manager->last_id, .timer.fire = time_out};
    cgw_map_put(&manager->operations, CGW_KEY(operation->ticket), operation);
    if (session)
        cgw_list_append(&session->operations, &operation->in_session);
    return completion->operation = operation;
}

void cgw_operation_free(cgw_operation *operation)
{
    operation->completion->operation = NULL;
    cgw_map_remove(&operation->manager->operations, CGW_KEY(operation->ticket));
    cgw_list_remove(&operation->in_session);
    cgw_list_remove(&operation->in_wait);
    cgw_timer_cancel(&operation->manager->timers, &operation->timer);
    if (operation->release)
        operation->release(operation);
    cgw_identity_unref(operation->identity);
    cgw_message_unref(operation->reply);
    free(operation);
}

void cgw_operation_finish(cgw_operation *operation, const cgw_result *result)
{
    cgw_completion *completion = operation->completion;
    cgw_operation_free(operation);
    completion->done(completion, result);
}

static void finish_with_answer(cgw_operation *operation)
{
    cgw_message *reply = operation->reply;
    operation->reply = NULL;
    cgw_operation_finish(operation, &(cgw_result){operation->answer, .reply = reply});
    cgw_message_unref(reply);
}

uint64_t cgw_operation_await_outcome(cgw_session_manager *manager, cgw_completion *completion)
{
    cgw_operation *operation = cgw_operation_new(sizeof *operation, manager, NULL, completion);
    operation->resume = finish_with_answer;
    operation->answer = CGW_OUTCOME_UNKNOWN;
    return operation->ticket;
}

void cgw_operation_wake(cgw_operation *operation)
{
    cgw_list_remove(&operation->in_wait);
    cgw_list_append(&operation->manager->runnable, &operation->in_wait);
}

void cgw_operation_answer(cgw_session_manager *manager, uint64_t ticket, cgw_status answer,
                          cgw_identity *identity)
{
    cgw_operation *operation = cgw_map_get(&manager->operations, CGW_KEY(ticket));
    if (!operation)
        return;
    cgw_identity_unref(operation->identity);
    operation->identity = cgw_identity_ref(identity);
    operation->answer = answer;
    cgw_operation_wake(operation);
}

void cgw_operation_wait_in(cgw_operation *operation, cgw_list *waiters, int64_t until_ms)
{
    cgw_list_append(waiters, &operation->in_wait);
    cgw_timer_set(&operation->manager->timers, &operation->timer, until_ms);
}

void cgw_operation_yield(cgw_operation *operation)
{
    cgw_list_append(&operation->manager->yielded, &operation->in_wait);
}

static void ask_to_verify(cgw_operation *operation, enum cgw_auth_kind kind, const struct in6_addr *address,
                          cgw_text token)
{
    operation->verifying = kind == CGW_EVENT_VERIFY ? authenticating : "logout";
    operation->address = *address;
    cgw_mailbox_post(operation->manager->ipc->auth,
                     CGW_NEW_AUTH_EVENT(kind, operation->manager->worker, operation->ticket,
                                        .token = cgw_text_dup(token), .address = *address));
}

void cgw_operation_verify(cgw_operation *operation, const struct in6_addr *address, cgw_text token)
{
    ask_to_verify(operation, CGW_EVENT_VERIFY, address, token);
}

void cgw_operation_verify_logout(cgw_operation *operation, const struct in6_addr *address, cgw_text token)
{
    ask_to_verify(operation, CGW_EVENT_VERIFY_LOGOUT, address, token);
}

void cgw_operation_read_decision(cgw_session_manager *manager, const cgw_auth_event *decision)
{
    cgw_operation *operation = cgw_map_get(&manager->operations, CGW_KEY(decision->id));
    if (!operation)
        return;
    cgw_identity *identity = decision->identity;
    bool is_revoked = operation->verifying == authenticating && cgw_revocations_refuse(manager, identity);
    cgw_status status = is_revoked ? CGW_TOKEN_REVOKED : decision->status;
    if (is_revoked)
        cgw_log(CGW_LOG_INFO, "refused a token: it is of user \"%s\", and was revoked%s", identity->user,
                identity->issued_ms ? "" : "; without \"iat\", a new token cannot be told from an old one");
    if (operation->verifying)
        cgw_audit_refusal(manager, &(cgw_refusal){operation->verifying, status, operation->session, identity,
                                                  &operation->address});
    operation->verifying = NULL;
    cgw_operation_answer(manager, decision->id, status, is_revoked ? NULL : identity);
}

void cgw_ask_webhook(cgw_session_manager *manager, cgw_identity *identity, const struct in6_addr *address,
                     uint64_t ticket, bool publish, const char *channel)
{
    cgw_mailbox_post(manager->ipc->auth,
                     CGW_NEW_AUTH_EVENT(CGW_EVENT_AUTHORIZE, manager->worker, ticket,
                                        .channel = cgw_strdup(channel), .address = *address,
                                        .publish = publish, .identity = cgw_identity_ref(identity)));
}

void cgw_operation_ask_webhook(cgw_operation *operation, cgw_identity *identity,
                               const struct in6_addr *address, bool publish, const char *channel)
{
    if (operation->manager->now->ms >= operation->completion->asked_ms + CGW_BROKER_WAIT_MS)
        cgw_operation_answer(operation->manager, operation->ticket,
                             (cgw_status){503, "the webhook is too slow for this batch"}, NULL);
    else
        cgw_ask_webhook(operation->manager, identity, address, operation->ticket, publish, channel);
}

void cgw_operations_run(cgw_session_manager *manager)
{
    for (cgw_list *link; (link = cgw_list_shift(&manager->runnable));) {
        cgw_operation *operation = CGW_OWNER(link, cgw_operation, in_wait);
        operation->resume(operation);
    }
}

static void refuse_as_ended(cgw_operation *operation)
{
    cgw_operation_finish(operation, &(cgw_result){{503, "the session has ended"}, .session_ended = true});
}

void cgw_operations_refuse(cgw_session *session)
{
    for (cgw_list *link; (link = cgw_list_shift(&session->operations));) {
        cgw_operation *operation = CGW_OWNER(link, cgw_operation, in_session);
        operation->session = NULL;
        operation->resume = refuse_as_ended;
        cgw_operation_wake(operation);
    }
}
