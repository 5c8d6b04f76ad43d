#include "auth/introspection.h"

#include <ctype.h>
#include <sys/param.h>

#include "auth/answer.h"
#include "auth/jwt.h"
#include "base/clock.h"
#include "base/hash.h"

enum {
    PASSED_BYTES = 64 << 20,
    REFUSED_BYTES = 2 << 20,
    REFUSAL_HOLDS_MS = 5000, /* at most; a provider's replica may not know a new token yet */
};

static const cgw_status UNAVAILABLE = {503, "Introspection unavailable"};
static const cgw_status TOO_MANY_BAD = {429, "Too many bad tokens from this address"};

typedef struct {
    cgw_introspection *owner;
    cgw_token_digest digest;
    cgw_call call;
    int64_t asked_ms;           /* since 1970 */
    cgw_auth_event **questions; /* the first began it */
    size_t count;
} pending_call;

static void answer(cgw_introspection *self, cgw_auth_event *question, const cgw_verdict *verdict)
{
    cgw_identity *identity = verdict->identity;
    if (!identity)
        cgw_auth_refuse(self->ipc, question, verdict->status, verdict->cause);
    else if (identity->expires_ms && identity->expires_ms <= cgw_clock_wall_ms())
        cgw_auth_refuse(self->ipc, question, CGW_TOKEN_EXPIRED, "it has expired");
    else
        cgw_auth_answer(self->ipc, question, cgw_identity_ref(identity), CGW_OK);
}

static void refuse_as_busy(cgw_introspection *self, cgw_auth_event *question)
{
    cgw_log(CGW_LOG_WARN, "auth.introspection is too slow for the load; speed it up, or raise its `calls`");
    cgw_auth_answer(self->ipc, question, NULL, UNAVAILABLE);
}

static int64_t *debt_of(const cgw_introspection *self, const cgw_auth_event *question)
{
    return &self->debt_until_ms[cgw_hash(cgw_address_bytes(&question->address)) % CGW_FAILURE_SLOTS];
}

/* The check of a live session is never held back, or its user could put it off by sending bad tokens. */
static bool is_held_back(const cgw_introspection *self, const cgw_auth_event *question, int64_t now_ms)
{
    return !question->identity &&
           *debt_of(self, question) - now_ms >= (int64_t)CGW_FAILURES_BURST * CGW_FAILURE_COST_MS;
}

static void add_question(pending_call *pending, cgw_auth_event *question)
{
    pending->questions =
        (cgw_auth_event **)cgw_grow((void *)pending->questions, pending->count, sizeof(cgw_auth_event *));
    pending->owner->sharing_count += pending->count > 0;
    pending->questions[pending->count++] = question;
}

/* The last one takes the call with it. */
static cgw_auth_event *take_question(pending_call *pending)
{
    cgw_auth_event *question = pending->questions[--pending->count];
    if (pending->count) {
        pending->owner->sharing_count--;
        return question;
    }
    cgw_map_remove(&pending->owner->calls, CGW_KEY(pending->digest));
    cgw_call_end(&pending->call);
    free((void *)pending->questions);
    free(pending);
    return question;
}

/* Deals with a question that needs no call of its own, or may not have one. False for any other. */
static bool settle(cgw_introspection *self, cgw_auth_event *question)
{
    int64_t now_ms = cgw_clock_ms();
    cgw_token_digest digest = cgw_token_digest_of(question->token);
    const cgw_verdict *known = cgw_token_cache_get(&self->passed, &digest, now_ms);
    pending_call *pending = cgw_map_get(&self->calls, CGW_KEY(digest));
    if (known || (known = cgw_token_cache_get(&self->refused, &digest, now_ms)))
        answer(self, question, known);
    else if (pending && self->sharing_count < CGW_QUESTIONS_MAX)
        add_question(pending, question);
    else if (pending)
        refuse_as_busy(self, question);
    else if (is_held_back(self, question, now_ms))
        cgw_auth_answer(self->ipc, question, NULL, self->is_failing ? UNAVAILABLE : TOO_MANY_BAD);
    else
        return false;
    return true;
}

/* The verdict borrows `cause`. */
static cgw_verdict read_answer(const pending_call *pending, long status, cgw_error *cause)
{
    cgw_identity *identity = NULL;
    cgw_token_result result = CGW_TOKEN_MALFORMED;
    if (cgw_call_succeeded(&pending->call, status, cause))
        result = cgw_claims_judge_answer(cgw_buf_text(&pending->call.body), pending->questions[0]->token,
                                         pending->owner->config, cgw_clock_wall_ms(), &identity, cause);
    if (identity)
        return (cgw_verdict){identity};
    if (result != CGW_TOKEN_MALFORMED)
        return (cgw_verdict){NULL, result == CGW_TOKEN_TOO_OLD ? CGW_TOKEN_EXPIRED : CGW_TOKEN_INVALID,
                             cause->text};
    cgw_fail(cause, "auth.introspection failed: %s%s", cause->text,
             status == 401 || status == 403 ? "; check its client_id and client_secret" : "");
    cgw_log(CGW_LOG_WARN, "%s; new tokens get 503, and sessions go on", cause->text);
    return (cgw_verdict){NULL, UNAVAILABLE, cause->text};
}

