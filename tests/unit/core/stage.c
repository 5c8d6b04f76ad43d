#include "stage.h"

struct stage stage;

static void count_flush(cgw_session *session)
{
    (void)session;
    stage.flushes++;
}

static void count_alarm(cgw_session *session)
{
    (void)session;
    stage.alarms++;
}

static bool note_ending(cgw_session *session, cgw_end_reason reason)
{
    (void)session;
    stage.endings++;
    stage.end_reason = reason;
    return reason == CGW_END_OPERATOR;
}

const cgw_session_handler handler = {.flush = count_flush, .ended = note_ending, .alarm = count_alarm};

static void note_done(cgw_completion *completion, const cgw_result *result)
{
    ((call *)completion)->done++;
    ((call *)completion)->result = *result;
}

static void note_forwarded(cgw_completion *completion)
{
    ((call *)completion)->forwarded++;
}

cgw_completion *begin(call *made)
{
    *made = (call){{note_done, note_forwarded, stage.now.ms}};
    return &made->completion;
}

cgw_config *config_of(const char *settings)
{
    char *text = cgw_format("brokers: {main: {url: 'amqp://127.0.0.1'}}\n%s", settings);
    cgw_error err;
    cgw_config *config = cgw_config_parse("stage.yaml", text, strlen(text), &err);
    free(text);
    if (!config)
        fail_msg("%s", err.text);
    return config;
}

void start(const char *settings)
{
    cgw_config *config = config_of(settings);
    stage = (struct stage){{1000000, 1000, 1700000000000}, cgw_ipc_new(1)};
    stage.ipc->auth = (cgw_mailbox_free(stage.ipc->auth), stage.ipc->router); /* one order for both */
    stage.manager = cgw_session_manager_new(&stage.now, stage.ipc, 0, config);
    cgw_config_unref(config);
}

bool has_events(void)
{
    if (!stage.events)
        stage.events = cgw_mailbox_take_all(stage.ipc->router);
    return stage.events;
}

const void *next_event(cgw_event_type type)
{
    assert_true(has_events());
    if (stage.read)
        cgw_event_free(stage.read);
    stage.read = stage.events;
    stage.events = stage.read->next;
    assert_int_equal(stage.read->type, type);
    return stage.read;
}

const cgw_router_request *router_gets(cgw_router_request_kind kind)
{
    const cgw_router_request *request = next_event(CGW_ROUTER_REQUEST);
    assert_int_equal(request->kind, kind);
    return request;
}

int stop(void **state)
{
    (void)state;
    cgw_session_manager_free(stage.manager);
    while (has_events())
        next_event(stage.events->type);
    if (stage.read)
        cgw_event_free(stage.read);
    bool has_leak = stage.ipc->sessions || stage.ipc->subscribed_bytes;
    stage.ipc->auth = NULL;
    cgw_ipc_free(stage.ipc);
    cgw_output_free(&stage.output);
    return has_leak || cgw_stats.queued_bytes != 0;
}

void pass_ms(int64_t ms)
{
    stage.now = (cgw_now){stage.now.us + ms * 1000, stage.now.ms + ms, stage.now.wall_ms + ms};
    cgw_session_manager_flush(stage.manager);
}

void tell(cgw_event *event)
{
    cgw_session_manager_read(stage.manager, event);
    cgw_event_free(event);
}

void decide(enum cgw_auth_kind kind, int status, const char *user)
{
    const cgw_auth_event *question = next_event(CGW_AUTH_EVENT);
    assert_int_equal(question->kind, kind);
    cgw_auth_event *event = (void *)CGW_NEW_AUTH_EVENT(CGW_EVENT_DECISION, .id = question->id);
    event->status = (cgw_status){status, "staged"};
    event->identity = user ? cgw_identity_new(user, CGW_TEXT("{}"), 0, 0) : NULL;
    tell(&event->head);
}

void open_with(const char *token, call *opening)
{
    cgw_session_open(stage.manager, &(cgw_applicant){&handler, .tokens = {{cgw_text_of(token)}}},
                     begin(opening));
}

cgw_session *open_session(void)
{
    call opening;
    open_with(NULL, &opening);
    assert_done(opening, 0);
    return opening.result.session;
}

void subscribe(cgw_session *session, const char *name, call *subscribing)
{
    cgw_subscribe *names = cgw_subscribe_new(session, begin(subscribing), false);
    cgw_subscribe_add(names, name);
    cgw_subscribe_run(names);
}

void subscribe_many(cgw_session *session, const char *prefix, int first, int count, call *subscribing)
{
    cgw_subscribe *names = cgw_subscribe_new(session, begin(subscribing), false);
    for (int n = first; n < first + count; n++) {
        CGW_AUTO_FREE char *name = cgw_format("%s%d", prefix, n);
        cgw_subscribe_add(names, name);
    }
    cgw_subscribe_run(names);
}

void reload(const char *settings)
{
    tell(CGW_NEW_MAIN_EVENT(CGW_EVENT_CONFIG, config_of(settings)));
}

void publish(cgw_session *session, const char *channel, call *publishing)
{
    cgw_publish(session, &(cgw_publication){channel, CGW_TEXT("1")}, begin(publishing));
}

uint64_t bring_link_up(void)
{
    uint64_t feed = router_gets(CGW_EVENT_SUBSCRIBE)->id;
    cgw_router_event *event = (void *)CGW_NEW_ROUTER_EVENT(CGW_EVENT_FEED, .id = feed);
    event->feed.state = CGW_FEED_UP;
    tell(&event->head);
    return feed;
}
