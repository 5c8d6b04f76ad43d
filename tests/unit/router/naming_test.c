#include "router/naming.h"
#include "unit.h"

static const cgw_stream_position no_stream;

static cgw_mark mark_of(cgw_route route, const char *id, const char *data, const cgw_stream_position *stream)
{
    return cgw_name_message(&route, &(cgw_draft){"/a", cgw_text_of(data), .broker_id = cgw_text_of(id)},
                            stream, 0);
}

TEST(a_name_is_the_same_in_every_release)
{
    assert_int_equal(mark_of((cgw_route){0}, "m1", "1", &no_stream).name, 0x78cdf56183af);
}

TEST(the_id_and_the_data_both_count)
{
    cgw_mark mark = mark_of((cgw_route){0}, "m1", "1", &no_stream);
    assert_int_equal(mark.flags, CGW_MARK_HAS_ID);
    assert_int_not_equal(mark.name, mark_of((cgw_route){0}, "m2", "1", &no_stream).name);
    assert_int_not_equal(mark.name, mark_of((cgw_route){0}, "m1", "2", &no_stream).name);
    assert_int_equal(mark_of((cgw_route){0}, NULL, "1", &no_stream).flags, 0);
}

TEST(a_name_tells_nothing_of_data_that_only_some_may_read)
{
    const cgw_route routes[] = {
        {.recipient = "account"},
        {.subscribe = {&(cgw_rule){CGW_RULE_CLAIMS, .names_variable = true}, 1}},
        {.subscribe = {&(cgw_rule){CGW_RULE_WEBHOOK}, 1}},
    };
    for (size_t i = 0; i < 3; i++) {
        assert_int_equal(mark_of(routes[i], "m1", "1", &no_stream).name,
                         mark_of(routes[i], "m1", "2", &no_stream).name);
        assert_int_equal(mark_of(routes[i], NULL, "1", &no_stream).name, 0);
    }
}

TEST(an_offset_counts_only_in_a_stream_that_the_gateways_share)
{
    const cgw_stream_position first = {CGW_STREAM_AT, 1}, second = {CGW_STREAM_AT, 2};
    cgw_route shared = {.source_queue = "log"}, own = {.source_queue = "log.{instance}"};
    assert_int_equal(mark_of(shared, NULL, "1", &first).flags, CGW_MARK_ORDERED);
    assert_int_not_equal(mark_of(shared, NULL, "1", &first).name, mark_of(shared, NULL, "1", &second).name);
    assert_int_equal(mark_of(own, NULL, "1", &first).name, mark_of(own, NULL, "1", &second).name);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_is_the_same_in_every_release),
        cmocka_unit_test(the_id_and_the_data_both_count),
        cmocka_unit_test(a_name_tells_nothing_of_data_that_only_some_may_read),
        cmocka_unit_test(an_offset_counts_only_in_a_stream_that_the_gateways_share),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
