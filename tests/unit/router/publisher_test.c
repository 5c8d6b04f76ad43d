#include "router/stage.h"

#define ORDERS "{channel: /o, queue: o, publish: anyone}"

static void start_calling(const char *reply)
{
    char *route = cgw_format("{channel: /service/q, queue: q, publish: anyone, reply: %s}", reply);
    start(route);
    free(route);
    attach(0, false);
    publish(1, 0, "/service/q", "q", "0");
    expect_driver("open replies; send q");
}

static void publish_with_headers(const char *channel, const char *headers)
{
    cgw_router_request *event = new_publish(1, 0, channel, "t", "0");
    event->publish.headers = cgw_strdup(headers);
    cgw_router_read(stage.router, &event->head);
}

TEST(a_publish_has_the_outcome_that_the_broker_gives)
{
    start(ORDERS);
    for (uint64_t ticket = 1; ticket <= 3; ticket++)
        publish(ticket, 0, "/o", "o", "0");
    expect_workers("");
    assert_true(stage.sent[0]->durable);
    assert_string_not_equal(stage.sent[0]->id, stage.sent[1]->id);
    finish_outbound(0, CGW_TAKEN);
    finish_outbound(1, CGW_NOT_TAKEN);
    finish_outbound(2, CGW_MAYBE_TAKEN);
    pass_ms(CGW_BROKER_WAIT_MS);
    expect_workers("1 outcome 0; 2 outcome 503; 3 outcome 504");
}

TEST(a_publish_without_an_outcome_is_recalled_after_five_seconds)
{
    start(ORDERS);
    publish(1, 0, "/o", "o", "0");
    pass_ms(CGW_BROKER_WAIT_MS - 1);
    publish(2, 0, "/o", "o", "0");
    expect_workers("");
    stage.recalled = CGW_MAYBE_TAKEN;
    pass_ms(1);
    stage.recalled = CGW_NOT_TAKEN;
    pass_ms(CGW_BROKER_WAIT_MS);
    expect_workers("1 outcome 504; 2 outcome 503");
    expect_driver("send o; send o; recall o; recall o");
}

TEST(a_publish_outlives_its_route)
{
    start(ORDERS);
    publish(1, 0, "/o", "o", "0");
    cgw_router_request *late = new_publish(2, 0, "/o", "o", "0");
    reload("{channel: /other, publish: anyone}");
    cgw_router_read(stage.router, &late->head);
    finish_outbound(0, CGW_TAKEN);
    expect_workers("2 outcome 503; 1 outcome 0");
}

TEST(only_listed_scalar_headers_cross_and_the_channel_has_the_last_word)
{
    start("{channel: '/t/{headers.sym}', topic: t, publish: anyone, ttl: 3s, headers: {to_broker: [a, b, "
          "sym]}}");
    publish_with_headers("/t/X", "{\"sym\":\"forged\",\"cometgw_user\":\"root\",\"b\":null,\"a\":1,\"c\":2}");
    assert_true(cgw_text_is(stage.sent[0]->headers, "{\"a\":1,\"sym\":\"X\"}"));
    assert_int_equal(stage.sent[0]->expires_ms, stage.now.wall_ms + 3000);
    assert_false(stage.sent[0]->durable);
    publish_with_headers("/t/X", "{\"a\":[1]}");
    expect_workers("1 outcome 400");
}

TEST(a_jms_header_with_a_bad_value_is_refused)
{
    start("{channel: /t, topic: t, publish: anyone, headers: {to_broker: [JMSPriority, JMSType]}}");
    publish_with_headers("/t", "{\"JMSPriority\":\"0\"}");
    assert_true(stage.sent[0]->has_priority && stage.sent[0]->priority == 0);
    const char *bad[] = {"{\"JMSPriority\":10}", "{\"JMSPriority\":\"\"}", "{\"JMSType\":\"a\\u0000b\"}"};
    for (size_t i = 0; i < CGW_COUNT(bad); i++) {
        publish_with_headers("/t", bad[i]);
        expect_workers("1 outcome 400");
    }
}

TEST(a_call_gets_one_reply_whichever_id_the_replier_copied)
{
    start_calling("{timeout: 2s}");
    assert_string_equal(stage.sent[0]->reply_to, "temporary");
    assert_int_equal(stage.sent[0]->expires_ms, stage.now.wall_ms + 2000);
    char *id = cgw_format("ID:%s", stage.sent[0]->id);
    finish_outbound(0, CGW_TAKEN);
    arrive(0, (sent){.body = "1", .correlation_id = "another"});
    arrive(0, (sent){.body = "2", .correlation_id = id});
    arrive(0, (sent){.body = "3", .correlation_id = id});
    free(id);
    pass_ms(2000);
    expect_workers("1 outcome 0; 1 last /service/q=2");
    expect_driver("accept 1; accept 2; accept 3");
}

