/* Any sequence of requests, broker events, reloads and pauses. Each output must be well formed and go to an
 * open connection of the right user, each request must be answered, and in the end nothing may be left. */
#include <assert.h>

#include "config/load.h"
#include "fuzz.h"
#include "ipc/main_threads.h"
#include "ipc/worker_auth.h"
#include "session/world.h"

#define OPEN "subscribe: anyone, publish: anyone"
#define SETTINGS(limits, routes)                                                                          \
    "{brokers: {main: {url: 'amqp://mq'}}, session: {timeout: 10s, expiry: 20s}, drain: 2s,"              \
    " auth: {jwt: {secret: 0123456789abcdef0123456789abcdef}, webhook: 'http://127.0.0.1:1/'},"           \
    " limits: {message_size: 1KB, queue_size: 2KB, " limits "}, routes: [" routes ","                     \
    " {channel: /kept/**, topic: kept.**, persistence: memory, history: {messages: 20}, " OPEN "},"       \
    " {channel: /latest/**, topic: latest.**, persistence: memory, history: {on_subscribe: latest},"      \
    "  max_rate: 2, " OPEN "},"                                                                           \
    " {channel: /service/private, topic: private, recipient: to, persistence: memory, subscribe: users}," \
    " {channel: /manual, queue: manual, confirm: manual, prefetch: 2, " OPEN "},"                         \
    " {channel: '/exact/{name}', topic: 'exact.{name}', links: exact, " OPEN "},"                         \
    " {channel: /notes, persistence: memory, history: {on_subscribe: 3}, " OPEN "},"                      \
    " {channel: /hooked, subscribe: webhook, publish: webhook}]}"

static const char *const settings[] = {
    SETTINGS("total_queued: 64KB",
             "{channel: /chat/**, " OPEN "}, {channel: /live/**, topic: live.**, " OPEN "},"
             "{channel: /jobs, queue: jobs, prefetch: 3, " OPEN "},"
             "{channel: /quick, queue: quick, persistence: none, " OPEN "},"
             "{channel: /service/ask, queue: ask, reply: {timeout: 3s}, publish: anyone}"),
    SETTINGS("total_queued: 3KB, subscriptions: 3, sessions: 5, publish_rate: 3",
             "{channel: /chat/**, topic: chat.**, subscribe: users}, {channel: /kept/b, " OPEN "},"
             "{channel: /jobs, queue: other, require_ack: true, " OPEN "}"),
};

world_state world;
static cgw_config *configs[CGW_COUNT(settings)];
static cgw_text input;
static bool draining;

unsigned choose(unsigned count)
{
    if (!input.len)
        return 0;
    input = (cgw_text){input.at + 1, input.len - 1};
    return (unsigned char)input.at[-1] % count;
}

/* A token is its user's name, and lasts half a minute. */
static void play_auth(const cgw_auth_event *question)
{
    cgw_auth_event *answer = (void *)CGW_NEW_AUTH_EVENT(CGW_EVENT_DECISION, .id = question->id);
    int64_t now_ms = world.now.wall_ms;
    if (question->kind == CGW_EVENT_AUTHORIZE)
        answer->status = (cgw_status){choose(4) == 3 ? 403 : 0, "refused"};
    else if (strcmp(question->token, "bad") == 0)
        answer->status = (cgw_status){401, "bad"};
    else
        answer->identity = cgw_identity_new(question->token[0] == 'a' ? "alice" : "bob", CGW_TEXT("{}"),
                                            now_ms, now_ms + 30000);
    cgw_mailbox_post(world.ipc->workers[question->worker], &answer->head);
}

/* Readers 0 and 1 are the workers; then come the router and auth. Returns whether there was mail. */
static bool read_mail(unsigned reader)
{
    cgw_mailbox *boxes[] = {world.ipc->workers[0], world.ipc->workers[1], world.ipc->router, world.ipc->auth};
    cgw_event *first = cgw_mailbox_take_all(boxes[reader]);
    for (cgw_event *event = first, *next; event; event = next) {
        next = event->next;
        if (reader == WORKERS) {
            cgw_router_read(world.router, event);
            continue;
        }
        if (reader < WORKERS)
            cgw_session_manager_read(world.hosts[reader].manager, event);
        else
            play_auth((void *)event);
        cgw_event_free(event);
    }
    if (reader < WORKERS)
        cgw_session_manager_flush(world.hosts[reader].manager);
    else if (reader == WORKERS)
        cgw_router_advance(world.router, (cgw_moment){world.now.us, world.now.wall_ms});
    return first != NULL;
}

