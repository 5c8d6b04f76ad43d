/* callback.c: the URL that a feed's hub calls: to verify or deny a subscription, and with each notification.
 */
#include <sys/param.h>

#include "base/alloc.h"
#include "base/log.h"
#include "core/publish.h"
#include "protocol/raw_body.h"
#include "protocol/transport_ref.h"
#include "protocol/websub/websub.h"
#include "websub/signature.h"
#include "websub/token.h"

#define NOT_WANTED ((cgw_status){404, "this subscription was not asked for"})

enum { CHALLENGE_MAX = 2048, REASON_MAX = 200, LEASE_MAX_S = 365 * 86400 };

/* A request's body is these in turn, each but the last with a NUL after it. A GET has the query's values, and
 * a POST the headers'. */
enum {
    TOKEN,
    MODE,
    TOPIC,
    CHALLENGE,
    LEASE,
    REASON,
    SIGNATURE,
    CONTENT_TYPE,
    CONTENT_ENCODING,
    CONTENT,
    PARTS
};
static const char *const names[PARTS] = {
    NULL,         "hub.mode",        "hub.topic",    "hub.challenge",   "hub.lease_seconds",
    "hub.reason", "X-Hub-Signature", "Content-Type", "Content-Encoding"};

typedef struct {
    cgw_transport_ref ref;
    cgw_callback_match match;
    cgw_route_stats *stats;
    cgw_buf data, original;
    cgw_completion completion;
} call;

static const char *token_of(const cgw_http_request *http)
{
    const char *rest = cgw_http_path_below(http, http->config->websub.path);
    return cgw_text_starts(cgw_text_of(rest), CGW_TEXT("callbacks/")) ? rest + strlen("callbacks/") : NULL;
}

static bool takes(const cgw_http_request *http)
{
    return token_of(http) != NULL;
}

static cgw_status read_request(const cgw_http_request *http, cgw_request *request, cgw_buf *scratch)
{
    bool is_post = http->method == CGW_HTTP_POST;
    if (!is_post && !cgw_http_parameter(http, "hub.mode").len)
        return NOT_WANTED;
    for (size_t i = 0; i < CONTENT; i++) {
        cgw_text value = i == TOKEN       ? cgw_text_of(token_of(http))
                         : i >= SIGNATURE ? cgw_text_of(http->header(http->query, names[i]))
                         : is_post        ? CGW_NO_TEXT
                                          : cgw_http_parameter(http, names[i]);
        if (value.len && memchr(value.at, '\0', value.len))
            return (cgw_status){400, "a parameter holds a NUL"};
        cgw_buf_add(scratch, value);
        cgw_buf_putc(scratch, '\0');
    }
    cgw_buf_add(scratch, http->body);
    request->transport = CGW_TRANSPORT_LONG_POLLING;
    request->is_brief = true;
    request->body = cgw_buf_text(scratch);
    return CGW_OK;
}

static void respond(call *self, cgw_text text)
{
    cgw_output *output = &self->ref.host->output;
    cgw_buf_add(&output->text, text);
    output->is_text = true;
    cgw_transport_ref_send(&self->ref, output);
}

static cgw_status tell_thread(cgw_ipc *ipc, const cgw_text *parts, bool is_denied)
{
    if (ipc->web_feed_events >= CGW_WEB_FEED_EVENTS_MAX)
        return (cgw_status){503, "the gateway is overloaded"};
    cgw_text reason = {parts[REASON].at, MIN(parts[REASON].len, REASON_MAX)};
    int64_t lease_s = strtoll(parts[LEASE].at, NULL, 10);
    cgw_event *event =
        CGW_NEW_WEB_FEED_EVENT(cgw_text_dup(parts[TOKEN]), is_denied ? cgw_text_dup(reason) : NULL,
                               1000 * MAX(0, MIN(lease_s, LEASE_MAX_S)));
    event->backlog = &ipc->web_feed_events;
    cgw_count(event->backlog, event->weight = 1);
    cgw_mailbox_post(ipc->websub, event);
    return CGW_OK;
}

/* A hub of PubSubHubbub 0.3 verifies again by itself, so a subscription that is wanted is confirmed at any
 * time. */
