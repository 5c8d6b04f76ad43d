#include "router/stage.h"

#define PRICES "{channel: '/p/{s}', topic: 'P.{s}', subscribe: anyone}"

static void start_up(const char *routes)
{
    start(routes);
    attach(0, false);
    subscribe_feed(2, 0, NULL, NULL);
    driver_transcript();
    expect_workers("2 up");
}

TEST(one_standing_link_feeds_every_worker_the_same_message)
{
    start(PRICES);
    expect_driver("open topic P.*");
    subscribe_feed(1, 0, NULL, NULL);
    expect_workers("1 down");
    assert_false(stats_of(0)->health.up);
    attach(0, false);
    subscribe_feed(2, 0, NULL, NULL);
    arrive(0, (sent){"P.A", .body = "5"});
    expect_workers("2 up; 2 /p/A=5; 1 up; 1 /p/A=5");
    assert_ptr_equal(stage.last[0]->message, stage.last[1]->message);
    assert_true(stats_of(0)->health.up);
    unsubscribe_feed(1);
    unsubscribe_feed(2);
    expect_driver("accept 1");
}

TEST(a_message_that_nobody_wants_is_settled_undecoded)
{
    start(PRICES);
    attach(0, false);
    arrive(0, (sent){"P.A", .body = "{"});
    expect_driver("open topic P.*; accept 1");
    assert_int_equal(stage.decodes, 0);
}

TEST(an_outage_is_told_once_and_ends_with_a_gap)
{
    start_up(PRICES);
    detach(0);
    detach(0);
    subscribe_feed(4, 0, NULL, NULL);
    attach(0, false);
    expect_workers("2 down; 4 down; 2 up with gap; 4 up");
}

TEST(what_cannot_be_delivered_is_rejected_and_blocks_nothing)
{
    start_up("{channel: '/bad/{s}', topic: 'P.{s}', subscribe: anyone}");
    char *long_string = cgw_format("\"%01100d\"", 0);
    arrive(0, (sent){.topic = NULL});
    arrive(0, (sent){.topic = "Q.A"});
    arrive(0, (sent){"P.A", .body = "{"});
    arrive(0, (sent){"P.A", .too_large = true});
    arrive(0, (sent){"P.A", .body = long_string});
    arrive(0, (sent){"P.A", .body = "6"});
    free(long_string);
    expect_driver("reject 1; reject 2; reject 3; reject 4; reject 5; accept 6");
    expect_workers("2 /bad/A=6");
    assert_int_equal(stats_of(0)->dropped[CGW_DROP_NO_TOPIC], 2);
    assert_int_equal(stats_of(0)->dropped[CGW_DROP_BAD_BODY], 1);
    assert_int_equal(stats_of(0)->dropped[CGW_DROP_TOO_LARGE], 2);
}

TEST(a_link_without_wildcards_needs_no_topic_in_its_messages)
{
    start_up("{channel: /one, topic: one, subscribe: anyone}");
    arrive(0, (sent){.topic = NULL});
    arrive(0, (sent){.topic = "forwarded.from.elsewhere"});
    expect_workers("2 /one=0; 2 /one=0");
}

TEST(a_source_queue_may_carry_other_topics)
{
    start("{channel: /one, topic: one, source_queue: 'q.{instance}', subscribe: anyone}");
    attach(0, false);
    subscribe_feed(2, 0, NULL, NULL);
    arrive(0, (sent){.topic = "two"});
    arrive(0, (sent){.topic = "one"});
    expect_driver("open queue q.gw; reject 1; accept 2");
}

TEST(the_first_route_owns_a_channel_and_an_expired_message_is_skipped)
{
    start("{channel: /p/SECRET, topic: vault}, " PRICES);
    attach(0, false);
    subscribe_feed(2, 1, NULL, NULL);
    arrive(0, (sent){.topic = "P.SECRET"});
    arrive(0, (sent){"P.A", .expires_ms = stage.now.wall_ms});
    arrive(0, (sent){"P.B", .expires_ms = stage.now.wall_ms + 1});
    expect_workers("2 up; 2 /p/B=0");
    expect_driver("open topic P.*; accept 1; accept 2; accept 3");
}

TEST(only_listed_headers_cross_and_the_id_comes_along)
{
    start_up("{channel: '/s/{headers.sym}', topic: s, headers: {to_client: [a, b, c]}, subscribe: anyone}");
    arrive(0, (sent){.id = "m1", .headers = "{\"sym\":\"X.Y\",\"c\":true,\"a\":1,\"secret\":2}"});
    arrive(0, (sent){.headers = "{}"});
    expect_driver("accept 1; reject 2");
    expect_workers("2 /s/X~2EY=0");
    assert_string_equal(stage.last[0]->message->broker_id.at, "m1");
    assert_string_equal(stage.last[0]->message->headers.at, "{\"a\":1,\"c\":true}");
}

