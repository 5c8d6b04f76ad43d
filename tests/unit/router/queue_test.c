#include "router/stage.h"

/* Feeds 2 and 4 take from one queue, two messages each. */
static void start_with_takers(const char *more_settings)
{
    char *route = cgw_format("{channel: /q, queue: q, subscribe: anyone, prefetch: 2%s}", more_settings);
    start(route);
    free(route);
    expect_wire("");
    want(2, 0, "/q", "q");
    attach(0, false);
    want(4, 0, "/q", "q");
    expect_wire("open queue q");
    expect_workers("2 down; 2 up; 4 up");
}

static void arrive_numbers(int first, int last)
{
    for (int n = first; n <= last; n++)
        arrive(0, (sent){.body = (char[]){(char)('0' + n), '\0'}});
}

TEST(takers_take_turns_within_their_prefetch)
{
    start_with_takers("");
    assert_int_equal(room_of(0), 4);
    arrive_numbers(1, 5);
    expect_workers("2 /q=1 #1; 4 /q=2 #2; 2 /q=3 #3; 4 /q=4 #4");
    expect_wire("");
    assert_true(room_of(0) <= 0);
    settle(4, 2, CGW_SETTLE_ACCEPT);
    settle(2, 3, CGW_SETTLE_REJECT);
    expect_wire("accept 2; reject 3");
    expect_workers("4 /q=5 #5");
    assert_int_equal(room_of(0), 1);
}

TEST(a_delivery_is_settled_once_and_only_by_its_taker)
{
    start_with_takers("");
    arrive_numbers(1, 1);
    settle(4, 1, CGW_SETTLE_ACCEPT);
    settle(6, 1, CGW_SETTLE_ACCEPT);
    expect_wire("");
    settle(2, 1, CGW_SETTLE_ACCEPT);
    settle(2, 1, CGW_SETTLE_REJECT);
    expect_wire("accept 1");
}

TEST(what_a_leaver_held_goes_to_another_in_order_and_the_last_closes_the_link)
{
    start_with_takers("");
    pause_feed(4, true);
    arrive_numbers(1, 3);
    expect_workers("2 /q=1 #1; 2 /q=2 #2");
    unwant(2);
    pause_feed(4, false);
    expect_workers("4 /q=1 #3; 4 /q=2 #4");
    unwant(4);
    expect_wire("close 0");
}

TEST(a_released_message_goes_to_another_taker_or_else_back)
{
    start_with_takers(", confirm: manual");
    arrive_numbers(1, 2);
    settle(2, 1, CGW_SETTLE_RELEASE);
    expect_workers("2 /q=1 #1; 4 /q=2 #2; 4 /q=1 #3");
    assert_non_null(strstr(stage.last[0]->deliver.message->json.at, "\"delivery\":\"3\""));
    pause_feed(2, true);
    settle(4, 3, CGW_SETTLE_RELEASE);
    expect_wire("release 1");
    expect_workers("");
}

TEST(what_nobody_takes_goes_back_after_a_second)
{
    start_with_takers("");
    pause_feed(2, true);
    pause_feed(4, true);
    assert_int_equal(room_of(0), 0);
    arrive_numbers(1, 1);
    pass_ms(999);
    arrive_numbers(2, 2);
    expect_wire("");
    pass_ms(1);
    expect_wire("release 1");
    pass_ms(999);
    expect_wire("release 2");
}

TEST(without_persistence_the_broker_is_told_as_a_message_is_handed_over)
{
    start_with_takers(", persistence: none");
    arrive_numbers(1, 1);
    expect_wire("accept 1");
    assert_int_equal(room_of(0), 3);
    settle(2, 1, CGW_SETTLE_RELEASE);
    expect_wire("");
    assert_int_equal(room_of(0), 4);
}

TEST(a_lost_link_voids_its_receipts_but_is_no_gap)
{
    start_with_takers("");
    arrive_numbers(1, 5);
    worker_transcript();
    detach(0);
    attach(0, false);
    assert_int_equal(room_of(0), 0);
    settle(2, 1, CGW_SETTLE_ACCEPT);
    unwant(4);
    pass_ms(5000);
    expect_wire("");
    expect_workers("2 down; 4 down; 2 up; 4 up");
}

TEST(a_message_that_expires_while_it_waits_is_not_handed_over)
{
    start_with_takers("");
    pause_feed(2, true);
    pause_feed(4, true);
    arrive(0, (sent){.expires_ms = stage.now.wall_ms + 10});
    pass_ms(10);
    pause_feed(2, false);
    expect_workers("");
    expect_wire("accept 1");
}

TEST(a_full_worker_withholds_credit)
{
    start_with_takers("");
    fill_worker(0, true);
    assert_int_equal(room_of(0), 0);
    fill_worker(0, false);
    assert_int_equal(room_of(0), 4);
}

TEST(a_reload_changes_the_prefetch_in_place)
{
    start_with_takers("");
    arrive_numbers(1, 5);
    worker_transcript();
    reload("{channel: /q, queue: q, subscribe: anyone, prefetch: 3}");
    expect_wire("");
    expect_workers("2 /q=5 #5");
    assert_int_equal(room_of(0), 1);
}

TEST(a_message_that_expires_while_it_waits_goes_to_nobody)
{
    start_with_takers("");
    arrive_numbers(1, 4);
    arrive(0, (sent){.body = "5", .expires_ms = stage.now.wall_ms + 10});
    expect_workers("2 /q=1 #1; 4 /q=2 #2; 2 /q=3 #3; 4 /q=4 #4");
    pass_ms(10);
    settle(2, 1, CGW_SETTLE_ACCEPT);
    expect_workers("");
    expect_wire("accept 1; accept 5");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(takers_take_turns_within_their_prefetch),
        STAGED(a_delivery_is_settled_once_and_only_by_its_taker),
        STAGED(what_a_leaver_held_goes_to_another_in_order_and_the_last_closes_the_link),
        STAGED(a_released_message_goes_to_another_taker_or_else_back),
        STAGED(what_nobody_takes_goes_back_after_a_second),
        STAGED(without_persistence_the_broker_is_told_as_a_message_is_handed_over),
        STAGED(a_lost_link_voids_its_receipts_but_is_no_gap),
        STAGED(a_message_that_expires_while_it_waits_is_not_handed_over),
        STAGED(a_full_worker_withholds_credit),
        STAGED(a_reload_changes_the_prefetch_in_place),
        STAGED(a_message_that_expires_while_it_waits_goes_to_nobody),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
