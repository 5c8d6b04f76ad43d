#include "router/stage.h"

#include <ftw.h>
#include <inttypes.h>
#include <semaphore.h>
#include <stdio.h>

#include "base/json.h"
#include "config/load.h"

stage_state stage;

static cgw_buf wire_notes, worker_notes;
static char receipts[1 << 12];
static size_t receipt_count;
static char folder[64];
static sem_t mail;

static cgw_buf *next_note(cgw_buf *notes)
{
    if (notes->len)
        cgw_buf_puts(notes, "; ");
    return notes;
}

static const cgw_dialect *wire_dialect(cgw_wire *wire, uint64_t broker)
{
    (void)wire, (void)broker;
    return stage.dialect;
}

static cgw_inlet *wire_open(cgw_wire *wire, uint64_t broker, const cgw_terminus *terminus,
                            cgw_consumer *consumer)
{
    static const char *const kinds[] = {"topic ", "durable ", "queue ", "replies"};
    (void)wire, (void)broker;
    cgw_buf_printf(next_note(&wire_notes), "open %s%s", kinds[terminus->kind],
                   terminus->address ? terminus->address : "");
    assert_true(stage.inlet_count < CGW_COUNT(stage.inlets));
    stage.inlets[stage.inlet_count].consumer = consumer;
    return &stage.inlets[stage.inlet_count++];
}

static void wire_close(cgw_inlet *inlet)
{
    cgw_buf_printf(next_note(&wire_notes), "close %td", inlet - stage.inlets);
    inlet->consumer = NULL;
}

static void wire_nudge(cgw_inlet *inlet)
{
    assert_non_null(inlet->consumer);
}

static void wire_settle(cgw_inlet *inlet, cgw_receipt *receipt, cgw_settlement how)
{
    static const char *const verbs[] = {"accept", "release", "fail", "reject"};
    assert_non_null(inlet->consumer);
    cgw_buf_printf(next_note(&wire_notes), "%s %td", verbs[how], (char *)receipt - receipts);
}

static void wire_sync(cgw_inlet *inlet, uint64_t mark)
{
    assert_non_null(inlet->consumer);
    cgw_buf_printf(next_note(&wire_notes), "sync %" PRIu64, mark);
}

static void wire_send(cgw_wire *wire, cgw_shipment *shipment)
{
    (void)wire;
    cgw_buf_printf(next_note(&wire_notes), "send %s", shipment->terminus.address);
    assert_true(stage.shipment_count < CGW_COUNT(stage.shipments));
    stage.shipments[stage.shipment_count++] = shipment;
}

static cgw_fate wire_recall(cgw_shipment *shipment)
{
    cgw_buf_printf(next_note(&wire_notes), "recall %s", shipment->terminus.address);
    return stage.recalled;
}

const char *wire_transcript(void)
{
    const char *notes = cgw_buf_string(&wire_notes);
    wire_notes.len = 0;
    return notes;
}

static void note_message(cgw_buf *out, const cgw_message *message)
{
    cgw_buf_printf(out, "%s=", message->channel);
    cgw_buf_add(out, message->data);
}

static void note_letter(cgw_buf *out, const cgw_letter *letter)
{
    static const char *const states[] = {"up", "down", "gap", "refused"};
    cgw_buf_printf(out, "%" PRIu64 " ", letter->id);
    if (letter->kind == CGW_LETTER_FEED) {
        cgw_buf_printf(out, "%s%s", states[letter->feed.state], letter->feed.gap ? " with gap" : "");
        if (letter->feed.refusal.code)
            cgw_buf_printf(out, " %d", letter->feed.refusal.code);
    } else if (letter->kind == CGW_LETTER_DELIVER) {
        note_message(out, letter->deliver.message);
        if (letter->deliver.delivery)
            cgw_buf_printf(out, " #%" PRIu64, letter->deliver.delivery);
    } else if (letter->kind == CGW_LETTER_OUTCOME) {
        cgw_buf_printf(out, "outcome %d", letter->outcome.code);
    } else if (letter->kind == CGW_LETTER_ANSWER) {
        cgw_buf_puts(out, letter->answer.last ? "last " : "answer ");
        if (letter->answer.message)
            note_message(out, letter->answer.message);
        else
            cgw_buf_printf(out, "%d", letter->answer.refusal.code);
    } else {
        cgw_buf_printf(out, "page of %zu%s", letter->page.count, letter->page.recovered ? ", recovered" : "");
    }
}

