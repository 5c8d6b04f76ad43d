#include "core/resend.h"

#include "unit.h"

TEST(only_the_newest_publishes_are_remembered)
{
    cgw_resends resends = {0};
    for (uint64_t digest = 1; digest <= CGW_RESEND_COUNT + 1; digest++)
        cgw_resends_add(&resends, (cgw_sent){.digest = digest});
    assert_null(cgw_resends_find(&resends, 1, 0));
    for (uint64_t digest = 2; digest <= CGW_RESEND_COUNT + 1; digest++)
        assert_non_null(cgw_resends_find(&resends, digest, 0));
    cgw_resends_free(&resends);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_the_newest_publishes_are_remembered)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
