#include "core/renewal.h"

#include <sys/param.h>

#include "base/hash.h"
#include "core/introspected.h"
#include "core/operation.h"
#include "core/session.h"
#include "core/subscription.h"

enum { TOKENS = sizeof(cgw_tokens) / sizeof(cgw_text) };

typedef struct {
    cgw_operation operation;
    cgw_tokens tokens;
    size_t checked; /* which of them */
} renewal;

/* A refusal may pass: the keys come, `nbf` is reached, or a reload corrects `auth.jwt`. A client may show a
 * token only once, so its session keeps a refused one, and has it checked again at growing intervals. */
typedef struct {
    cgw_operation operation;
    cgw_list waiting; /* holds the operation between checks */
    uint64_t hash;
    int64_t pause_ms;
    int64_t quiet_until_ms; /* showing the token before then causes no check */
    char token[];
} retry;

enum { RETRY_FIRST_MS = 1000, RETRY_LEAST_MS = 500, RETRY_TOKEN_MAX = 16 << 10 };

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

void cgw_renewal_remember(cgw_session *session, const cgw_tokens *tokens)
{
    for (size_t i = 0; i < TOKENS; i++)
        if (tokens->at[i].len)
            remember(session, cgw_hash(tokens->at[i]));
}

static void adopt(cgw_session *session, cgw_identity *identity, cgw_text token)
{
    if (strcmp(identity->user, session->identity->user) != 0) {
        cgw_log(CGW_LOG_WARN, "a session of user \"%s\" was shown a token of \"%s\", which does not renew it",
                session->identity->user, identity->user);
        return;
    }
    if (identity->issued_ms && identity->issued_ms < session->identity->issued_ms)
        return;
    cgw_session_set_identity(session, identity);
    cgw_session_schedule(session);
    cgw_introspected_follow(session, token);
    cgw_recheck(session);
    cgw_recheck_with_webhook(session);
}

static void end_retry(cgw_completion *completion, const cgw_result *result)
{
    (void)completion, (void)result;
}

/* No call waits for a retry, so all of a worker's share this. */
static _Thread_local cgw_completion unawaited = {end_retry};

static retry *as_retry(cgw_operation *operation)
{
    return operation->completion == &unawaited ? (retry *)operation : NULL;
}

static retry *find_retry(cgw_session *session, uint64_t hash)
{
    CGW_LIST_EACH (cgw_operation, operation, &session->operations, in_session)
        if (as_retry(operation) && as_retry(operation)->hash == hash)
            return as_retry(operation);
    return NULL;
}

static void check_again(cgw_operation *operation);

/* The checks come closer again as the session's own token runs out. */
static void wait_to_retry(retry *self)
{
    const cgw_now *now = self->operation.manager->now;
    int64_t expires_ms = self->operation.session->identity->expires_ms;
    int64_t pause_ms = expires_ms ? MIN(self->pause_ms, (expires_ms - now->wall_ms) / 2) : self->pause_ms;
    self->pause_ms = 2 * MAX(pause_ms, RETRY_LEAST_MS);
    self->operation.resume = check_again;
    cgw_operation_wait_in(&self->operation, &self->waiting, now->ms + MAX(pause_ms, RETRY_LEAST_MS));
}

static void checked_again(cgw_operation *operation)
{
    cgw_identity *identity = operation->identity;
    cgw_session *session = operation->session;
    if (!identity) {
        wait_to_retry((retry *)operation);
        return;
    }
    /* Another token may have renewed the session meanwhile. Without `iat`, only `exp` shows the later one. */
    bool is_outdone =
        !identity->issued_ms && identity->expires_ms && identity->expires_ms < session->identity->expires_ms;
    remember(session, ((retry *)operation)->hash);
    CGW_AUTO_FREE char *token = cgw_strdup(((retry *)operation)->token);
    cgw_identity_ref(identity);
    cgw_operation_free(operation);
    if (!is_outdone)
        adopt(session, identity, cgw_text_of(token));
    cgw_identity_unref(identity);
}

static void check_again(cgw_operation *operation)
{
    operation->resume = checked_again;
    cgw_operation_verify(operation, &operation->session->address, cgw_text_of(((retry *)operation)->token));
}

/* A session keeps as many tokens as one request can show, the latest ones. */
static retry *new_retry(cgw_session *session, cgw_text token)
{
    retry *oldest = NULL;
    size_t count = 0;
    CGW_LIST_EACH (cgw_operation, operation, &session->operations, in_session)
        if (as_retry(operation) && count++ == 0)
            oldest = as_retry(operation);
    if (count == TOKENS)
        cgw_operation_free(&oldest->operation);

    retry *self = cgw_operation_new(sizeof *self + token.len + 1, session->manager, session, &unawaited);
    self->hash = cgw_hash(token);
    self->pause_ms = RETRY_FIRST_MS;
    memcpy(self->token, token.at, token.len);
    cgw_list_init(&self->waiting);
    wait_to_retry(self);
    return self;
}

static void note_answer(cgw_session *session, cgw_text token, cgw_status answer)
{
    uint64_t hash = cgw_hash(token);
    retry *kept = find_retry(session, hash);
    if (!answer.code || token.len > RETRY_TOKEN_MAX) {
        remember(session, hash);
        if (kept)
            cgw_operation_free(&kept->operation);
        return;
    }
    if (!kept)
        kept = new_retry(session, token);
    kept->quiet_until_ms = answer.code == 503 ? 0 : session->manager->now->ms + RETRY_FIRST_MS;
}

/* The first token from `from` on that needs a check, or TOKENS. */
static size_t next_unseen(cgw_session *session, const cgw_tokens *tokens, size_t from)
{
    for (; from < TOKENS; from++) {
        if (!tokens->at[from].len)
            continue;
        uint64_t hash = cgw_hash(tokens->at[from]);
        if (place_of(session, hash) < CGW_TOKENS_REMEMBERED) {
            remember(session, hash);
            continue;
        }
        const retry *kept = find_retry(session, hash);
        if (!kept || session->manager->now->ms >= kept->quiet_until_ms)
            break;
    }
    return from;
}

static void renew_verified(cgw_operation *operation)
{
    renewal *self = (renewal *)operation;
    if (operation->identity)
        adopt(operation->session, operation->identity, self->tokens.at[self->checked]);
    note_answer(operation->session, self->tokens.at[self->checked], operation->answer);
    self->checked = next_unseen(operation->session, &self->tokens, self->checked + 1);
    if (self->checked < TOKENS)
        cgw_operation_verify(operation, &operation->session->address, self->tokens.at[self->checked]);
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
    cgw_operation_verify(&self->operation, &session->address, tokens->at[unseen]);
}
