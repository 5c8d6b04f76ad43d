#include "base/map.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "unit.h"

enum { KEYS = 500 };

TEST(behaves_like_an_array_while_it_grows_and_shrinks)
{
    uint32_t keys[KEYS];
    bool present[KEYS] = {0};
    cgw_map map = {0};
    for (uint32_t key = 0; key < KEYS; key++)
        keys[key] = key;
    for (int step = 0; step < 40000; step++) {
        uint32_t key = random_below(KEYS);
        bool is_filling = step / 5000 % 2 == 0;
        void *expected = present[key] ? &keys[key] : NULL;
        assert_ptr_equal(cgw_map_get(&map, CGW_KEY(key)), expected);
        present[key] = random_below(50) ? is_filling : !is_filling;
        if (present[key])
            cgw_map_put(&map, CGW_KEY(keys[key]), &keys[key]);
        else
            assert_ptr_equal(cgw_map_remove(&map, CGW_KEY(key)), expected);
    }
    assert_true(map.capacity < KEYS);
    CGW_MAP_EACH (uint32_t, key, &map) {
        assert_true(present[*key]);
        present[*key] = false;
    }
    assert_null(memchr(present, true, sizeof present));
    cgw_map_free(&map);
}

/* Durable subscriptions and cursors are named by it. The value is from another SipHash-1-3. */
TEST(a_loop_empties_a_large_map_by_any_value)
{
    static uint32_t keys[200000];
    cgw_map map = {0};
    for (uint32_t i = 0; i < CGW_COUNT(keys); i++) {
        keys[i] = i;
        cgw_map_put(&map, CGW_KEY(keys[i]), &keys[i]);
    }
    size_t removed = 0;
    for (uint32_t *key; (key = cgw_map_any(&map)); removed++)
        assert_ptr_equal(cgw_map_remove(&map, CGW_KEY(*key)), key);
    assert_int_equal(removed, CGW_COUNT(keys));
    assert_in_range(map.capacity, 0, 8);
    cgw_map_free(&map);
}

TEST(the_stable_hash_never_changes)
{
    assert_int_equal(cgw_hash_stable(0, CGW_TEXT("/prices/{symbol}")), 0x49cf367c3a81e5bc);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(behaves_like_an_array_while_it_grows_and_shrinks),
        cmocka_unit_test(a_loop_empties_a_large_map_by_any_value),
        cmocka_unit_test(the_stable_hash_never_changes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