TEST(a_reply_that_overtakes_the_outcome_stands_for_it)
{
    start_calling("{timeout: 2s, many: true}");
    char *id = cgw_strdup(stage.sent[0]->id);
    arrive(0, (sent){.body = "1", .correlation_id = id});
    arrive(0, (sent){.body = "2", .correlation_id = id});
    free(id);
    pass_ms(2000);
    expect_workers("1 outcome 0; 1 answer /service/q=1; 1 answer /service/q=2; 1 last 0");
    expect_driver("recall q; accept 1; accept 2");
}

TEST(an_unanswered_call_fails_at_its_own_time_out)
{
    start_calling("{timeout: 8s}");
    finish_outbound(0, CGW_TAKEN);
    pass_ms(7999);
    expect_workers("1 outcome 0");
    pass_ms(1);
    expect_workers("1 last 504");
}

TEST(a_request_waits_for_the_reply_queue)
{
    start_calling("{timeout: 2s}");
    finish_outbound(0, CGW_NOT_TAKEN);
    detach(0);
    publish(2, 0, "/service/q", "first", "0");
    pass_ms(1000);
    publish(3, 0, "/service/q", "second", "0");
    pass_ms(1000);
    expect_workers("1 outcome 503; 2 outcome 503");
    attach(0, false);
    expect_driver("send second");
}

static void publish_with_long_header(const char *name, int len)
{
    char *headers = cgw_format("{\"%s\":\"%0*d\"}", name, len, 0);
    publish_with_headers("/t", headers);
    free(headers);
}

TEST(headers_may_have_16_kib_and_a_jms_header_255_bytes)
{
    start("{channel: /t, topic: t, publish: anyone, headers: {to_broker: [a, JMSType]}}");
    for (int past = 0; past <= 1; past++) {
        publish_with_long_header("JMSType", 255 + past);
        publish_with_long_header("a", (16 << 10) - (int)strlen("{\"a\":\"\"}") + past);
        expect_workers(past ? "1 outcome 400; 1 outcome 400" : "");
    }
    expect_driver("send t; send t");
}

TEST(publishes_are_refused_while_128_mib_wait)
{
    start(ORDERS);
    size_t size = (64 << 20) - 4096;
    char *large = memset(cgw_alloc(size + 1), '1', size);
    publish(1, 0, "/o", "o", large);
    publish(2, 0, "/o", "o", large);
    publish(3, 0, "/o", "o", large + size - 8192);
    free(large);
    publish(4, 0, "/o", "o", "0");
    expect_workers("4 outcome 503");
    finish_outbound(2, CGW_TAKEN);
    publish(5, 0, "/o", "o", "0");
    expect_workers("3 outcome 0");
}

TEST(a_route_whose_publishes_are_stuck_leaves_the_others_a_megabyte_each)
{
    start(ORDERS ", {channel: /p, queue: p, publish: anyone}");
    size_t size = 128 << 20;
    char *large = memset(cgw_alloc(size + 1), '1', size);
    publish(1, 0, "/o", "o", large);
    publish(2, 0, "/o", "o", "0");
    publish(3, 1, "/p", "p", "0");
    publish(4, 1, "/p", "p", large + size - (1 << 20));
    publish(5, 1, "/p", "p", "0");
    free(large);
    expect_driver("send o; send p; send p");
    expect_workers("2 outcome 503; 5 outcome 503");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(a_publish_has_the_outcome_that_the_broker_gives),
        STAGED(a_publish_without_an_outcome_is_recalled_after_five_seconds),
        STAGED(a_publish_outlives_its_route),
        STAGED(only_listed_scalar_headers_cross_and_the_channel_has_the_last_word),
        STAGED(a_jms_header_with_a_bad_value_is_refused),
        STAGED(a_call_gets_one_reply_whichever_id_the_replier_copied),
        STAGED(a_reply_that_overtakes_the_outcome_stands_for_it),
        STAGED(an_unanswered_call_fails_at_its_own_time_out),
        STAGED(a_request_waits_for_the_reply_queue),
        STAGED(headers_may_have_16_kib_and_a_jms_header_255_bytes),
        STAGED(publishes_are_refused_while_128_mib_wait),
        STAGED(a_route_whose_publishes_are_stuck_leaves_the_others_a_megabyte_each),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
