#include "core/admission.h"

#include "core/audit.h"
#include "core/introspected.h"
#include "core/operation.h"
#include "core/quota.h"
#include "core/renewal.h"
#include "core/session.h"

typedef struct {
    cgw_operation operation;
    cgw_applicant applicant;
} opening;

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
    cgw_session_set_identity(session, identity);
    cgw_audit_session(session);
    if (identity) {
        cgw_renewal_remember(session, &applicant->tokens);
        cgw_introspected_follow(session, cgw_tokens_first(&applicant->tokens));
    }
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
        cgw_operation_verify(&self->operation, &applicant->address, token);
    }
}
