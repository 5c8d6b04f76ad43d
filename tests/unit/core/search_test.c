/* An operator's search of a crowd: it takes turns with other work, and outlives the sessions that it found.
 */
#include <jansson.h>

#include "core/manager_state.h"
#include "stage.h"

enum { CROWD = 3 * CGW_TURN_WORK };

static cgw_session *crowd[CROWD];

static void gather(int count)
{
    start("limits: {sessions: 0, handshake_rate: 0}\n" CHAT);
    for (int i = 0; i < count; i++) {
        crowd[i] = open_session();
        pass_ms(i < 4 || i == count - 2); /* so that the first and the last began at times of their own */
    }
}

static void ask(const char *search)
{
    tell(CGW_NEW_ADMIN_EVENT(CGW_EVENT_INSPECT, 1, cgw_strdup(search)));
}

/* NULL if no report has come. */
static json_t *take_report(void)
{
    cgw_admin_event *event = (void *)cgw_mailbox_take_all(stage.ipc->admin);
    if (!event)
        return NULL;
    assert_null(event->head.next);
    json_t *report = json_loads(event->text, JSON_DECODE_ANY, NULL);
    assert_non_null(report);
    cgw_event_free(&event->head);
    return report;
}

static json_t *await_report(int *turns)
{
    json_t *report;
    for (*turns = 0; !(report = take_report()); ++*turns) {
        assert_true(cgw_session_manager_due_ms(stage.manager) <= stage.now.ms);
        pass_ms(0);
    }
    return report;
}

static json_int_t began_ms_at(const json_t *report, size_t place)
{
    const json_t *session = json_array_get(json_object_get(report, "sessions"), place);
    return json_integer_value(json_object_get(session, "began_ms"));
}

TEST(a_search_of_a_crowd_takes_turns_and_survives_those_who_leave)
{
    gather(CROWD);
    int turns;
    ask("{\"sort\":\"-began\",\"limit\":\"1\"}");
    json_t *report = await_report(&turns);
    assert_in_range(turns, 2, 4);
    assert_int_equal(json_integer_value(json_object_get(report, "matched")), CROWD);
    assert_int_equal(began_ms_at(report, 0), stage.now.wall_ms);
    json_int_t first_ms = began_ms_at(report, 0) - 5;
    json_decref(report);

    ask("{\"limit\":\"2\"}");
    cgw_session_end(crowd[0], CGW_END_DISCONNECTED);
    for (int i = CGW_TURN_WORK - 10; i < CGW_TURN_WORK + 10; i++) /* the search stands among these */
        cgw_session_end(crowd[i], CGW_END_DISCONNECTED);
    report = await_report(&turns);
    assert_int_equal(began_ms_at(report, 0), first_ms);
    assert_int_equal(began_ms_at(report, 1), first_ms + 1);
    assert_int_equal(json_array_size(json_object_get(report, "ended")), 0);
    json_decref(report);

    ask("{}"); /* these two are under way when the worker stops */
    ask("{}");
    assert_null(take_report());
}

TEST(a_search_that_cannot_be_read_is_not_answered_as_another)
{
    gather(1);
    ask("{\"sort\":\"height\",\"user\":\"a\"}");
    const json_t *report = take_report();
    assert_true(json_is_null(report));
}

static void assert_masked(const json_t *report, const char *list)
{
    const json_t *session = json_array_get(json_object_get(report, list), 0);
    CGW_AUTO_FREE char *expected =
        cgw_format("/chat/{%s}/{session}", json_string_value(json_object_get(session, "handle")));
    assert_string_equal(json_string_value(json_array_get(json_object_get(session, "subscriptions"), 0)),
                        expected);
}

TEST(a_report_holds_no_session_id_even_if_a_channel_is_named_after_one)
{
    gather(2);
    CGW_AUTO_FREE char *name = cgw_format("/chat/%s/%s", cgw_session_id(crowd[0]), cgw_session_id(crowd[1]));
    call subscribing;
    subscribe(crowd[0], name, &subscribing);
    assert_done(subscribing, 0);
    int turns;
    ask("{}");
    json_t *report = await_report(&turns);
    assert_masked(report, "sessions");
    json_decref(report);

    cgw_session_end(crowd[0], CGW_END_DISCONNECTED);
    ask("{}");
    report = await_report(&turns);
    assert_masked(report, "ended");
    json_decref(report);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(a_search_of_a_crowd_takes_turns_and_survives_those_who_leave),
        STAGED(a_search_that_cannot_be_read_is_not_answered_as_another),
        STAGED(a_report_holds_no_session_id_even_if_a_channel_is_named_after_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
