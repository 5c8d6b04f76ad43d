/* What Bayeux messages make a worker ask of the router, and what it makes of the answers. */
#include "core/resend.h"
#include "protocol/stage.h"

#define CONNECT(id) "'channel':'/meta/connect','id':" #id
#define SUBSCRIBE "'channel':'/meta/subscribe','subscription':'/jobs'"
#define PUBLISH "'channel':'/jobs','id':7,'data':1"
#define JOBS "routes: [{channel: /jobs, queue: jobs, subscribe: anyone, publish: anyone}]"

static void tell_state(uint64_t feed, cgw_feed_state state)
{
    cgw_router_event *event = (void *)CGW_NEW_ROUTER_EVENT(CGW_EVENT_FEED, .id = feed);
    event->feed.state = state;
    tell(&event->head);
}

/* A queue starts to flow with the connect after the subscribe. */
static uint64_t take_jobs(int client)
{
    post(client, SUBSCRIBE);
    uint64_t feed = router_gets(CGW_EVENT_SUBSCRIBE)->id;
    expect(client, "");
    tell_state(feed, CGW_FEED_UP);
    expect(client, "/meta/subscribe");
    assert_true(router_is_idle());
    post(client, CONNECT(0) ",'advice':{'timeout':0}");
    expect(client, "/meta/connect");
    assert_false(router_gets(CGW_EVENT_PAUSE)->paused);
    return feed;
}

static void deliver(uint64_t feed, uint64_t delivery)
{
    cgw_router_event *event = (void *)CGW_NEW_ROUTER_EVENT(CGW_EVENT_DELIVER, .id = feed);
    event->message = cgw_message_new(&(cgw_draft){.channel = "/jobs", .data = CGW_TEXT("1")});
    event->delivery = delivery;
    tell(&event->head);
}

static void answer_publish(int code)
{
    cgw_router_event *event =
        (void *)CGW_NEW_ROUTER_EVENT(CGW_EVENT_OUTCOME, .id = router_gets(CGW_EVENT_PUBLISH)->id);
    event->status = (cgw_status){code, "staged"};
    tell(&event->head);
}

TEST(a_subscribe_waits_five_seconds_for_its_link)
{
    start(JOBS);
    int client = join("");
    post(client, SUBSCRIBE);
    tell_state(router_gets(CGW_EVENT_SUBSCRIBE)->id, CGW_FEED_DOWN);
    pass_ms(CGW_BROKER_WAIT_MS - 1);
    expect(client, "");
    pass_ms(1);
    expect(client, "/meta/subscribe 503");
    router_gets(CGW_EVENT_UNSUBSCRIBE);
}

/* The router's position runs ahead of the clock in the millisecond of a gap. */
TEST(the_cursor_of_a_subscribe_is_later_than_every_earlier_gap)
{
    start("routes: [{channel: /news, topic: news, subscribe: anyone, persistence: memory}]");
    int client = join("");
    post(client, "'channel':'/meta/subscribe','subscription':'/news'");
    cgw_cursor position = {.route = 1, .epoch = 1, .time_ms = 1700000000001};
    tell(CGW_NEW_ROUTER_EVENT(.kind = CGW_EVENT_FEED, .id = router_gets(CGW_EVENT_SUBSCRIBE)->id,
                              .feed = {.state = CGW_FEED_UP, .position = position}));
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
    const cgw_router_request *event = router_gets(CGW_EVENT_SETTLE);
    assert_true(event->settle.delivery == 5 && event->settle.how == CGW_SETTLE_ACCEPT);
}

/* The router made it before a reload that the worker has already seen. */
TEST(a_job_without_a_delivery_id_is_not_left_to_the_application)
{
    start("routes: [{channel: /jobs, queue: jobs, subscribe: anyone, confirm: manual}]");
    int client = join("");
    deliver(take_jobs(client), 5);
    post(client, CONNECT(1));
    post(client, CONNECT(2));
    assert_int_equal(router_gets(CGW_EVENT_SETTLE)->settle.how, CGW_SETTLE_ACCEPT);
}

TEST(a_taker_that_stops_polling_gives_back_what_it_never_got)
{
    start(JOBS);
    deliver(take_jobs(join("")), 5);
    pass_ms(4999);
    assert_true(router_is_idle());
    pass_ms(1);
    assert_true(router_gets(CGW_EVENT_PAUSE)->paused);
    assert_int_equal(router_gets(CGW_EVENT_SETTLE)->settle.how, CGW_SETTLE_RELEASE);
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
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
