#include "router/stage.h"

#include <ftw.h>
#include <inttypes.h>
#include <semaphore.h>
#include <stdio.h>

#include "base/json.h"
#include "config/load.h"

stage_state stage;

static cgw_buf driver_notes, worker_notes;
static char tags[1 << 12];
static size_t tag_count;
static char folder[64];
static sem_t mail;

static cgw_buf *next_note(cgw_buf *notes)
{
    if (notes->len)
        cgw_buf_puts(notes, "; ");
    return notes;
}

static const cgw_dialect *driver_dialect(cgw_broker_driver *driver, uint64_t broker)
{
    (void)driver, (void)broker;
    return stage.dialect;
}

static cgw_receiver *driver_open(cgw_broker_driver *driver, uint64_t broker, const cgw_terminus *terminus,
                                 cgw_consumer *consumer)
{
    static const char *const kinds[] = {"topic ", "durable ", "queue ", "replies"};
    (void)driver, (void)broker;
    cgw_buf_printf(next_note(&driver_notes), "open %s%s", kinds[terminus->kind],
                   terminus->address ? terminus->address : "");
    assert_true(stage.receiver_count < CGW_COUNT(stage.receivers));
    stage.receivers[stage.receiver_count].consumer = consumer;
    return &stage.receivers[stage.receiver_count++];
}

static void driver_close(cgw_receiver *receiver)
{
    cgw_buf_printf(next_note(&driver_notes), "close %td", receiver - stage.receivers);
    receiver->consumer = NULL;
}

static void driver_offer_credit(cgw_receiver *receiver)
{
    assert_non_null(receiver->consumer);
}

static void driver_settle(cgw_receiver *receiver, cgw_delivery_tag *tag, cgw_settlement how)
{
    static const char *const verbs[] = {"accept", "release", "fail", "reject"};
    assert_non_null(receiver->consumer);
    cgw_buf_printf(next_note(&driver_notes), "%s %td", verbs[how], (char *)tag - tags);
}

static void driver_sync(cgw_receiver *receiver, uint64_t mark)
{
    assert_non_null(receiver->consumer);
    cgw_buf_printf(next_note(&driver_notes), "sync %" PRIu64, mark);
}

static void driver_send(cgw_broker_driver *driver, cgw_outbound_message *outbound)
{
    (void)driver;
    cgw_buf_printf(next_note(&driver_notes), "send %s", outbound->terminus.address);
    assert_true(stage.outbound_count < CGW_COUNT(stage.sent));
    stage.sent[stage.outbound_count++] = outbound;
}

static cgw_send_result driver_recall(cgw_outbound_message *outbound)
{
    cgw_buf_printf(next_note(&driver_notes), "recall %s", outbound->terminus.address);
    return stage.recalled;
}

const char *driver_transcript(void)
{
    const char *notes = cgw_buf_string(&driver_notes);
    driver_notes.len = 0;
    return notes;
}

static void note_message(cgw_buf *out, const cgw_message *message)
{
    cgw_buf_printf(out, "%s=", message->channel);
    cgw_buf_add(out, message->data);
}

static void note_event(cgw_buf *out, const cgw_router_event *event)
{
    static const char *const states[] = {"up", "down", "gap", "refused"};
    cgw_buf_printf(out, "%" PRIu64 " ", event->id);
    if (event->kind == CGW_EVENT_FEED) {
        cgw_buf_printf(out, "%s%s", states[event->feed.state], event->feed.gap ? " with gap" : "");
        if (event->status.code)
            cgw_buf_printf(out, " %d", event->status.code);
    } else if (event->kind == CGW_EVENT_DELIVER) {
        note_message(out, event->message);
        if (event->delivery)
            cgw_buf_printf(out, " #%" PRIu64, event->delivery);
    } else if (event->kind == CGW_EVENT_OUTCOME) {
        cgw_buf_printf(out, "outcome %d", event->status.code);
    } else if (event->kind == CGW_EVENT_REPLY) {
        cgw_buf_puts(out, event->last ? "last " : "answer ");
        if (event->message)
            note_message(out, event->message);
        else
            cgw_buf_printf(out, "%d", event->status.code);
    } else {
        cgw_buf_printf(out, "page of %zu%s", event->page.count, event->page.recovered ? ", recovered" : "");
    }
}

static void keep_last(unsigned worker, cgw_router_event *event)
{
    if (stage.last[worker])
        cgw_event_free(&stage.last[worker]->head);
    stage.last[worker] = event;
}

