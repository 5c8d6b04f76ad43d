#include <stdio.h>

#include "stage.h"

/* Subscribes to a channel whose first page it then waits for, and returns that read's ticket. */
static uint64_t await_a_page(cgw_session *session, call *subscribing)
{
    subscribe(session, "/news", subscribing);
    bring_link_up();
    const cgw_router_request *read = router_gets(CGW_EVENT_READ);
    assert_int_not_equal(read->read.session, 0);
    return read->id;
}

static void assert_cancelled(uint64_t ticket)
{
    const cgw_router_request *cancel = router_gets(CGW_EVENT_CANCEL_READ);
    assert_int_equal(cancel->id, ticket);
    assert_int_not_equal(cancel->read.route, 0);
    router_gets(CGW_EVENT_UNSUBSCRIBE);
}

#define NEWS "routes: [{channel: /news, subscribe: anyone, history: {on_subscribe: 1}}]"

TEST(an_unsubscribe_cancels_its_read)
{
    start(NEWS);
    call subscribing;
    cgw_session *session = open_session();
    uint64_t ticket = await_a_page(session, &subscribing);
    cgw_unsubscribe(session, "/news");
    pass_ms(0);
    assert_cancelled(ticket);
}

TEST(the_end_of_a_session_cancels_its_read)
{
    start(NEWS);
    call subscribing;
    cgw_session *session = open_session();
    uint64_t ticket = await_a_page(session, &subscribing);
    cgw_session_end(session, CGW_END_DISCONNECTED);
    pass_ms(0);
    assert_done(subscribing, 503);
    assert_cancelled(ticket);
}

TEST(a_read_that_was_answered_is_not_cancelled)
{
    start(NEWS);
    call subscribing;
    cgw_session *session = open_session();
    tell(CGW_NEW_ROUTER_EVENT(CGW_EVENT_PAGE, await_a_page(session, &subscribing), .page.recovered = true));
    assert_done(subscribing, 0);
    cgw_unsubscribe(session, "/news");
    router_gets(CGW_EVENT_UNSUBSCRIBE);
}

static uint64_t move_here(cgw_session *session, call *subscribing)
{
    cgw_subscribe *names = cgw_subscribe_new(session, begin(subscribing), false);
    cgw_subscribe_add(names, "/news");
    cgw_subscribe_from(names, "/news", CGW_TEXT("0.1.2.3.4.5,1.1.1.1.6.5,0.1.1.1.7.5"));
    cgw_subscribe_run(names);
    return bring_link_up();
}

TEST(a_move_asks_again_for_its_message_until_its_time_is_up)
{
    start(NEWS);
    call subscribing;
    move_here(open_session(), &subscribing);
    const cgw_router_request *read;
    int waited_ms = 0;
    for (; (read = router_gets(CGW_EVENT_READ))->read.may_wait; waited_ms += 500) {
        assert_int_equal(read->read.cursor.mark.name, 4);
        assert_int_equal(read->read.opening.name, 7);
        assert_int_equal(read->read.lookup.next, waited_ms);
        cgw_page early = {.is_early = true, .lookup.next = (uint64_t)waited_ms + 500};
        tell(CGW_NEW_ROUTER_EVENT(CGW_EVENT_PAGE, read->id, .page = early));
        assert_false(has_events() || subscribing.done);
        pass_ms(500);
    }
    assert_int_equal(waited_ms, 4000);
    tell(CGW_NEW_ROUTER_EVENT(CGW_EVENT_PAGE, read->id));
    assert_done(subscribing, 0);
    assert_false(subscribing.result.recovered);
}

TEST(an_unsubscribe_ends_the_wait_of_a_move)
{
    start(NEWS);
    call subscribing;
    cgw_session *session = open_session();
    move_here(session, &subscribing);
    tell(CGW_NEW_ROUTER_EVENT(CGW_EVENT_PAGE, router_gets(CGW_EVENT_READ)->id, .page.is_early = true));
    cgw_unsubscribe(session, "/news");
    router_gets(CGW_EVENT_UNSUBSCRIBE);
    pass_ms(500);
    assert_false(has_events());
}

TEST(a_worker_that_is_behind_a_move_repeats_nothing)
{
    start(NEWS);
    call subscribing;
    cgw_session *session = open_session();
    uint64_t feed = move_here(session, &subscribing);
    uint64_t ticket = router_gets(CGW_EVENT_READ)->id;
    for (cgw_cursor cursor = {.sequence = 1}; cursor.sequence <= 3; cursor.sequence++) {
        cgw_message *message = cgw_message_new(&(cgw_draft){"/news", CGW_TEXT("1"), .cursor = &cursor});
        tell(CGW_NEW_ROUTER_EVENT(CGW_EVENT_DELIVER, feed, .message = message));
    }
    tell(CGW_NEW_ROUTER_EVENT(CGW_EVENT_PAGE, ticket, .page = {.after = 2, .recovered = true}));
    assert_int_equal(cgw_outbox_count(session, CGW_WAITING), 1);
}

#define PRICES "routes: [{channel: /news, subscribe: anyone, history: {on_subscribe: latest}}]"

static char replied[CGW_CURSOR_MAX + 1];

static void keep_cursor(cgw_completion *completion, const cgw_result *result)
{
    (void)completion;
    snprintf(replied, sizeof replied, "%.*s", (int)result->cursors.len, result->cursors.at);
}

/* Subscribes in a new session, and ends that. Says whether the latest values were on their way. */
static bool gets_latest(const char *position, bool recovered)
{
    call subscribing;
    cgw_session *session = open_session();
    cgw_subscribe *names = cgw_subscribe_new(session, begin(&subscribing), false);
    subscribing.completion.done = keep_cursor;
    cgw_subscribe_add(names, "/news");
    if (position)
        cgw_subscribe_from(names, "/news", cgw_text_of(position));
    cgw_subscribe_run(names);
    bring_link_up();
    bool asks_for_latest = false;
    for (pass_ms(0); !asks_for_latest && has_events(); pass_ms(0)) {
        const cgw_router_request *read = router_gets(CGW_EVENT_READ);
        asks_for_latest = read->read.from == CGW_FROM_LATEST;
        tell(CGW_NEW_ROUTER_EVENT(CGW_EVENT_PAGE, read->id, .page.recovered = recovered || asks_for_latest));
    }
    cgw_session_end(session, CGW_END_DISCONNECTED);
    pass_ms(0);
    router_gets(CGW_EVENT_UNSUBSCRIBE);
    return asks_for_latest;
}

TEST(the_cursor_of_a_reply_brings_the_latest_values_that_were_to_follow_it)
{
    start(PRICES);
    assert_true(gets_latest(NULL, true));
    assert_true(gets_latest(replied, true));
    assert_true(gets_latest(replied, true));

    assert_false(gets_latest("-1", true));
    assert_false(gets_latest(replied, true));
    assert_true(gets_latest(replied, false));
    assert_true(gets_latest(replied, true));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(an_unsubscribe_cancels_its_read),
        STAGED(the_end_of_a_session_cancels_its_read),
        STAGED(a_read_that_was_answered_is_not_cancelled),
        STAGED(a_move_asks_again_for_its_message_until_its_time_is_up),
        STAGED(an_unsubscribe_ends_the_wait_of_a_move),
        STAGED(a_worker_that_is_behind_a_move_repeats_nothing),
        STAGED(the_cursor_of_a_reply_brings_the_latest_values_that_were_to_follow_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
