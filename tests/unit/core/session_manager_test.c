/* The core through its public headers, driven by a protocol of the test's own that has no wire format. */
#include "base/alloc.h"
#include "config/load.h"
#include "core/admission.h"
#include "core/outbox.h"
#include "core/publish.h"
#include "core/session.h"
#include "core/session_manager.h"
#include "core/subscribe.h"
#include "ipc/main_threads.h"
#include "ipc/worker_auth.h"
#include "unit.h"

#define OPEN "subscribe: anyone, publish: anyone"
#define CHAT "routes: [{channel: /chat/**, " OPEN "}]"
#define JOBS "routes: [{channel: /jobs, queue: jobs, " OPEN "}]"
#define JWT "auth: {jwt: {secret: 0123456789abcdef0123456789abcdef}}\n"
#define STAGED(test) cmocka_unit_test_teardown(test, stop)

typedef struct {
    cgw_completion completion;
    int done, forwarded;
    cgw_result result;
} call;

static struct stage {
    cgw_now now;
    cgw_ipc *ipc;
    cgw_session_manager *manager;
    cgw_event *events, *read;
    cgw_output output;
    int encodings, flushes, alarms, endings;
    cgw_end_reason end_reason;
} stage;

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

static const cgw_session_handler handler = {.flush = count_flush, .ended = note_ending, .alarm = count_alarm};

static void encode_channel(cgw_output *out, cgw_message *message)
{
    stage.encodings++;
    cgw_buf_printf(&out->text, "%s;", message->channel);
}

static void encode_dot(cgw_output *out, cgw_message *message)
{
    (void)message;
    stage.encodings++;
    cgw_buf_putc(&out->text, '.');
}

static void note_done(cgw_completion *completion, const cgw_result *result)
{
    ((call *)completion)->done++;
    ((call *)completion)->result = *result;
}

static void note_forwarded(cgw_completion *completion)
{
    ((call *)completion)->forwarded++;
}

static cgw_completion *begin(call *made)
{
    *made = (call){{note_done, note_forwarded, stage.now.ms}};
    return &made->completion;
}

#define assert_done(made, wanted) \
    (assert_int_equal((made).done, 1), assert_int_equal((made).result.status.code, wanted))

static void start(const char *settings)
{
    char *text = cgw_format("brokers: {main: {url: 'amqp://127.0.0.1'}}\n%s", settings);
    cgw_error err;
    cgw_config *config = cgw_config_parse("stage.yaml", text, strlen(text), &err);
    free(text);
    if (!config)
        fail_msg("%s", err.text);
    stage = (struct stage){{1000000, 1000, 1700000000000}, cgw_ipc_new(1)};
    stage.ipc->auth = (cgw_mailbox_free(stage.ipc->auth), stage.ipc->router); /* one order for both */
    stage.manager = cgw_session_manager_new(&stage.now, stage.ipc, 0, config);
    cgw_config_unref(config);
}

static bool has_events(void)
{
    if (!stage.events)
        stage.events = cgw_mailbox_take_all(stage.ipc->router);
    return stage.events;
}

/* The next event to the router or auth. It lasts until the next call. */
static const void *next_event(cgw_event_type type)
{
    assert_true(has_events());
    if (stage.read)
        cgw_event_free(stage.read);
    stage.read = stage.events;
    stage.events = stage.read->next;
    assert_int_equal(stage.read->type, type);
    return stage.read;
}

static const cgw_router_request *router_gets(cgw_router_request_kind kind)
{
    const cgw_router_request *request = next_event(CGW_ROUTER_REQUEST);
    assert_int_equal(request->kind, kind);
    return request;
}

static int stop(void **state)
{
    (void)state;
    cgw_session_manager_free(stage.manager);
    while (has_events())
        next_event(stage.events->type);
    if (stage.read)
        cgw_event_free(stage.read);
    stage.ipc->auth = NULL;
    cgw_ipc_free(stage.ipc);
    cgw_output_free(&stage.output);
    return cgw_stats.queued_bytes != 0;
}

static void pass_ms(int64_t ms)
{
    stage.now = (cgw_now){stage.now.us + ms * 1000, stage.now.ms + ms, stage.now.wall_ms + ms};
    cgw_session_manager_flush(stage.manager);
}

static void tell(cgw_event *event)
{
    cgw_session_manager_read(stage.manager, event);
    cgw_event_free(event);
}

