#include "base/trim.h"

#include "unit.h"

enum { MB = 1 << 20 };

static bool settles_at(cgw_trim *trim, int64_t megabytes, int64_t now_ms)
{
    assert_false(cgw_trim_if_fallen(trim, megabytes * MB, now_ms));
    return cgw_trim_if_fallen(trim, megabytes * MB, now_ms + 500);
}

TEST(it_trims_once_after_a_large_fall_has_ended_and_then_rests)
{
    cgw_trim trim = {0};
    assert_false(settles_at(&trim, 400, 0));
    assert_false(settles_at(&trim, 301, 1000));
    assert_true(settles_at(&trim, 300, 2000));
    assert_false(settles_at(&trim, 3, 3000));
    assert_true(cgw_trim_if_fallen(&trim, 3 * MB, 8000));
    assert_false(settles_at(&trim, 0, 20000));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_trims_once_after_a_large_fall_has_ended_and_then_rests)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
