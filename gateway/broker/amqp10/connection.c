#include "broker/amqp10/connection.h"

#include <proton/sasl.h>
#include <stdio.h>

#include "base/hash.h"
#include "base/random.h"
#include "broker/amqp10/data.h"
#include "broker/amqp10/diagnose.h"

enum {
    OPEN_WAIT_MS = 6000, /* RabbitMQ takes three seconds to refuse a login */
    CLOSE_WAIT_MS = 1000,
    FRAME_MAX = 128 << 10, /* so that a message over the limit is never held whole */
};

static void task_timer_fired(cgw_timer *timer)
{
    cgw_task *task = CGW_OWNER(timer, cgw_task, timer);
    task->timer_fired = true;
    cgw_task_schedule(task);
}

void cgw_task_join(cgw_task *task, cgw_amqp_connection *connection)
{
    task->connection = connection;
    task->timer.fire = task_timer_fired;
    cgw_list_append(&connection->tasks, &task->in_connection);
    cgw_task_schedule(task);
}

void cgw_task_set_timer(cgw_task *task, int64_t delay_ms)
{
    task->timer_fired = false;
    if (delay_ms == CGW_NEVER)
        cgw_timer_cancel(&task->connection->loop->timers, &task->timer);
    else
        cgw_loop_after(task->connection->loop, &task->timer, delay_ms);
}

void cgw_task_leave(cgw_task *task)
{
    cgw_task_set_timer(task, CGW_NEVER);
    cgw_list_remove(&task->in_connection);
    cgw_list_remove(&task->in_scheduled);
}

static void schedule_all(cgw_amqp_connection *self)
{
    CGW_LIST_EACH (cgw_task, task, &self->tasks, in_connection)
        cgw_task_schedule(task);
}

/* ActiveMQ takes it as a JMS client id, which two entries for one broker must not share. */
static char *container_name(const char *instance, const cgw_broker *broker)
{
    char random[13];
    cgw_random_name(random, sizeof random - 1);
    return cgw_format("cometgw-%s-%s", instance ? instance : random, broker->name);
}

const cgw_broker_url *cgw_amqp_connection_url(const cgw_amqp_connection *connection)
{
    return connection->redirect.hops ? &connection->redirect.url : &connection->broker->urls[connection->url];
}

static void locate(const cgw_amqp_connection *self, const char *text, cgw_error *out)
{
    const cgw_broker_url *url = cgw_amqp_connection_url(self);
    bool ipv6 = strchr(url->endpoint.host, ':');
    cgw_fail(out, "broker %s at %s://%s%s%s:%u%s: %s", self->broker->name, url->tls ? "amqps" : "amqp",
             ipv6 ? "[" : "", url->endpoint.host, ipv6 ? "]" : "", url->endpoint.port,
             self->redirect.hops ? " (redirected)" : "", text);
}

static void report(cgw_amqp_connection *self)
{
    cgw_health_note(&self->stats->health, self->fault.text);
    cgw_health_set_down(&self->stats->health);
    uint64_t hash = cgw_hash(cgw_text_of(self->fault.text));
    if (self->logged[self->url] != hash && !self->loop->quiet)
        cgw_log(CGW_LOG_ERROR, "%s", self->fault.text);
    self->logged[self->url] = hash;
}

/* The next URL is tried at once, until all have failed. */
static void fail_url(cgw_amqp_connection *self, const char *why, bool was_open)
{
    locate(self, why, &self->fault);
    cgw_dial_free(self->dial); /* only now, as `why` may be its fault */
    self->dial = NULL;
    self->redirect.hops = 0;
    CGW_LIST_EACH (cgw_task, task, &self->tasks, in_connection)
        if (task->disconnected)
            task->disconnected(task, &(cgw_fault){self->fault.text, .of_broker = true});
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

static pn_connection_t *describe_connection(cgw_amqp_connection *self)
{
    const cgw_broker *broker = self->broker;
    pn_connection_t *pn = pn_connection();
    pn_connection_set_context(pn, self);
    pn_connection_set_container(pn, self->container);
    bool maybe_rabbitmq = broker->dialect != CGW_DIALECT_GENERIC;
    CGW_AUTO_FREE char *hostname = broker->vhost
                                       ? cgw_format("%s%s", maybe_rabbitmq ? "vhost:" : "", broker->vhost)
                                       : cgw_strdup(cgw_amqp_connection_url(self)->endpoint.host);
    pn_connection_set_hostname(pn, hostname);
    pn_data_fill(pn_connection_properties(pn), "{sSsS}", "product", "cometgw", "version", COMETGW_VERSION);
    /* Qpid Broker-J deletes a durable subscription whose link is taken over from a half-open connection. */
    if (!maybe_rabbitmq || (self->detected && self->detected->id == CGW_DIALECT_GENERIC))
        pn_data_fill(pn_connection_desired_capabilities(pn), "@T[s]", PN_SYMBOL,
                     "sole-connection-for-container");
    return pn;
}

static void try_address(cgw_amqp_connection *self, const cgw_dial_result *dialled)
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
        pn_ssl_set_peer_hostname(pn_ssl(transport), cgw_amqp_connection_url(self)->endpoint.host);
    self->pn = describe_connection(self);
    self->timed_out = false;
    set_login(self->broker, self->pn, transport);
    pn_proactor_connect2(self->loop->proactor, self->pn, transport, dialled->addresses[self->address]);
    cgw_loop_after(self->loop, &self->timer, OPEN_WAIT_MS);
}

