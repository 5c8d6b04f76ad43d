#include <stdio.h>

#include "history/latest.h"
#include "unit.h"

static void put(cgw_latest *latest, uint64_t sequence, size_t claimed_bytes)
{
    char channel[32];
    snprintf(channel, sizeof channel, "/%d", (int)sequence);
    cgw_message *message =
        cgw_message_new(&(cgw_draft){channel, CGW_TEXT("{}"), .cursor = &(cgw_cursor){.sequence = sequence}});
    message->size = claimed_bytes;
    cgw_latest_put(latest, message);
    cgw_message_unref(message);
}

TEST(one_channel_too_many_evicts_the_quietest)
{
    cgw_latest latest = {0};
    for (uint64_t sequence = 1; sequence <= CGW_LATEST_COUNT_MAX; sequence++)
        put(&latest, sequence, 2);
    assert_non_null(cgw_latest_find(&latest, "/1", NULL));
    put(&latest, CGW_LATEST_COUNT_MAX + 1, 2);
    assert_null(cgw_latest_find(&latest, "/1", NULL));
    assert_int_equal(cgw_latest_after(&latest, 0)->sequence, 2);
    cgw_latest_clear(&latest);
}

TEST(one_byte_too_many_evicts_the_quietest)
{
    cgw_latest latest = {0};
    put(&latest, 1, CGW_LATEST_BYTES_MAX - 1);
    put(&latest, 2, 1);
    assert_int_equal(cgw_latest_after(&latest, 0)->sequence, 1);
    put(&latest, 3, 1);
    assert_int_equal(cgw_latest_after(&latest, 0)->sequence, 2);
    cgw_latest_clear(&latest);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_channel_too_many_evicts_the_quietest),
        cmocka_unit_test(one_byte_too_many_evicts_the_quietest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
