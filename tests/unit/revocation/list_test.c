#include "revocation/list.h"

#include "unit.h"

static cgw_revocation_list list;

static void ignore(cgw_revocation_list *from, cgw_revocation *revocation)
{
    (void)from, (void)revocation;
}

static int start(__attribute__((unused)) void **state)
{
    list = (cgw_revocation_list){ignore, ignore, .limit = 2};
    cgw_revocation_list_init(&list);
    cgw_revocation_list_advance(&list, 1000);
    return 0;
}

static int stop(__attribute__((unused)) void **state)
{
    cgw_revocation_list_free(&list);
    return 0;
}

static int revoke_with(cgw_revocation fields)
{
    cgw_revocation *wanted = cgw_revocation_new(fields);
    int code = cgw_revocation_list_revoke(&list, wanted).code;
    cgw_revocation_unref(wanted);
    return code;
}

static const cgw_revocation *find(const char *value)
{
    cgw_revocation *wanted = cgw_revocation_new((cgw_revocation){.value = value});
    const cgw_revocation *found = cgw_revocation_list_find(&list, wanted->key);
    cgw_revocation_unref(wanted);
    return found;
}

TEST(an_expired_one_is_kept_until_its_place_is_needed_and_logouts_go_first)
{
    assert_int_equal(revoke_with((cgw_revocation){.value = "a"}), 0);
    assert_int_equal(revoke_with((cgw_revocation){.value = "b", .issued_by_ms = 1, .is_logout = true}), 0);
    cgw_revocation_list_advance(&list, 999 + CGW_REVOCATION_LIFE_MS);
    assert_int_equal(revoke_with((cgw_revocation){.value = "c"}), 429);
    cgw_revocation_list_advance(&list, 1000 + CGW_REVOCATION_LIFE_MS);
    assert_int_equal(list.listed_count, 0);
    assert_non_null(find("b"));
    assert_int_equal(revoke_with((cgw_revocation){.value = "c"}), 0);
    assert_null(find("b"));
    assert_non_null(find("a"));
}

TEST(a_merge_does_not_bring_back_what_was_lifted)
{
    cgw_revocation *made =
        cgw_revocation_new((cgw_revocation){.value = "a", .time_ms = 5000, .expires_ms = CGW_NEVER});
    cgw_revocation_list_merge(&list, made);
    assert_int_equal(list.listed_count, 1);
    assert_int_equal(cgw_revocation_list_lift(&list, made).code, 0); /* by a clock that is behind */
    cgw_revocation_list_merge(&list, made);
    assert_true(find("a")->is_lifted);
    assert_int_equal(list.listed_count, 0);
    cgw_revocation_unref(made);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(an_expired_one_is_kept_until_its_place_is_needed_and_logouts_go_first,
                                        start, stop),
        cmocka_unit_test_setup_teardown(a_merge_does_not_bring_back_what_was_lifted, start, stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
