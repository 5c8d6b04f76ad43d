#include <sched.h>
#include <stdio.h>

#include "ipc/store_router.h"
#include "router/stage.h"

static void start_history(const char *persistence)
{
    char *route = cgw_format("{channel: /h, topic: h, subscribe: anyone, persistence: %s}", persistence);
    start(route);
    free(route);
    if (stage.store) { /* no message can be numbered until the history is open */
        expect_driver("");
        read_events();
    }
    attach(0, true);
    subscribe_feed(2, 0, NULL, NULL);
    expect_workers("2 up");
}

static void report_stored(cgw_cursor position, const char *fault)
{
    cgw_router_read(stage.router,
                    CGW_NEW_STORE_EVENT(stage.config->routes[0].id, position, .fault = cgw_strdup(fault)));
}

static void read_from(uint64_t route, cgw_cursor cursor, uint64_t upto)
{
    cgw_router_request *event = (void *)CGW_NEW_ROUTER_REQUEST(CGW_EVENT_READ, .id = 9);
    event->read = (cgw_read){
        route, CGW_FROM_CURSOR, cursor, .upto = upto, .subscription = cgw_strdup("/h"), .max_bytes = 1000};
    cgw_router_read(stage.router, &event->head);
}

/* What the page says that the store's thread answers with. */
static bool await_recovered(void)
{
    cgw_event *answer;
    while (!(answer = cgw_mailbox_take_all(stage.ipc->workers[0])))
        sched_yield();
    bool recovered = ((cgw_router_event *)answer)->page.recovered;
    cgw_event_free(answer);
    return recovered;
}

TEST(a_durable_message_is_settled_and_delivered_only_once_it_is_stored)
{
    start_history("durable");
    expect_driver("open durable h");
    int room = room_of(0);
    arrive(0, (sent){.body = "1"});
    expect_driver("");
    expect_workers("");
    assert_int_equal(room_of(0), room - 1);
    read_events();
    expect_driver("accept 1");
    expect_workers("2 /h=1");
    assert_int_equal(stage.last[0]->message->sequence, 1);
}

TEST(a_message_of_a_lost_link_is_still_delivered_but_not_settled)
{
    start_history("durable");
    arrive(0, (sent){.body = "1"});
    detach(0);
    read_events();
    attach(0, false);
    expect_driver("open durable h");
    expect_workers("2 down; 2 /h=1; 2 up");
}

TEST(a_durable_subscription_that_had_to_be_made_anew_is_a_gap)
{
    start_history("durable");
    detach(0);
    attach(0, true);
    expect_workers("2 down; 2 up with gap");
}

TEST(a_gap_that_is_known_while_the_link_is_down_is_recorded_at_once)
{
    start_history("durable");
    cgw_cursor before = stage.last[0]->feed.position;
    cgw_consumer *consumer = stage.receivers[0].consumer;
    consumer->calls->down(consumer, &(cgw_fault){.text = "the queue is gone", .gap = true});
    expect_workers("2 down");
    read_from(stage.config->routes[0].id, before, 0);
    assert_false(await_recovered());
}

TEST(a_history_that_cannot_write_stops_the_route_until_it_can)
{
    start_history("durable");
    cgw_cursor position = stage.last[0]->feed.position;
    report_stored(position, "the disk is full");
    assert_int_equal(room_of(0), 0);
    assert_false(stats_of(0)->health.up);
    report_stored(position, NULL);
    assert_true(room_of(0) > 0);
    expect_workers("2 down; 2 up");
}

TEST(a_durable_route_withholds_credit_rather_than_skip_a_worker)
{
    start_history("durable");
    fill_worker(0, true);
    assert_int_equal(room_of(0), 0);
    arrive(0, (sent){.body = "1"});
    read_events();
    expect_workers("2 /h=1");
}

TEST(a_skipped_worker_learns_the_last_message_that_it_missed)
{
    start_history("memory");
    fill_worker(0, true);
    arrive(0, (sent){.body = "1"});
    arrive(0, (sent){.body = "2"});
    expect_driver("open topic h; accept 1; accept 2");
    read_events();
    fill_worker(0, false);
    pass_ms(100);
    expect_workers("2 gap");
    assert_int_equal(stage.last[0]->feed.position.sequence, 2);
}

TEST(a_cursor_from_before_an_outage_is_not_recovered_but_one_from_after_is)
{
    start_history("memory");
    cgw_cursor before = stage.last[0]->feed.position;
    detach(0);
    attach(0, false);
    expect_workers("2 down; 2 up with gap");
    cgw_cursor after = stage.last[0]->feed.position;
    arrive(0, (sent){.body = "1"});
    read_events();
    read_from(stage.config->routes[0].id, before, 1);
    read_from(stage.config->routes[0].id, after, 1);
    expect_workers("2 /h=1; 9 page of 1; 9 page of 1, recovered");
}

TEST(a_read_of_a_route_that_is_gone_gets_an_empty_last_page)
{
    start_history("memory");
    read_from(12345, (cgw_cursor){0}, 7);
    expect_workers("9 page of 0");
    assert_int_equal(stage.last[0]->page.through, 7);
}

TEST(a_local_publish_succeeds_once_stored_and_the_router_sends_itself_no_event)
{
    start("{channel: /h, subscribe: anyone, publish: anyone, persistence: memory}");
    subscribe_feed(2, 0, NULL, NULL);
    expect_workers("2 up");
    publish(7, 0, "/h", NULL, "1");
    publish(8, 0, "/h", NULL, "2");
    expect_workers("2 /h=1; 7 outcome 0; 2 /h=2; 8 outcome 0");
    expect_driver("");
    assert_null(cgw_mailbox_take_all(stage.ipc->router));
}

