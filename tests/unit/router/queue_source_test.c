#include "base/json.h"
#include "router/attempts.h"
#include "router/stage.h"

/* Feeds 2 and 4 take from one queue, two messages each. */
static void start_with_clients(const char *more_settings)
{
    char *route = cgw_format("{channel: /q, queue: q, subscribe: anyone, prefetch: 2%s}", more_settings);
    start(route);
    free(route);
    expect_driver("");
    subscribe_feed(2, 0, "/q", "q");
    attach(0, false);
    subscribe_feed(4, 0, "/q", "q");
    assert_int_equal(room_of(0), 0);
    pause_feed(2, false);
    pause_feed(4, false);
    expect_driver("open queue q");
    expect_workers("2 down; 2 up; 4 up");
}

static void arrive_numbers(int first, int last)
{
    for (int n = first; n <= last; n++)
        arrive(0, (sent){.body = (char[]){(char)('0' + n), '\0'}});
}

TEST(clients_take_turns_within_their_prefetch)
{
    start_with_clients("");
    assert_int_equal(room_of(0), 4);
    arrive_numbers(1, 5);
    expect_workers("2 /q=1 #1; 4 /q=2 #2; 2 /q=3 #3; 4 /q=4 #4");
    expect_driver("");
    assert_true(room_of(0) <= 0);
    settle(4, 2, CGW_SETTLE_ACCEPT);
    settle(2, 3, CGW_SETTLE_REJECT);
    expect_driver("accept 2; reject 3");
    expect_workers("4 /q=5 #5");
    assert_int_equal(room_of(0), 1);
}

TEST(a_delivery_is_settled_once_and_only_by_its_client)
{
    start_with_clients("");
    arrive_numbers(1, 1);
    settle(4, 1, CGW_SETTLE_ACCEPT);
    settle(6, 1, CGW_SETTLE_ACCEPT);
    expect_driver("");
    settle(2, 1, CGW_SETTLE_ACCEPT);
    settle(2, 1, CGW_SETTLE_REJECT);
    expect_driver("accept 1");
}

TEST(what_a_leaver_held_goes_to_another_in_order_and_the_last_closes_the_link)
{
    start_with_clients("");
    pause_feed(4, true);
    arrive_numbers(1, 3);
    expect_workers("2 /q=1 #1; 2 /q=2 #2");
    unsubscribe_feed(2);
    pause_feed(4, false);
    expect_workers("4 /q=1 #3; 4 /q=2 #4");
    unsubscribe_feed(4);
    expect_driver("close 0");
}

static int64_t last_attempt(void)
{
    return stage.last[0]->message->attempt;
}

TEST(a_released_message_fails_at_the_broker_and_comes_back_to_another_client)
{
    start_with_clients(", confirm: manual");
    arrive_numbers(1, 2);
    settle(2, 1, CGW_SETTLE_FAIL);
    expect_driver("fail 1");
    arrive_numbers(1, 1);
    expect_workers("2 /q=1 #1; 4 /q=2 #2; 4 /q=1 #3");
    assert_int_equal(stage.last[0]->message->delivery, 3);
    assert_int_equal(last_attempt(), 2);
    pause_feed(2, true);
    settle(4, 3, CGW_SETTLE_FAIL);
    expect_driver("fail 3");
    expect_workers("");
    arrive_numbers(1, 1);
    expect_workers("4 /q=1 #4");
}

TEST(the_last_failed_attempt_rejects_the_message)
{
    start_with_clients(", confirm: manual, max_attempts: 2");
    arrive_numbers(1, 1);
    settle(2, 1, CGW_SETTLE_FAIL);
    arrive_numbers(1, 1);
    settle(4, 2, CGW_SETTLE_FAIL);
    expect_driver("fail 1; reject 2");
    assert_int_equal(stats_of(0)->dropped[CGW_DROP_MAX_ATTEMPTS], 1);
}

TEST(a_leaver_has_used_an_attempt_only_of_what_it_was_sent)
{
    start_with_clients(", max_attempts: 1");
    pause_feed(4, true);
    arrive_numbers(1, 2);
    unsubscribe_after(2, 1);
    expect_driver("reject 1");
    pause_feed(4, false);
    expect_workers("2 /q=1 #1; 2 /q=2 #2; 4 /q=2 #3");
    assert_int_equal(last_attempt(), 1);
}

