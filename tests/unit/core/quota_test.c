#include <arpa/inet.h>

#include "ipc/worker_admin.h"
#include "stage.h"

#define ROOMS                                                                        \
    "routes: [{channel: '/rooms/{name}', topic: 'rooms.{name}', links: exact, " OPEN \
    "}, {channel: /chat/**, " OPEN "}]"

#define assert_over(result, key)                  \
    (assert_int_equal((result).status.code, 429), \
     assert_string_equal((result).status.reason, "over limits." key))

/* `user` may be NULL. */
static cgw_result open_from(const char *address, const char *user)
{
    call opening;
    cgw_applicant applicant = {&handler, .tokens = {{cgw_text_of(user)}}};
    assert_int_equal(inet_pton(AF_INET6, address, &applicant.address), 1);
    cgw_session_open(stage.manager, &applicant, begin(&opening));
    if (!opening.done)
        decide(CGW_EVENT_VERIFY, 0, user);
    assert_int_equal(opening.done, 1);
    return opening.result;
}

static cgw_session *admitted(const char *address, const char *user)
{
    cgw_session *session = open_from(address, user).session;
    assert_non_null(session);
    return session;
}

#define assert_refused(address, user, key)            \
    do {                                              \
        cgw_result result = open_from(address, user); \
        assert_over(result, key);                     \
    } while (0)

TEST(an_address_is_one_of_ipv4_or_a_network_of_ipv6)
{
    start("limits: {sessions_per_address: 1}\n" CHAT);
    cgw_session *first = admitted("::ffff:192.0.2.1", NULL);
    assert_refused("::ffff:192.0.2.1", NULL, "sessions_per_address");
    admitted("::ffff:192.0.2.2", NULL);
    admitted("2001:db8:0:1::1", NULL);
    assert_refused("2001:db8:0:1:ffff::2", NULL, "sessions_per_address");
    admitted("2001:db8:0:2::1", NULL);
    cgw_session_end(first, CGW_END_DISCONNECTED);
    admitted("::ffff:192.0.2.1", NULL);
}

TEST(a_user_has_one_share_from_all_addresses_and_a_refusal_takes_nothing)
{
    start(JWT "limits: {sessions_per_user: 1, sessions_per_address: 1, sessions: 4}\n" CHAT);
    cgw_session *first = admitted("::ffff:192.0.2.1", "alice");
    assert_refused("::ffff:192.0.2.2", "alice", "sessions_per_user");
    admitted("::ffff:192.0.2.2", "bob");
    admitted("::ffff:192.0.2.3", NULL);
    admitted("::ffff:192.0.2.4", NULL);
    cgw_session_end(first, CGW_END_DISCONNECTED);
    admitted("::ffff:192.0.2.5", "alice");
}

TEST(handshakes_whose_tokens_are_checked_together_keep_to_the_share)
{
    start(JWT "limits: {sessions_per_address: 1}\n" CHAT);
    call first, second;
    open_with("a", &first);
    open_with("b", &second);
    decide(CGW_EVENT_VERIFY, 0, "alice");
    decide(CGW_EVENT_VERIFY, 0, "bob");
    assert_done(first, 0);
    assert_over(second.result, "sessions_per_address");
}

TEST(leaving_does_not_refill_the_handshakes_of_an_address)
{
    start("limits: {handshake_rate_per_address: 2}\n" CHAT);
    for (int i = 0; i < 2; i++)
        cgw_session_end(admitted("::1", NULL), CGW_END_DISCONNECTED);
    pass_ms(499);
    assert_refused("::1", NULL, "handshake_rate_per_address");
    admitted("::ffff:192.0.2.1", NULL);
    pass_ms(1);
    admitted("::1", NULL);
}

TEST(an_address_that_is_refused_spends_none_of_the_rate_of_all)
{
    start("limits: {sessions_per_address: 1, handshake_rate: 2}\n" CHAT);
    admitted("::1", NULL);
    for (int i = 0; i < 10; i++)
        assert_refused("::1", NULL, "sessions_per_address");
    admitted("::ffff:192.0.2.1", NULL);
}

TEST(nor_does_a_user_who_is_refused)
{
    start(JWT "limits: {sessions_per_user: 1, handshake_rate: 2}\n" CHAT);
    admitted("::1", "alice");
    for (int i = 0; i < 10; i++)
        assert_refused("::1", "alice", "sessions_per_user");
    admitted("::1", "bob");
}

