/* Membership, presence, revocations and questions: cluster/, through the router. */
#include "base/json.h"
#include "base/timer.h"
#include "router/fleet_stage.h"

#define NOTICE(event, more) "{\"event\":\"" event "\",\"channel\":\"/r\"," more "}"
#define JOINED(user) NOTICE("joined", "\"user\":\"" user "\"")
#define LEFT(user) NOTICE("left", "\"user\":\"" user "\"")
#define HEAD(format, sequence)                                                       \
    "{\"cometgw\":" #format ",\"from\":\"00000000000000f0\",\"sequence\":" #sequence \
    ",\"instance\":\"new\","                                                         \
    "\"version\":\"9.0\",\"state\":\"ready\",\"novel\":[1]}\n"

static gateway *a, *b;

static void join(gateway *at, const char *user)
{
    change_presence(at, CGW_PRESENCE_JOIN, "/r", user);
}

static void leave(gateway *at, const char *user)
{
    change_presence(at, CGW_PRESENCE_LEAVE, "/r", user);
}

static const char *after_ms(gateway *at, int64_t ms)
{
    run_ms(ms);
    return take(&at->heard);
}

static const char *members_at(gateway *at)
{
    take(&at->heard);
    change_presence(at, CGW_PRESENCE_WATCH, "/r", NULL);
    return after_ms(at, 500);
}

/* `a` watches /r. */
static void launch_two(void)
{
    a = launch(0, "");
    b = launch(1, "");
    run_ms(2000);
    assert_string_equal(members_at(a), NOTICE("members", "\"users\":[],\"anonymous\":0"));
}

static const char *ask(gateway *at, enum cgw_fleet_kind kind, const char *subject)
{
    free(at->answer);
    at->answer = NULL;
    cgw_router_read(at->router, CGW_NEW_FLEET_EVENT(kind, 1, cgw_strdup(subject)));
    for (int waited_ms = 0; !at->answer && waited_ms <= CGW_FLEET_WAIT_MS + 20; waited_ms += 10)
        run_ms(10);
    assert_non_null(cgw_json_validate(cgw_text_of(at->answer)).at);
    return at->answer;
}

static void revoke_user(gateway *at, const char *user, int64_t time_ms, bool is_lifted)
{
    cgw_revocation *revocation = cgw_revocation_new(
        (cgw_revocation){.value = user, .time_ms = time_ms, .expires_ms = CGW_NEVER, .is_lifted = is_lifted});
    cgw_shared_revocations shared = {0};
    cgw_shared_revocations_add(&shared, revocation);
    cgw_router_read(at->router, CGW_NEW_SHARED_REVOCATIONS(shared.at, shared.count));
    cgw_revocation_unref(revocation);
}

TEST(a_user_counts_once_over_tabs_and_gateways)
{
    launch_two();
    join(b, "bob");
    join(b, "bob");
    assert_string_equal(after_ms(a, 500), JOINED("bob"));
    join(a, "bob");
    leave(b, "bob");
    leave(b, "bob");
    assert_string_equal(after_ms(a, 30000), "");
    leave(a, "bob");
    assert_string_equal(after_ms(a, 500), LEFT("bob"));
    join(a, NULL);
    join(b, NULL);
    join(b, NULL);
    assert_string_equal(after_ms(a, 500),
                        NOTICE("anonymous", "\"anonymous\":1") " " NOTICE("anonymous", "\"anonymous\":3"));
}

TEST(the_users_of_a_dead_gateway_leave_and_it_is_listed_until_it_is_back)
{
    launch_two();
    join(b, "bob");
    after_ms(a, 500);
    shut_down(b, false);
    assert_string_equal(after_ms(a, 2500), "");
    assert_string_equal(after_ms(a, 3000), LEFT("bob"));
    assert_non_null(strstr(ask(a, CGW_FLEET_LIST, NULL), "\"state\":\"gone\""));
    assert_string_equal(ask(a, CGW_FLEET_INSPECT, "1"),
                        "{\"connected\":true,\"silent\":[\"gw1\"],\"answers\":[]}");
    launch(1, "");
    run_ms(1000);
    assert_null(strstr(ask(a, CGW_FLEET_LIST, NULL), "gone"));
}

TEST(a_drained_user_who_arrives_elsewhere_never_leaves)
{
    launch_two();
    join(b, "moves");
    join(b, "stops");
    after_ms(a, 500);
    change_presence(b, CGW_PRESENCE_MOVE, "/r", "moves");
    run_ms(1000);
    shut_down(b, true);
    run_ms(1000);
    join(a, "moves");
    assert_string_equal(after_ms(a, 3000), LEFT("stops"));
    assert_null(strstr(ask(a, CGW_FLEET_LIST, NULL), "gw1"));
}

