#include "router/fleet_stage.h"

#include <stdio.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/list.h"
#include "config/load.h"
#include "ipc/worker_admin.h"

enum { STEP_MS = 10, FEED = 1 };

struct fleet_stage fleet;

struct cgw_receiver {
    cgw_consumer *consumer;
    char *address;
    bool is_attached;
    cgw_list on_its_way;
};

typedef struct {
    cgw_list link;
    cgw_inbound_message inbound;
    int64_t due_ms;
    char *topic, *id;
    cgw_buf body;
} delivery;

static cgw_outbound_message *sending[1024];
static size_t sending_count;
static int64_t last_id;

/* A history reads the real clock as it opens, so the invented one is ahead of that. */
static cgw_moment moment_of(const gateway *self)
{
    static int64_t origin_ms;
    origin_ms = origin_ms ? origin_ms : cgw_clock_wall_ms() + 24LL * 3600 * 1000;
    return (cgw_moment){(fleet.now_ms + 1000000) * 1000, origin_ms + fleet.now_ms + self->skew_ms};
}

static const cgw_dialect *dialect(cgw_broker_driver *driver, uint64_t broker)
{
    (void)broker;
    return ((gateway *)driver)->is_cut ? NULL : cgw_dialect_get(CGW_DIALECT_ARTEMIS);
}

static cgw_receiver *open_link(cgw_broker_driver *driver, uint64_t broker, const cgw_terminus *terminus,
                               cgw_consumer *consumer)
{
    (void)broker;
    gateway *self = (gateway *)driver;
    cgw_receiver *made = self->receivers[self->receiver_count++] = CGW_NEW(cgw_receiver);
    *made = (cgw_receiver){consumer, cgw_strdup(terminus->address)};
    cgw_list_init(&made->on_its_way);
    return made;
}

static void free_delivery(delivery *self)
{
    cgw_list_remove(&self->link);
    cgw_buf_free(&self->body);
    free(self->topic);
    free(self->id);
    free(self);
}

static void detach_link(cgw_receiver *receiver)
{
    CGW_LIST_EACH (delivery, each, &receiver->on_its_way, link)
        free_delivery(each);
    receiver->is_attached = false;
}

static void offer_credit(cgw_receiver *receiver)
{
    (void)receiver;
}

static void send_later(cgw_broker_driver *driver, cgw_outbound_message *outbound)
{
    (void)driver;
    sending[sending_count++] = outbound;
}

static cgw_send_result recall(cgw_outbound_message *outbound)
{
    for (size_t i = 0; i < sending_count; i++)
        if (sending[i] == outbound)
            sending[i] = NULL;
    return CGW_NOT_TAKEN;
}

static bool decode(cgw_inbound_message *inbound)
{
    const delivery *self = CGW_OWNER(inbound, delivery, inbound);
    inbound->topic = self->topic;
    inbound->content_type = CGW_TEXT("application/json");
    inbound->id = cgw_text_of(self->id);
    inbound->body = cgw_buf_text(&self->body);
    return true;
}

/* A frame has no producer. */
static void publish_to_all(const char *topic, cgw_text body, const unsigned *producer)
{
    last_id++;
    for (gateway *to = fleet.gateways; to < fleet.gateways + FLEET_MAX; to++) {
        if (!producer && to->frames_to_lose > 0 && to->frames_to_lose--)
            continue;
        for (size_t i = 0; i < to->receiver_count; i++) {
            cgw_receiver *link = to->receivers[i];
            if (!link->is_attached || strncmp(link->address, topic, strcspn(link->address, "*")) != 0)
                continue;
            delivery *made = CGW_NEW(delivery);
            *made = (delivery){.inbound.decode = decode,
                               .due_ms = fleet.now_ms + (producer ? to->lag_ms[*producer] : 0),
                               cgw_strdup(topic),
                               fleet.has_ids ? cgw_format("%lld", (long long)last_id) : NULL};
            cgw_buf_add(&made->body, body);
            cgw_list_append(&link->on_its_way, &made->link);
        }
    }
}

void produce(unsigned producer, const char *topic, int number)
{
    CGW_AUTO_FREE char *body = cgw_format("%d", number);
    publish_to_all(topic, cgw_text_of(body), &producer);
}

void inject(const char *frame)
{
    publish_to_all("fleet", cgw_text_of(frame), NULL);
}

