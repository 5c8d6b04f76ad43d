#include "amqp/uplink.h"

#include <proton/sasl.h>
#include <stdio.h>

#include "amqp/cure.h"
#include "base/hash.h"
#include "base/random.h"

enum {
    OPEN_WAIT_MS = 6000, /* RabbitMQ takes three seconds to refuse a login */
    CLOSE_WAIT_MS = 1000,
    FRAME_MAX = 128 << 10, /* so that a message over the limit is never held whole */
};

void cgw_agent_join(cgw_agent *agent, cgw_uplink *uplink, const cgw_agent_calls *calls)
{
    *agent = (cgw_agent){.calls = calls, .uplink = uplink};
    cgw_list_append(&uplink->agents, &agent->in_uplink);
    cgw_agent_ring(agent);
}

void cgw_agent_leave(cgw_agent *agent)
{
    cgw_list_remove(&agent->in_uplink);
    cgw_list_remove(&agent->in_outbox);
}

static void ring_all(cgw_uplink *self)
{
    CGW_LIST_EACH (link, &self->agents)
        cgw_agent_ring(CGW_OWNER(link, cgw_agent, in_uplink));
}

void cgw_uplink_count_link(cgw_uplink *uplink, int change)
{
    cgw_count(&uplink->stats->links, change);
}

/* ActiveMQ takes it as a JMS client id, which two entries for one broker must not share. */
static char *container_name(const char *instance, const cgw_broker *broker)
{
    char random[13];
    cgw_random_name(random, sizeof random - 1);
    return cgw_format("cometgw-%s-%s", instance ? instance : random, broker->name);
}

const cgw_broker_url *cgw_uplink_url(const cgw_uplink *uplink)
{
    return uplink->redirect.hops ? &uplink->redirect.url : &uplink->broker->urls[uplink->url];
}

static void locate(const cgw_uplink *self, const char *text, cgw_error *out)
{
    const cgw_broker_url *url = cgw_uplink_url(self);
    bool ipv6 = strchr(url->endpoint.host, ':');
    cgw_fail(out, "broker %s at %s://%s%s%s:%u%s: %s", self->broker->name, url->tls ? "amqps" : "amqp",
             ipv6 ? "[" : "", url->endpoint.host, ipv6 ? "]" : "", url->endpoint.port,
             self->redirect.hops ? " (redirected)" : "", text);
}

static void cut_off_agents(cgw_uplink *self)
{
    cgw_fault fault = {.text = self->fault.text, .of_broker = true};
    CGW_LIST_EACH (link, &self->agents) {
        cgw_agent *agent = CGW_OWNER(link, cgw_agent, in_uplink);
        agent->calls->cut_off(agent, &fault);
    }
}

static void report(cgw_uplink *self)
{
    atomic_store(&self->stats->health.up, false);
    cgw_health_note(&self->stats->health, self->fault.text);
    uint64_t hash = cgw_hash(cgw_text_of(self->fault.text));
    if (self->logged[self->url] != hash && !self->loop->quiet)
        cgw_log(CGW_LOG_ERROR, "%s", self->fault.text);
    self->logged[self->url] = hash;
}

/* The next URL is tried at once, until all have failed. */
static void fail_url(cgw_uplink *self, const char *why, bool was_open)
{
    cgw_dial_free(self->dial);
    self->dial = NULL;
    locate(self, why, &self->fault);
    self->redirect.hops = 0;
    cut_off_agents(self);
    if (self->retiring) {
        cgw_timer_cancel(&self->loop->timers, &self->timer);
        return;
    }
    report(self);
    if (was_open)
        self->changed(self);
    self->url = (self->url + 1) % self->broker->url_count;
    int64_t wait_ms = 0;
    if (was_open || ++self->urls_tried == self->broker->url_count) {
        self->urls_tried = 0;
        self->failed_rounds += !was_open;
        wait_ms = cgw_backoff_next(&self->backoff, cgw_loop_now_ms(self->loop));
    }
    cgw_loop_after(self->loop, &self->timer, wait_ms);
}