static void decide(enum cgw_auth_kind kind, int status, const char *user)
{
    const cgw_auth_event *question = next_event(CGW_AUTH_EVENT);
    assert_int_equal(question->kind, kind);
    cgw_auth_event *event = (void *)CGW_NEW_AUTH_EVENT(CGW_EVENT_DECISION, .id = question->id);
    event->status = (cgw_status){status, "staged"};
    event->identity = user ? cgw_identity_new(user, CGW_TEXT("{}"), 0, 0) : NULL;
    tell(&event->head);
}

static void open_with(const char *token, call *opening)
{
    cgw_session_open(stage.manager, &(cgw_applicant){&handler, .tokens = {{cgw_text_of(token)}}},
                     begin(opening));
}

static cgw_session *open_session(void)
{
    call opening;
    open_with(NULL, &opening);
    assert_done(opening, 0);
    return opening.result.session;
}

static void subscribe(cgw_session *session, const char *name, call *subscribing)
{
    cgw_subscribe *names = cgw_subscribe_new(session, begin(subscribing), false);
    cgw_subscribe_add(names, name);
    cgw_subscribe_run(names);
}

static void publish(cgw_session *session, const char *channel, call *publishing)
{
    cgw_publish(session, &(cgw_publication){channel, CGW_TEXT("1")}, begin(publishing));
}

static uint64_t bring_link_up(void)
{
    uint64_t feed = router_gets(CGW_EVENT_SUBSCRIBE)->id;
    cgw_router_event *event = (void *)CGW_NEW_ROUTER_EVENT(CGW_EVENT_FEED, .id = feed);
    event->feed.state = CGW_FEED_UP;
    tell(&event->head);
    return feed;
}

TEST(a_session_opens_once_its_token_is_verified)
{
    start(JWT CHAT);
    call good;
    call bad;
    open_with("good", &good);
    open_with("bad", &bad);
    assert_int_equal(good.done + bad.done, 0);
    decide(CGW_EVENT_VERIFY, 0, "alice");
    decide(CGW_EVENT_VERIFY, 401, NULL);
    assert_done(good, 0);
    assert_done(bad, 401);
    assert_null(bad.result.session);

    cgw_session *session = good.result.session;
    cgw_session_renew(session, &(cgw_tokens){{CGW_TEXT("good")}}, begin(&good));
    assert_done(good, 0);
    cgw_session_renew(session, &(cgw_tokens){{CGW_TEXT("newer")}}, begin(&good));
    assert_int_equal(good.done, 0);
    decide(CGW_EVENT_VERIFY, 0, "alice");
    assert_done(good, 0);
}

TEST(a_cancelled_call_never_completes)
{
    start(JWT CHAT);
    call opening;
    open_with("good", &opening);
    cgw_completion_cancel(&opening.completion);
    decide(CGW_EVENT_VERIFY, 0, "alice");
    assert_int_equal(opening.done, 0);
    assert_int_equal(stage.ipc->sessions, 0);
}

TEST(a_subscribe_that_waits_is_refused_when_its_session_ends)
{
    start(JOBS);
    call subscribing;
    cgw_session *session = open_session();
    subscribe(session, "/jobs", &subscribing);
    router_gets(CGW_EVENT_SUBSCRIBE);
    cgw_session_end(session, CGW_END_DISCONNECTED);
    assert_int_equal(subscribing.done, 0);
    pass_ms(0);
    assert_done(subscribing, 503);
    assert_true(subscribing.result.session_ended);
    router_gets(CGW_EVENT_UNSUBSCRIBE);
}

TEST(a_publish_asks_the_webhook_once_and_completes_with_the_brokers_outcome)
{
    start("auth: {webhook: 'http://127.0.0.1:1/'}\nlimits: {publish_rate: 1}\n"
          "routes: [{channel: /jobs, queue: jobs, publish: webhook}]");
    call publishing;
    cgw_session *session = open_session();
    publish(session, "/jobs", &publishing);
    assert_int_equal(publishing.forwarded, 0);
    decide(CGW_EVENT_AUTHORIZE, 0, NULL);
    assert_int_equal(publishing.forwarded, 1);
    cgw_session_end(session, CGW_END_DISCONNECTED);
    pass_ms(0);
    assert_int_equal(publishing.done, 0);
    tell(CGW_NEW_ROUTER_EVENT(CGW_EVENT_OUTCOME, router_gets(CGW_EVENT_PUBLISH)->id));
    assert_done(publishing, 0);
    assert_false(has_events());
}

TEST(a_drain_completes_a_publish_that_has_no_outcome)
{
    start("drain: 1s\n" JOBS);
    call publishing;
    publish(open_session(), "/jobs", &publishing);
    tell(CGW_NEW_MAIN_EVENT(CGW_EVENT_DRAIN));
    pass_ms(799);
    assert_false(cgw_session_manager_is_drained(stage.manager));
    pass_ms(10);
    assert_done(publishing, 504);
    assert_true(cgw_session_manager_is_drained(stage.manager));
}

