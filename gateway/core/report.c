#include "core/report.h"

#include <inttypes.h>
#include <jansson.h>

#include "core/binding.h"

/* No limit counts the reports of ended sessions, so the names in one take only so many bytes. */
enum { LISTED_MAX = 100, ENDED_NAMES_MAX = 4 << 10 };

static const char *user_of(const cgw_session *session)
{
    return session->identity ? session->identity->user : NULL;
}

static json_t *describe(const cgw_session *session)
{
    const cgw_outbox *outbox = &session->outbox;
    char address[INET6_ADDRSTRLEN];
    json_t *names = json_array();
    size_t bytes = 0;
    CGW_LIST_EACH (cgw_subscription, subscription, &session->subscription_list, link) {
        bytes += strlen(subscription->name);
        if (json_array_size(names) == LISTED_MAX || (session->ended && bytes > ENDED_NAMES_MAX))
            break;
        json_array_append_new(names, json_string(subscription->name));
    }
    /* clang-format off */
    return json_pack("{so ss ss sI sb sI sI so? so}",
                     "handle", json_sprintf("%016" PRIx64, session->handle),
                     "address", cgw_address_text(&session->address, address),
                     "transport", cgw_transport_labels[session->transport],
                     "began_ms", (json_int_t)session->began_ms,
                     "acks", session->acks,
                     "queued", (json_int_t)outbox->waiting.count + outbox->unconfirmed.count,
                     "queued_bytes", (json_int_t)cgw_outbox_bytes(outbox),
                     "user", json_string(user_of(session)),
                     "subscriptions", names);
    /* clang-format on */
}

/* Takes `value`. */
static char *text_of(json_t *value)
{
    char *text = json_dumps(value, JSON_COMPACT);
    json_decref(value);
    return text;
}

static void log_ending(const cgw_session *session, cgw_end_reason reason)
{
    char text[INET6_ADDRSTRLEN];
    const char *address = cgw_address_text(&session->address, text);
    const char *user = user_of(session) ? user_of(session) : "no user";
    if (reason == CGW_END_QUEUE_FULL || reason == CGW_END_TOTAL_QUEUED)
        cgw_log(
            CGW_LOG_WARN,
            "a session (%s, from %s) was ended with %zu bytes queued: its client is too slow for limits.%s",
            user, address, cgw_session_queued_bytes(session),
            reason == CGW_END_QUEUE_FULL ? "queue_size" : "total_queued");
    else
        cgw_log(reason == CGW_END_OPERATOR || reason == CGW_END_REVOKED ? CGW_LOG_INFO : CGW_LOG_DEBUG,
                "a session (%s, from %s) ended: %s", user, address, cgw_end_labels[reason]);
}

void cgw_report_ending(const cgw_session *session, cgw_end_reason reason)
{
    cgw_session_manager *manager = session->manager;
    log_ending(session, reason);
    json_t *record = describe(session);
    json_object_set_new(record, "ended_ms", json_integer(manager->now->wall_ms));
    json_object_set_new(record, "reason", json_string(cgw_end_labels[reason]));
    size_t place = manager->ended.total++ % CGW_ENDED_KEPT;
    free(manager->ended.user[place]);
    free(manager->ended.json[place]);
    manager->ended.user[place] = cgw_strdup(user_of(session));
    manager->ended.json[place] = text_of(record);
}

static bool is_sought(const char *user, const char *query)
{
    return !*query || (user && strcasestr(user, query));
}

char *cgw_report_sessions(const cgw_session_manager *manager, const char *query)
{
    json_t *live = json_array();
    json_int_t matched = 0;
    CGW_LIST_EACH (cgw_session, session, &manager->live, in_live)
        if (is_sought(user_of(session), query) && ++matched <= LISTED_MAX)
            json_array_append_new(live, describe(session));
    json_t *ended = json_array();
    for (size_t back = 1; back <= CGW_ENDED_KEPT && back <= manager->ended.total; back++) {
        size_t place = (manager->ended.total - back) % CGW_ENDED_KEPT;
        if (json_array_size(ended) < LISTED_MAX && is_sought(manager->ended.user[place], query))
            json_array_append_new(ended, json_loads(manager->ended.json[place], 0, NULL));
    }
    return text_of(json_pack("{so sI so}", "sessions", live, "matched", matched, "ended", ended));
}

void cgw_report_free(cgw_session_manager *manager)
{
    for (size_t i = 0; i < CGW_ENDED_KEPT; i++) {
        free(manager->ended.user[i]);
        free(manager->ended.json[i]);
    }
}