/* Left to itself, proton would log in anonymously rather than send a password without TLS. */
static void set_login(const cgw_broker *broker, pn_connection_t *pn, pn_transport_t *transport)
{
    pn_sasl_t *sasl = pn_sasl(transport);
    if (!broker->user) {
        pn_sasl_allowed_mechs(sasl, broker->cert ? "EXTERNAL ANONYMOUS" : "ANONYMOUS");
        return;
    }
    pn_connection_set_user(pn, broker->user);
    pn_connection_set_password(pn, broker->password ? broker->password : "");
    pn_sasl_allowed_mechs(sasl, "PLAIN");
    pn_sasl_set_allow_insecure_mechs(sasl, true);
}

static pn_connection_t *describe_connection(cgw_uplink *self)
{
    const cgw_broker *broker = self->broker;
    pn_connection_t *pn = pn_connection();
    pn_connection_set_context(pn, self);
    pn_connection_set_container(pn, self->container);
    bool maybe_rabbitmq = broker->dialect != CGW_DIALECT_GENERIC;
    char *hostname = broker->vhost ? cgw_format("%s%s", maybe_rabbitmq ? "vhost:" : "", broker->vhost)
                                   : cgw_strdup(cgw_uplink_url(self)->endpoint.host);
    pn_connection_set_hostname(pn, hostname);
    free(hostname);
    pn_data_fill(pn_connection_properties(pn), "{sSsS}", "product", "cometgw", "version", COMETGW_VERSION);
    /* Qpid Broker-J deletes a durable subscription whose link is taken over from a half-open connection. */
    if (broker->dialect == CGW_DIALECT_GENERIC ||
        (self->detected && self->detected->id == CGW_DIALECT_GENERIC))
        pn_data_fill(pn_connection_desired_capabilities(pn), "@T[s]", PN_SYMBOL,
                     "sole-connection-for-container");
    return pn;
}

static void try_address(cgw_uplink *self, const cgw_dial_result *dialled)
{
    pn_transport_t *transport = pn_transport();
    pn_transport_set_idle_timeout(transport, (pn_millis_t)self->broker->idle_timeout_ms);
    pn_transport_set_max_frame(transport, FRAME_MAX);
    if (dialled->tls && pn_ssl_init(pn_ssl(transport), dialled->tls, NULL) != 0) {
        pn_transport_free(transport);
        fail_url(self, "cannot start TLS; check \"ca\", \"cert\" and \"key\"", false);
        return;
    }
    if (dialled->tls) /* otherwise the virtual host would be taken for the name */
        pn_ssl_set_peer_hostname(pn_ssl(transport), cgw_uplink_url(self)->endpoint.host);
    self->pn = describe_connection(self);
    self->timed_out = false;
    set_login(self->broker, self->pn, transport);
    pn_proactor_connect2(self->loop->proactor, self->pn, transport, dialled->addresses[self->address]);
    cgw_loop_after(self->loop, &self->timer, OPEN_WAIT_MS);
}

static void timer_fired(cgw_timer *timer)
{
    cgw_uplink *self = CGW_OWNER(timer, cgw_uplink, timer);
    if (self->pn) {
        self->timed_out = true;
        pn_connection_wake(self->pn);
    } else {
        self->address = 0;
        self->dial = cgw_dial_start(self->loop->proactor, self->config, self->broker, cgw_uplink_url(self));
    }
}

