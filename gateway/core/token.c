#include "core/token.h"

#include "base/hash.h"
#include "core/recheck.h"

/* In order of preference. */
enum { IN_EXT, AS_BEARER, IN_COOKIE, WAYS };

static cgw_text token_by(const cgw_exchange *exchange, cgw_text ext, unsigned way)
{
    if (way != IN_EXT)
        return way == AS_BEARER ? exchange->request->bearer : exchange->request->cookie;
    /* A token has no character that needs an escape. What is no string fails as a token. */
    cgw_text value = cgw_json_member(ext, "token");
    if (cgw_json_is_string(value))
        return (cgw_text){value.at + 1, value.len - 2};
    return cgw_text_is(value, "null") ? CGW_NO_TEXT : value;
}

/* Asks and returns false, or returns true with the answer in the exchange's verdict. */
static bool verify(cgw_exchange *exchange, cgw_text token)
{
    if (exchange->verdict.arrived) {
        exchange->verdict.arrived = false;
        return true;
    }
    cgw_letter *letter = cgw_hub_letter(exchange->hub, CGW_LETTER_VERIFY, cgw_exchange_ticket(exchange));
    letter->token = cgw_text_dup(token);
    cgw_mailbox_post(exchange->hub->post->auth, letter);
    return false;
}

bool cgw_token_identify(cgw_exchange *exchange, cgw_text ext, cgw_identity **identity, cgw_refusal *refusal)
{
    *identity = NULL;
    *refusal = CGW_GRANTED;
    for (unsigned way = 0; way < WAYS && exchange->hub->config->auth.jwt.enabled; way++) {
        cgw_text token = token_by(exchange, ext, way);
        if (!token.len)
            continue;
        if (!verify(exchange, token))
            return false;
        *identity = exchange->verdict.identity;
        *refusal = exchange->verdict.refusal;
        break;
    }
    return true;
}

static size_t place_of(const cgw_session *session, uint64_t hash)
{
    size_t place = 0;
    while (place < CGW_TOKENS_REMEMBERED && session->tokens_seen[place] != hash)
        place++;
    return place;
}

static void remember(cgw_session *session, uint64_t hash)
{
    size_t place = place_of(session, hash);
    memmove(session->tokens_seen + 1, session->tokens_seen,
            (place - (place == CGW_TOKENS_REMEMBERED)) * sizeof hash);
    session->tokens_seen[0] = hash;
}

void cgw_token_remember(cgw_exchange *exchange, cgw_session *session, cgw_text ext)
{
    for (unsigned way = 0; way < WAYS && session->identity; way++)
        if (token_by(exchange, ext, way).len)
            remember(session, cgw_hash(token_by(exchange, ext, way)));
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
    cgw_identity_release(session->identity);
    session->identity = cgw_identity_hold(identity);
    cgw_session_schedule(session);
    cgw_recheck(session);
    cgw_recheck_with_webhook(session);
}

bool cgw_token_renew(cgw_exchange *exchange, cgw_session *session, cgw_text ext)
{
    for (unsigned way = 0; way < WAYS && session->identity; way++) {
        cgw_text token = token_by(exchange, ext, way);
        if (!token.len || exchange->tokens_tried & 1U << way)
            continue;
        uint64_t hash = cgw_hash(token);
        bool is_new = exchange->verdict.arrived || place_of(session, hash) == CGW_TOKENS_REMEMBERED;
        if (is_new && !verify(exchange, token))
            return false;
        exchange->tokens_tried |= 1U << way;
        if (is_new && exchange->verdict.identity)
            adopt(session, exchange->verdict.identity);
        /* A token that could not be checked for want of keys gets another try. */
        if (!is_new || exchange->verdict.refusal.code != 503)
            remember(session, hash);
    }
    return true;
}
