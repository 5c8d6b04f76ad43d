/* Histories that one gateway takes from another: cluster/{fill,splice,pages} and history/export, through the
 * router. */
#include "router/fleet_stage.h"

#define ROUTE(more) "{channel: '/p/{name}', topic: 'p.{name}', subscribe: anyone, " more "}"
#define NEWS ROUTE("history: {messages: 1000}")
#define PRICES ROUTE("history: {messages: 2, on_subscribe: latest}")
#define NO_CURSOR ((cgw_cursor){0})

enum { FILL_MS = 5000 };

static gateway *launch_warm(size_t index, const char *routes)
{
    gateway *self = launch(index, routes);
    run_ms(FILL_MS);
    assert_string_equal(take(&self->heard), "down up");
    return self;
}

static gateway *launch_first(const char *routes)
{
    fleet.has_ids = true;
    gateway *self = launch_warm(0, routes);
    run_ms(20000);
    return self;
}

static void produce_slowly(const char *topic, int from, int to)
{
    for (int number = from; number <= to; number++) {
        produce(0, topic, number);
        run_ms(100);
    }
}

TEST(a_new_gateway_vouches_for_the_cursors_of_one_that_is_gone_through_generations)
{
    gateway *first = launch_first(NEWS);
    produce_slowly("p.a", 1, 2);
    cgw_cursor cursor = first->position;
    produce_slowly("p.a", 3, 4);
    for (size_t next = 1; next <= 3; next++) {
        fleet.gateways[next].skew_ms = next % 2 ? 4000 : -4000;
        gateway *heir = launch_warm(next, NEWS);
        shut_down(heir - 1, true);
        assert_string_equal(read_history(heir, CGW_FROM_CURSOR, cursor), "3 4");
        assert_true(heir->page->page.recovered);
    }
}

TEST(it_is_not_ready_until_it_has_them)
{
    launch_first(NEWS);
    launch(1, NEWS);
    run_ms(1500);
    assert_true(cgw_stats.warming);
    run_ms(FILL_MS);
    assert_false(cgw_stats.warming);
}

TEST(the_cursor_of_a_message_that_has_aged_out_is_still_known)
{
    static const char route[] = ROUTE("history: {age: 5s, on_subscribe: latest}");
    gateway *first = launch_first(route);
    produce_slowly("p.a", 1, 3);
    run_ms(30000);
    gateway *second = launch_warm(1, route);
    assert_string_equal(read_history(second, CGW_FROM_CURSOR, first->position), "");
    assert_true(second->page->page.recovered);
    assert_string_equal(read_history(second, CGW_FROM_LATEST, NO_CURSOR), "3");
}

TEST(latest_values_outlast_the_history_and_stay_stale_if_they_were)
{
    gateway *first = launch_first(PRICES);
    produce_slowly("p.stale", 1, 1);
    cut(first);
    mend(first);
    run_ms(FILL_MS);
    produce_slowly("p.quiet", 2, 2);
    cgw_cursor too_old = first->position;
    produce_slowly("p.busy", 3, 9);
    gateway *second = launch_warm(1, PRICES);
    assert_string_equal(read_history(second, CGW_FROM_LATEST, NO_CURSOR), "1? 2 9");
    read_history(second, CGW_FROM_CURSOR, too_old);
    assert_false(second->page->page.recovered);
}

TEST(a_gap_that_the_peer_has_too_is_told)
{
    gateway *first = launch_first(PRICES), *second = launch_warm(1, PRICES);
    produce_slowly("p.a", 1, 1);
    cut(first);
    cut(second);
    produce_slowly("p.a", 2, 2);
    mend(first);
    run_ms(FILL_MS);
    produce_slowly("p.b", 3, 3);
    mend(second);
    run_ms(FILL_MS);
    assert_string_equal(take(&second->heard), "1 down up gap 3");
    assert_string_equal(read_history(second, CGW_FROM_LATEST, NO_CURSOR), "1? 3");
}

TEST(a_gap_too_long_for_the_peers_history_is_told_and_the_values_are_current)
{
    launch_first(PRICES);
    gateway *second = launch_warm(1, PRICES);
    produce_slowly("p.a", 1, 1);
    cut(second);
    produce_slowly("p.a", 2, 2);
    produce_slowly("p.b", 3, 6);
    mend(second);
    run_ms(FILL_MS);
    assert_string_equal(take(&second->heard), "1 down up gap 2 5 6");
    assert_string_equal(read_history(second, CGW_FROM_LATEST, NO_CURSOR), "2 6");
}

