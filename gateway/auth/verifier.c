#include "auth/verifier.h"

#include "auth/answer.h"
#include "auth/jwt.h"
#include "auth/key_set.h"
#include "base/clock.h"
#include "base/json.h"

enum { SLICE_MS = 5 };

static const cgw_status NO_KEYS = {503, "Signing keys unavailable"};

/* One entry of `auth.jwt`. Each has its own queue, so a slow provider holds up only its own tokens. */
typedef struct cgw_issuer {
    cgw_verifier *verifier;
    cgw_key_set set;
    cgw_fair_queue waiting; /* for the fetch under way */
} issuer;

void cgw_verifier_verify(cgw_verifier *verifier, cgw_auth_event *question)
{
    /* A client can send a token and leave without waiting, so tokens can come faster than they are checked.
     */
    cgw_auth_event *surplus = cgw_fair_queue_add(&verifier->unchecked, question);
    if (surplus)
        cgw_auth_answer(verifier->ipc, surplus, NULL, (cgw_status){503, "Too many tokens are waiting"});
}

static void stop_waiting(issuer *self, bool has_fetched)
{
    for (cgw_auth_event *question; (question = cgw_fair_queue_shift(&self->waiting));) {
        question->waited_for_keys = has_fetched;
        cgw_verifier_verify(self->verifier, question);
    }
}

static void on_fetched(cgw_key_set *set)
{
    stop_waiting(CGW_OWNER(set, issuer, set), true);
}

static void check_with(issuer *self, cgw_auth_event *question, const cgw_jwt *jwt)
{
    cgw_ipc *ipc = self->verifier->ipc;
    cgw_key_set *set = &self->set;
    cgw_error cause;
    cgw_identity *identity = NULL;
    cgw_token_result result =
        cgw_jwt_verify(jwt, &set->keys, set->config, cgw_clock_wall_ms(), &identity, &cause);
    bool lacks_key = result == CGW_TOKEN_NO_KEY;

    if (lacks_key && !question->waited_for_keys && cgw_key_set_fetch_on_demand(set)) {
        cgw_auth_event *surplus = cgw_fair_queue_add(&self->waiting, question);
        if (surplus)
            cgw_auth_answer(ipc, surplus, NULL, NO_KEYS);
    } else if (lacks_key && set->keys.count == 0) {
        cgw_auth_refuse(ipc, question, NO_KEYS, set->failure.text);
    } else if (identity) {
        cgw_auth_answer(ipc, question, identity, CGW_OK);
    } else {
        cgw_auth_refuse(ipc, question, result == CGW_TOKEN_TOO_OLD ? CGW_TOKEN_EXPIRED : CGW_TOKEN_INVALID,
                        cause.text);
    }
}

/* A lone entry gets every token, as it need not name an issuer. */
static issuer *find_issuer(const cgw_verifier *verifier, const cgw_jwt *jwt, cgw_error *err)
{
    const cgw_auth_config *config = verifier->config;
    if (config->jwt.count == 1)
        return verifier->issuers[0];
    const cgw_jwt_config *entry = cgw_config_entry_of(config, cgw_claims_string(&jwt->claims, "iss"));
    if (entry)
        return verifier->issuers[entry - config->jwt.at];
    CGW_AUTO_BUF(expected);
    for (size_t i = 0; i < config->jwt.count; i++)
        cgw_buf_printf(&expected, "%s\"%s\"", i ? " or " : "", config->jwt.at[i].provider.issuer);
    cgw_claims_refuse(&jwt->claims, "iss",
                      expected.len ? cgw_buf_string(&expected) : "one under auth.jwt, which is not set", err);
    return NULL;
}

/* A bearer token has no backslash. One that came in JSON may have, as some encoders escape `/` or `=`. */
static void undo_escapes(char *token)
{
    if (!strchr(token, '\\'))
        return;
    CGW_AUTO_FREE char *quoted = cgw_format("\"%s\"", token);
    CGW_AUTO_BUF(plain);
    if (cgw_json_unquote(&plain, cgw_json_validate(cgw_text_of(quoted))) &&
        strcspn(cgw_buf_string(&plain), "\\") == plain.len)
        memcpy(token, plain.at, plain.len + 1); /* no escape is shorter than what it stands for */
}

