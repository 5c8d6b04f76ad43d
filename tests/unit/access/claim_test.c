#include "access/claim.h"
#include "unit.h"

static bool holds(const char *claims, const char *name, const char *wanted)
{
    return cgw_claim_holds(cgw_claim_find(cgw_text_of(claims), name), wanted);
}

TEST(dots_step_into_objects_or_belong_to_a_name)
{
    assert_true(holds("{\"org\":{\"desk\":{\"id\":\"fx\"}}}", "org.desk.id", "fx"));
    assert_true(holds("{\"https://example.com/roles\":[\"a\"]}", "https://example.com/roles", "a"));
    assert_true(
        holds("{\"https://example.com/org\":{\"desk\":\"fx\"}}", "https://example.com/org.desk", "fx"));
    assert_true(holds("{\"access\":{\"my\":{},\"my.app\":{\"roles\":\"a\"}}}", "access.my.app.roles", "a"));
    assert_true(holds("{\"https:\\/\\/example.com\":\"a\"}", "https://example.com", "a"));
    assert_false(holds("{\"org\":[{\"desk\":\"fx\"}]}", "org.desk", "fx"));
    assert_false(holds("{\"org\":\"fx\"}", "org.desk", "fx"));
}

TEST(a_whole_name_wins_over_a_path)
{
    const char *claims = "{\"a\":{\"b\":\"path\"},\"a.b\":\"whole\"}";
    assert_true(holds(claims, "a.b", "whole"));
    assert_false(holds(claims, "a.b", "path"));
}

TEST(a_list_must_hold_the_whole_value)
{
    assert_true(holds("{\"roles\":[{},null,\"staff\",\"trader\"]}", "roles", "trader"));
    assert_false(holds("{\"roles\":[\"traders\",\"Trader\",[\"trader\"]]}", "roles", "trader"));
    assert_false(holds("{\"roles\":\"staff trader\"}", "roles", "trader"));
    assert_false(holds("{\"roles\":{\"trader\":true}}", "roles", "trader"));
    assert_false(holds("{\"roles\":\"trader\\u0000x\"}", "roles", "trader"));
}

TEST(numbers_and_booleans_count_as_their_text)
{
    assert_true(holds("{\"id\":9007199254740993}", "id", "9007199254740993"));
    assert_false(holds("{\"id\":9007199254740993}", "id", "9007199254740992"));
    assert_true(holds("{\"ids\":[1,22]}", "ids", "22"));
    assert_true(holds("{\"admin\":true}", "admin", "true"));
    assert_false(holds("{\"admin\":false}", "admin", "true"));
    assert_false(holds("{\"admin\":null}", "admin", "null"));
    assert_false(holds("{}", "admin", ""));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dots_step_into_objects_or_belong_to_a_name),
        cmocka_unit_test(a_whole_name_wins_over_a_path),
        cmocka_unit_test(a_list_must_hold_the_whole_value),
        cmocka_unit_test(numbers_and_booleans_count_as_their_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
