#include "broker/amqp10/round_robin.h"

#include "unit.h"

static cgw_round_robin queue;
static cgw_round_robin_entry entries[26];

/* An entry's name is a letter. */
static void add(const char *names, uint64_t route, uint64_t session)
{
    for (; *names; names++)
        cgw_round_robin_add(&queue, &entries[*names - 'a'], (cgw_round_robin_keys){{0, route, 0, session}});
}

static const char *shift(size_t most)
{
    static char names[CGW_COUNT(entries) + 1];
    size_t count = 0;
    for (cgw_round_robin_entry *next; count < most && (next = cgw_round_robin_shift(&queue));)
        names[count++] = (char)('a' + (next - entries));
    names[count] = '\0';
    return names;
}

static void expect_rest(const char *names)
{
    assert_string_equal(shift(CGW_COUNT(entries)), names);
    assert_null(queue.groups.slots);
}

TEST(groups_take_turns_at_each_level)
{
    add("abcd", 1, 1);
    add("mn", 1, 2);
    add("xyz", 2, 1);
    expect_rest("axmybzncd");
}

TEST(a_newcomer_waits_for_one_round_at_most)
{
    add("abcdef", 1, 1);
    assert_string_equal(shift(2), "ab");
    add("x", 1, 2);
    expect_rest("cxdef");
}

TEST(an_entry_that_is_removed_takes_no_turn)
{
    add("ab", 1, 1);
    add("x", 2, 2);
    cgw_round_robin_remove(&queue, &entries['a' - 'a']);
    cgw_round_robin_remove(&queue, &entries['x' - 'a']);
    cgw_round_robin_remove(&queue, &entries['x' - 'a']);
    expect_rest("b");
}

TEST(an_entry_that_is_added_again_moves_only_forward)
{
    add("abcde", 1, 1);
    add("e", 1, 2);
    add("xy", 1, 3);
    add("e", 1, 4);
    add("bd", 1, 3);
    add("b", 1, 1);
    expect_rest("aexbycd");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(groups_take_turns_at_each_level),
        cmocka_unit_test(a_newcomer_waits_for_one_round_at_most),
        cmocka_unit_test(an_entry_that_is_removed_takes_no_turn),
        cmocka_unit_test(an_entry_that_is_added_again_moves_only_forward),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
