#include "ipc/audit.h"

#include <jansson.h>

#include "base/stats.h"
#include "ipc/own_message.h"
#include "unit.h"

enum { NAME_BYTES = 1 << 20 };

/* Records large events until one is dropped. Returns how many were queued. */
static int64_t flood(cgw_audit *audit, cgw_audit_kind kind)
{
    CGW_AUTO_FREE char *name = memset(cgw_alloc(NAME_BYTES + 1), 'x', NAME_BYTES);
    int64_t queued = -1;
    for (int64_t dropped = cgw_stats.events_dropped; cgw_stats.events_dropped == dropped; queued++) {
        assert_true(queued * NAME_BYTES <= CGW_EVENTS_WAITING_MAX);
        cgw_audit_record(audit, CGW_TO_EVENTS_TOPIC, 0, &(cgw_audit_event){kind, .user = name});
    }
    return queued;
}

/* Empties the mailbox, as the broker would. */
static int64_t last_sequence(cgw_mailbox *topic)
{
    int64_t sequence = 0;
    CGW_MAILBOX_EACH (event, topic) {
        if (!event_rest) {
            json_t *last = json_loads(((cgw_own_message *)event)->json, 0, NULL);
            sequence = json_integer_value(json_object_get(last, "sequence"));
            json_decref(last);
        }
        cgw_event_free(event);
    }
    return sequence;
}

TEST(refusals_leave_room_for_other_events_and_a_lost_one_leaves_a_hole_in_the_sequence)
{
    cgw_mailbox *topic = cgw_mailbox_new();
    cgw_audit *audit = cgw_audit_new(topic);
    int64_t refusals = flood(audit, CGW_AUDIT_REFUSED), starts = flood(audit, CGW_AUDIT_STARTED);
    assert_int_equal(refusals, CGW_EVENTS_WAITING_MAX / 2 / NAME_BYTES);
    assert_int_equal(starts, refusals);
    assert_int_equal(cgw_stats.events_dropped, 2);
    assert_int_equal(last_sequence(topic), refusals + starts);

    cgw_audit_record(audit, CGW_TO_EVENTS_TOPIC, 0, &(cgw_audit_event){CGW_AUDIT_ENDED});
    assert_int_equal(last_sequence(topic), refusals + starts + 2);
    cgw_audit_free(audit);
    cgw_mailbox_free(topic);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(refusals_leave_room_for_other_events_and_a_lost_one_leaves_a_hole_in_the_sequence)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
