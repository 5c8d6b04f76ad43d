#include "websub/feed.h"

#include <sys/param.h>

#include "base/log.h"
#include "base/random.h"
#include "config/url_prefix.h"
#include "websub/discovery.h"

enum { REDIRECTS_MAX = 5, LINK_HEADERS_MAX = 64, FIRST_RETRY_MS = 1000, RENEWAL_LEAST_MS = 500 };
/* A hub has so many times websub.timeout to verify. */
enum { VERIFY_TIMEOUTS = 3 };

#define ACCEPTED \
    "Accept: application/atom+xml, application/rss+xml, application/xml;q=0.9, text/html;q=0.8, */*;q=0.1\n"

static cgw_web_feed_state state_of(const cgw_web_feed *self)
{
    if (self->row.lease_ends_ms)
        return CGW_WEB_FEED_ACTIVE;
    return self->is_denied   ? CGW_WEB_FEED_DENIED
           : self->row.error ? CGW_WEB_FEED_FAILING
                             : CGW_WEB_FEED_PENDING;
}

static void show(cgw_web_feed *self)
{
    cgw_web_feed_row *row = &self->row;
    cgw_count(&self->stats->web_feeds[row->state], -1);
    row->state = state_of(self);
    cgw_count(&self->stats->web_feeds[row->state], 1);
    row->hub = self->wanted.hub;
    row->topic = self->wanted.topic;
    memcpy(row->tokens[0], self->wanted.token, sizeof row->tokens[0]);
    memcpy(row->tokens[1], self->previous.token, sizeof row->tokens[1]);
    cgw_web_feeds_put(self->context->loop->ipc->web_feeds, row);
}

static void go_on_after(cgw_web_feed *self, int64_t ms)
{
    cgw_websub_loop *loop = self->context->loop;
    cgw_timer_set(&loop->timers, &self->timer, loop->now.ms + ms);
}

/* `error` is NULL for none. */
static void set_error(cgw_web_feed *self, const char *error)
{
    if (error)
        cgw_log(CGW_LOG_WARN, "feed %s: %s", self->row.url, error);
    free((char *)self->row.error);
    self->row.error = cgw_strdup(error);
    self->row.error_ms = error ? self->context->loop->now.wall_ms : 0;
    show(self);
}

/* While a lease runs, the tries come closer toward its end. */
static void fail(cgw_web_feed *self, const cgw_error *err)
{
    const cgw_websub_loop *loop = self->context->loop;
    int64_t pause_ms = cgw_backoff_ms(FIRST_RETRY_MS, self->failures++, loop->config->websub.feeds.retry_ms);
    if (self->row.lease_ends_ms)
        pause_ms = MIN(pause_ms, MAX((self->row.lease_ends_ms - loop->now.wall_ms) / 2, RENEWAL_LEAST_MS));
    self->awaits_verification = false;
    set_error(self, err->text);
    go_on_after(self, pause_ms);
}

static void end_lease(cgw_web_feed *self)
{
    self->row.lease_ends_ms = 0;
    cgw_timer_cancel(&self->context->loop->timers, &self->lease);
}

static void lapse(cgw_timer *timer)
{
    cgw_web_feed *self = CGW_OWNER(timer, cgw_web_feed, lease);
    end_lease(self);
    cgw_log(CGW_LOG_ERROR,
            "feed %s: its lease has run out, so notifications are missed until its hub renews it",
            self->row.url);
    show(self);
}

static void describe_failure(cgw_error *err, const char *who, cgw_queued_call *call, long status)
{
    if (call->was_refused)
        cgw_fail(err, "%s redirects to %.300s, which the file does not list", who, call->url);
    else if (!status)
        cgw_fail(err, "%s gave no answer: %s", who, call->call.failure);
    else
        cgw_fail(err, "%s answered %ld", who, status);
}

/* A hub of PubSubHubbub 0.3 may verify before it answers. */
static void requested(cgw_queued_call *call, long status)
{
    cgw_web_feed *self = CGW_OWNER(call, cgw_web_feed, request.queued);
    cgw_error err;
    describe_failure(&err, "its hub", call, status);
    if (status && call->call.body.len)
        cgw_fail(&err, "%s: %s", err.text, cgw_buf_string(&call->call.body));
    cgw_hub_request_end(&self->request);
    if (self->awaits_verification && status / 100 == 2)
        go_on_after(self, VERIFY_TIMEOUTS * self->context->loop->config->websub.timeout_ms);
    else if (self->awaits_verification)
        fail(self, &err);
}

