#include "base/turn.h"

#include "unit.h"

static void assert_stuck(int64_t now_ms, const char *expected)
{
    CGW_AUTO_BUF(text);
    assert_int_equal(cgw_turn_describe_stuck(now_ms, &text), *expected != '\0');
    assert_string_equal(cgw_buf_string(&text), expected);
}

TEST(a_loop_is_stuck_in_a_long_turn_or_an_overdue_wait)
{
    cgw_turn_begin("test", 1000);
    assert_stuck(1000 + CGW_STUCK_MS - 1, "");
    assert_stuck(1000 + CGW_STUCK_MS, "the test thread has been stuck for 10 s");

    cgw_turn_end(20000, 500);
    assert_stuck(20500 + CGW_STUCK_MS - 1, "");
    assert_stuck(20500 + CGW_STUCK_MS, "the test thread has been stuck for 10 s");

    cgw_turn_begin("test", 20400);
    cgw_turn_end(20400, CGW_TURN_NO_LIMIT);
    assert_stuck(900000, "");
}

TEST(the_longest_lag_is_kept_for_half_a_minute_and_gone_after_one)
{
    cgw_turn_begin("test", 929000);
    cgw_turn_end(929700, CGW_TURN_NO_LIMIT);
    cgw_turn_begin("test", 931000);
    cgw_turn_end(931005, CGW_TURN_NO_LIMIT);
    assert_int_equal(cgw_turn_lag(0, 959700).current_ms, 0);
    assert_int_equal(cgw_turn_lag(0, 959700).longest_ms, 700);
    assert_int_equal(cgw_turn_lag(0, 989700).longest_ms, 5);
    assert_int_equal(cgw_turn_lag(0, 991005).longest_ms, 0);
    assert_null(cgw_turn_lag(1, 991005).thread);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loop_is_stuck_in_a_long_turn_or_an_overdue_wait),
        cmocka_unit_test(the_longest_lag_is_kept_for_half_a_minute_and_gone_after_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