TEST(a_recipient_is_a_whole_scalar_property)
{
    start_up("{channel: /t, topic: t, recipient: to, subscribe: users}");
    const char *const unfit[] = {"{}", "{\"to\":\"\"}", "{\"to\":null}", "{\"to\":[\"alice\"]}",
                                 "{\"to\":\"alice\\u0000x\"}"};
    for (size_t i = 0; i < CGW_COUNT(unfit); i++)
        arrive(0, (sent){.headers = unfit[i]});
    arrive(0, (sent){.headers = "{\"to\":42}"});
    expect_workers("2 /t=0");
    assert_string_equal(stage.last[0]->message->recipient, "42");
    assert_int_equal(stats_of(0)->dropped[CGW_DROP_NO_RECIPIENT], CGW_COUNT(unfit));
}

TEST(a_full_worker_is_skipped_alone_and_told_when_it_has_room)
{
    start_up(PRICES);
    subscribe_feed(1, 0, NULL, NULL);
    fill_worker(1, true);
    arrive(0, (sent){.topic = "P.A"});
    pass_ms(100);
    expect_workers("2 /p/A=0; 1 up");
    fill_worker(1, false);
    pass_ms(100);
    expect_workers("1 gap");
    arrive(0, (sent){.topic = "P.B"});
    expect_workers("2 /p/B=0; 1 /p/B=0");
}

TEST(links_on_demand_are_shared_capped_and_closed_with_their_last_feed)
{
    start("{channel: '/e/{s}', topic: 'e.{s}', links: exact, max_links: 2, subscribe: anyone}");
    assert_true(stats_of(0)->health.up);
    subscribe_feed(1, 0, "/e/a", "e.a");
    subscribe_feed(2, 0, "/e/a", "e.a");
    subscribe_feed(4, 0, "/e/b", "e.b");
    subscribe_feed(6, 0, "/e/c", "e.c");
    attach(0, false);
    arrive(0, (sent){.topic = NULL});
    expect_workers("2 down; 4 down; 6 refused 429; 2 up; 2 /e/a=0; 1 down; 1 up; 1 /e/a=0");
    unsubscribe_feed(1);
    expect_driver("open topic e.a; open topic e.b; accept 1");
    unsubscribe_feed(2);
    subscribe_feed(8, 0, "/e/c", "e.c");
    expect_driver("close 0; open topic e.c");
}

/* One session asks for the links a, b and c, as the feeds 2, 4 and 6. Only a and b come up. */
static void start_subscribing(void)
{
    start("{channel: '/e/{s}', topic: 'e.{s}', links: exact, max_links: 4, subscribe: anyone}");
    stage.session = 7;
    subscribe_feed(2, 0, "/e/a", "e.a");
    subscribe_feed(4, 0, "/e/b", "e.b");
    subscribe_feed(6, 0, "/e/c", "e.c");
    attach(0, false);
    attach(1, false);
    driver_transcript();
    worker_transcript();
}

static void run_out_of_time(void)
{
    unsubscribe_feed(2);
    unsubscribe_feed(6);
    unsubscribe_feed(4);
    expect_driver("close 2");
}

TEST(the_links_of_a_subscribe_that_ran_out_of_time_are_kept_for_its_retry)
{
    start_subscribing();
    run_out_of_time();
    pass_ms(14999);
    subscribe_feed(8, 0, "/e/a", "e.a");
    expect_workers("8 up");
    expect_driver("");
    pass_ms(1);
    expect_driver("close 1");
    unsubscribe_feed(8);
    expect_driver("close 0");
}

TEST(a_link_is_not_kept_because_another_session_waits)
{
    start_subscribing();
    stage.session = 8;
    subscribe_feed(8, 0, "/e/d", "e.d");
    attach(2, false);
    unsubscribe_feed(2);
    unsubscribe_feed(4);
    expect_driver("open topic e.d; close 0; close 1");
    assert_true(stage.receivers[3].consumer->on_demand);
    assert_int_equal(stage.receivers[3].consumer->session, 8);
}

TEST(a_kept_link_gives_way_at_max_links_and_is_not_attached_again)
{
    start_subscribing();
    run_out_of_time();
    subscribe_feed(8, 0, "/e/x", "e.x");
    subscribe_feed(10, 0, "/e/y", "e.y");
    expect_driver("open topic e.x; open topic e.y; close 0");
    detach(1);
    pass_ms(0);
    expect_driver("close 1");
}

TEST(channels_that_share_a_link_get_only_their_own)
{
    start("{channel: '/e/{headers.sym}', topic: e, links: exact, subscribe: anyone}");
    subscribe_feed(2, 0, "/e/a", "e");
    subscribe_feed(4, 0, "/e/b", "e");
    attach(0, false);
    worker_transcript();
    arrive(0, (sent){.headers = "{\"sym\":\"b\"}"});
    expect_workers("4 /e/b=0");
}

