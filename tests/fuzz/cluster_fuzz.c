/* Any bytes as frames on the cluster topic, to a router that has watchers and a question open, and two
 * histories: one that it is filling, and one to serve. A NUL parts the frames. Whatever it sends in turn must
 * be sound. */
#include <assert.h>

#include "base/json.h"
#include "cluster/wire.h"
#include "config/load.h"
#include "fuzz.h"
#include "ipc/cluster_events.h"
#include "ipc/worker_admin.h"
#include "router/naming.h"
#include "router/router.h"

enum { TOPIC, FILLED, SERVED, LINKS, STEP_MS = 300, DRAIN_MS = 30000 };

static const char file[] =
    "{brokers: {main: {url: 'amqp://127.0.0.1'}}, cluster: {topic: fleet, timeout: 20s}, routes: ["
    "{channel: '/a/{x}', topic: 'a.{x}', subscribe: anyone, history: {messages: 3, on_subscribe: latest}},"
    "{channel: /b, topic: b, subscribe: anyone, history: {messages: 3}}]}";

static cgw_config *config;
static cgw_ipc *ipc;
static cgw_router *router;
static cgw_moment now;
static cgw_consumer *links[LINKS];
static size_t link_count;
static cgw_outbound_message *sent[64];
static size_t sent_count;

static const cgw_dialect *dialect(cgw_broker_driver *driver, uint64_t broker)
{
    (void)driver, (void)broker;
    return cgw_dialect_get(CGW_DIALECT_ARTEMIS);
}

static cgw_receiver *open_link(cgw_broker_driver *driver, uint64_t broker, const cgw_terminus *terminus,
                               cgw_consumer *consumer)
{
    (void)driver, (void)broker, (void)terminus;
    links[link_count] = consumer;
    return (cgw_receiver *)&links[link_count++];
}

static void ignore(cgw_receiver *receiver)
{
    (void)receiver;
}

static void check_and_keep(cgw_broker_driver *driver, cgw_outbound_message *outbound)
{
    (void)driver;
    cgw_text rest = outbound->body;
    cgw_head head;
    bool is_sound = cgw_wire_read_head(&rest, &head);
    for (cgw_record record; is_sound && rest.len;)
        is_sound = cgw_wire_next_record(&rest, &record);
    assert(is_sound && sent_count < CGW_COUNT(sent));
    sent[sent_count++] = outbound;
}

static cgw_send_result recall(cgw_outbound_message *outbound)
{
    (void)outbound;
    return CGW_NOT_TAKEN;
}

static bool decode(cgw_inbound_message *inbound)
{
    (void)inbound;
    return true;
}

static void arrive(size_t link, const char *topic, cgw_text body)
{
    links[link]->calls->receive(links[link],
                                &(cgw_inbound_message){.decode = decode, .topic = topic, .body = body});
}

static void assert_json(cgw_text text)
{
    assert(cgw_json_validate(text).at);
}

static void read_mail(void)
{
    CGW_MAILBOX_EACH (event, ipc->workers[0]) {
        const cgw_admin_event *question = (void *)event;
        if (event->type == CGW_PRESENCE_NOTICE)
            assert_json(((cgw_presence_notice *)event)->notice->data);
        else if (event->type == CGW_ADMIN_EVENT)
            cgw_mailbox_post(ipc->router,
                             CGW_NEW_ADMIN_EVENT(CGW_EVENT_REPORT, question->id, cgw_strdup("{}")));
        cgw_event_free(event);
    }
    CGW_MAILBOX_EACH (event, ipc->admin) {
        assert_json(cgw_text_of(((cgw_fleet_event *)event)->text));
        cgw_event_free(event);
    }
    CGW_MAILBOX_EACH (event, ipc->router)
        cgw_router_read(router, event);
}

/* Its own frames come back, as they would from a broker. */
static void pass(int64_t ms)
{
    now = (cgw_moment){now.us + ms * 1000, now.wall_ms + ms};
    cgw_router_advance(router, now);
    read_mail();
    for (size_t i = 0; i < sent_count; i++) {
        arrive(TOPIC, NULL, sent[i]->body);
        sent[i]->done(sent[i], CGW_TAKEN, NULL);
    }
    sent_count = 0;
}

static void attach(size_t link)
{
    links[link]->calls->up(links[link], &(cgw_attachment){0});
}

static void begin(void)
{
    static cgw_broker_driver driver = {dialect, open_link, ignore, ignore, NULL, check_and_keep, recall};
    ipc = cgw_ipc_new(1);
    now = (cgw_moment){1000000, INT64_C(4000000000000)};
    link_count = sent_count = 0;
    router = cgw_router_new(ipc, NULL, &driver, now);
    cgw_router_configure(router, config);
    attach(TOPIC);
    attach(SERVED);
    pass(1);
    pass(DRAIN_MS);
    arrive(SERVED, "b", CGW_TEXT("1"));
    attach(FILLED);
    arrive(FILLED, "a.x", CGW_TEXT("2"));
    cgw_presence_change *watch = CGW_NEW(cgw_presence_change);
    *watch = (cgw_presence_change){CGW_PRESENCE_WATCH, 1, cgw_strdup("/r")};
    cgw_router_read(router, CGW_NEW_PRESENCE_CHANGES(0, watch, 1));
}

/* No fuzzer would guess the meaning, so a frame says MEANING. */
static void deliver(cgw_text frame)
{
    CGW_AUTO_BUF(body);
    const char *word = frame.len ? memmem(frame.at, frame.len, "MEANING", strlen("MEANING")) : NULL;
    if (word) {
        cgw_buf_add(&body, (cgw_text){frame.at, (size_t)(word - frame.at)});
        cgw_buf_printf(&body, "%016llx", (unsigned long long)cgw_route_meaning(config, &config->routes[1]));
        word += strlen("MEANING");
        frame = (cgw_text){word, frame.len - (size_t)(word - frame.at)};
    }
    cgw_buf_add(&body, frame);
    arrive(TOPIC, NULL, cgw_buf_text(&body));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!config) {
        cgw_log_configure(CGW_LOG_ERROR, CGW_LOG_TEXT);
        config = cgw_config_parse("fuzz.yaml", file, strlen(file), &(cgw_error){0});
    }
    begin();
    for (size_t at = 0, len = 0, count = 0; at < size; at += len + 1, count++) {
        len = strnlen((const char *)data + at, size - at);
        deliver((cgw_text){(const char *)data + at, len});
        pass(STEP_MS);
        pass(STEP_MS);
        if (count == 0)
            cgw_router_read(router, CGW_NEW_FLEET_EVENT(CGW_FLEET_INSPECT, 1, cgw_strdup("")));
    }
    cgw_router_read(router, CGW_NEW_FLEET_EVENT(CGW_FLEET_LIST, 2));
    for (int i = 0; i < 3; i++)
        pass(DRAIN_MS);
    cgw_router_free(router);
    cgw_ipc_free(ipc);
    return 0;
}
