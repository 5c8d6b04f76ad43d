#include "broker/amqp10/loop.h"

#include "unit.h"

TEST(waits_double_up_to_three_seconds_and_differ)
{
    cgw_backoff backoff = {0};
    for (int64_t ceiling = 100; ceiling < 3000; ceiling *= 2)
        assert_in_range(cgw_backoff_next(&backoff, 1), ceiling / 2, ceiling);
    int64_t first = cgw_backoff_next(&backoff, 1);
    bool differ = false;
    for (int i = 0; i < 20; i++) {
        int64_t wait_ms = cgw_backoff_next(&backoff, 1);
        assert_in_range(wait_ms, 1500, 3000);
        differ = differ || wait_ms != first;
    }
    assert_true(differ);
}

TEST(only_working_for_a_while_starts_the_waits_afresh)
{
    cgw_backoff flapping = {.ceiling_ms = 3000, .worked_since_ms = 1000}, steady = flapping;
    assert_in_range(cgw_backoff_next(&flapping, 3999), 1500, 3000);
    assert_in_range(cgw_backoff_next(&steady, 4000), 50, 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(waits_double_up_to_three_seconds_and_differ),
        cmocka_unit_test(only_working_for_a_while_starts_the_waits_afresh),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