static void subscribe(cgw_web_feed *self)
{
    self->awaits_verification = true;
    cgw_timer_cancel(&self->context->loop->timers, &self->timer);
    show(self);
    cgw_hub_request_start(&self->request, self->context->loop, &self->wanted, &self->row.key);
}

static void want(cgw_web_feed *self, const char *hub, const char *topic)
{
    cgw_feed_subscription next = {0};
    cgw_token_make(&self->row.key, hub, topic, next.token);
    if (strcmp(next.token, self->wanted.token) == 0)
        return;
    next.hub = cgw_strdup(hub);
    next.topic = cgw_strdup(topic);
    /* While there is a `previous`, `wanted` has not been verified. */
    if (self->previous.hub)
        cgw_feed_subscription_free(&self->wanted);
    else
        self->previous = self->wanted;
    if (strcmp(next.token, self->previous.token) == 0)
        cgw_feed_subscription_free(&self->previous);
    cgw_leaving_cancel(&self->context->leaving, next.token);
    self->wanted = next;
}

/* The one in use comes first. */
static const char *choose_hub(const cgw_web_feed *self, const cgw_links *links)
{
    const char *chosen = NULL;
    for (size_t i = 0; i < links->hub_count; i++)
        if (cgw_hub_is_listed(self->context->loop->config, links->hubs[i]) &&
            (!chosen || cgw_text_is(cgw_text_of(self->wanted.hub), links->hubs[i])))
            chosen = links->hubs[i];
    return chosen;
}

static cgw_links links_of(cgw_queued_call *call)
{
    CGW_AUTO_BUF(headers);
    const char *value;
    for (size_t i = 0; i < LINK_HEADERS_MAX && (value = cgw_call_header(&call->call, "Link", i)); i++)
        cgw_buf_printf(&headers, "%s,", value);
    return cgw_discover(call->url, cgw_buf_string(&headers), cgw_buf_text(&call->call.body));
}

static bool adopt_links(cgw_web_feed *self, cgw_error *err)
{
    cgw_links links = links_of(&self->discovery);
    const char *hub = choose_hub(self, &links);
    self->row.wants_any_token = false;
    if (hub && links.self)
        want(self, hub, links.self);
    else if (links.hub_count)
        cgw_fail(err, "its hub, %.300s, is not under websub.hubs", links.hubs[0]);
    else
        cgw_fail(err, "it names no hub, in a Link header or a link element");
    bool is_found = hub && links.self;
    cgw_links_free(&links);
    return is_found;
}

static void end_discovery(cgw_web_feed *self)
{
    cgw_queued_call_end(&self->discovery);
    cgw_config_unref(self->config);
    self->config = NULL;
}

/* A feed that is down is still renewed at the hub that it named before. */
static void discovered(cgw_queued_call *call, long status)
{
    cgw_web_feed *self = CGW_OWNER(call, cgw_web_feed, discovery);
    cgw_error err;
    describe_failure(&err, "it", call, status);
    bool has_hub = status / 100 == 2 ? adopt_links(self, &err) : self->wanted.hub != NULL;
    end_discovery(self);
    if (has_hub)
        subscribe(self);
    else
        fail(self, &err);
}

/* The file lists the feed's own origin by naming the feed. It may also move from http to https there. */
static bool may_fetch(cgw_queued_call *call, const char *url)
{
    const cgw_web_feed *self = CGW_OWNER(call, cgw_web_feed, discovery);
    CGW_AUTO_FREE char *origin = cgw_url_normalize(cgw_text_of(self->row.url));
    const char *rest = strstr(origin, "://");
    strchr(rest + strlen("://"), '/')[1] = '\0';
    CGW_AUTO_FREE char *secure = cgw_format("https%s", rest);
    return cgw_url_is_under(url, &(cgw_strings){(char *[]){origin, secure}, 2}) ||
           cgw_hub_is_listed(self->context->loop->config, url);
}

void cgw_web_feed_begin(cgw_web_feed *feed)
{
    if (feed->discovery.caller || feed->request.queued.caller) {
        go_on_after(feed, RENEWAL_LEAST_MS);
        return;
    }
    feed->config = cgw_config_ref(feed->context->loop->config);
    cgw_call_request *request = &feed->discovery.request;
    *request = cgw_websub_request(feed->config, feed->row.url);
    request->headers = ACCEPTED;
    request->body_max = CGW_DISCOVERY_BYTES;
    request->cuts_body = request->takes_gzip = true;
    cgw_caller_add(&feed->context->loop->caller, &feed->discovery);
}