TEST(the_brokers_count_tells_of_attempts_elsewhere_but_not_of_our_own_returns)
{
    start_with_clients("");
    pause_feed(4, true);
    arrive(0, (sent){.delivery_count = 2});
    expect_workers("2 /q=0 #1");
    assert_int_equal(last_attempt(), 3);
    pause_feed(2, true);
    settle(2, 1, CGW_SETTLE_RELEASE);
    pass_ms(1000);
    expect_driver("release 1");
    pause_feed(2, false);
    arrive(0, (sent){.delivery_count = 3});
    expect_workers("2 /q=0 #2");
    assert_int_equal(last_attempt(), 3);
    settle(2, 2, CGW_SETTLE_FAIL);
    arrive(0, (sent){.delivery_count = 6});
    expect_workers("2 /q=0 #3");
    assert_int_equal(last_attempt(), 6);
}

TEST(messages_that_look_alike_keep_a_count_each_until_too_many_are_remembered)
{
    cgw_attempts attempts;
    cgw_attempts_init(&attempts);
    for (uint32_t used = 1; used <= 3; used++)
        cgw_attempts_remember(&attempts, &(cgw_attempt_count){.digest = 0, .used = used});
    for (uint64_t digest = 1; digest <= CGW_ATTEMPTS_REMEMBERED - 2; digest++)
        cgw_attempts_remember(&attempts, &(cgw_attempt_count){digest, .used = 9});
    assert_int_equal(cgw_attempts_take(&attempts, 0, 0).used, 2);
    assert_int_equal(cgw_attempts_take(&attempts, 0, 0).used, 3);
    assert_int_equal(cgw_attempts_take(&attempts, 0, 0).used, 0);
    cgw_attempts_free(&attempts);
}

TEST(an_untried_message_that_a_quorum_queue_has_counted_is_kept_longer_even_with_no_client)
{
    start_with_clients("");
    arrive(0, (sent){.returns = 3});
    unsubscribe_feed(4);
    unsubscribe_feed(2);
    pass_ms(7999);
    expect_driver("");
    assert_true(room_of(0) <= 0);
    pass_ms(1);
    expect_driver("release 1; close 0");
}

TEST(a_client_hears_that_it_settled_only_once_the_broker_says_so)
{
    start_with_clients(", confirm: manual");
    arrive_numbers(1, 4);
    worker_transcript();
    settle_by_hand(2, 1, CGW_SETTLE_ACCEPT, 71);
    settle_by_hand(4, 2, CGW_SETTLE_REJECT, 72);
    expect_driver("accept 1; sync 1; reject 2; sync 2");
    expect_workers("");
    finish_sync(0, 1);
    pass_ms(CGW_BROKER_WAIT_MS - 1);
    expect_workers("71 outcome 0");
    pass_ms(1);
    expect_workers("72 outcome 504");
    settle_by_hand(2, 3, CGW_SETTLE_ACCEPT, 73);
    detach(0);
    settle_by_hand(4, 4, CGW_SETTLE_ACCEPT, 74);
    settle_by_hand(6, 4, CGW_SETTLE_ACCEPT, 75);
    expect_workers("73 outcome 504; 2 down; 4 down; 74 outcome 404; 75 outcome 404");
}

TEST(the_link_outlasts_its_last_client_until_the_broker_has_confirmed)
{
    start_with_clients(", confirm: manual");
    arrive_numbers(1, 1);
    settle_by_hand(2, 1, CGW_SETTLE_ACCEPT, 71);
    unsubscribe_after(2, 1);
    unsubscribe_feed(4);
    expect_driver("accept 1; sync 1");
    finish_sync(0, 1);
    expect_driver("close 0");
    expect_workers("2 /q=1 #1; 71 outcome 0");
}

TEST(what_the_broker_takes_back_is_settled_at_once_and_cannot_be_accepted)
{
    start_with_clients(", confirm: manual");
    pause_feed(4, true);
    arrive_numbers(1, 3);
    worker_transcript();
    recall_message(0, 1);
    recall_message(0, 3);
    expect_driver("release 1; release 3");
    settle_by_hand(2, 1, CGW_SETTLE_ACCEPT, 71);
    expect_driver("");
    expect_workers("71 outcome 404");
}

TEST(what_nobody_takes_goes_back_after_a_second)
{
    start_with_clients("");
    pause_feed(2, true);
    pause_feed(4, true);
    assert_int_equal(room_of(0), 0);
    arrive_numbers(1, 1);
    pass_ms(999);
    arrive_numbers(2, 2);
    expect_driver("");
    pass_ms(1);
    expect_driver("release 1");
    pass_ms(999);
    expect_driver("release 2");
}