TEST(a_limit_that_a_reload_sets_counts_the_sessions_that_are_there)
{
    start(JWT CHAT);
    admitted("::1", "alice");
    admitted("::1", "alice");
    reload(JWT "limits: {sessions_per_user: 1, sessions_per_address: 2}\n" CHAT);
    assert_int_equal(stage.endings, 0);
    assert_refused("::1", NULL, "sessions_per_address");
    assert_refused("::ffff:192.0.2.1", "alice", "sessions_per_user");
}

TEST(the_sessions_of_a_user_share_one_rate_of_publishes)
{
    start(JWT "limits: {publish_rate_per_user: 2}\n" CHAT);
    cgw_session *sessions[] = {admitted("::1", "alice"), admitted("::1", "alice"), admitted("::1", "bob")};
    call publishing;
    for (size_t i = 0; i < CGW_COUNT(sessions); i++) {
        publish(sessions[i], "/chat/a", &publishing);
        assert_done(publishing, 0);
    }
    publish(sessions[0], "/chat/a", &publishing);
    assert_over(publishing.result, "publish_rate_per_user");
    pass_ms(500);
    publish(sessions[0], "/chat/a", &publishing);
    assert_done(publishing, 0);
}

TEST(the_rate_of_subscribing_counts_channels)
{
    start("limits: {subscribe_rate: 10}\n" CHAT);
    cgw_session *session = open_session();
    call subscribing;
    subscribe_many(session, "/chat/", 0, 11, &subscribing);
    assert_over(subscribing.result, "subscribe_rate");
    subscribe_many(session, "/chat/", 0, 10, &subscribing);
    assert_done(subscribing, 0);
    subscribe(session, "/chat/more", &subscribing);
    assert_over(subscribing.result, "subscribe_rate");
    pass_ms(100);
    subscribe(session, "/chat/more", &subscribing);
    assert_done(subscribing, 0);
}

TEST(links_count_while_they_are_awaited_and_a_refusal_opens_none)
{
    start("limits: {links_per_session: 2}\n" ROOMS);
    cgw_session *session = open_session();
    call first, second, third;
    subscribe_many(session, "/rooms/", 0, 3, &third);
    assert_over(third.result, "links_per_session");
    assert_false(has_events());
    subscribe(session, "/rooms/a", &first);
    bring_link_up();
    subscribe(session, "/rooms/b", &second);
    subscribe(session, "/rooms/c", &third);
    assert_over(third.result, "links_per_session");
    bring_link_up();
    assert_done(second, 0);

    subscribe(session, "/rooms/a", &first);
    assert_done(first, 0);
    subscribe(session, "/chat/a", &first);
    assert_done(first, 0);
    cgw_unsubscribe(session, "/rooms/a");
    router_gets(CGW_EVENT_UNSUBSCRIBE);
    subscribe(session, "/rooms/c", &third);
    bring_link_up();
    assert_done(third, 0);
}

TEST(subscriptions_stay_within_their_memory_and_give_it_back)
{
    start("limits: {total_subscribed: 16KB}\n" CHAT);
    cgw_session *greedy = open_session(), *other = open_session();
    call subscribing;
    int count = 0;
    do
        subscribe_many(greedy, "/chat/", count++, 1, &subscribing);
    while (!subscribing.result.status.code);
    assert_over(subscribing.result, "total_subscribed");
    assert_in_range(stage.ipc->subscribed_bytes, 15 << 10, 16 << 10);
    subscribe(greedy, "/chat/0", &subscribing);
    assert_done(subscribing, 0);
    subscribe(other, "/chat/longer", &subscribing);
    assert_over(subscribing.result, "total_subscribed");
    cgw_session_end(greedy, CGW_END_DISCONNECTED);
    assert_int_equal(stage.ipc->subscribed_bytes, 0);
    subscribe(other, "/chat/longer", &subscribing);
    assert_done(subscribing, 0);
}

TEST(a_crowd_that_shares_small_messages_stays_within_total_queued)
{
    start("limits: {total_queued: 256KB, publish_rate: 0}\n" CHAT);
    call made;
    for (int i = 0; i < 100; i++)
        subscribe(open_session(), "/chat/a", &made);
    cgw_session *writer = open_session();
    for (int i = 0; i < 256; i++) /* 4 KB of each session's ring */
        publish(writer, "/chat/a", &made);
    pass_ms(0);
    assert_in_range(stage.endings, 36, 60);
    assert_int_equal(stage.end_reason, CGW_END_TOTAL_QUEUED);
}