TEST(a_history_is_not_taken_from_a_route_that_means_something_else)
{
    static const char *const others[] = {
        "{channel: '/p/{name}', topic: 'q.{name}', subscribe: anyone, history: {messages: 9}}",
        ROUTE("history: {messages: 9}, selector: 'a = 1'"),
        ROUTE("history: {messages: 9}, body: text"),
        ROUTE("history: {messages: 9}, headers: {to_client: [a]}"),
    };
    launch_first(NEWS);
    produce_slowly("p.a", 1, 1);
    for (size_t i = 0; i < CGW_COUNT(others); i++) {
        assert_string_equal(read_history(launch_warm(1, others[i]), CGW_FROM_OLDEST, NO_CURSOR), "");
        shut_down(&fleet.gateways[1], true);
    }
    gateway *alike = launch_warm(1, ROUTE("history: {messages: 9}, max_rate: 1, publish: anyone"));
    assert_string_equal(read_history(alike, CGW_FROM_OLDEST, NO_CURSOR), "1");
}

TEST(a_peer_that_dies_meanwhile_is_replaced_and_without_one_the_link_is_not_lost)
{
    gateway *first = launch_first(NEWS), *second = launch_warm(1, NEWS);
    produce_slowly("p.a", 1, 1);
    gateway *third = launch(2, NEWS);
    produce_slowly("p.a", 2, 4);
    shut_down(first, false);
    run_ms(2LL * FILL_MS);
    assert_string_equal(read_history(third, CGW_FROM_OLDEST, NO_CURSOR), "1 2 3 4");

    gateway *fourth = launch(3, NEWS);
    run_ms(500);
    produce_slowly("p.a", 5, 6);
    shut_down(second, false);
    shut_down(third, false);
    run_ms(2LL * FILL_MS);
    assert_string_equal(take(&fourth->heard), "down up 5 6");
}

TEST(the_only_peer_is_asked_again_if_its_page_is_lost)
{
    launch_first(NEWS);
    produce_slowly("p.a", 1, 1);
    gateway *second = launch(1, NEWS);
    run_ms(400);
    second->frames_to_lose = 4;
    run_ms(2LL * FILL_MS);
    assert_string_equal(read_history(second, CGW_FROM_OLDEST, NO_CURSOR), "1");
}

TEST(a_peer_that_stays_behind_is_given_up_at_the_time_limit)
{
    gateway *first = launch_first(NEWS);
    first->lag_ms[0] = 60000;
    produce_slowly("p.a", 1, 610);
    gateway *second = launch(1, NEWS);
    produce_slowly("p.a", 611, 685);
    assert_string_equal(take(&second->heard), "down");
    run_ms(1000);
    assert_non_null(strstr(take(&second->heard), "up 612 613"));
}

/* 2 passes during an outage of the second gateway and 3 after it. The first gets both `stall_ms` late. */
static const char *heard_with_peer_stalled(int64_t stall_ms)
{
    gateway *first = launch_first(NEWS), *second = launch_warm(1, NEWS);
    produce_slowly("p.a", 1, 1);
    cut(second);
    first->lag_ms[0] = stall_ms;
    produce_slowly("p.a", 2, 2);
    mend(second);
    run_ms(100);
    produce_slowly("p.a", 3, 3);
    run_ms(2LL * FILL_MS);
    return take(&second->heard);
}

TEST(a_peer_whose_link_stands_still_is_waited_for)
{
    assert_string_equal(heard_with_peer_stalled(4000), "1 down up 2 3");
}

TEST(a_peer_whose_link_stays_still_proves_nothing)
{
    assert_string_equal(heard_with_peer_stalled(60000), "1 down up gap 3");
}

TEST(on_another_broker_only_a_message_shows_that_the_peers_link_works)
{
    static const char route[] = ROUTE("history: {messages: 9}, broker: other");
    gateway *first = launch_first(route), *second = launch_warm(1, route);
    produce_slowly("p.a", 1, 1);
    cut(second);
    produce_slowly("p.a", 2, 2);
    mend(second);
    run_ms(100);
    produce_slowly("p.a", 3, 3);
    run_ms(FILL_MS);
    assert_string_equal(take(&second->heard), "1 down up 2 3");

    cut(second);
    first->lag_ms[0] = 60000;
    produce_slowly("p.a", 4, 4);
    mend(second);
    run_ms(FILL_MS);
    assert_string_equal(take(&second->heard), "down up gap");
}

TEST(a_large_history_crosses_in_bounded_frames)
{
    static const char route[] = ROUTE("history: {messages: 5000}");
    gateway *first = launch_first(route);
    for (int number = 1; number <= 3000; number++)
        produce(0, "p.a", number);
    run_ms(100);
    gateway *second = launch_warm(1, route);
    assert_int_equal(second->position.sequence, 3000);
    assert_int_equal(second->position.mark.name, first->position.mark.name);
    assert_in_range(fleet.largest_frame, 1, 64 << 10);
}