/* False if the broker opens only in order to say why it closes. */
static bool read_open_frame(cgw_uplink *self, cgw_buf *product, cgw_buf *version)
{
    pn_data_t *properties = pn_connection_remote_properties(self->pn);
    pn_data_rewind(properties);
    if (!pn_data_next(properties) || pn_data_type(properties) != PN_MAP || !pn_data_enter(properties))
        return true;
    while (pn_data_next(properties)) {
        pn_bytes_t name = pn_data_get_bytes(properties);
        cgw_text key = {name.start, name.size};
        if (cgw_text_is(key, "amqp:connection-establishment-failed"))
            return false;
        pn_data_next(properties);
        pn_bytes_t value = pn_data_get_bytes(properties);
        if (cgw_text_is(key, "product") || cgw_text_is(key, "version"))
            cgw_buf_add(cgw_text_is(key, "product") ? product : version, (cgw_text){value.start, value.size});
    }
    return true;
}

static void announce(cgw_uplink *self)
{
    cgw_error line;
    cgw_fail(&line, "connected to %s (dialect %s)", self->product, self->dialect->name);
    locate(self, line.text, &line);
    if (!self->loop->quiet)
        cgw_log(CGW_LOG_INFO, "%s", line.text);
    memset(self->logged, 0, self->broker->url_count * sizeof *self->logged);
    atomic_store(&self->stats->health.up, true);
    cgw_count(&self->stats->connects, 1);
}

static void opened(cgw_uplink *self)
{
    cgw_buf product = {0}, version = {0};
    bool usable = read_open_frame(self, &product, &version) && !self->retiring &&
                  !(pn_connection_state(self->pn) & PN_REMOTE_CLOSED);
    const cgw_dialect *detected = cgw_dialect_detect(cgw_buf_string(&product), cgw_buf_string(&version));
    (void)snprintf(self->product, sizeof self->product, "%s%s%s",
                   product.len ? product.at : "an unnamed broker", version.len ? " " : "", version.at);
    cgw_buf_free(&product);
    cgw_buf_free(&version);
    if (!usable)
        return;
    self->detected = detected;
    cgw_dialect_id wanted = self->broker->dialect;
    self->dialect = wanted == CGW_DIALECT_AUTO || wanted == detected->id ? detected : cgw_dialect_get(wanted);
    cgw_sessions_init(&self->sessions, self->loop, self->pn, self->dialect);
    cgw_timer_cancel(&self->loop->timers, &self->timer);
    self->urls_tried = self->failed_rounds = 0;
    self->backoff.worked_since_ms = cgw_loop_now_ms(self->loop);
    announce(self);
    ring_all(self);
    self->changed(self);
}

static void dial_again(cgw_uplink *self)
{
    cgw_dial_free(self->dial);
    self->dial = NULL;
    cgw_loop_after(self->loop, &self->timer, 0);
}

static void closed(cgw_uplink *self, pn_transport_t *transport)
{
    bool was_open = self->dialect != NULL;
    pn_condition_t *condition = pn_connection_remote_condition(self->pn);
    if (!pn_condition_is_set(condition))
        condition = pn_transport_condition(transport);
    cgw_error why;
    if (self->timed_out)
        cgw_fail(
            &why, "no answer in time; check the \"url\", any firewall between, and that the port speaks %s",
            cgw_uplink_url(self)->tls ? "TLS (usually 5671)" : "AMQP 1.0 (usually 5672), not OpenWire alone");
    else
        cgw_cure_connection(condition, self->broker, cgw_uplink_url(self), was_open, &why);
    bool redirected =
        !was_open && !self->retiring && cgw_condition_is(condition, CGW_REDIRECT_CONDITION) &&
        cgw_redirect_take(&self->redirect, condition, self->broker, cgw_uplink_url(self)->tls, &why);
    bool unreached = !was_open && (self->timed_out || cgw_condition_is(condition, "proton:io"));

    if (was_open)
        cgw_sessions_forget(&self->sessions);
    pn_connection_set_context(self->pn, NULL);
    self->pn = NULL;
    self->dialect = NULL;
    const cgw_dial_result *dialled = cgw_dial_poll(self->dial);
    if (redirected)
        dial_again(self);
    else if (unreached && !self->retiring && ++self->address < dialled->count)
        try_address(self, dialled);
    else
        fail_url(self, why.text, was_open);
}