static void pass_frames_on(void)
{
    for (size_t i = 0; i < sending_count; i++) {
        cgw_outbound_message *next = sending[i];
        if (!next)
            continue;
        fleet.frames++;
        fleet.largest_frame = MAX(fleet.largest_frame, next->body.len);
        publish_to_all(next->terminus.address, next->body, NULL);
        next->done(next, CGW_TAKEN, NULL);
    }
    sending_count = 0;
}

static cgw_buf *next_word(cgw_buf *notes)
{
    cgw_buf_puts(notes, notes->len ? " " : "");
    return notes;
}

static void read_feed_event(gateway *self, const cgw_router_event *event)
{
    static const char *const states[] = {"up", "down", "gap", "refused"};
    if (event->kind == CGW_EVENT_DELIVER) {
        cgw_buf_add(next_word(&self->heard), event->message->data);
        self->position = cgw_message_cursor(event->message);
        return;
    }
    cgw_buf_printf(next_word(&self->heard), "%s%s", states[event->feed.state], event->feed.gap ? " gap" : "");
    if (event->feed.state != CGW_FEED_DOWN)
        self->position = event->feed.position;
}

static void be_worker(gateway *self)
{
    CGW_MAILBOX_EACH (event, self->ipc->workers[0]) {
        const cgw_admin_event *question = (void *)event;
        if (event->type == CGW_PRESENCE_NOTICE) {
            cgw_buf_add(next_word(&self->heard), ((cgw_presence_notice *)event)->notice->data);
        } else if (event->type == CGW_ADMIN_EVENT) { /* the subject says how long a report to make */
            char *report = cgw_format("\"%0*d\"", (int)strtol(question->text, NULL, 10), 0);
            cgw_mailbox_post(self->ipc->router, CGW_NEW_ADMIN_EVENT(CGW_EVENT_REPORT, question->id, report));
        } else if (((cgw_router_event *)event)->kind == CGW_EVENT_PAGE) {
            self->page = (cgw_router_event *)event;
            continue;
        } else {
            read_feed_event(self, (void *)event);
        }
        cgw_event_free(event);
    }
}

static void be_keeper_and_admin(gateway *self)
{
    CGW_MAILBOX_EACH (event, self->ipc->revocations) {
        const cgw_shared_revocations *shared = (void *)event;
        for (size_t i = 0; i < shared->count; i++)
            cgw_buf_printf(next_word(&self->revoked), "%s%s", shared->at[i]->is_lifted ? "-" : "",
                           shared->at[i]->value);
        if (shared->id)
            cgw_mailbox_post(self->ipc->router, CGW_NEW_REVOCATION_ANSWER(shared->id));
        cgw_event_free(event);
    }
    CGW_MAILBOX_EACH (event, self->ipc->admin) {
        free(self->answer);
        self->answer = cgw_strdup(((cgw_fleet_event *)event)->text);
        cgw_event_free(event);
    }
}

static void step(gateway *self)
{
    cgw_router_advance(self->router, moment_of(self));
    for (size_t i = 0; i < self->receiver_count && !self->is_cut; i++) {
        cgw_receiver *link = self->receivers[i];
        if (!link->is_attached) {
            link->is_attached = true;
            link->consumer->calls->up(link->consumer, &(cgw_attachment){0});
        }
        CGW_LIST_EACH (delivery, each, &link->on_its_way, link) {
            if (each->due_ms > fleet.now_ms)
                continue;
            link->consumer->calls->receive(link->consumer, &each->inbound);
            free_delivery(each);
        }
    }
    CGW_MAILBOX_EACH (event, self->ipc->router)
        cgw_router_read(self->router, event);
    be_worker(self);
    be_keeper_and_admin(self);
}

void run_ms(int64_t ms)
{
    for (; ms > 0; ms -= STEP_MS) {
        fleet.now_ms += STEP_MS;
        for (gateway *each = fleet.gateways; each < fleet.gateways + FLEET_MAX; each++)
            if (each->router)
                step(each);
        pass_frames_on();
    }
}

void cut(gateway *self)
{
    self->is_cut = true;
    for (size_t i = 0; i < self->receiver_count; i++) {
        cgw_consumer *consumer = self->receivers[i]->consumer;
        detach_link(self->receivers[i]);
        consumer->calls->down(consumer, &(cgw_fault){"cut", .of_broker = true});
    }
}

