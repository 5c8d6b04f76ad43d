#include "core/admission.h"

#include "base/hash.h"
#include "core/operation.h"
#include "core/quota.h"
#include "core/session.h"
#include "core/subscription.h"

enum { TOKENS = sizeof(cgw_tokens) / sizeof(cgw_text) };

typedef struct {
    cgw_operation operation;
    cgw_applicant applicant;
} opening;

typedef struct {
    cgw_operation operation;
    cgw_tokens tokens;
    size_t checked; /* which of them */
} renewal;

static size_t place_of(const cgw_session *session, uint64_t hash)
{
    size_t place = 0;
    while (place < CGW_TOKENS_REMEMBERED && session->tokens_seen[place] != hash)
        place++;
    return place;
}

/* The token needs no further check for this session. */
static void remember(cgw_session *session, uint64_t hash)
{
    size_t place = place_of(session, hash);
    memmove(session->tokens_seen + 1, session->tokens_seen,
            (place - (place == CGW_TOKENS_REMEMBERED)) * sizeof hash);
    session->tokens_seen[0] = hash;
}

static cgw_result admit(cgw_session_manager *manager, const cgw_applicant *applicant, cgw_identity *identity)
{
    cgw_session_shares shares = {0};
    cgw_status status = cgw_quota_take_session(manager, &applicant->address, identity, &shares);
    if (status.code)
        return (cgw_result){status};
    cgw_session *session = cgw_session_new(manager, applicant->handler, applicant->transport);
    session->shares = shares;
    session->address = applicant->address;
    session->acks = applicant->acks;
    session->identity = cgw_identity_ref(identity);
    for (size_t i = 0; i < TOKENS && identity; i++)
        if (applicant->tokens.at[i].len)
            remember(session, cgw_hash(applicant->tokens.at[i]));
    cgw_session_schedule(session);
    return (cgw_result){.session = session};
}

static void admit_verified(cgw_operation *operation)
{
    cgw_result result = {operation->manager->drain.begun ? CGW_STOPPING : operation->answer};
    if (!result.status.code)
        result = admit(operation->manager, &((opening *)operation)->applicant, operation->identity);
    cgw_operation_finish(operation, &result);
}

void cgw_session_open(cgw_session_manager *manager, const cgw_applicant *applicant,
                      cgw_completion *completion)
{
    cgw_text token = cgw_tokens_first(&applicant->tokens);
    cgw_status status =
        manager->drain.begun ? CGW_STOPPING : cgw_quota_check_handshake(manager, &applicant->address);
    if (status.code) {
        cgw_complete(completion, status);
    } else if (!token.len || !manager->config->auth.jwt.enabled) {
        cgw_result result = admit(manager, applicant, NULL);
        completion->done(completion, &result);
    } else {
        opening *self = cgw_operation_new(sizeof *self, manager, NULL, completion);
        self->operation.resume = admit_verified;
        self->applicant = *applicant;
        cgw_operation_verify(&self->operation, token);
    }
}

static void adopt(cgw_session *session, cgw_identity *identity)
{
    if (strcmp(identity->user, session->identity->user) != 0) {
        cgw_log(CGW_LOG_WARN, "a session of user \"%s\" was shown a token of \"%s\", which does not renew it",
                session->identity->user, identity->user);
        return;
    }
    if (identity->issued_ms && identity->issued_ms < session->identity->issued_ms)
        return;
    cgw_identity_unref(session->identity);
    session->identity = cgw_identity_ref(identity);
    cgw_session_schedule(session);
    cgw_recheck(session);
    cgw_recheck_with_webhook(session);
}

/* The first token from `from` on that the session has not seen, or TOKENS. */
static size_t next_unseen(cgw_session *session, const cgw_tokens *tokens, size_t from)
{
    for (; from < TOKENS; from++) {
        if (!tokens->at[from].len)
            continue;
        uint64_t hash = cgw_hash(tokens->at[from]);
        if (place_of(session, hash) == CGW_TOKENS_REMEMBERED)
            break;
        remember(session, hash);
    }
    return from;
}

static void renew_verified(cgw_operation *operation)
{
    renewal *self = (renewal *)operation;
    if (operation->identity)
        adopt(operation->session, operation->identity);
    /* A token that could not be checked for want of keys gets another try. */
    if (operation->answer.code != 503)
        remember(operation->session, cgw_hash(self->tokens.at[self->checked]));
    self->checked = next_unseen(operation->session, &self->tokens, self->checked + 1);
    if (self->checked < TOKENS)
        cgw_operation_verify(operation, self->tokens.at[self->checked]);
    else
        cgw_operation_finish(operation, &(cgw_result){CGW_OK});
}

void cgw_session_renew(cgw_session *session, const cgw_tokens *tokens, cgw_completion *completion)
{
    size_t unseen = session->identity ? next_unseen(session, tokens, 0) : TOKENS;
    if (unseen == TOKENS) {
        cgw_complete(completion, CGW_OK);
        return;
    }
    renewal *self = cgw_operation_new(sizeof *self, session->manager, session, completion);
    self->operation.resume = renew_verified;
    self->tokens = *tokens;
    self->checked = unseen;
    cgw_operation_verify(&self->operation, tokens->at[unseen]);
}