TEST(without_persistence_the_broker_is_told_once_a_message_has_been_sent)
{
    start_with_clients(", persistence: none");
    arrive_numbers(1, 2);
    expect_driver("");
    settle(2, 1, CGW_SETTLE_ACCEPT);
    settle_unconfirmed(4, 2);
    expect_driver("accept 1; accept 2");
    assert_int_equal(room_of(0), 3);
    settle(4, 2, CGW_SETTLE_ACCEPT);
    expect_driver("");
    assert_int_equal(room_of(0), 4);
}

TEST(without_persistence_what_a_leaver_was_not_sent_goes_to_another)
{
    start_with_clients(", persistence: none");
    pause_feed(4, true);
    arrive_numbers(1, 2);
    settle_unconfirmed(2, 1);
    unsubscribe_after(2, 1);
    pause_feed(4, false);
    expect_workers("2 /q=1 #1; 2 /q=2 #2; 4 /q=2 #3");
    assert_int_equal(last_attempt(), 1);
    unsubscribe_feed(4);
    expect_driver("accept 1; close 0");
}

TEST(a_lost_link_voids_its_tags_but_is_no_gap)
{
    start_with_clients("");
    arrive_numbers(1, 5);
    worker_transcript();
    detach(0);
    attach(0, false);
    assert_int_equal(room_of(0), 0);
    settle(2, 1, CGW_SETTLE_ACCEPT);
    unsubscribe_feed(4);
    pass_ms(5000);
    expect_driver("");
    expect_workers("2 down; 4 down; 2 up; 4 up");
}

TEST(a_message_that_expires_while_it_waits_is_not_handed_over)
{
    start_with_clients("");
    pause_feed(2, true);
    pause_feed(4, true);
    arrive(0, (sent){.expires_ms = stage.now.wall_ms + 10});
    pass_ms(10);
    pause_feed(2, false);
    expect_workers("");
    expect_driver("accept 1");
}

TEST(a_full_worker_withholds_credit)
{
    start_with_clients("");
    fill_worker(0, true);
    assert_int_equal(room_of(0), 0);
    fill_worker(0, false);
    assert_int_equal(room_of(0), 4);
}

TEST(a_reload_changes_the_prefetch_in_place)
{
    start_with_clients("");
    arrive_numbers(1, 5);
    worker_transcript();
    reload("{channel: /q, queue: q, subscribe: anyone, prefetch: 3}");
    expect_driver("");
    expect_workers("2 /q=5 #5");
    assert_int_equal(room_of(0), 1);
}

TEST(a_message_that_expires_while_it_waits_goes_to_nobody)
{
    start_with_clients("");
    arrive_numbers(1, 4);
    arrive(0, (sent){.body = "5", .expires_ms = stage.now.wall_ms + 10});
    expect_workers("2 /q=1 #1; 4 /q=2 #2; 2 /q=3 #3; 4 /q=4 #4");
    pass_ms(10);
    settle(2, 1, CGW_SETTLE_ACCEPT);
    expect_workers("");
    expect_driver("accept 1; accept 5");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(clients_take_turns_within_their_prefetch),
        STAGED(a_delivery_is_settled_once_and_only_by_its_client),
        STAGED(what_a_leaver_held_goes_to_another_in_order_and_the_last_closes_the_link),
        STAGED(a_released_message_fails_at_the_broker_and_comes_back_to_another_client),
        STAGED(the_last_failed_attempt_rejects_the_message),
        STAGED(a_leaver_has_used_an_attempt_only_of_what_it_was_sent),
        STAGED(the_brokers_count_tells_of_attempts_elsewhere_but_not_of_our_own_returns),
        cmocka_unit_test(messages_that_look_alike_keep_a_count_each_until_too_many_are_remembered),
        STAGED(an_untried_message_that_a_quorum_queue_has_counted_is_kept_longer_even_with_no_client),
        STAGED(a_client_hears_that_it_settled_only_once_the_broker_says_so),
        STAGED(the_link_outlasts_its_last_client_until_the_broker_has_confirmed),
        STAGED(what_the_broker_takes_back_is_settled_at_once_and_cannot_be_accepted),
        STAGED(what_nobody_takes_goes_back_after_a_second),
        STAGED(without_persistence_the_broker_is_told_once_a_message_has_been_sent),
        STAGED(without_persistence_what_a_leaver_was_not_sent_goes_to_another),
        STAGED(a_lost_link_voids_its_tags_but_is_no_gap),
        STAGED(a_message_that_expires_while_it_waits_is_not_handed_over),
        STAGED(a_full_worker_withholds_credit),
        STAGED(a_reload_changes_the_prefetch_in_place),
        STAGED(a_message_that_expires_while_it_waits_goes_to_nobody),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