static void on_time(cgw_timer *timer)
{
    cgw_web_feed *self = CGW_OWNER(timer, cgw_web_feed, timer);
    if (self->awaits_verification)
        fail(self,
             &(cgw_error){
                 "its hub took the request, but has not verified it here; can the hub reach websub.url?"});
    else
        self->context->enqueue(self->context, self);
}

cgw_web_feed *cgw_web_feed_new(cgw_feed_context *context, const cgw_web_feed_key *key, const char *channel,
                               const char *url)
{
    cgw_web_feed *self = CGW_NEW(cgw_web_feed);
    *self = (cgw_web_feed){context,
                           {.key = *key,
                            .channel = cgw_strdup(channel),
                            .url = cgw_strdup(url),
                            .state = CGW_WEB_FEED_PENDING,
                            .wants_any_token = true},
                           cgw_stats_route(channel),
                           .discovery = {may_fetch, discovered, CGW_LANE_FEEDS, REDIRECTS_MAX},
                           .request.queued.done = requested,
                           .timer.fire = on_time,
                           .lease.fire = lapse};
    cgw_token_feed_id(key, self->row.id);
    cgw_count(&self->stats->web_feeds[self->row.state], 1);
    show(self);
    context->enqueue(context, self);
    return self;
}

/* The renewals of feeds that began together spread over the third quarter of their lease. */
static void begin_lease(cgw_web_feed *self, int64_t lease_ms)
{
    cgw_websub_loop *loop = self->context->loop;
    if (!self->row.lease_ends_ms)
        cgw_log(CGW_LOG_INFO, "feed %s: subscribed at %s", self->row.url, self->wanted.hub);
    self->row.lease_ends_ms = loop->now.wall_ms + lease_ms;
    self->failures = 0;
    cgw_timer_set(&loop->timers, &self->lease, loop->now.ms + lease_ms);
    go_on_after(self,
                MAX(lease_ms / 2 + (int64_t)(cgw_random() % (uint64_t)(lease_ms / 4 + 1)), RENEWAL_LEAST_MS));
    cgw_leaving_add(&self->context->leaving, &self->previous);
    set_error(self, NULL);
}

void cgw_web_feed_read(cgw_web_feed *feed, const cgw_web_feed_event *event)
{
    const cgw_websub_config *websub = &feed->context->loop->config->websub;
    if (strcmp(event->token, feed->wanted.token) != 0)
        return;
    feed->awaits_verification = false;
    feed->is_denied = event->denial != NULL;
    if (!event->denial) {
        begin_lease(feed, event->lease_ms ? event->lease_ms : websub->feeds.lease_ms);
        return;
    }
    cgw_error err;
    cgw_fail(&err, "its hub has denied the subscription%s%s", *event->denial ? ": " : "", event->denial);
    end_lease(feed);
    fail(feed, &err);
}

void cgw_web_feed_follow_hubs(cgw_web_feed *feed)
{
    const cgw_config *config = feed->context->loop->config;
    if (feed->previous.hub && !cgw_hub_is_listed(config, feed->previous.hub))
        cgw_feed_subscription_free(&feed->previous);
    if (feed->wanted.hub && !cgw_hub_is_listed(config, feed->wanted.hub)) {
        cgw_hub_request_end(&feed->request);
        cgw_feed_subscription_free(&feed->wanted);
        feed->awaits_verification = false;
        end_lease(feed);
    }
    if (!feed->wanted.hub && !feed->discovery.caller)
        feed->context->enqueue(feed->context, feed);
    show(feed);
}

void cgw_web_feed_free(cgw_web_feed *feed, bool unsubscribes)
{
    cgw_websub_loop *loop = feed->context->loop;
    end_discovery(feed);
    cgw_hub_request_end(&feed->request);
    if (unsubscribes) {
        cgw_leaving_add(&feed->context->leaving, &feed->wanted);
        cgw_leaving_add(&feed->context->leaving, &feed->previous);
    }
    cgw_feed_subscription_free(&feed->wanted);
    cgw_feed_subscription_free(&feed->previous);
    cgw_list_remove(&feed->in_due);
    cgw_timer_cancel(&loop->timers, &feed->timer);
    cgw_timer_cancel(&loop->timers, &feed->lease);
    cgw_count(&feed->stats->web_feeds[feed->row.state], -1);
    cgw_web_feeds_remove(loop->ipc->web_feeds, feed->row.id);
    free((char *)feed->row.channel);
    free((char *)feed->row.url);
    free((char *)feed->row.error);
    free(feed);
}
