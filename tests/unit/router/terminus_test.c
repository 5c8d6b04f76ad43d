#include "router/terminus.h"

#include "unit.h"

/* A release that named them differently would abandon every existing subscription. */
TEST(durable_names_never_change)
{
    char name[CGW_DURABLE_NAME_MAX + 1];
    cgw_durable_name("gw-0", "/news/**", name);
    assert_string_equal(name, "cometgw-gw-0-news-045ee215");
}

TEST(durable_names_differ_even_where_their_words_agree)
{
    char names[3][CGW_DURABLE_NAME_MAX + 1];
    cgw_durable_name("a", "/b/c", names[0]);
    cgw_durable_name("a", "/b/{c}", names[1]);
    cgw_durable_name("a.b", "/c", names[2]);
    for (size_t i = 0; i < 3; i++)
        assert_string_not_equal(names[i], names[(i + 1) % 3]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durable_names_never_change),
        cmocka_unit_test(durable_names_differ_even_where_their_words_agree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