static cgw_status verify(call *self, const cgw_text *parts)
{
    bool is_denied = cgw_text_is(parts[MODE], "denied"), is_leaving = cgw_text_is(parts[MODE], "unsubscribe");
    if (self->match.standing != (is_leaving ? CGW_CALLBACK_LEAVING : CGW_CALLBACK_WANTED) ||
        !(is_denied || is_leaving || cgw_text_is(parts[MODE], "subscribe")) ||
        !cgw_token_is_for(parts[TOKEN].at, parts[TOPIC]))
        return NOT_WANTED;
    if (!is_denied && (!parts[CHALLENGE].len || parts[CHALLENGE].len > CHALLENGE_MAX))
        return (cgw_status){400, "hub.challenge is missing or too long"};
    cgw_status status = is_leaving ? CGW_OK : tell_thread(self->ref.host->ipc, parts, is_denied);
    if (!status.code)
        respond(self, is_denied ? CGW_NO_TEXT : parts[CHALLENGE]);
    return status;
}

static void published(cgw_completion *completion, const cgw_result *result)
{
    call *self = CGW_OWNER(completion, call, completion);
    cgw_count(&self->stats->notifications[result->status.code ? CGW_NOTIFICATION_FAILED
                                                              : CGW_NOTIFICATION_PUBLISHED],
              1);
    if (!result->status.code) {
        respond(self, CGW_NO_TEXT);
        return;
    }
    cgw_log(CGW_LOG_WARN, "feed %s: a notification was not published, and its hub is told so: %s",
            self->match.url, result->status.reason);
    cgw_transport_ref_refuse(&self->ref, result->status);
}

static void publish(call *self, const cgw_text *parts, const struct in6_addr *address)
{
    cgw_session_manager *manager = self->ref.host->manager;
    const cgw_route *route = cgw_config_route_of(cgw_session_manager_config(manager), self->match.channel);
    cgw_body body = {parts[CONTENT], parts[CONTENT_TYPE], parts[CONTENT_ENCODING]};
    self->completion = (cgw_completion){published, .asked_ms = self->ref.host->now.ms};
    cgw_status status = cgw_raw_body_read(&body, cgw_raw_body_content(body.bytes),
                                          route ? route->body : CGW_BODY_AUTO, &self->data, &self->original);
    cgw_publication publication = {self->match.channel, cgw_buf_text(&self->data),
                                   .original = {self->original.at, self->original.len}};
    if (status.code)
        cgw_complete(&self->completion, status);
    else
        cgw_publish_from_web_feed(manager, address, self->match.url, &publication, &self->completion);
}

/* For a stale callback, another gateway may know of a newer hub than this one does. A 410 would end that
 * subscription. */
static cgw_status take_notification(call *self, const cgw_text *parts, const struct in6_addr *address)
{
    if (self->match.standing == CGW_CALLBACK_STALE)
        return (cgw_status){503, "the feed has another hub or topic"};
    if (self->match.standing != CGW_CALLBACK_WANTED)
        return (cgw_status){410, "this subscription is gone"};
    char secret[CGW_HUB_SECRET_LEN + 1];
    cgw_token_secret(&self->match.key, parts[TOKEN].at, secret);
    self->stats = cgw_stats_route(self->match.channel);
    if (cgw_websub_signature_is_valid(parts[SIGNATURE], cgw_text_of(secret), parts[CONTENT])) {
        publish(self, parts, address);
        return CGW_OK;
    }
    cgw_status refusal = {403, "X-Hub-Signature is missing or wrong"};
    cgw_count(&self->stats->notifications[CGW_NOTIFICATION_BAD_SIGNATURE], 1);
    cgw_log(CGW_LOG_WARN, "feed %s: a notification was refused: %s", self->match.url, refusal.reason);
    cgw_session_manager_audit_refusal(self->ref.host->manager, address, refusal);
    return refusal;
}

static void take_request(cgw_transport_ref *ref, const cgw_request *request)
{
    call *self = (call *)ref;
    cgw_text parts[PARTS];
    const char *at = request->body.at;
    for (size_t i = 0; i < CONTENT; at += parts[i++].len + 1)
        parts[i] = cgw_text_of(at);
    parts[CONTENT] = (cgw_text){at, request->body.len - (size_t)(at - request->body.at)};
    self->match = cgw_web_feeds_match(ref->host->ipc->web_feeds, parts[TOKEN].at);
    cgw_status status =
        parts[MODE].len ? verify(self, parts) : take_notification(self, parts, &request->address);
    if (status.code)
        cgw_transport_ref_refuse(ref, status);
}

static void closed(cgw_transport_ref *ref)
{
    call *self = (call *)ref;
    cgw_completion_cancel(&self->completion);
    free(self->match.channel);
    free(self->match.url);
    cgw_buf_free(&self->data);
    cgw_buf_free(&self->original);
}

const cgw_protocol cgw_websub_callback = {
    .takes = takes,
    .read_request = read_request,
    .ref_size = sizeof(call),
    .request = take_request,
    .closed = closed,
};