void cgw_uplink_handle(cgw_uplink *uplink, pn_event_t *event)
{
    switch (pn_event_type(event)) {
    case PN_CONNECTION_INIT:
        pn_connection_open(uplink->pn);
        break;
    case PN_CONNECTION_REMOTE_OPEN:
        opened(uplink);
        break;
    case PN_CONNECTION_WAKE:
        if (uplink->timed_out)
            pn_transport_close_tail(pn_connection_transport(uplink->pn));
        break;
    case PN_CONNECTION_REMOTE_CLOSE:
        pn_connection_close(uplink->pn);
        break;
    case PN_TRANSPORT_TAIL_CLOSED: /* a peer that has stopped reading must not keep the other half open */
        pn_transport_close_head(pn_event_transport(event));
        break;
    case PN_TRANSPORT_CLOSED:
        closed(uplink, pn_event_transport(event));
        break;
    default:
        if (uplink->dialect)
            cgw_sessions_handle(&uplink->sessions, event);
    }
}

static void run_agents(cgw_uplink *self)
{
    for (cgw_list *link; (link = cgw_list_shift(&self->outbox));) {
        cgw_agent *agent = CGW_OWNER(link, cgw_agent, in_outbox);
        agent->calls->work(agent);
    }
}

/* Waiting for the sessions to end makes sure that the broker has read their last settlements. */
void cgw_uplink_flush(cgw_uplink *uplink)
{
    run_agents(uplink);
    if (!uplink->dialect)
        return;
    cgw_sessions_begin_held(&uplink->sessions);
    if (!uplink->retiring)
        return;
    cgw_sessions_wind_up(&uplink->sessions);
    if (uplink->sessions.count == 0)
        pn_connection_close(uplink->pn);
}

void cgw_uplink_prepare(cgw_uplink *uplink)
{
    const cgw_dial_result *dialled = uplink->dial && !uplink->pn ? cgw_dial_poll(uplink->dial) : NULL;
    if (dialled && dialled->count) {
        try_address(uplink, dialled);
    } else if (dialled) {
        cgw_error why = dialled->fault;
        fail_url(uplink, why.text, false);
    }
    if (!uplink->dialect)
        run_agents(uplink);
    else if (!cgw_list_is_empty(&uplink->outbox) || cgw_sessions_have_work(&uplink->sessions))
        pn_connection_wake(uplink->pn);
}

void cgw_uplink_init(cgw_uplink *uplink, cgw_loop *loop, cgw_config *config, const cgw_broker *broker,
                     const char *instance)
{
    *uplink = (cgw_uplink){.loop = loop,
                           .config = cgw_config_hold(config),
                           .broker = broker,
                           .stats = cgw_stats_broker(broker->name),
                           .logged = cgw_alloc(broker->url_count * sizeof *uplink->logged),
                           .container = container_name(instance, broker),
                           .timer.fire = timer_fired};
    cgw_list_init(&uplink->agents);
    cgw_list_init(&uplink->outbox);
    cgw_loop_after(loop, &uplink->timer, 0);
}

void cgw_uplink_retire(cgw_uplink *uplink)
{
    uplink->retiring = true;
    atomic_store(&uplink->stats->health.up, false);
    ring_all(uplink);
    if (uplink->pn)
        cgw_loop_after(uplink->loop, &uplink->timer, uplink->dialect ? CLOSE_WAIT_MS : 0);
    else
        fail_url(uplink, "it is no longer wanted", false);
}

bool cgw_uplink_is_over(const cgw_uplink *uplink)
{
    return uplink->retiring && !uplink->pn && cgw_list_is_empty(&uplink->outbox);
}

void cgw_uplink_destroy(cgw_uplink *uplink)
{
    cgw_config_release(uplink->config);
    free(uplink->container);
    free(uplink->logged);
}