/* Events must not go back and forth without end. */
static void read_all_mail(void)
{
    for (int quiet = 0, turns = 0; quiet < 2 * (WORKERS + 2); turns++) {
        assert(turns < 100000);
        quiet = read_mail((unsigned)turns % (WORKERS + 2)) ? 0 : quiet + 1;
    }
}

static void pass_ms(int64_t ms)
{
    cgw_now *now = &world.now;
    *now = (cgw_now){now->us + ms * 1000, now->ms + ms, now->wall_ms + ms};
    for (unsigned worker = 0; worker < WORKERS; worker++)
        world.hosts[worker].now = *now;
    cgw_router_advance(world.router, (cgw_moment){now->us, now->wall_ms});
}

/* Without a configuration, they are told to drain. */
static void tell_workers(cgw_config *config)
{
    for (unsigned worker = 0; worker < WORKERS; worker++)
        cgw_mailbox_post(world.ipc->workers[worker],
                         config ? CGW_NEW_MAIN_EVENT(CGW_EVENT_CONFIG, cgw_config_ref(config))
                                : CGW_NEW_MAIN_EVENT(CGW_EVENT_DRAIN));
}

static void operate(void)
{
    unsigned choice = choose(8);
    if (choice == 7 && !draining) {
        draining = true;
        tell_workers(NULL);
        return;
    }
    cgw_router_configure(world.router, configs[choice % CGW_COUNT(configs)]);
    tell_workers(configs[choice % CGW_COUNT(configs)]);
}

static void step(void)
{
    static void (*const actions[])(void) = {
        client_send,        client_send,    client_send,    client_send,           client_send,
        client_send,        client_send,    client_send,    client_open_stream,    client_touch_connection,
        broker_change_link, broker_deliver, broker_deliver, broker_answer_publish, operate};
    static const int64_t pauses_ms[] = {1, 300, 2600, 5000, 11000};
    unsigned action = choose(CGW_COUNT(actions) + 1);
    if (action < CGW_COUNT(actions))
        actions[action]();
    else
        pass_ms(pauses_ms[choose(CGW_COUNT(pauses_ms))]);
    unsigned reader = choose(16);
    if (reader < 8)
        read_all_mail();
    else if (reader < 8 + WORKERS + 2)
        read_mail(reader - 8);
}

static void begin(void)
{
    cgw_log_configure(CGW_LOG_ERROR, CGW_LOG_TEXT);
    for (size_t i = 0; i < CGW_COUNT(configs); i++) {
        cgw_error err;
        if (!configs[i] &&
            !(configs[i] = cgw_config_parse("fuzz.yaml", settings[i], strlen(settings[i]), &err)))
            cgw_log(CGW_LOG_ERROR, "%s", err.text);
        assert(configs[i]);
    }
    draining = false;
    world = (world_state){{1000000, 1000, 1700000000000}, cgw_ipc_new(WORKERS)};
    world.router = cgw_router_new(world.ipc, NULL, &broker_driver, (cgw_moment){1000000, 1700000000000});
    cgw_router_configure(world.router, configs[0]);
    for (unsigned worker = 0; worker < WORKERS; worker++) {
        cgw_host *host = &world.hosts[worker];
        *host = (cgw_host){clients_take_output, world.now};
        host->manager = cgw_session_manager_new(&host->now, world.ipc, worker, configs[0]);
    }
}

static void pass_a_minute(void)
{
    for (int i = 0; i < 6; i++) {
        read_all_mail();
        pass_ms(10000);
    }
    read_all_mail();
}

static void end(void)
{
    pass_a_minute();
    clients_leave();
    pass_a_minute();
    broker_check_idle();
    assert(world.ipc->sessions == 0 && cgw_stats.queued_bytes == 0);
    for (unsigned worker = 0; worker < WORKERS; worker++) {
        assert(cgw_session_manager_is_drained(world.hosts[worker].manager) == draining);
        cgw_protocols_stop(&world.hosts[worker]);
    }
    cgw_router_free(world.router);
    cgw_ipc_free(world.ipc);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    input = (cgw_text){(const char *)data, size};
    begin();
    while (input.len)
        step();
    end();
    return 0;
}