static void timer_fired(cgw_timer *timer)
{
    cgw_amqp_connection *self = CGW_OWNER(timer, cgw_amqp_connection, timer);
    if (self->pn) {
        self->timed_out = true;
        pn_connection_wake(self->pn);
    } else {
        self->address = 0;
        self->dial =
            cgw_dial_start(self->loop->proactor, self->config, self->broker, cgw_amqp_connection_url(self));
    }
}

static void announce(cgw_amqp_connection *self)
{
    cgw_error message;
    cgw_fail(&message, "connected to %s (dialect %s)", self->product, self->dialect->name);
    locate(self, message.text, &message);
    if (!self->loop->quiet)
        cgw_log(CGW_LOG_INFO, "%s", message.text);
    memset(self->logged, 0, self->broker->url_count * sizeof *self->logged);
    cgw_health_set_up(&self->stats->health);
    cgw_count(&self->stats->connects, 1);
}

static void opened(cgw_amqp_connection *self)
{
    pn_data_t *properties = pn_connection_remote_properties(self->pn);
    /* A broker may open only in order to say why it closes. */
    if (self->retiring || cgw_data_find(properties, "amqp:connection-establishment-failed") ||
        (pn_connection_state(self->pn) & PN_REMOTE_CLOSED))
        return;
    CGW_AUTO_FREE char *product = cgw_text_dup(cgw_data_text(properties, "product"));
    CGW_AUTO_FREE char *version = cgw_text_dup(cgw_data_text(properties, "version"));
    (void)snprintf(self->product, sizeof self->product, "%s%s%s",
                   product && *product ? product : "an unnamed broker", version && *version ? " " : "",
                   version ? version : "");
    const cgw_dialect *detected = self->detected = cgw_dialect_detect(product, version);
    cgw_dialect_id wanted = self->broker->dialect;
    self->dialect = wanted == CGW_DIALECT_AUTO || wanted == detected->id ? detected : cgw_dialect_get(wanted);
    cgw_sessions_init(&self->sessions, self->loop, self->pn, self->dialect);
    cgw_timer_cancel(&self->loop->timers, &self->timer);
    self->urls_tried = self->failed_rounds = 0;
    self->backoff.worked_since_ms = cgw_loop_now_ms(self->loop);
    announce(self);
    schedule_all(self);
    self->changed(self);
}

static void closed(cgw_amqp_connection *self, pn_transport_t *transport)
{
    bool was_open = self->dialect != NULL;
    const cgw_broker_url *url = cgw_amqp_connection_url(self);
    pn_condition_t *condition = pn_connection_remote_condition(self->pn);
    if (!pn_condition_is_set(condition))
        condition = pn_transport_condition(transport);
    cgw_error why;
    if (self->timed_out)
        cgw_fail(&why,
                 "no answer in time; check the \"url\", any firewall between, and that the port speaks %s",
                 url->tls ? "TLS (usually 5671)" : "AMQP 1.0 (usually 5672), not OpenWire alone");
    else
        cgw_diagnose_connection(condition, self->broker, url, was_open, &why);
    bool redirected = !was_open && !self->retiring && cgw_condition_is(condition, CGW_REDIRECT_CONDITION) &&
                      cgw_redirect_take(&self->redirect, condition, self->broker, url->tls, &why);
    bool unreached = !was_open && (self->timed_out || cgw_condition_is(condition, "proton:io"));

    if (was_open)
        cgw_sessions_forget(&self->sessions);
    pn_connection_set_context(self->pn, NULL);
    self->pn = NULL;
    self->dialect = NULL;
    const cgw_dial_result *dialled = cgw_dial_poll(self->dial);
    if (redirected) {
        cgw_dial_free(self->dial);
        self->dial = NULL;
        cgw_loop_after(self->loop, &self->timer, 0);
    } else if (unreached && !self->retiring && ++self->address < dialled->count) {
        try_address(self, dialled);
    } else {
        fail_url(self, why.text, was_open);
    }
}

