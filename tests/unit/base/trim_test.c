#include "base/trim.h"

#include "unit.h"

enum { MB = 1 << 20 };

static bool trims(cgw_trim *trim, int64_t megabytes, int64_t now_ms)
{
    return cgw_trim_if_fallen(trim, megabytes * MB, now_ms);
}

TEST(it_trims_once_after_a_large_fall_has_ended_and_lasted)
{
    cgw_trim trim = {0};
    assert_false(trims(&trim, 400, 0) || trims(&trim, 301, 1000) || trims(&trim, 301, 10000));
    assert_false(trims(&trim, 300, 11000) || trims(&trim, 300, 14999));
    assert_true(trims(&trim, 300, 15000));
    assert_false(trims(&trim, 100, 16000) || trims(&trim, 3, 21000));
    assert_true(trims(&trim, 3, 22000));
    assert_false(trims(&trim, 0, 30000) || trims(&trim, 0, 40000));
}

TEST(it_does_not_trim_for_a_crowd_that_comes_straight_back)
{
    cgw_trim trim = {0};
    for (int64_t ms = 0; ms < 30000; ms += 10000)
        assert_false(trims(&trim, 400, ms) || trims(&trim, 10, ms + 1000) || trims(&trim, 200, ms + 3000));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_trims_once_after_a_large_fall_has_ended_and_lasted),
        cmocka_unit_test(it_does_not_trim_for_a_crowd_that_comes_straight_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