TEST(what_max_rate_holds_back_stays_within_total_queued)
{
    start("limits: {total_queued: 256KB, publish_rate: 0}\n"
          "routes: [{channel: /prices/**, max_rate: 1, " OPEN "}, {channel: /news, " OPEN "}]");
    call made;
    cgw_session *bystander = open_session();
    subscribe(bystander, "/news", &made);
    publish(bystander, "/news", &made);
    cgw_session *crowd[100];
    for (size_t i = 0; i < CGW_COUNT(crowd); i++)
        subscribe(crowd[i] = open_session(), "/prices/**", &made);
    for (int i = 0; i <= 200; i++) { /* the first comes twice, so all but one wait for the next second */
        CGW_AUTO_FREE char *channel = cgw_format("/prices/%d", i ? i - 1 : 0);
        publish(bystander, channel, &made);
    }
    assert_int_equal(cgw_outbox_count(crowd[0], CGW_WAITING), 1);
    pass_ms(0);
    assert_in_range(stage.endings, 80, 95);
    assert_int_equal(stage.end_reason, CGW_END_TOTAL_QUEUED);
    assert_int_equal(cgw_outbox_count(bystander, CGW_WAITING), 1);
}

TEST(little_is_remembered_of_an_ended_session_with_long_names)
{
    start(CHAT);
    CGW_AUTO_FREE char *prefix = cgw_format("/chat/%01000d", 0);
    call made;
    cgw_session *session = open_session();
    subscribe_many(session, prefix, 0, 100, &made);
    assert_done(made, 0);
    cgw_session_end(session, CGW_END_DISCONNECTED);
    tell(CGW_NEW_ADMIN_EVENT(CGW_EVENT_INSPECT, 1, cgw_strdup("")));
    cgw_admin_event *report = (void *)cgw_mailbox_take_all(stage.ipc->admin);
    assert_non_null(strstr(report->text, prefix));
    assert_in_range(strlen(report->text), 0, 5 << 10);
    cgw_event_free(&report->head);
}

static void publish_from(const char *address, const char *token, call *publishing)
{
    struct in6_addr from;
    assert_int_equal(inet_pton(AF_INET6, address, &from), 1);
    cgw_publish_sessionless(stage.manager, &from, &(cgw_tokens){{cgw_text_of(token)}},
                            &(cgw_publication){"/jobs", CGW_TEXT("1")}, begin(publishing));
}

TEST(an_address_without_a_session_has_one_sessions_room_for_publishes)
{
    start("limits: {queue_size: 64B, message_size: 64B}\n" JOBS);
    call first, second, other;
    publish_from("::1", NULL, &first);
    publish_from("::1", NULL, &second);
    assert_done(second, 429);
    publish_from("::ffff:192.0.2.1", NULL, &other);
    assert_int_equal(other.forwarded, 1);
    tell(CGW_NEW_ROUTER_EVENT(CGW_EVENT_OUTCOME, .id = router_gets(CGW_EVENT_PUBLISH)->id));
    publish_from("::1", NULL, &second);
    assert_int_equal(second.forwarded, 1);
    cgw_completion_cancel(&second.completion);
    cgw_completion_cancel(&other.completion);
}

TEST(only_a_refused_token_without_a_session_counts_as_a_handshake)
{
    start(JWT "limits: {handshake_rate_per_address: 1}\n" CHAT);
    call publishing;
    const int answers[] = {0, 0, 401};
    for (size_t i = 0; i < CGW_COUNT(answers); i++) {
        publish_from("::1", "token", &publishing);
        decide(CGW_EVENT_VERIFY, answers[i], answers[i] ? NULL : "alice");
    }
    publish_from("::1", "token", &publishing);
    assert_over(publishing.result, "handshake_rate_per_address");
    assert_false(has_events());
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(an_address_is_one_of_ipv4_or_a_network_of_ipv6),
        STAGED(a_user_has_one_share_from_all_addresses_and_a_refusal_takes_nothing),
        STAGED(handshakes_whose_tokens_are_checked_together_keep_to_the_share),
        STAGED(leaving_does_not_refill_the_handshakes_of_an_address),
        STAGED(an_address_that_is_refused_spends_none_of_the_rate_of_all),
        STAGED(nor_does_a_user_who_is_refused),
        STAGED(a_limit_that_a_reload_sets_counts_the_sessions_that_are_there),
        STAGED(the_sessions_of_a_user_share_one_rate_of_publishes),
        STAGED(the_rate_of_subscribing_counts_channels),
        STAGED(links_count_while_they_are_awaited_and_a_refusal_opens_none),
        STAGED(subscriptions_stay_within_their_memory_and_give_it_back),
        STAGED(a_crowd_that_shares_small_messages_stays_within_total_queued),
        STAGED(what_max_rate_holds_back_stays_within_total_queued),
        STAGED(little_is_remembered_of_an_ended_session_with_long_names),
        STAGED(an_address_without_a_session_has_one_sessions_room_for_publishes),
        STAGED(only_a_refused_token_without_a_session_counts_as_a_handshake),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