#define TWO_LOCAL_ROUTES "{channel: /a/*, subscribe: anyone, history: {messages: 100000}}," ONE_LOCAL_ROUTE
#define ONE_LOCAL_ROUTE "{channel: /b/*, subscribe: anyone, history: {messages: 100000}}"

/* With too many channels for the index. */
static void fill_local_route(size_t route, int count)
{
    for (int i = 0; i < count; i++) {
        char channel[32];
        snprintf(channel, sizeof channel, "/%c/%d", (int)('a' + route), i);
        publish(1, route, channel, NULL, "1");
        cgw_event_free(cgw_mailbox_take_all(stage.ipc->workers[0]));
    }
}

static void read_in_vain(uint64_t ticket, size_t route, uint64_t upto)
{
    cgw_read read = {stage.config->routes[route].id,   CGW_FROM_LAST,    .count = 1, .upto = upto,
                     .subscription = cgw_strdup("/*"), .session = ticket};
    cgw_router_read(stage.router, CGW_NEW_ROUTER_REQUEST(CGW_EVENT_READ, .id = ticket, .read = read));
}

TEST(the_reads_of_one_route_do_not_starve_that_of_another_and_can_be_cancelled)
{
    enum { READS = 1000, COUNT = 3000 };
    start(TWO_LOCAL_ROUTES);
    fill_local_route(0, COUNT);
    fill_local_route(1, COUNT);
    for (uint64_t ticket = 1; ticket <= READS; ticket++)
        read_in_vain(ticket, 0, COUNT);
    read_in_vain(5000, 1, COUNT);
    pass_ms(1);
    expect_workers("5000 page of 0, recovered");

    for (uint64_t ticket = 1; ticket <= READS; ticket++)
        cgw_router_read(stage.router, CGW_NEW_ROUTER_REQUEST(CGW_EVENT_CANCEL_READ, .id = ticket,
                                                             .read.route = stage.config->routes[0].id));
    pass_ms(1);
    expect_workers("");
    assert_true(cgw_router_deadline(stage.router) > stage.now.us / 1000 + 1);
}

TEST(a_retired_history_is_freed_in_turns)
{
    start(TWO_LOCAL_ROUTES);
    fill_local_route(0, 40000);
    reload(ONE_LOCAL_ROUTE);
    int turns = 0;
    for (; cgw_router_deadline(stage.router) <= stage.now.us / 1000 + 1; turns++)
        pass_ms(1);
    assert_in_range(turns, 2, 100);
}

TEST(a_route_that_stops_being_durable_leaves_a_gap_though_it_was_still_writing)
{
#define FROM_A_QUEUE(persistence) \
    "{channel: /h, topic: h, source_queue: q, subscribe: anyone, persistence: " persistence "}"
    start(FROM_A_QUEUE("durable"));
    read_events();
    attach(0, false);
    subscribe_feed(2, 0, NULL, NULL);
    expect_workers("2 up");
    cgw_cursor before = stage.last[0]->feed.position;
    stage.receivers[0].consumer->stream->kind = CGW_STREAM_AT;
    arrive(0, (sent){.too_large = true}); /* so its checkpoint is stored only as it closes */
    reload(FROM_A_QUEUE("memory"));
    reload(FROM_A_QUEUE("durable"));
    read_events();
    worker_transcript();
    read_from(stage.config->routes[0].id, before, 0);
    assert_false(await_recovered());
}

TEST(messages_age_though_their_cursors_stay_ahead_of_a_clock_that_stepped_back)
{
    enum { DAY_MS = 86400000 };
    start("{channel: /h, subscribe: anyone, publish: anyone, history: {age: 5s}}");
    subscribe_feed(2, 0, NULL, NULL);
    expect_workers("2 up");
    cgw_cursor before = stage.last[0]->feed.position;
    stage.now.wall_ms = before.time_ms + DAY_MS;
    pass_ms(1000);
    stage.now.wall_ms -= DAY_MS;
    pass_ms(1000);
    publish(7, 0, "/h", NULL, "1");
    pass_ms(5000);
    read_from(stage.config->routes[0].id, before, 1);
    pass_ms(1);
    read_from(stage.config->routes[0].id, before, 1);
    expect_workers("2 /h=1; 7 outcome 0; 9 page of 1, recovered; 9 page of 0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(a_durable_message_is_settled_and_delivered_only_once_it_is_stored),
        STAGED(a_message_of_a_lost_link_is_still_delivered_but_not_settled),
        STAGED(a_durable_subscription_that_had_to_be_made_anew_is_a_gap),
        STAGED(a_gap_that_is_known_while_the_link_is_down_is_recorded_at_once),
        STAGED(a_history_that_cannot_write_stops_the_route_until_it_can),
        STAGED(a_durable_route_withholds_credit_rather_than_skip_a_worker),
        STAGED(a_skipped_worker_learns_the_last_message_that_it_missed),
        STAGED(a_cursor_from_before_an_outage_is_not_recovered_but_one_from_after_is),
        STAGED(a_read_of_a_route_that_is_gone_gets_an_empty_last_page),
        STAGED(a_local_publish_succeeds_once_stored_and_the_router_sends_itself_no_event),
        STAGED(the_reads_of_one_route_do_not_starve_that_of_another_and_can_be_cancelled),
        STAGED(a_retired_history_is_freed_in_turns),
        STAGED(a_route_that_stops_being_durable_leaves_a_gap_though_it_was_still_writing),
        STAGED(messages_age_though_their_cursors_stay_ahead_of_a_clock_that_stepped_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
