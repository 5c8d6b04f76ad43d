/* Long work leaves room in each turn for other clients. */
#include "stage.h"

enum { CROWD = 30, EACH = 1000 };

static void gather(cgw_session *crowd[CROWD])
{
    for (int i = 0; i < CROWD; i++) {
        call subscribing;
        subscribe_many(crowd[i] = open_session(), "/chat/", 0, EACH, &subscribing);
        assert_done(subscribing, 0);
        pass_ms(0);
    }
}

static bool is_due(void)
{
    return cgw_session_manager_due_ms(stage.manager) <= stage.now.ms;
}

TEST(a_long_subscribe_lets_a_short_one_pass)
{
    start("limits: {subscriptions: 0}\n" CHAT);
    call long_one, short_one;
    subscribe_many(open_session(), "/chat/", 0, CROWD * EACH, &long_one);
    subscribe(open_session(), "/chat/a", &short_one);
    while (!short_one.done && is_due())
        pass_ms(0);
    assert_done(short_one, 0);
    assert_false(long_one.done);
    while (is_due())
        pass_ms(0);
    assert_done(long_one, 0);
}

TEST(a_reload_reaches_a_crowd_over_several_turns)
{
    start(CHAT);
    cgw_session *crowd[CROWD];
    gather(crowd);
    reload("routes: [{channel: /other, " OPEN "}]");
    int reached = 0;
    while (reached < CROWD && cgw_session_subscription_count(crowd[reached]) == 0)
        reached++;
    assert_in_range(reached, 1, CROWD / 2);
    cgw_session_end(crowd[reached], CGW_END_DISCONNECTED); /* the one that is next */
    while (is_due())
        pass_ms(0);
    assert_int_equal(stage.ipc->subscribed_bytes, 0);
}

TEST(a_crowd_expires_over_several_turns)
{
    start("session: {expiry: 10s}\n" CHAT);
    cgw_session *crowd[CROWD];
    gather(crowd);
    pass_ms(10000);
    assert_in_range(stage.endings, 1, CROWD / 2);
    for (int i = 0; i < CROWD; i++)
        pass_ms(1);
    assert_int_equal(stage.endings, CROWD);
}

TEST(so_does_one_without_subscriptions)
{
    enum { SESSIONS = 3000 };
    start("session: {expiry: 10s}\n" CHAT);
    for (int i = 0; i < SESSIONS; i++)
        open_session();
    pass_ms(10000);
    assert_in_range(stage.endings, 1, SESSIONS / 2);
    for (int i = 0; i < 10; i++)
        pass_ms(1);
    assert_int_equal(stage.endings, SESSIONS);
}

TEST(a_subscribe_waits_on_while_its_links_keep_coming)
{
    start("routes: [{channel: '/rooms/{name}', topic: 'rooms.{name}', links: exact, " OPEN "}]");
    call subscribing;
    subscribe_many(open_session(), "/rooms/", 0, 20, &subscribing);
    for (int i = 0; i < 8; i++) {
        pass_ms(1000);
        bring_link_up();
    }
    pass_ms(999);
    assert_false(subscribing.done);
    pass_ms(1);
    assert_done(subscribing, 503);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(a_long_subscribe_lets_a_short_one_pass),
        STAGED(a_reload_reaches_a_crowd_over_several_turns),
        STAGED(a_crowd_expires_over_several_turns),
        STAGED(so_does_one_without_subscriptions),
        STAGED(a_subscribe_waits_on_while_its_links_keep_coming),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
