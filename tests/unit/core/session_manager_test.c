#include "base/json.h"
#include "stage.h"

static void encode_channel(cgw_output *out, cgw_message *message)
{
    stage.encodings++;
    cgw_buf_printf(&out->text, "%s;", message->channel);
}

static void encode_event(cgw_output *out, cgw_message *message)
{
    cgw_json_unquote(&out->text, cgw_json_member(message->data, "event"));
    cgw_buf_putc(&out->text, ';');
}

static void encode_dot(cgw_output *out, cgw_message *message)
{
    (void)message;
    stage.encodings++;
    cgw_buf_putc(&out->text, '.');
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

TEST(a_subscription_that_a_reload_moves_to_a_link_that_stays_down_is_told)
{
    start("routes: [{channel: /a, topic: old, " OPEN "}]");
    cgw_session *session = open_session();
    call made;
    subscribe(session, CGW_NOTICE_CHANNEL, &made);
    subscribe(session, "/a", &made);
    bring_link_up();
    reload("routes: [{channel: /a, topic: new, " OPEN "}]");
    pass_ms(999);
    assert_int_equal(cgw_outbox_count(session, CGW_WAITING), 1);
    pass_ms(1);
    bring_link_up();
    while (cgw_outbox_count(session, CGW_WAITING))
        cgw_outbox_send(session, encode_event, &stage.output, 0);
    assert_string_equal(cgw_buf_string(&stage.output.text), "gap;interrupted;resumed;");
}

TEST(a_crowd_shares_one_notice)
{
    start("routes: [{channel: /a, topic: a, " OPEN "}]");
    cgw_session *crowd[] = {open_session(), open_session()};
    call made[2];
    for (size_t i = 0; i < CGW_COUNT(crowd); i++) {
        subscribe(crowd[i], CGW_NOTICE_CHANNEL, &made[i]);
        subscribe(crowd[i], "/a", &made[i]);
    }
    tell(CGW_NEW_ROUTER_EVENT(CGW_EVENT_FEED, .id = bring_link_up(), .feed.state = CGW_FEED_DOWN));
    for (size_t i = 0; i < CGW_COUNT(crowd); i++)
        cgw_outbox_send(crowd[i], encode_dot, &stage.output, 0);
    assert_string_equal(cgw_buf_string(&stage.output.text), "..");
    assert_int_equal(stage.encodings, 1);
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
        STAGED(a_subscription_that_a_reload_moves_to_a_link_that_stays_down_is_told),
        STAGED(a_crowd_shares_one_notice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