/* Where `auth.jwt` is set it has the last word on a JWT: none that it refuses is introspected. */
static void check(cgw_verifier *verifier, cgw_auth_event *question)
{
    undo_escapes(question->token);
    bool is_logout = question->kind == CGW_EVENT_VERIFY_LOGOUT;
    bool may_introspect = verifier->config->introspection.url && !is_logout;
    if (may_introspect && !cgw_token_is_jwt(question->token)) {
        cgw_introspection_ask(&verifier->introspection, question);
        return;
    }
    cgw_error cause;
    cgw_jwt jwt;
    issuer *entry = NULL;
    bool is_well_formed =
        cgw_jwt_parse(&jwt, question->token, is_logout ? CGW_LOGOUT_TOKEN : CGW_ACCESS_TOKEN, &cause);
    if (is_well_formed && may_introspect && !verifier->issuer_count)
        cgw_introspection_ask(&verifier->introspection, question);
    else if (is_well_formed && (entry = find_issuer(verifier, &jwt, &cause)))
        check_with(entry, question, &jwt);
    else
        cgw_auth_refuse(verifier->ipc, question, CGW_TOKEN_INVALID, cause.text);
    cgw_jwt_free(&jwt);
}

void cgw_verifier_tick(cgw_verifier *verifier)
{
    for (size_t i = 0; i < verifier->issuer_count; i++)
        cgw_key_set_tick(&verifier->issuers[i]->set);
    cgw_introspection_tick(&verifier->introspection);
    for (int64_t until_ms = cgw_clock_ms() + SLICE_MS; cgw_verifier_has_work(verifier);) {
        check(verifier, cgw_fair_queue_shift(&verifier->unchecked));
        if (cgw_clock_ms() >= until_ms)
            break;
    }
}

bool cgw_verifier_has_work(const cgw_verifier *verifier)
{
    return verifier->unchecked.count > 0;
}

void cgw_verifier_init(cgw_verifier *verifier, cgw_ipc *ipc, CURLM *multi)
{
    *verifier = (cgw_verifier){.ipc = ipc, .multi = multi};
    cgw_fair_queue_init(&verifier->unchecked, CGW_QUESTIONS_MAX);
    cgw_introspection_init(&verifier->introspection, ipc, multi);
}

/* Takes the issuer with the keys of `config` out of the old ones, or makes one. */
static issuer *issuer_for(cgw_verifier *verifier, const cgw_jwt_config *config)
{
    for (size_t i = 0; i < verifier->issuer_count; i++) {
        issuer *old = verifier->issuers[i];
        if (cgw_key_set_has_source(&old->set, config)) {
            verifier->issuers[i] = verifier->issuers[--verifier->issuer_count];
            return old;
        }
    }
    issuer *self = CGW_NEW(issuer);
    self->verifier = verifier;
    self->set.multi = verifier->multi;
    self->set.fetched = on_fetched;
    cgw_fair_queue_init(&self->waiting, 0);
    return self;
}

static void free_issuers(cgw_verifier *verifier)
{
    for (size_t i = 0; i < verifier->issuer_count; i++) {
        cgw_fair_queue_free(&verifier->issuers[i]->waiting);
        cgw_key_set_free(&verifier->issuers[i]->set);
        free(verifier->issuers[i]);
    }
    free((void *)verifier->issuers);
}

bool cgw_verifier_configure(cgw_verifier *verifier, const cgw_auth_config *config, cgw_error *err)
{
    /* Whatever waits is judged afresh, by the new configuration. */
    for (size_t i = 0; i < verifier->issuer_count; i++)
        stop_waiting(verifier->issuers[i], false);
    for (cgw_auth_event *question; (question = cgw_introspection_withdraw(&verifier->introspection));)
        cgw_verifier_verify(verifier, question);
    cgw_introspection_configure(&verifier->introspection, config);

    bool ok = true;
    issuer **issuers = (issuer **)cgw_alloc((config->jwt.count + 1) * sizeof(issuer *));
    for (size_t i = 0; i < config->jwt.count; i++) {
        issuers[i] = issuer_for(verifier, &config->jwt.at[i]);
        issuers[i]->waiting.capacity = CGW_QUESTIONS_MAX / config->jwt.count;
        ok &= cgw_key_set_configure(&issuers[i]->set, &config->jwt.at[i], err);
    }
    free_issuers(verifier);
    verifier->config = config;
    verifier->issuers = issuers;
    verifier->issuer_count = config->jwt.count;
    return ok;
}

void cgw_verifier_free(cgw_verifier *verifier)
{
    free_issuers(verifier);
    cgw_introspection_free(&verifier->introspection);
    cgw_fair_queue_free(&verifier->unchecked);
}