TEST(a_short_outage_changes_nothing_and_in_a_long_one_a_gateway_is_alone)
{
    launch_two();
    join(b, "bob");
    after_ms(a, 500);
    cut(a);
    cut(b);
    run_ms(10000);
    mend(a);
    run_ms(2000);
    mend(b);
    assert_string_equal(after_ms(a, 10000), "");
    cut(a);
    join(a, "alice");
    assert_string_equal(after_ms(a, 21000), JOINED("alice") " " LEFT("bob"));
    mend(a);
    assert_string_equal(after_ms(a, 2000), JOINED("bob"));
}

TEST(lost_frames_are_made_good)
{
    launch_two();
    join(b, "bob");
    after_ms(a, 500);
    a->frames_to_lose = 3;
    leave(b, "bob");
    join(b, "carol");
    revoke_user(b, "mallory", 1, false);
    assert_string_equal(after_ms(a, 4000), JOINED("carol") " " LEFT("bob"));
    assert_string_equal(take(&a->revoked), "mallory");
}

TEST(a_crowd_reaches_a_later_gateway_in_bounded_frames_and_a_bounded_notice)
{
    a = launch(0, "");
    for (int i = 0; i < 5000; i++) {
        CGW_AUTO_FREE char *user = cgw_format("%097d", i);
        join(a, user);
    }
    run_ms(2000);
    b = launch(1, "");
    run_ms(2000);
    cgw_text notice = cgw_text_of(members_at(b)), user;
    int64_t count = 0;
    assert_true(cgw_json_integer(cgw_json_member(notice, "unlisted"), &count));
    for (cgw_json_walk walk = {cgw_json_member(notice, "users")}; cgw_json_next_element(&walk, &user);)
        count++;
    assert_int_equal(count, 5000);
    assert_in_range(notice.len, 1, 257 << 10);
    assert_in_range(fleet.largest_frame, 1, 64 << 10);
    shut_down(a, false);
    assert_string_equal(after_ms(b, 6000), NOTICE("members", "\"users\":[],\"anonymous\":0"));
}

TEST(revocations_reach_every_gateway_once_and_the_later_one_wins)
{
    launch_two();
    revoke_user(a, "alice", 5, false);
    assert_non_null(strstr(ask(a, CGW_FLEET_CONFIRM, NULL), "\"silent\":[]"));
    assert_string_equal(take(&b->revoked), "alice");
    revoke_user(b, "alice", 5, false); /* the keeper tells of what it has merged */

    cut(b);
    revoke_user(b, "alice", 7, true);
    revoke_user(a, "alice", 6, false);
    assert_non_null(strstr(ask(a, CGW_FLEET_CONFIRM, NULL), "\"silent\":[\"gw1\"]"));
    mend(b);
    run_ms(3000);
    assert_string_equal(take(&a->revoked), "-alice");
    assert_string_equal(take(&b->revoked), "");

    gateway *later = launch(2, "");
    assert_true(cgw_stats.warming);
    while (cgw_stats.warming)
        run_ms(10);
    assert_string_equal(take(&later->revoked), "-alice");
}

TEST(a_revocation_outlives_the_gateway_that_told_only_some)
{
    launch_two();
    gateway *third = launch(2, "");
    run_ms(2000);
    a->frames_to_lose = 2;
    revoke_user(third, "alice", 1, false);
    run_ms(300);
    shut_down(third, false);
    assert_string_equal(take(&a->revoked), "");
    run_ms(20000);
    assert_string_equal(take(&a->revoked), "alice");
}

TEST(a_revocation_that_does_not_fit_is_not_confirmed_and_comes_when_there_is_room)
{
    launch_two();
    set_limits(b, "revocations: 1");
    revoke_user(a, "alice", 1, false);
    revoke_user(a, "bob", 1, false);
    assert_non_null(strstr(ask(a, CGW_FLEET_CONFIRM, NULL), "\"silent\":[]"));
    revoke_user(a, "carol", 1, false);
    assert_non_null(strstr(ask(a, CGW_FLEET_CONFIRM, NULL), "\"silent\":[\"gw1\"]"));
    run_ms(20000);
    assert_non_null(strstr(ask(a, CGW_FLEET_CONFIRM, NULL), "\"silent\":[\"gw1\"]"));
    assert_string_equal(take(&b->revoked), "alice bob");
    set_limits(b, "revocations: 9");
    run_ms(1000);
    assert_string_equal(take(&b->revoked), "carol");
    assert_non_null(strstr(ask(a, CGW_FLEET_CONFIRM, NULL), "\"silent\":[]"));
}

