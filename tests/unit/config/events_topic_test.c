#include "sample.h"

#define EVENTS BROKER JWT "events: {topic: gw.events}\n"

TEST(the_topic_is_one_name_on_a_known_broker)
{
    assert_fault(BROKER "events: {topic: ^'gw.*'}\n" ROUTE, "no variable or wildcard");
    assert_fault(BROKER "events: {topic: a, broker: ^mian}\n" ROUTE, "the nearest is \"main\"");
    assert_string_equal(must_parse(EVENTS ROUTE)->events.broker->name, "main");
}

TEST(no_route_forges_events_or_reads_them_by_accident)
{
    assert_fault(EVENTS "routes: [^{channel: /a, topic: gw.events, publish: users}]",
                 "publish to events.topic");
    assert_fault(EVENTS "routes: [^{channel: '/a/{x}', topic: 'gw.{x}', subscribe: users}]",
                 "read events.topic");
    assert_fault(EVENTS "routes: [^{channel: /a, topic: '{user}.events', publish: users}]", "events.topic");
    must_parse(EVENTS "routes: [{channel: /a/events}, {channel: '/a/{x}', topic: 'gw.{x}', publish: users}]");
    assert_warning(EVENTS "routes: [^{channel: /a, topic: gw.events, subscribe: users}]", "guard it");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_topic_is_one_name_on_a_known_broker),
        cmocka_unit_test(no_route_forges_events_or_reads_them_by_accident),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