const char *worker_transcript(void)
{
    worker_notes.len = 0;
    for (unsigned worker = 0; worker < 2; worker++) {
        CGW_MAILBOX_EACH (event, stage.ipc->workers[worker]) {
            note_event(next_note(&worker_notes), (void *)event);
            keep_last(worker, (void *)event);
        }
    }
    return cgw_buf_string(&worker_notes);
}

static void parse(const char *routes)
{
    char *text = cgw_format("{brokers: {main: {url: 'amqp://127.0.0.1'}}, instance: gw, data_dir: data, "
                            "limits: {message_size: 1KB}, auth: {jwt: {secret: %032d}}, routes: [%s]}",
                            1, routes);
    cgw_error err;
    cgw_config_unref(stage.config);
    stage.config = cgw_config_parse("stage.yaml", text, strlen(text), &err);
    free(text);
    if (!stage.config)
        fail_msg("%s", err.text);
}

void reload(const char *routes)
{
    parse(routes);
    cgw_router_configure(stage.router, stage.config);
}

static void mail_came(void *reader)
{
    sem_post(reader);
}

void start(const char *routes)
{
    static cgw_broker_driver driver = {driver_dialect, driver_open, driver_close,  driver_offer_credit,
                                       driver_settle,  driver_send, driver_recall, driver_sync};
    cgw_log_configure(CGW_LOG_ERROR, CGW_LOG_TEXT);
    stage = (stage_state){.ipc = cgw_ipc_new(2),
                          .recalled = CGW_NOT_TAKEN,
                          .now = {1000000, 1700000000000},
                          .dialect = cgw_dialect_get(CGW_DIALECT_ACTIVEMQ)};
    tag_count = 0;
    sem_init(&mail, 0, 0);
    cgw_mailbox_on_wake(stage.ipc->router, mail_came, &mail);
    if (strstr(routes, "durable")) {
        cgw_error err;
        (void)snprintf(folder, sizeof folder, "%s", "/tmp/cometgw-router-XXXXXX");
        stage.store = cgw_store_open(mkdtemp(folder), &err);
        assert_non_null(stage.store);
    }
    stage.router = cgw_router_new(stage.ipc, stage.store, &driver, stage.now);
    reload(routes);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

int stop(void **state)
{
    (void)state;
    cgw_router_free(stage.router);
    cgw_store_close(stage.store);
    keep_last(0, NULL);
    keep_last(1, NULL);
    cgw_ipc_free(stage.ipc);
    cgw_config_unref(stage.config);
    cgw_buf_free(&driver_notes);
    cgw_buf_free(&worker_notes);
    sem_destroy(&mail);
    return stage.store ? nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS) : 0;
}

void pass_ms(int64_t ms)
{
    stage.now.us += ms * 1000;
    stage.now.wall_ms += ms;
    cgw_router_advance(stage.router, stage.now);
}

void read_events(void)
{
    cgw_event *event;
    while (!(event = cgw_mailbox_take_all(stage.ipc->router)) && stage.store)
        sem_wait(&mail);
    for (cgw_event *next; event; event = next) {
        next = event->next;
        cgw_router_read(stage.router, event);
    }
}

cgw_route_stats *stats_of(size_t route)
{
    return cgw_stats_route(stage.config->routes[route].channel);
}

void fill_worker(unsigned worker, bool full)
{
    cgw_count(&stage.ipc->backlog[worker], full ? CGW_WORKER_BACKLOG_MAX : -CGW_WORKER_BACKLOG_MAX);
}

static cgw_router_request *about_feed(cgw_router_request_kind kind, uint64_t feed)
{
    return (void *)CGW_NEW_ROUTER_REQUEST(kind, feed % 2, feed);
}

void subscribe_feed(uint64_t feed, size_t route, const char *channel, const char *address)
{
    cgw_router_request *event = about_feed(CGW_EVENT_SUBSCRIBE, feed);
    event->subscribe.route = stage.config->routes[route].id;
    event->subscribe.session = stage.session;
    event->subscribe.channel = cgw_strdup(channel);
    event->subscribe.address = cgw_strdup(address);
    cgw_router_read(stage.router, &event->head);
}

void unsubscribe_after(uint64_t feed, uint64_t sent_through)
{
    cgw_router_request *event = about_feed(CGW_EVENT_UNSUBSCRIBE, feed);
    event->sent_through = sent_through;
    cgw_router_read(stage.router, &event->head);
}