TEST(members_that_did_not_fit_come_when_there_is_room)
{
    enum { CROWD = 4000 };
    launch_two();
    set_limits(a, "total_subscribed: 1MB");
    for (int i = 0; i < CROWD; i++) {
        CGW_AUTO_FREE char *user = cgw_format("%d", i);
        change_presence(b, CGW_PRESENCE_JOIN, "/crowd", user);
    }
    join(b, "bob");
    run_ms(1000);
    fleet.frames = 0;
    assert_string_equal(after_ms(a, 10000), "");
    assert_in_range(fleet.frames, 1, 22); /* only beats */
    set_limits(a, "total_subscribed: 2MB");
    assert_string_equal(after_ms(a, 2000), JOINED("bob"));
}

TEST(a_long_answer_comes_in_parts_and_one_with_a_hole_is_not_passed_on)
{
    launch_two();
    assert_string_equal(
        ask(a, CGW_FLEET_INSPECT, "2"),
        "{\"connected\":true,\"silent\":[],\"answers\":[{\"instance\":\"gw1\",\"reports\":[\"00\"]}]}");
    assert_in_range(strlen(ask(a, CGW_FLEET_INSPECT, "200000")), 200000, 200100);
    assert_in_range(fleet.largest_frame, 1, 64 << 10);
    a->frames_to_lose = 3;
    assert_non_null(strstr(ask(a, CGW_FLEET_INSPECT, "200000"), "\"silent\":[\"gw1\"],\"answers\":[]"));
}

TEST(a_newer_release_is_understood_as_far_as_its_format_allows)
{
    launch_two();
    inject("not a frame");
    inject(HEAD(1, 1) "{\"type\":\"novel\"}\n\tattached\n"
                      "{\"type\":\"member\",\"room\":\"/r\",\"user\":\"bob\",\"count\":1,\"novel\":1}\n"
                      "{\"type\":\"member\",\"room\":\"/r\",\"user\":{\"novel\":1},\"count\":1}\n"
                      "{\"type\":\"member\",\"room\":\"/r\\\"\",\"user\":\"eve\",\"count\":1}\n");
    assert_string_equal(after_ms(a, 100), JOINED("bob"));
    inject(HEAD(2, 2) "{\"type\":\"member\",\"room\":\"/r\",\"user\":\"carol\",\"count\":1}\n");
    assert_string_equal(after_ms(a, 100), "");
    assert_non_null(strstr(ask(a, CGW_FLEET_LIST, NULL),
                           "\"version\":\"9.0\",\"digest\":\"0000000000000000\",\"state\":\"incompatible\""));
}

TEST(ten_busy_gateways_send_about_fifty_frames_a_second)
{
    for (size_t i = 0; i < 10; i++)
        launch(i, "");
    run_ms(2000);
    fleet.frames = 0;
    for (int tick = 0; tick < 200; tick++) {
        for (size_t i = 0; i < 10; i++)
            join(&fleet.gateways[i], NULL);
        run_ms(10);
    }
    assert_in_range(fleet.frames, 80, 120);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FLEET_TEST(a_user_counts_once_over_tabs_and_gateways),
        FLEET_TEST(the_users_of_a_dead_gateway_leave_and_it_is_listed_until_it_is_back),
        FLEET_TEST(a_drained_user_who_arrives_elsewhere_never_leaves),
        FLEET_TEST(a_short_outage_changes_nothing_and_in_a_long_one_a_gateway_is_alone),
        FLEET_TEST(lost_frames_are_made_good),
        FLEET_TEST(a_crowd_reaches_a_later_gateway_in_bounded_frames_and_a_bounded_notice),
        FLEET_TEST(revocations_reach_every_gateway_once_and_the_later_one_wins),
        FLEET_TEST(a_revocation_outlives_the_gateway_that_told_only_some),
        FLEET_TEST(a_revocation_that_does_not_fit_is_not_confirmed_and_comes_when_there_is_room),
        FLEET_TEST(members_that_did_not_fit_come_when_there_is_room),
        FLEET_TEST(a_long_answer_comes_in_parts_and_one_with_a_hole_is_not_passed_on),
        FLEET_TEST(a_newer_release_is_understood_as_far_as_its_format_allows),
        FLEET_TEST(ten_busy_gateways_send_about_fifty_frames_a_second),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
