#include "core/logout.h"

#include "core/operation.h"

typedef struct {
    cgw_operation operation;
    unsigned unanswered; /* requests to the keeper */
} logging_out;

static void finish(cgw_operation *operation, cgw_status status)
{
    cgw_operation_finish(operation, &(cgw_result){status});
}

/* A provider may try again after a 503. */
static void read_keeper_answer(cgw_operation *operation)
{
    if (operation->answer.code)
        finish(operation, (cgw_status){503, operation->answer.reason});
    else if (--((logging_out *)operation)->unanswered == 0)
        finish(operation, CGW_OK);
    else
        operation->answer = CGW_STOPPING;
}

/* The token's own `iat` divides old tokens from new. So the provider's clock is compared only with itself,
 * and a replay ends no later sign-in. `value` may be NULL. False if the keeper is too busy. */
static bool revoke_by(logging_out *self, cgw_revocation_kind kind, const char *value)
{
    if (!value)
        return true;
    const cgw_operation *operation = &self->operation;
    cgw_ipc *ipc = operation->manager->ipc;
    cgw_revocation wanted = {kind, value, operation->identity->issuer,
                             .issued_by_ms = operation->identity->issued_ms, .is_logout = true};
    self->unanswered++;
    return cgw_ipc_ask_keeper(
        ipc, CGW_NEW_REVOCATION_REQUEST(CGW_EVENT_REVOKE, cgw_revocation_new(wanted),
                                        .asker = ipc->workers[operation->manager->worker],
                                        .id = operation->ticket, .address = operation->address));
}

static bool is_too_long(const char *claim)
{
    return cgw_text_of(claim).len > CGW_REVOCATION_TEXT_MAX;
}

/* Many providers put `sid` only in ID tokens. An access token without one may be of the sign-in that ends. */
static void revoke_verified(cgw_operation *operation)
{
    logging_out *self = (logging_out *)operation;
    const cgw_identity *logout = operation->identity;
    if (!logout) {
        cgw_status refusal = operation->answer.code ? operation->answer : CGW_STOPPING;
        finish(operation, refusal.code == 401 ? (cgw_status){400, "this is no valid logout token"} : refusal);
        return;
    }
    if (is_too_long(logout->sid) || is_too_long(logout->subject) || is_too_long(logout->issuer)) {
        finish(operation, (cgw_status){400, "a claim of the logout token is too long"});
        return;
    }
    operation->resume = read_keeper_answer;
    operation->answer = CGW_STOPPING; /* if the end of a drain wakes it */
    if (!revoke_by(self, CGW_REVOKE_SID, logout->sid) ||
        !revoke_by(self, logout->sid ? CGW_REVOKE_SUB_WITHOUT_SID : CGW_REVOKE_SUB, logout->subject))
        finish(operation, CGW_KEEPER_BUSY);
}

void cgw_logout(cgw_session_manager *manager, const struct in6_addr *address, cgw_text token,
                cgw_completion *completion)
{
    if (!manager->config->auth.jwt.enabled) {
        cgw_complete(completion, (cgw_status){400, "this gateway takes no tokens"});
        return;
    }
    cgw_operation *operation = cgw_operation_new(sizeof(logging_out), manager, NULL, completion);
    operation->resume = revoke_verified;
    cgw_operation_verify_logout(operation, address, token);
}
