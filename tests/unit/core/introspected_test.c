/* When a session's opaque token is checked again. */
#include "stage.h"

TEST(a_check_that_failed_is_tried_again_well_before_the_next_is_due)
{
    start("auth: {introspection: {url: 'http://127.0.0.1', interval: 1h}}\nsession: {expiry: 1m}\n" CHAT);
    call opening;
    open_with("opaque", &opening);
    const cgw_auth_event *question = next_event(CGW_AUTH_EVENT);
    cgw_identity *identity = cgw_identity_new("alice", CGW_TEXT("{}"), 0, 0);
    identity->recheck_ms = stage.now.ms + 1000;
    tell(CGW_NEW_AUTH_EVENT(CGW_EVENT_DECISION, .id = question->id, .identity = identity));
    assert_done(opening, 0);

    pass_ms(1000);
    decide(CGW_EVENT_VERIFY, 503, NULL);
    pass_ms(9000);
    assert_false(has_events());
    pass_ms(1000);
    decide(CGW_EVENT_VERIFY, 401, NULL);
    assert_int_equal(stage.end_reason, CGW_END_REVOKED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(a_check_that_failed_is_tried_again_well_before_the_next_is_due),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