void unsubscribe_feed(uint64_t feed)
{
    unsubscribe_after(feed, 0);
}

void pause_feed(uint64_t feed, bool paused)
{
    cgw_router_request *event = about_feed(CGW_EVENT_PAUSE, feed);
    event->paused = paused;
    cgw_router_read(stage.router, &event->head);
}

void settle(uint64_t feed, uint64_t delivery, cgw_settlement how)
{
    settle_by_hand(feed, delivery, how, 0);
}

void settle_unconfirmed(uint64_t feed, uint64_t delivery)
{
    cgw_router_request *event = about_feed(CGW_EVENT_SETTLE, feed);
    event->settle.delivery = delivery;
    event->settle.unconfirmed = true;
    cgw_router_read(stage.router, &event->head);
}

void settle_by_hand(uint64_t feed, uint64_t delivery, cgw_settlement how, uint64_t ticket)
{
    cgw_router_request *event = about_feed(CGW_EVENT_SETTLE, feed);
    event->settle.ticket = ticket;
    event->settle.delivery = delivery;
    event->settle.how = how;
    cgw_router_read(stage.router, &event->head);
}

cgw_router_request *new_publish(uint64_t ticket, size_t route, const char *channel, const char *address,
                                const char *data)
{
    cgw_router_request *event = (void *)CGW_NEW_ROUTER_REQUEST(CGW_EVENT_PUBLISH, .id = ticket);
    event->publish.route = stage.config->routes[route].id;
    event->publish.channel = cgw_strdup(channel);
    event->publish.address = cgw_strdup(address);
    event->publish.data = cgw_strdup(data);
    return event;
}

void publish(uint64_t ticket, size_t route, const char *channel, const char *address, const char *data)
{
    cgw_router_read(stage.router, &new_publish(ticket, route, channel, address, data)->head);
}

static cgw_consumer *consumer_of(size_t receiver)
{
    assert_non_null(stage.receivers[receiver].consumer);
    return stage.receivers[receiver].consumer;
}

void attach(size_t receiver, bool fresh)
{
    consumer_of(receiver)->calls->up(consumer_of(receiver), &(cgw_attachment){"temporary", fresh});
}

void detach(size_t receiver)
{
    consumer_of(receiver)->calls->down(consumer_of(receiver), &(cgw_fault){"cut", .of_broker = true});
}

void recall_message(size_t receiver, size_t tag)
{
    consumer_of(receiver)->calls->recalled(consumer_of(receiver), (cgw_delivery_tag *)&tags[tag]);
}

void finish_sync(size_t receiver, uint64_t mark)
{
    consumer_of(receiver)->calls->synced(consumer_of(receiver), mark);
}

int room_of(size_t receiver)
{
    return consumer_of(receiver)->calls->room(consumer_of(receiver));
}

typedef struct {
    cgw_inbound_message inbound;
    sent message;
} staged_inbound;

static bool decode(cgw_inbound_message *inbound)
{
    const sent *message = &((staged_inbound *)inbound)->message;
    stage.decodes++;
    inbound->topic = message->topic;
    inbound->id = cgw_text_of(message->id);
    inbound->correlation_id = cgw_text_of(message->correlation_id);
    inbound->content_type = CGW_TEXT("application/json");
    inbound->body = cgw_text_of(message->body ? message->body : "0");
    inbound->expires_ms = message->expires_ms;
    inbound->delivery_count = message->delivery_count;
    inbound->returns = message->returns;
    inbound->redelivered = message->delivery_count > 0;
    return true;
}

static bool header(cgw_inbound_message *inbound, const char *name, cgw_buf *json)
{
    cgw_text value = cgw_json_member(cgw_text_of(((staged_inbound *)inbound)->message.headers), name);
    stage.header_reads++;
    cgw_buf_add(json, value);
    return value.at != NULL;
}

void arrive(size_t receiver, sent message)
{
    assert_true(++tag_count < sizeof tags);
    staged_inbound staged = {{.tag = (cgw_delivery_tag *)&tags[tag_count],
                              .too_large = message.too_large,
                              .decode = decode,
                              .header = header},
                             message};
    consumer_of(receiver)->calls->receive(consumer_of(receiver), &staged.inbound);
}

void finish_outbound(size_t outbound, cgw_send_result result)
{
    cgw_fault fault = {.text = "refused"};
    stage.sent[outbound]->done(stage.sent[outbound], result, result == CGW_TAKEN ? NULL : &fault);
}