static void keep_last(unsigned worker, cgw_letter *letter)
{
    if (stage.last[worker])
        cgw_letter_free(stage.last[worker]);
    stage.last[worker] = letter;
}

const char *worker_transcript(void)
{
    worker_notes.len = 0;
    for (unsigned worker = 0; worker < 2; worker++) {
        for (cgw_letter *letter = cgw_mailbox_take_all(stage.post->workers[worker]); letter;
             letter = letter->next) {
            note_letter(next_note(&worker_notes), letter);
            keep_last(worker, letter);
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
    cgw_config_release(stage.config);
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
    static cgw_wire wire = {wire_dialect, wire_open, wire_close,  wire_nudge,
                            wire_settle,  wire_send, wire_recall, wire_sync};
    cgw_log_configure(CGW_LOG_ERROR, CGW_LOG_TEXT);
    stage = (stage_state){.post = cgw_post_new(2),
                          .recalled = CGW_NOT_TAKEN,
                          .now = {1000000, 1700000000000},
                          .dialect = cgw_dialect_get(CGW_DIALECT_ACTIVEMQ)};
    receipt_count = 0;
    sem_init(&mail, 0, 0);
    cgw_mailbox_on_wake(stage.post->router, mail_came, &mail);
    if (strstr(routes, "durable")) {
        cgw_error err;
        (void)snprintf(folder, sizeof folder, "%s", "/tmp/cometgw-router-XXXXXX");
        stage.store = cgw_store_open(mkdtemp(folder), &err);
        assert_non_null(stage.store);
    }
    stage.router = cgw_router_new(stage.post, stage.store, &wire, stage.now);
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
    cgw_post_free(stage.post);
    cgw_config_release(stage.config);
    cgw_buf_free(&wire_notes);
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

void read_mail(void)
{
    cgw_letter *letter;
    while (!(letter = cgw_mailbox_take_all(stage.post->router)) && stage.store)
        sem_wait(&mail);
    for (cgw_letter *next; letter; letter = next) {
        next = letter->next;
        cgw_router_read(stage.router, letter);
    }
}

cgw_route_stats *stats_of(size_t route)
{
    return cgw_stats_route(stage.config->routes[route].channel);
}

void fill_worker(unsigned worker, bool full)
{
    cgw_count(&stage.post->backlog[worker], full ? CGW_WORKER_BACKLOG_MAX : -CGW_WORKER_BACKLOG_MAX);
}

static cgw_letter *about_feed(cgw_letter_kind kind, uint64_t feed)
{
    cgw_letter *letter = cgw_letter_new(kind, feed);
    letter->worker = feed % 2;
    return letter;
}

void want(uint64_t feed, size_t route, const char *channel, const char *address)
{
    cgw_letter *letter = about_feed(CGW_LETTER_WANT, feed);
    letter->want.route = stage.config->routes[route].id;
    letter->want.channel = cgw_strdup(channel);
    letter->want.address = cgw_strdup(address);
    cgw_router_read(stage.router, letter);
}

void unwant_after(uint64_t feed, uint64_t sent_through)
{
    cgw_letter *letter = about_feed(CGW_LETTER_UNWANT, feed);
    letter->sent_through = sent_through;
    cgw_router_read(stage.router, letter);
}

void unwant(uint64_t feed)
{
    unwant_after(feed, 0);
}

void pause_feed(uint64_t feed, bool paused)
{
    cgw_letter *letter = about_feed(CGW_LETTER_PAUSE, feed);
    letter->paused = paused;
    cgw_router_read(stage.router, letter);
}

void settle(uint64_t feed, uint64_t delivery, cgw_settlement how)
{
    settle_by_hand(feed, delivery, how, 0);
}

void settle_by_hand(uint64_t feed, uint64_t delivery, cgw_settlement how, uint64_t ticket)
{
    cgw_letter *letter = about_feed(CGW_LETTER_SETTLE, feed);
    letter->settle.ticket = ticket;
    letter->settle.delivery = delivery;
    letter->settle.how = how;
    cgw_router_read(stage.router, letter);
}

cgw_letter *new_publish(uint64_t ticket, size_t route, const char *channel, const char *address,
                        const char *data)
{
    cgw_letter *letter = cgw_letter_new(CGW_LETTER_PUBLISH, ticket);
    letter->publish.route = stage.config->routes[route].id;
    letter->publish.channel = cgw_strdup(channel);
    letter->publish.address = cgw_strdup(address);
    letter->publish.data = cgw_strdup(data);
    return letter;
}

void publish(uint64_t ticket, size_t route, const char *channel, const char *address, const char *data)
{
    cgw_router_read(stage.router, new_publish(ticket, route, channel, address, data));
}

static cgw_consumer *consumer_of(size_t inlet)
{
    assert_non_null(stage.inlets[inlet].consumer);
    return stage.inlets[inlet].consumer;
}

void attach(size_t inlet, bool fresh)
{
    consumer_of(inlet)->calls->up(consumer_of(inlet), &(cgw_attachment){"temporary", fresh});
}

void detach(size_t inlet)
{
    consumer_of(inlet)->calls->down(consumer_of(inlet), &(cgw_fault){"cut", .of_broker = true});
}

void recall_message(size_t inlet, size_t receipt)
{
    consumer_of(inlet)->calls->recalled(consumer_of(inlet), (cgw_receipt *)&receipts[receipt]);
}

void finish_sync(size_t inlet, uint64_t mark)
{
    consumer_of(inlet)->calls->synced(consumer_of(inlet), mark);
}

int room_of(size_t inlet)
{
    return consumer_of(inlet)->calls->room(consumer_of(inlet));
}

typedef struct {
    cgw_arrival arrival;
    sent message;
} staged_arrival;

static bool decode(cgw_arrival *arrival)
{
    const sent *message = &((staged_arrival *)arrival)->message;
    stage.decodes++;
    arrival->topic = message->topic;
    arrival->id = cgw_text_of(message->id);
    arrival->correlation_id = cgw_text_of(message->correlation_id);
    arrival->content_type = CGW_TEXT("application/json");
    arrival->body = cgw_text_of(message->body ? message->body : "0");
    arrival->expires_ms = message->expires_ms;
    arrival->delivery_count = message->delivery_count;
    arrival->returns = message->returns;
    arrival->redelivered = message->delivery_count > 0;
    return true;
}

static bool header(cgw_arrival *arrival, const char *name, cgw_buf *json)
{
    cgw_text value = cgw_json_member(cgw_text_of(((staged_arrival *)arrival)->message.headers), name);
    cgw_buf_add(json, value);
    return value.at != NULL;
}

void arrive(size_t inlet, sent message)
{
    assert_true(++receipt_count < sizeof receipts);
    staged_arrival staged = {{.receipt = (cgw_receipt *)&receipts[receipt_count],
                              .too_large = message.too_large,
                              .decode = decode,
                              .header = header},
                             message};
    consumer_of(inlet)->calls->receive(consumer_of(inlet), &staged.arrival);
}

void finish_shipment(size_t shipment, cgw_fate fate)
{
    cgw_fault fault = {.text = "refused"};
    stage.shipments[shipment]->done(stage.shipments[shipment], fate, fate == CGW_TAKEN ? NULL : &fault);
}
