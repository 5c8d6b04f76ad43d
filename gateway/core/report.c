#include "core/report.h"

#include <inttypes.h>
#include <jansson.h>

#include "core/binding.h"
#include "core/mask.h"

/* No limit counts the records of ended sessions, and a peer's answer must be small. So the names in a brief
 * report take only so many bytes. */
enum { LISTED_MAX = 100, BRIEF_NAMES_MAX = 4 << 10 };

static json_t *describe(const cgw_session *session, bool is_brief)
{
    char address[INET6_ADDRSTRLEN];
    json_t *names = json_array();
    size_t bytes = 0;
    CGW_LIST_EACH (cgw_subscription, subscription, &session->subscription_list, link) {
        bytes += strlen(subscription->name);
        if (json_array_size(names) == LISTED_MAX || (is_brief && bytes > BRIEF_NAMES_MAX))
            break;
        CGW_AUTO_FREE char *masked = cgw_mask_ids(session, subscription->name);
        json_array_append_new(names, json_string(masked ? masked : subscription->name));
    }
    /* clang-format off */
    return json_pack("{so ss ss sI sb sI sI so? sI so}",
                     "handle", json_sprintf("%016" PRIx64, session->handle),
                     "address", cgw_address_text(&session->address, address),
                     "transport", cgw_transport_labels[session->transport],
                     "began_ms", (json_int_t)session->began_ms,
                     "acks", session->acks,
                     "queued", (json_int_t)cgw_report_queued(session),
                     "queued_bytes", (json_int_t)cgw_outbox_bytes(&session->outbox),
                     "user", json_string(cgw_report_user(session)),
                     "subscription_count", (json_int_t)session->subscriptions.count,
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

char *cgw_report_live(const cgw_session *session, const char *position, bool is_brief)
{
    json_t *report = describe(session, is_brief);
    json_object_set_new(report, "position", json_string(position));
    return text_of(report);
}

static void log_ending(const cgw_session *session, cgw_end_reason reason)
{
    char text[INET6_ADDRSTRLEN];
    const char *address = cgw_address_text(&session->address, text);
    const char *user = cgw_report_user(session) ? cgw_report_user(session) : "no user";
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
    json_t *record = describe(session, true);
    json_object_set_new(record, "ended_ms", json_integer(manager->now->wall_ms));
    json_object_set_new(record, "reason", json_string(cgw_end_labels[reason]));
    cgw_ended_session *kept = &manager->ended.ring[manager->ended.total++ % CGW_ENDED_KEPT];
    free(kept->user);
    free(kept->json);
    *kept = (cgw_ended_session){text_of(record), cgw_strdup(cgw_report_user(session)), session->address};
}

void cgw_report_post(cgw_session_manager *manager, uint64_t id, bool for_peer, char *json)
{
    cgw_mailbox_post(for_peer ? manager->ipc->router : manager->ipc->admin,
                     CGW_NEW_ADMIN_EVENT(CGW_EVENT_REPORT, id, json));
}

void cgw_report_free(cgw_session_manager *manager)
{
    for (size_t i = 0; i < CGW_ENDED_KEPT; i++) {
        free(manager->ended.ring[i].user);
        free(manager->ended.ring[i].json);
    }
}
