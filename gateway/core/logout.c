#include "core/logout.h"

#include "core/operation.h"

static void finish(cgw_operation *operation, cgw_status status)
{
    cgw_operation_finish(operation, &(cgw_result){status});
}

/* A provider may try again after a 503. */
static void read_keeper_answer(cgw_operation *operation)
{
    finish(operation, operation->answer.code ? (cgw_status){503, operation->answer.reason} : CGW_OK);
}

/* The token's own `iat` divides old tokens from new. So the provider's clock is compared only with itself, and
 * a replay ends no later sign-in. */
static void revoke_verified(cgw_operation *operation)
{
    cgw_session_manager *manager = operation->manager;
    const cgw_identity *logout = operation->identity;
    if (!logout) {
        cgw_status refusal = operation->answer.code ? operation->answer : CGW_STOPPING;
        finish(operation, refusal.code == 401 ? (cgw_status){400, "this is no valid logout token"} : refusal);
        return;
    }
    cgw_revocation wanted = {logout->sid ? CGW_REVOKE_SID : CGW_REVOKE_SUB,
                             logout->sid ? logout->sid : logout->subject,
                             logout->issuer && *logout->issuer ? logout->issuer : NULL,
                             .issued_by_ms = logout->issued_ms, .is_logout = true};
    if (strlen(wanted.value) > CGW_REVOCATION_TEXT_MAX ||
        cgw_text_of(wanted.issuer).len > CGW_REVOCATION_TEXT_MAX) {
        finish(operation, (cgw_status){400, "a claim of the logout token is too long"});
        return;
    }
    operation->resume = read_keeper_answer;
    operation->answer = CGW_STOPPING; /* if the end of a drain wakes it */
    cgw_event *request = CGW_NEW_REVOCATION_REQUEST(CGW_EVENT_REVOKE, cgw_revocation_new(wanted),
                                                    .asker = manager->ipc->workers[manager->worker],
                                                    .id = operation->ticket, .address = operation->address);
    if (!cgw_ipc_ask_keeper(manager->ipc, request))
        finish(operation, CGW_KEEPER_BUSY);
}

void cgw_logout(cgw_session_manager *manager, const struct in6_addr *address, cgw_text token,
                cgw_completion *completion)
{
    if (!manager->config->auth.jwt.enabled) {
        cgw_complete(completion, (cgw_status){400, "this gateway takes no tokens"});
        return;
    }
    cgw_operation *operation = cgw_operation_new(sizeof *operation, manager, NULL, completion);
    operation->resume = revoke_verified;
    cgw_operation_verify_logout(operation, address, token);
}