static void remember(const pending_call *pending, const cgw_verdict *verdict)
{
    cgw_introspection *self = pending->owner;
    int64_t now_ms = cgw_clock_ms(), interval_ms = self->config->introspection.interval_ms;
    self->is_failing = verdict->status.code == UNAVAILABLE.code;
    if (verdict->identity) {
        verdict->identity->asked_ms = pending->asked_ms;
        verdict->identity->recheck_ms = now_ms + interval_ms;
        cgw_token_cache_put(&self->passed, &pending->digest, verdict, verdict->identity->recheck_ms);
        return;
    }
    if (verdict->status.code == 401)
        cgw_token_cache_put(&self->refused, &pending->digest, verdict,
                            now_ms + MIN(interval_ms, REFUSAL_HOLDS_MS));
    int64_t *debt_until_ms = debt_of(self, pending->questions[0]);
    if (!pending->questions[0]->identity)
        *debt_until_ms = MAX(*debt_until_ms, now_ms) + CGW_FAILURE_COST_MS;
}

static void call_waiting(cgw_introspection *self);

static void on_answer(cgw_call *call, long status)
{
    pending_call *pending = CGW_OWNER(call, pending_call, call);
    cgw_introspection *self = pending->owner;
    cgw_error cause;
    cgw_verdict verdict = read_answer(pending, status, &cause);
    remember(pending, &verdict);
    for (size_t left = pending->count; left > 0; left--)
        answer(self, take_question(pending), &verdict);
    cgw_identity_unref(verdict.identity);
    call_waiting(self);
}

/* As in a form, which OAuth also asks of the two halves of Basic authentication. NULL gives NULL. */
static char *escape(const char *text)
{
    char *escaped = text ? curl_easy_escape(NULL, text, 0) : NULL;
    char *copy = cgw_strdup(escaped);
    curl_free(escaped);
    return copy;
}

static void call(cgw_introspection *self, cgw_auth_event *question, int64_t timeout_ms)
{
    const cgw_introspection_config *config = &self->config->introspection;
    pending_call *pending = CGW_NEW(pending_call);
    *pending = (pending_call){self, cgw_token_digest_of(question->token), .call.done = on_answer,
                              .asked_ms = cgw_clock_wall_ms()};
    add_question(pending, question);
    cgw_map_put(&self->calls, CGW_KEY(pending->digest), pending);

    CGW_AUTO_FREE char *token = escape(question->token);
    CGW_AUTO_FREE char *form = cgw_format("token=%s&token_type_hint=access_token", token);
    CGW_AUTO_FREE char *user = escape(config->client_id);
    CGW_AUTO_FREE char *password = escape(config->client_secret);
    cgw_call_start(&pending->call, self->multi,
                   &(cgw_call_request){.url = config->url,
                                       .form = form,
                                       .user = user,
                                       .password = password,
                                       .ca = config->provider.ca,
                                       .is_frequent = true,
                                       .timeout_ms = timeout_ms});
}

static void call_waiting(cgw_introspection *self)
{
    while (self->waiting.count && self->calls.count < self->config->introspection.calls) {
        cgw_auth_event *next = cgw_fair_queue_shift(&self->waiting);
        int64_t left_ms = next->deadline_ms - cgw_clock_ms();
        if (settle(self, next))
            continue;
        if (left_ms > 0)
            call(self, next, left_ms);
        else
            refuse_as_busy(self, next);
    }
}

static bool can_be_token(const char *token)
{
    size_t len = 0;
    while (isgraph((unsigned char)token[len]))
        len++;
    return len > 0 && len <= CGW_TOKEN_MAX && !token[len];
}

void cgw_introspection_ask(cgw_introspection *self, cgw_auth_event *question)
{
    if (!can_be_token(question->token)) {
        cgw_auth_refuse(self->ipc, question, CGW_TOKEN_INVALID,
                        "it is over 16 KB, or is not ASCII without spaces");
        return;
    }
    if (settle(self, question))
        return;
    question->deadline_ms = cgw_clock_ms() + self->config->introspection.timeout_ms;
    cgw_auth_event *surplus = cgw_fair_queue_add(&self->waiting, question);
    if (surplus)
        refuse_as_busy(self, surplus);
    call_waiting(self);
}

void cgw_introspection_tick(cgw_introspection *self)
{
    int64_t now_ms = cgw_clock_ms();
    for (cgw_auth_event *late; (late = cgw_fair_queue_shift_late(&self->waiting, now_ms));)
        refuse_as_busy(self, late);
    cgw_token_cache_expire(&self->passed, now_ms);
    cgw_token_cache_expire(&self->refused, now_ms);
}

void cgw_introspection_init(cgw_introspection *self, cgw_ipc *ipc, CURLM *multi)
{
    *self = (cgw_introspection){.ipc = ipc, .multi = multi};
    self->debt_until_ms = cgw_alloc(CGW_FAILURE_SLOTS * sizeof *self->debt_until_ms);
    cgw_fair_queue_init(&self->waiting, CGW_QUESTIONS_MAX);
    cgw_token_cache_init(&self->passed, PASSED_BYTES);
    cgw_token_cache_init(&self->refused, REFUSED_BYTES);
}

cgw_auth_event *cgw_introspection_withdraw(cgw_introspection *self)
{
    return self->calls.count ? take_question(cgw_map_any(&self->calls))
                             : cgw_fair_queue_shift(&self->waiting);
}

void cgw_introspection_configure(cgw_introspection *self, const cgw_auth_config *config)
{
    self->config = config;
    cgw_token_cache_clear(&self->passed);
    cgw_token_cache_clear(&self->refused);
}

void cgw_introspection_free(cgw_introspection *self)
{
    for (cgw_auth_event *question; (question = cgw_introspection_withdraw(self));)
        cgw_event_free(&question->head);
    cgw_fair_queue_free(&self->waiting);
    cgw_map_free(&self->calls);
    cgw_token_cache_clear(&self->passed);
    cgw_token_cache_clear(&self->refused);
    free(self->debt_until_ms);
}