TEST(each_protocol_encodes_a_message_once_for_all_subscribers)
{
    start(CHAT);
    call made;
    cgw_session *sessions[4];
    for (size_t i = 0; i < CGW_COUNT(sessions); i++) {
        subscribe(sessions[i] = open_session(), i % 2 ? "/chat/*" : "/chat/a", &made);
        assert_done(made, 0);
    }
    publish(sessions[0], "/chat/a", &made);
    assert_done(made, 0);
    pass_ms(0);
    assert_int_equal(stage.flushes, CGW_COUNT(sessions));
    for (size_t i = 0; i < CGW_COUNT(sessions); i++)
        cgw_outbox_send(sessions[i], i % 2 ? encode_dot : encode_channel, &stage.output, 0);
    assert_string_equal(cgw_buf_string(&stage.output.text), "/chat/a;./chat/a;.");
    assert_int_equal(stage.encodings, 2);
}

TEST(a_job_is_accepted_only_when_its_batch_is_confirmed)
{
    start(JOBS);
    call subscribing;
    cgw_session *session = open_session();
    cgw_session_set_listening(session, true);
    subscribe(session, "/jobs", &subscribing);
    assert_int_equal(subscribing.done, 0);
    cgw_router_event *event = (void *)CGW_NEW_ROUTER_EVENT(CGW_EVENT_DELIVER, .id = bring_link_up());
    assert_done(subscribing, 0);
    assert_false(router_gets(CGW_EVENT_PAUSE)->paused);
    event->message = cgw_message_new(&(cgw_draft){.channel = "/jobs", .data = CGW_TEXT("1")});
    event->delivery = 5;
    tell(&event->head);

    assert_true(cgw_outbox_next_needs_confirming(session));
    cgw_outbox_send(session, encode_channel, &stage.output, 2);
    cgw_outbox_confirm(session, 1);
    cgw_outbox_resend(session, 0, encode_channel, &stage.output);
    assert_string_equal(cgw_buf_string(&stage.output.text), "/jobs;/jobs;");
    assert_false(has_events());
    cgw_outbox_confirm(session, 2);
    assert_int_equal(router_gets(CGW_EVENT_SETTLE)->settle.how, CGW_SETTLE_ACCEPT);
    assert_int_equal(cgw_outbox_count(session, CGW_UNCONFIRMED), 0);
}

TEST(a_session_expires_only_while_it_is_not_listening)
{
    start("session: {expiry: 90s}\n" CHAT);
    cgw_session *session = open_session();
    cgw_session_set_listening(session, true);
    cgw_session_set_alarm(session, stage.now.ms + 100000);
    pass_ms(99999);
    assert_int_equal(stage.alarms, 0);
    pass_ms(1);
    cgw_session_set_listening(session, false);
    pass_ms(89999);
    assert_int_equal(stage.endings, 0);
    pass_ms(1);
    assert_true(stage.alarms == 1 && stage.endings == 1 && stage.end_reason == CGW_END_EXPIRED);
}

TEST(only_its_own_protocol_finds_a_session_and_may_keep_it_after_its_end)
{
    start("session: {expiry: 90s}\n" CHAT);
    cgw_session *session = open_session();
    char *id = cgw_strdup(cgw_session_id(session));
    assert_null(cgw_session_find(stage.manager, cgw_text_of(id), &(cgw_session_handler){0}));
    cgw_session_end(session, CGW_END_OPERATOR);
    pass_ms(89999);
    assert_ptr_equal(cgw_session_find(stage.manager, cgw_text_of(id), &handler), session);
    pass_ms(1);
    assert_null(cgw_session_find(stage.manager, cgw_text_of(id), &handler));
    free(id);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(a_session_opens_once_its_token_is_verified),
        STAGED(a_cancelled_call_never_completes),
        STAGED(a_subscribe_that_waits_is_refused_when_its_session_ends),
        STAGED(a_publish_asks_the_webhook_once_and_completes_with_the_brokers_outcome),
        STAGED(a_drain_completes_a_publish_that_has_no_outcome),
        STAGED(each_protocol_encodes_a_message_once_for_all_subscribers),
        STAGED(a_job_is_accepted_only_when_its_batch_is_confirmed),
        STAGED(a_session_expires_only_while_it_is_not_listening),
        STAGED(only_its_own_protocol_finds_a_session_and_may_keep_it_after_its_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
