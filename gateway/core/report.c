#include "core/report.h"

#include <arpa/inet.h>
#include <inttypes.h>

#include "core/subscription.h"

enum { LISTED_MAX = 100 };

static const char *user_of(const cgw_session *session)
{
    return session->identity ? session->identity->user : NULL;
}

static const char *address_of(const cgw_session *session, char text[INET6_ADDRSTRLEN])
{
    const struct in6_addr *address = &session->address;
    return IN6_IS_ADDR_V4MAPPED(address) ? inet_ntop(AF_INET, address->s6_addr + 12, text, INET6_ADDRSTRLEN)
                                         : inet_ntop(AF_INET6, address, text, INET6_ADDRSTRLEN);
}

/* Leaves the object open. */
static void describe(cgw_buf *out, const cgw_session *session)
{
    const cgw_outbox *outbox = &session->outbox;
    char address[INET6_ADDRSTRLEN];
    cgw_buf_printf(out,
                   "{\"handle\":\"%016" PRIx64
                   "\",\"address\":\"%s\",\"transport\":\"%s\",\"began_ms\":%" PRId64
                   ",\"acks\":%s,\"queued\":%u,\"queued_bytes\":%zu,\"user\":",
                   session->handle, address_of(session, address), cgw_transport_labels[session->transport],
                   session->began_ms, session->acks ? "true" : "false",
                   outbox->waiting.count + outbox->unconfirmed.count, cgw_outbox_bytes(outbox));
    if (user_of(session))
        cgw_json_quote(out, cgw_text_of(user_of(session)));
    else
        cgw_buf_puts(out, "null");
    cgw_buf_puts(out, ",\"subscriptions\":[");
    size_t listed = 0;
    CGW_LIST_EACH (link, &session->subscription_list) {
        if (listed == LISTED_MAX)
            break;
        cgw_buf_puts(out, listed++ ? "," : "");
        cgw_json_quote(out, cgw_text_of(CGW_OWNER(link, cgw_subscription, link)->name));
    }
    cgw_buf_putc(out, ']');
}

static void log_ending(const cgw_session *session)
{
    char address[INET6_ADDRSTRLEN];
    const char *user = user_of(session) ? user_of(session) : "no user";
    cgw_end_reason reason = session->end_reason;
    if (reason == CGW_END_QUEUE_FULL || reason == CGW_END_TOTAL_QUEUED)
        cgw_log(
            CGW_LOG_WARN,
            "a session (%s, from %s) was ended with %zu bytes queued: its client is too slow for limits.%s",
            user, address_of(session, address), cgw_outbox_bytes(&session->outbox),
            reason == CGW_END_QUEUE_FULL ? "queue_size" : "total_queued");
    else
        cgw_log(reason == CGW_END_OPERATOR ? CGW_LOG_INFO : CGW_LOG_DEBUG,
                "a session (%s, from %s) ended: %s", user, address_of(session, address),
                cgw_end_labels[reason]);
}

void cgw_report_ending(const cgw_session *session)
{
    cgw_hub *hub = session->hub;
    log_ending(session);
    cgw_buf json = {0};
    describe(&json, session);
    cgw_buf_printf(&json, ",\"ended_ms\":%" PRId64 ",\"reason\":\"%s\"}", cgw_hub_now(hub)->wall_ms,
                   cgw_end_labels[session->end_reason]);
    size_t place = hub->ended.total++ % CGW_ENDED_KEPT;
    free(hub->ended.at[place].user);
    free(hub->ended.at[place].json);
    hub->ended.at[place].user = cgw_strdup(user_of(session));
    hub->ended.at[place].json = cgw_buf_take(&json);
}

static bool is_sought(const char *user, const char *query)
{
    return !*query || (user && strcasestr(user, query));
}

static size_t list_live(const cgw_hub *hub, const char *query, cgw_buf *out)
{
    size_t matched = 0;
    CGW_LIST_EACH (link, &hub->live) {
        const cgw_session *session = CGW_OWNER(link, cgw_session, in_live);
        if (!is_sought(user_of(session), query) || ++matched > LISTED_MAX)
            continue;
        cgw_buf_puts(out, matched > 1 ? "," : "");
        describe(out, session);
        cgw_buf_putc(out, '}');
    }
    return matched;
}

static void list_ended(const cgw_hub *hub, const char *query, cgw_buf *out)
{
    size_t listed = 0;
    for (size_t back = 1; back <= CGW_ENDED_KEPT && back <= hub->ended.total && listed < LISTED_MAX; back++) {
        size_t place = (hub->ended.total - back) % CGW_ENDED_KEPT;
        if (is_sought(hub->ended.at[place].user, query))
            cgw_buf_printf(out, "%s%s", listed++ ? "," : "", hub->ended.at[place].json);
    }
}

void cgw_report_sessions(cgw_hub *hub, const cgw_letter *letter)
{
    cgw_buf out = {0};
    cgw_buf_puts(&out, "{\"sessions\":[");
    size_t matched = list_live(hub, letter->query, &out);
    cgw_buf_printf(&out, "],\"matched\":%zu,\"ended\":[", matched);
    list_ended(hub, letter->query, &out);
    cgw_buf_puts(&out, "]}");
    cgw_report_send(hub, letter, cgw_buf_take(&out));
}

void cgw_report_send(cgw_hub *hub, const cgw_letter *question, char *json)
{
    cgw_letter *letter = cgw_hub_letter(hub, CGW_LETTER_REPORT, question->id);
    letter->report = json;
    cgw_mailbox_post(hub->post->admin, letter);
}

void cgw_report_free(cgw_hub *hub)
{
    for (size_t i = 0; i < CGW_ENDED_KEPT; i++) {
        free(hub->ended.at[i].user);
        free(hub->ended.at[i].json);
    }
}