void mend(gateway *self)
{
    self->is_cut = false;
}

static cgw_config *config_of(const char *routes, const char *limits)
{
    CGW_AUTO_FREE char *text = cgw_format(
        "{brokers: {main: {url: 'amqp://127.0.0.1'}%s}, cluster: {topic: fleet, broker: main}, "
        "limits: {queue_size: 1MB, %s}, routes: [%s]}",
        strstr(routes, "broker: other") ? ", other: {url: 'amqp://127.0.0.2'}" : "", limits, routes);
    cgw_error err;
    cgw_config *config = cgw_config_parse("fleet.yaml", text, strlen(text), &err);
    if (!config)
        fail_msg("%s", err.text);
    return config;
}

void set_limits(gateway *self, const char *limits)
{
    cgw_config *config = config_of("", limits);
    config->brokers[0].id = self->config->brokers[0].id;
    cgw_router_configure(self->router, config);
    cgw_config_unref(self->config);
    self->config = config;
}

gateway *launch(size_t index, const char *routes)
{
    gateway *self = &fleet.gateways[index];
    cgw_log_configure(CGW_LOG_ERROR, CGW_LOG_TEXT);
    self->config = config_of(routes, "");
    self->driver =
        (cgw_broker_driver){dialect, open_link, detach_link, offer_credit, NULL, send_later, recall};
    self->ipc = cgw_ipc_new(1);
    (void)snprintf(self->ipc->instance, sizeof self->ipc->instance, "gw%zu", index);
    self->router = cgw_router_new(self->ipc, NULL, &self->driver, moment_of(self));
    cgw_router_configure(self->router, self->config);
    if (*routes && self->config->routes[0].has_history)
        cgw_router_read(self->router, CGW_NEW_ROUTER_REQUEST(CGW_EVENT_SUBSCRIBE, 0, FEED,
                                                             .subscribe.route = self->config->routes[0].id));
    return self;
}

static void drop_page(gateway *self)
{
    if (self->page)
        cgw_event_free(&self->page->head);
    self->page = NULL;
}

void shut_down(gateway *self, bool is_orderly)
{
    while (is_orderly && cgw_router_flush_events(self->router))
        pass_frames_on();
    cgw_router_free(self->router);
    for (size_t i = 0; i < self->receiver_count; i++) {
        free(self->receivers[i]->address);
        free(self->receivers[i]);
    }
    drop_page(self);
    cgw_ipc_free(self->ipc);
    cgw_config_unref(self->config);
    cgw_buf_free(&self->heard);
    cgw_buf_free(&self->revoked);
    free(self->answer);
    *self = (gateway){0};
}

int stop_fleet(void **state)
{
    (void)state;
    for (gateway *each = fleet.gateways; each < fleet.gateways + FLEET_MAX; each++)
        if (each->router)
            shut_down(each, false);
    fleet = (struct fleet_stage){0};
    sending_count = 0;
    return 0;
}

void change_presence(gateway *self, unsigned kind, const char *room, const char *user)
{
    cgw_presence_change *change = CGW_NEW(cgw_presence_change);
    *change = (cgw_presence_change){kind, (uint64_t)++last_id, cgw_strdup(room), cgw_strdup(user)};
    cgw_router_read(self->router, CGW_NEW_PRESENCE_CHANGES(0, change, 1));
}

const char *read_history(gateway *self, cgw_read_from from, cgw_cursor cursor)
{
    static cgw_buf data;
    drop_page(self);
    cgw_read read = {
        self->config->routes[0].id, from, cursor, .upto = self->position.sequence, cgw_strdup("/**"),
        .max_bytes = 1 << 20};
    cgw_router_read(self->router, CGW_NEW_ROUTER_REQUEST(CGW_EVENT_READ, 0, 1, .read = read));
    while (!self->page)
        run_ms(STEP_MS);
    for (size_t i = 0; i < self->page->page.count; i++) {
        const cgw_message *message = self->page->page.messages[i];
        cgw_buf_add(next_word(&data), message->data);
        cgw_buf_puts(&data, message->stale ? "?" : "");
    }
    return take(&data);
}

const char *take(cgw_buf *notes)
{
    const char *text = cgw_buf_string(notes);
    notes->len = 0;
    return text;
}
