#include "mapping/body.h"

#include <string.h>

#include "unit.h"

static cgw_body_form guess(const char *type, cgw_body_content content)
{
    return cgw_body_to_client(CGW_BODY_AUTO, type, strlen(type), content);
}

TEST(a_json_type_is_known_in_any_case_and_with_parameters)
{
    assert_int_equal(guess("Application/JSON; charset=utf-8", CGW_HOLDS_JSON_SCALAR), CGW_FORM_JSON);
    assert_int_equal(guess("application/cloudevents+json", CGW_HOLDS_JSON_STRING), CGW_FORM_JSON);
    assert_int_equal(guess("application/json", CGW_HOLDS_TEXT), CGW_FORM_NONE);
    assert_int_equal(guess("application/jsonl", CGW_HOLDS_JSON_OBJECT), CGW_FORM_TEXT);
}

TEST(without_a_type_only_objects_and_arrays_are_taken_for_json)
{
    assert_int_equal(guess("", CGW_HOLDS_JSON_OBJECT), CGW_FORM_JSON);
    assert_int_equal(guess("application/octet-stream", CGW_HOLDS_JSON_ARRAY), CGW_FORM_JSON);
    assert_int_equal(guess("", CGW_HOLDS_JSON_SCALAR), CGW_FORM_TEXT);
    assert_int_equal(guess("", CGW_HOLDS_JSON_STRING), CGW_FORM_TEXT);
    assert_int_equal(guess("text/plain", CGW_HOLDS_JSON_OBJECT), CGW_FORM_TEXT);
}

TEST(a_java_object_is_bytes_whatever_it_holds)
{
    assert_int_equal(guess("application/x-java-serialized-object", CGW_HOLDS_TEXT), CGW_FORM_BYTES);
    assert_int_equal(guess("text/plain", CGW_HOLDS_BYTES), CGW_FORM_BYTES);
}

TEST(a_binary_type_decides_and_an_unknown_one_does_not)
{
    const char *binary[] = {"application/x-protobuf; proto=a.B", "application/vnd.google.protobuf",
                            "avro/binary", "application/vnd.a+CBOR", "image/png"};
    const char *text[] = {"image/svg+xml", "application/vnd.apache.thrift.json", "application/yaml",
                          "a/order"};
    for (size_t i = 0; i < sizeof binary / sizeof *binary; i++)
        assert_int_equal(guess(binary[i], CGW_HOLDS_JSON_OBJECT), CGW_FORM_BYTES);
    for (size_t i = 0; i < sizeof text / sizeof *text; i++)
        assert_int_equal(guess(text[i], CGW_HOLDS_TEXT), CGW_FORM_TEXT);
}

TEST(a_mode_overrides_the_guess_or_fails)
{
    assert_int_equal(cgw_body_to_client(CGW_BODY_JSON, "text/plain", 10, CGW_HOLDS_JSON_SCALAR),
                     CGW_FORM_JSON);
    assert_int_equal(cgw_body_to_client(CGW_BODY_JSON, NULL, 0, CGW_HOLDS_TEXT), CGW_FORM_NONE);
    assert_int_equal(cgw_body_to_client(CGW_BODY_TEXT, NULL, 0, CGW_HOLDS_JSON_OBJECT), CGW_FORM_TEXT);
    assert_int_equal(cgw_body_to_client(CGW_BODY_TEXT, NULL, 0, CGW_HOLDS_BYTES), CGW_FORM_NONE);
    assert_int_equal(cgw_body_to_client(CGW_BODY_MAP, NULL, 0, CGW_HOLDS_JSON_OBJECT), CGW_FORM_JSON);
}

TEST(only_objects_become_maps)
{
    assert_int_equal(cgw_body_to_broker(CGW_BODY_MAP, cgw_body_json_content('{')), CGW_FORM_MAP);
    assert_int_equal(cgw_body_to_broker(CGW_BODY_MAP, cgw_body_json_content('[')), CGW_FORM_JSON);
    assert_int_equal(cgw_body_to_broker(CGW_BODY_MAP, cgw_body_json_content('"')), CGW_FORM_TEXT);
    assert_int_equal(cgw_body_to_broker(CGW_BODY_AUTO, cgw_body_json_content('{')), CGW_FORM_JSON);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_json_type_is_known_in_any_case_and_with_parameters),
        cmocka_unit_test(without_a_type_only_objects_and_arrays_are_taken_for_json),
        cmocka_unit_test(a_java_object_is_bytes_whatever_it_holds),
        cmocka_unit_test(a_binary_type_decides_and_an_unknown_one_does_not),
        cmocka_unit_test(a_mode_overrides_the_guess_or_fails),
        cmocka_unit_test(only_objects_become_maps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