TEST(a_message_does_not_visit_the_other_channels_of_its_link)
{
    start("{channel: '/e/{headers.a}/{headers.b}', topic: e, links: exact, subscribe: anyone}");
    for (int feed = 2; feed <= 200; feed += 2) {
        CGW_AUTO_FREE char *channel = cgw_format("/e/x~2Ey/%d", feed);
        subscribe_feed((uint64_t)feed, 0, channel, "e");
    }
    subscribe_feed(1, 0, "/e/x~2Ey/8", "e");
    attach(0, false);
    worker_transcript();
    arrive(0, (sent){.headers = "{\"a\":\"x.y\",\"b\":8}"});
    assert_in_range(stage.header_reads, 2, 10);
    unsubscribe_feed(8);
    arrive(0, (sent){.body = "1", .headers = "{\"a\":\"x.y\",\"b\":8}"});
    arrive(0, (sent){.body = "2", .headers = "{\"a\":\"x.y\"}"});
    expect_workers("8 /e/x~2Ey/8=0; 1 /e/x~2Ey/8=0; 1 /e/x~2Ey/8=1");
}

TEST(a_route_that_the_dialect_cannot_serve_is_down_before_anyone_asks)
{
    start("{channel: /sel, queue: q, selector: 'a = 1', subscribe: anyone}");
    assert_true(stats_of(0)->health.up);
    stage.dialect = cgw_dialect_get(CGW_DIALECT_RABBITMQ4);
    cgw_router_broker_changed(stage.router, stage.config->brokers[0].id);
    assert_false(stats_of(0)->health.up);
    subscribe_feed(2, 0, "/sel", "q");
    cgw_consumer *consumer = stage.receivers[0].consumer;
    consumer->calls->down(consumer, &(cgw_fault){"no selectors", .lasting = true});
    subscribe_feed(4, 0, "/sel", "q");
    expect_workers("2 down; 2 down 503; 4 down 503");
}

TEST(a_refusal_by_the_broker_lasts_until_the_next_attempt_goes_otherwise)
{
    start("{channel: /q, queue: q, subscribe: anyone}");
    subscribe_feed(2, 0, "/q", "q");
    cgw_consumer *consumer = stage.receivers[0].consumer;
    consumer->calls->down(consumer, &(cgw_fault){"denied", .refusal = 403});
    consumer->calls->down(consumer, &(cgw_fault){"denied", .refusal = 403});
    consumer->calls->down(consumer, &(cgw_fault){"missing", .refusal = 404});
    consumer->calls->down(consumer, &(cgw_fault){"away", .of_broker = true});
    expect_workers("2 down; 2 down 403; 2 down 404; 2 down");
}

TEST(a_reload_touches_only_the_routes_that_changed)
{
    start_up(PRICES ", {channel: /n, topic: n, subscribe: anyone}");
    subscribe_feed(4, 1, NULL, NULL);
    uint64_t old_id = stage.config->routes[1].id;
    reload("{channel: /n, topic: other, subscribe: anyone}, "
           "{channel: '/p/{s}', topic: 'P.{s}', subscribe: users, body: text}");
    expect_driver("close 1; open topic other");
    arrive(0, (sent){"P.A", .body = "5"});
    cgw_router_request *late = (void *)CGW_NEW_ROUTER_REQUEST(CGW_EVENT_SUBSCRIBE, .id = 6);
    late->subscribe.route = old_id;
    cgw_router_read(stage.router, &late->head);
    expect_workers("4 down; 4 refused 503; 2 /p/A=\"5\"; 6 refused 503");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(one_standing_link_feeds_every_worker_the_same_message),
        STAGED(a_message_that_nobody_wants_is_settled_undecoded),
        STAGED(an_outage_is_told_once_and_ends_with_a_gap),
        STAGED(what_cannot_be_delivered_is_rejected_and_blocks_nothing),
        STAGED(a_link_without_wildcards_needs_no_topic_in_its_messages),
        STAGED(a_source_queue_may_carry_other_topics),
        STAGED(the_first_route_owns_a_channel_and_an_expired_message_is_skipped),
        STAGED(only_listed_headers_cross_and_the_id_comes_along),
        STAGED(a_recipient_is_a_whole_scalar_property),
        STAGED(a_full_worker_is_skipped_alone_and_told_when_it_has_room),
        STAGED(links_on_demand_are_shared_capped_and_closed_with_their_last_feed),
        STAGED(the_links_of_a_subscribe_that_ran_out_of_time_are_kept_for_its_retry),
        STAGED(a_link_is_not_kept_because_another_session_waits),
        STAGED(a_kept_link_gives_way_at_max_links_and_is_not_attached_again),
        STAGED(channels_that_share_a_link_get_only_their_own),
        STAGED(a_message_does_not_visit_the_other_channels_of_its_link),
        STAGED(a_route_that_the_dialect_cannot_serve_is_down_before_anyone_asks),
        STAGED(a_refusal_by_the_broker_lasts_until_the_next_attempt_goes_otherwise),
        STAGED(a_reload_touches_only_the_routes_that_changed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
