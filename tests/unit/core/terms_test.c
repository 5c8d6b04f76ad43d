/* Subscriptions that stand apart from each other, and settle for themselves. */
#include "core/stage.h"

static void subscribe_on(cgw_session *session, const char *name, cgw_terms terms, call *subscribing)
{
    cgw_subscribe *made = cgw_subscribe_new(session, begin(subscribing), false);
    cgw_subscribe_set_terms(made, terms);
    cgw_subscribe_add(made, name);
    cgw_subscribe_run(made);
}

/* Publishes, and returns the tags of what is then waiting, each as a bit. The stage's flush would take it. */
static unsigned tags_after_publish(cgw_session *session, unsigned copies)
{
    call publishing;
    publish(session, "/chat/a", &publishing);
    assert_int_equal(cgw_outbox_count(session, CGW_WAITING), copies);
    unsigned tags = 0;
    for (uint32_t tag; cgw_outbox_count(session, CGW_WAITING); cgw_outbox_skip(session)) {
        assert_string_equal(cgw_outbox_next(session, &tag)->channel, "/chat/a");
        tags |= 1U << tag;
    }
    return tags;
}

TEST(each_tag_has_its_own_copy_and_the_untagged_share_one)
{
    start(CHAT);
    cgw_session *session = open_session();
    call made;
    subscribe_on(session, "/chat/a", (cgw_terms){1}, &made);
    subscribe_on(session, "/chat/a", (cgw_terms){2}, &made);
    subscribe_on(session, "/chat/*", (cgw_terms){3}, &made);
    subscribe(session, "/chat/a", &made);
    subscribe(session, "/chat/**", &made);
    assert_int_equal(tags_after_publish(session, 4), 0xF);
    cgw_unsubscribe_tagged(session, "/chat/a", 2);
    reload("routes: [{channel: /other, " OPEN "}, {channel: /chat/**, " OPEN "}]");
    assert_int_equal(tags_after_publish(session, 3), 0xB);
}

TEST(each_tag_has_its_own_rate_and_counts_in_the_limit)
{
    start("limits: {subscriptions: 2}\nroutes: [{channel: /chat/**, max_rate: 1, " OPEN "}]");
    cgw_session *session = open_session();
    call made;
    for (uint32_t tag = 1; tag <= 3; tag++)
        subscribe_on(session, "/chat/a", (cgw_terms){tag}, &made);
    assert_done(made, 429);
    assert_int_equal(tags_after_publish(session, 2), 0x6);
    assert_int_equal(tags_after_publish(session, 0), 0);
}

TEST(a_queue_learns_each_consumers_terms_as_it_starts_to_flow)
{
    start("routes: [{channel: /jobs, queue: jobs, require_ack: true, " OPEN "}]");
    cgw_session *session = open_session();
    cgw_session_set_listening(session, true);
    call made;
    subscribe_on(session, "/jobs", (cgw_terms){1}, &made);
    assert_done(made, 403);
    for (uint32_t tag = 2; tag <= 3; tag++) {
        subscribe_on(session, "/jobs", (cgw_terms){tag, 10 * tag, true}, &made);
        bring_link_up();
        assert_done(made, 0);
        cgw_terms told = router_gets(CGW_EVENT_PAUSE)->terms;
        assert_true(told.prefetch == 10 * tag && told.settles);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(each_tag_has_its_own_copy_and_the_untagged_share_one),
        STAGED(each_tag_has_its_own_rate_and_counts_in_the_limit),
        STAGED(a_queue_learns_each_consumers_terms_as_it_starts_to_flow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