TEST(messages_that_cannot_be_told_apart_are_not_vouched_for)
{
    gateway *first = launch_warm(0, NEWS), *second = launch_warm(1, NEWS);
    run_ms(20000);
    produce_slowly("p.a", 1, 2);
    cut(second);
    produce_slowly("p.a", 7, 7);
    mend(second);
    run_ms(100);
    produce_slowly("p.a", 7, 7);
    run_ms(FILL_MS);
    assert_string_equal(take(&first->heard), "1 2 7 7");
    assert_string_equal(take(&second->heard), "1 2 down up gap 7 7");
}

/* Producer 0 counts in even numbers, and 1 in odd ones. */
static void produce_at_random(int next[PRODUCERS], uint32_t pause_ms, int64_t for_ms)
{
    for (int64_t until_ms = fleet.now_ms + for_ms; fleet.now_ms < until_ms;
         run_ms(1 + random_below(pause_ms))) {
        unsigned producer = random_below(PRODUCERS);
        produce(producer, "p.a", next[producer]);
        next[producer] += PRODUCERS;
    }
}

static void assert_each_once_in_order(const char *words, const int end[PRODUCERS])
{
    int next[PRODUCERS] = {0, 1};
    assert_null(strstr(words, "gap"));
    for (char *rest; *(words += strspn(words, " downup")); words = rest) {
        long number = strtol(words, &rest, 10);
        assert_int_equal(number, next[number % PRODUCERS]);
        next[number % PRODUCERS] += PRODUCERS;
    }
    assert_memory_equal(next, end, sizeof next);
}

TEST(under_two_producers_in_any_order_a_start_and_an_outage_lose_and_repeat_nothing)
{
    for (int round = 0; round < 12; round++) {
        for (size_t i = 0; i < 2; i++) {
            fleet.gateways[i].skew_ms = random_below(6000);
            for (size_t producer = 0; producer < PRODUCERS; producer++)
                fleet.gateways[i].lag_ms[producer] = random_below(900);
        }
        launch_first(NEWS);
        int next[PRODUCERS] = {0, 1};
        uint32_t pause_ms = round % 3 ? 150 : 2500;
        produce_at_random(next, pause_ms, 3000);
        gateway *second = launch(1, NEWS);
        produce_at_random(next, pause_ms, 7000);
        run_ms(1000);
        assert_each_once_in_order(read_history(second, CGW_FROM_OLDEST, NO_CURSOR), next);

        produce_at_random(next, pause_ms, 1000);
        cut(second);
        produce_at_random(next, pause_ms, random_below(5000));
        mend(second);
        produce_at_random(next, pause_ms, 7000);
        run_ms(1000);
        assert_null(strstr(take(&second->heard), "gap"));
        assert_each_once_in_order(read_history(second, CGW_FROM_OLDEST, NO_CURSOR), next);
        stop_fleet(NULL);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FLEET_TEST(a_new_gateway_vouches_for_the_cursors_of_one_that_is_gone_through_generations),
        FLEET_TEST(it_is_not_ready_until_it_has_them),
        FLEET_TEST(the_cursor_of_a_message_that_has_aged_out_is_still_known),
        FLEET_TEST(latest_values_outlast_the_history_and_stay_stale_if_they_were),
        FLEET_TEST(a_gap_that_the_peer_has_too_is_told),
        FLEET_TEST(a_gap_too_long_for_the_peers_history_is_told_and_the_values_are_current),
        FLEET_TEST(a_history_is_not_taken_from_a_route_that_means_something_else),
        FLEET_TEST(a_peer_that_dies_meanwhile_is_replaced_and_without_one_the_link_is_not_lost),
        FLEET_TEST(the_only_peer_is_asked_again_if_its_page_is_lost),
        FLEET_TEST(a_peer_that_stays_behind_is_given_up_at_the_time_limit),
        FLEET_TEST(a_peer_whose_link_stands_still_is_waited_for),
        FLEET_TEST(a_peer_whose_link_stays_still_proves_nothing),
        FLEET_TEST(on_another_broker_only_a_message_shows_that_the_peers_link_works),
        FLEET_TEST(a_large_history_crosses_in_bounded_frames),
        FLEET_TEST(messages_that_cannot_be_told_apart_are_not_vouched_for),
        FLEET_TEST(under_two_producers_in_any_order_a_start_and_an_outage_lose_and_repeat_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
