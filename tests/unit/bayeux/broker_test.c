/* What the hub asks of the router, and what it makes of the answers. */
#include "bayeux/resend.h"
#include "bayeux/stage.h"

#define CONNECT(id) "'channel':'/meta/connect','id':" #id
#define SUBSCRIBE "'channel':'/meta/subscribe','subscription':'/jobs'"
#define PUBLISH "'channel':'/jobs','id':7,'data':1"
#define JOBS "routes: [{channel: /jobs, queue: jobs, subscribe: anyone, publish: anyone}]"

static void tell_state(uint64_t feed, cgw_feed_state state)
{
    cgw_letter *letter = cgw_letter_new(CGW_LETTER_FEED, feed);
    letter->feed.state = state;
    tell(letter);
}

/* A queue starts to flow with the connect after the subscribe. */
static uint64_t take_jobs(int client)
{
    post(client, SUBSCRIBE);
    uint64_t feed = router_gets(CGW_LETTER_WANT)->id;
    expect(client, "");
    tell_state(feed, CGW_FEED_UP);
    expect(client, "/meta/subscribe");
    assert_true(router_is_idle());
    post(client, CONNECT(0) ",'advice':{'timeout':0}");
    expect(client, "/meta/connect");
    assert_false(router_gets(CGW_LETTER_PAUSE)->paused);
    return feed;
}

static void deliver(uint64_t feed, uint64_t delivery)
{
    cgw_letter *letter = cgw_letter_new(CGW_LETTER_DELIVER, feed);
    letter->deliver.message = cgw_message_new(&(cgw_draft){.channel = "/jobs", .data = CGW_TEXT("1")});
    letter->deliver.delivery = delivery;
    tell(letter);
}

static void answer_publish(int code)
{
    cgw_letter *letter = cgw_letter_new(CGW_LETTER_OUTCOME, router_gets(CGW_LETTER_PUBLISH)->id);
    letter->outcome = (cgw_refusal){code, "staged"};
    tell(letter);
}

TEST(a_subscribe_waits_five_seconds_for_its_link)
{
    start(JOBS);
    int client = join("");
    post(client, SUBSCRIBE);
    tell_state(router_gets(CGW_LETTER_WANT)->id, CGW_FEED_DOWN);
    pass_ms(CGW_BROKER_WAIT_MS - 1);
    expect(client, "");
    pass_ms(1);
    expect(client, "/meta/subscribe 503");
    router_gets(CGW_LETTER_UNWANT);
}

/* The router's position runs ahead of the clock in the millisecond of a gap. */
TEST(the_cursor_of_a_subscribe_is_later_than_every_earlier_gap)
{
    start("routes: [{channel: /news, topic: news, subscribe: anyone, persistence: memory}]");
    int client = join("");
    post(client, "'channel':'/meta/subscribe','subscription':'/news'");
    cgw_cursor position = {.route = 1, .epoch = 1, .time_ms = 1700000000001};
    cgw_letter *letter = cgw_letter_new(CGW_LETTER_FEED, router_gets(CGW_LETTER_WANT)->id);
    letter->feed.state = CGW_FEED_UP;
    letter->feed.position = position;
    tell(letter);
    expect(client, "/meta/subscribe");
    assert_int_equal(last_cursor(client).time_ms, position.time_ms);
}

TEST(a_retried_connect_confirms_nothing)
{
    start(JOBS);
    int client = join("");
    deliver(take_jobs(client), 5);
    post(client, CONNECT(1));
    post(client, CONNECT(1));
    post(client, CONNECT(2) ",'advice':{'timeout':0}");
    expect(client, "/jobs=1; /meta/connect; /jobs=1; /meta/connect; /jobs=1; /meta/connect");
    assert_true(router_is_idle());
    post(client, CONNECT(3));
    const cgw_letter *letter = router_gets(CGW_LETTER_SETTLE);
    assert_true(letter->settle.delivery == 5 && letter->settle.how == CGW_SETTLE_ACCEPT);
}

/* The router made it before a reload that the worker has already seen. */
TEST(a_job_without_a_delivery_id_is_not_left_to_the_application)
{
    start("routes: [{channel: /jobs, queue: jobs, subscribe: anyone, confirm: manual}]");
    int client = join("");
    deliver(take_jobs(client), 5);
    post(client, CONNECT(1));
    post(client, CONNECT(2));
    assert_int_equal(router_gets(CGW_LETTER_SETTLE)->settle.how, CGW_SETTLE_ACCEPT);
}

TEST(a_taker_that_stops_polling_gives_back_what_it_never_got)
{
    start(JOBS);
    deliver(take_jobs(join("")), 5);
    pass_ms(4999);
    assert_true(router_is_idle());
    pass_ms(1);
    assert_true(router_gets(CGW_LETTER_PAUSE)->paused);
    assert_int_equal(router_gets(CGW_LETTER_SETTLE)->settle.how, CGW_SETTLE_RELEASE);
}

TEST(a_resend_reaches_the_broker_only_if_the_first_surely_did_not)
{
    start(JOBS);
    int client = join("");
    post(client, PUBLISH);
    answer_publish(503);
    post(client, PUBLISH);
    answer_publish(504);
    post(client, PUBLISH);
    assert_true(router_is_idle());
    expect(client, "/jobs 503; /jobs 504; /jobs 504");
}

TEST(a_publish_is_remembered_for_a_minute)
{
    start(JOBS);
    int client = join("");
    post(client, PUBLISH);
    answer_publish(0);
    pass_ms(CGW_RESEND_MS - 1);
    post(client, PUBLISH);
    assert_true(router_is_idle());
    pass_ms(1);
    post(client, PUBLISH);
    answer_publish(0);
    expect(client, "/jobs; /jobs; /jobs");
}

TEST(only_the_newest_publishes_are_remembered)
{
    cgw_resends resends = {0};
    for (uint64_t digest = 1; digest <= CGW_RESEND_COUNT + 1; digest++)
        cgw_resends_add(&resends, (cgw_sent){.digest = digest});
    assert_null(cgw_resends_find(&resends, 1, 0));
    for (uint64_t digest = 2; digest <= CGW_RESEND_COUNT + 1; digest++)
        assert_non_null(cgw_resends_find(&resends, digest, 0));
    cgw_resends_free(&resends);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(a_subscribe_waits_five_seconds_for_its_link),
        STAGED(the_cursor_of_a_subscribe_is_later_than_every_earlier_gap),
        STAGED(a_retried_connect_confirms_nothing),
        STAGED(a_job_without_a_delivery_id_is_not_left_to_the_application),
        STAGED(a_taker_that_stops_polling_gives_back_what_it_never_got),
        STAGED(a_resend_reaches_the_broker_only_if_the_first_surely_did_not),
        STAGED(a_publish_is_remembered_for_a_minute),
        cmocka_unit_test(only_the_newest_publishes_are_remembered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