void cgw_amqp_connection_handle(cgw_amqp_connection *connection, pn_event_t *event)
{
    switch (pn_event_type(event)) {
    case PN_CONNECTION_INIT:
        pn_connection_open(connection->pn);
        break;
    case PN_CONNECTION_REMOTE_OPEN:
        opened(connection);
        break;
    case PN_CONNECTION_WAKE:
        if (connection->timed_out)
            pn_transport_close_tail(pn_connection_transport(connection->pn));
        break;
    case PN_CONNECTION_REMOTE_CLOSE:
        pn_connection_close(connection->pn);
        break;
    case PN_TRANSPORT_TAIL_CLOSED: /* a peer that has stopped reading must not keep the other half open */
        pn_transport_close_head(pn_event_transport(event));
        break;
    case PN_TRANSPORT_CLOSED:
        closed(connection, pn_event_transport(event));
        break;
    default:
        if (connection->dialect)
            cgw_sessions_handle(&connection->sessions, event);
    }
}

static void run_tasks(cgw_amqp_connection *self)
{
    for (cgw_list *link; (link = cgw_list_shift(&self->scheduled));) {
        cgw_task *task = CGW_OWNER(link, cgw_task, in_scheduled);
        task->work(task);
    }
}

/* Waiting for the sessions to end makes sure that the broker has read their last settlements. */
void cgw_amqp_connection_flush(cgw_amqp_connection *connection)
{
    run_tasks(connection);
    if (!connection->dialect)
        return;
    cgw_sessions_begin_deferred(&connection->sessions);
    if (!connection->retiring)
        return;
    cgw_sessions_wind_up(&connection->sessions);
    if (connection->sessions.count == 0)
        pn_connection_close(connection->pn);
}

void cgw_amqp_connection_prepare(cgw_amqp_connection *connection)
{
    const cgw_dial_result *dialled =
        connection->dial && !connection->pn ? cgw_dial_poll(connection->dial) : NULL;
    if (dialled && dialled->count)
        try_address(connection, dialled);
    else if (dialled)
        fail_url(connection, dialled->fault.text, false);
    if (!connection->dialect)
        run_tasks(connection);
    else if (!cgw_list_is_empty(&connection->scheduled) || cgw_sessions_have_work(&connection->sessions))
        pn_connection_wake(connection->pn);
}

void cgw_amqp_connection_init(cgw_amqp_connection *connection, cgw_loop *loop, cgw_config *config,
                              const cgw_broker *broker, const char *instance)
{
    *connection = (cgw_amqp_connection){.loop = loop,
                                        .config = cgw_config_ref(config),
                                        .broker = broker,
                                        .stats = cgw_stats_broker(broker->name),
                                        .logged = cgw_alloc(broker->url_count * sizeof *connection->logged),
                                        .container = container_name(instance, broker),
                                        .timer.fire = timer_fired};
    cgw_list_init(&connection->tasks);
    cgw_list_init(&connection->scheduled);
    cgw_loop_after(loop, &connection->timer, 0);
}

void cgw_amqp_connection_retire(cgw_amqp_connection *connection)
{
    connection->retiring = true;
    atomic_store(&connection->stats->health.up, false);
    schedule_all(connection);
    if (connection->pn)
        cgw_loop_after(connection->loop, &connection->timer, connection->dialect ? CLOSE_WAIT_MS : 0);
    else
        fail_url(connection, "it is no longer wanted", false);
}

bool cgw_amqp_connection_is_over(const cgw_amqp_connection *connection)
{
    return connection->retiring && !connection->pn && cgw_list_is_empty(&connection->scheduled);
}

void cgw_amqp_connection_destroy(cgw_amqp_connection *connection)
{
    cgw_config_unref(connection->config);
    free(connection->container);
    free(connection->logged);
}
