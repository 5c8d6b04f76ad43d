/* operation.h: a protocol's call while it waits: for a token check, the webhook, a link, a page of history or
 * the broker. Each kind of call puts an operation first in a struct of its own, with all that it needs to go
 * on. It always goes on from the manager's loop, so a completion never runs in the middle of other work.
 * Private to core/. */
#pragma once

#include "core/session_state.h"

#define CGW_OUTCOME_UNKNOWN ((cgw_status){504, "the broker did not say whether it took the message"})

typedef struct cgw_operation {
    cgw_session_manager *manager;
    cgw_session *session; /* NULL if it goes on without one */
    cgw_completion *completion;
    uint64_t ticket;                                  /* by which an answer finds it */
    void (*resume)(struct cgw_operation *operation);  /* its next step */
    void (*release)(struct cgw_operation *operation); /* frees what its kind holds; may be NULL */
    cgw_list in_session;
    cgw_list in_wait; /* among a feed's waiters, or the manager's runnable or yielded operations */
    cgw_timer timer;
    /* The last answer from another thread. The operation has a reference to the identity and the reply. */
    cgw_status answer;
    cgw_identity *identity;
    cgw_message *reply;
    /* While the auth thread has its token: what that is for, in a word of the audit log, and who sent it. */
    const char *verifying;
    struct in6_addr address;
} cgw_operation;

/* Allocates `size` bytes that start with an operation, and are otherwise zero. If `session` is given and
 * ends, the operation is refused in place of its next step. */
void *cgw_operation_new(size_t size, cgw_session_manager *manager, cgw_session *session,
                        cgw_completion *completion);
/* The first frees it and completes the call; the second only frees it. */
void cgw_operation_finish(cgw_operation *operation, const cgw_result *result);
void cgw_operation_free(cgw_operation *operation);
/* Begins one that completes with the answer to the ticket returned, or with 504 if a drain ends first. */
uint64_t cgw_operation_await_outcome(cgw_session_manager *manager, cgw_completion *completion);

/* Its wait is over. */
void cgw_operation_wake(cgw_operation *operation);
/* The same with an answer, if the ticket's operation is still there. `identity` may be NULL. */
void cgw_operation_answer(cgw_session_manager *manager, uint64_t ticket, cgw_status answer,
                          cgw_identity *identity);
void cgw_operation_wait_in(cgw_operation *operation, cgw_list *waiters, int64_t until_ms);
/* Its next step comes in the next turn. */
void cgw_operation_yield(cgw_operation *operation);
/* Its next step comes with the identity in the token, or the refusal. A revoked token is refused. */
void cgw_operation_verify(cgw_operation *operation, const struct in6_addr *address, cgw_text token);
void cgw_operation_verify_logout(cgw_operation *operation, const struct in6_addr *address, cgw_text token);
/* Answers the operation that waits for this DECISION, if any does. */
void cgw_operation_read_decision(cgw_session_manager *manager, const cgw_auth_event *decision);
/* Its next step comes with the webhook's answer, or with a 503 if its client has waited too long already. */
void cgw_operation_ask_webhook(cgw_operation *operation, cgw_identity *identity,
                               const struct in6_addr *address, bool publish, const char *channel);
/* The answer is a DECISION with this ticket. */
void cgw_ask_webhook(cgw_session_manager *manager, cgw_identity *identity, const struct in6_addr *address,
                     uint64_t ticket, bool publish, const char *channel);

/* Takes the next step of each operation whose wait is over. */
void cgw_operations_run(cgw_session_manager *manager);
/* The session has ended. */
void cgw_operations_refuse(cgw_session *session);
