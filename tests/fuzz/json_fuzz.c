/* Any bytes as JSON: our scanner must agree with jansson, and what it writes must mean the same. */
#include <assert.h>
#include <jansson.h>

#include "base/json.h"
#include "fuzz.h"

static json_t *parse(cgw_text text, json_error_t *error)
{
    return json_loadb(text.at, text.len, JSON_DECODE_ANY | JSON_ALLOW_NUL, error);
}

/* What the grammar allows, and jansson does not. */
static bool is_jansson_limit(const json_error_t *error)
{
    return json_error_code(error) == json_error_numeric_overflow ||
           json_error_code(error) == json_error_null_byte_in_key || strstr(error->text, "invalid Unicode");
}

static size_t depth_of(cgw_text text)
{
    size_t depth = 0;
    size_t deepest = 0;
    bool in_string = false;
    for (size_t at = 0; at < text.len; at += 1 + (text.at[at] == '\\')) {
        in_string ^= text.at[at] == '"';
        if (!in_string)
            depth += (text.at[at] == '[' || text.at[at] == '{') - (text.at[at] == ']' || text.at[at] == '}');
        deepest = depth > deepest ? depth : deepest;
    }
    return deepest;
}

static void check_same(cgw_text text, const json_t *tree)
{
    json_t *again = parse(text, NULL);
    assert(json_equal(again, tree));
    json_decref(again);
}

static void check_writer(void (*write)(cgw_buf *, cgw_text), cgw_text value, const json_t *tree)
{
    cgw_buf written = {0};
    write(&written, value);
    assert(cgw_json_validate(cgw_buf_text(&written)).at);
    if (tree)
        check_same(cgw_buf_text(&written), tree);
    cgw_buf_free(&written);
}

static void check_parts(cgw_text value, json_t *tree)
{
    cgw_text part;
    cgw_buf plain = {0};
    size_t count = 0;
    int64_t number = 0;
    for (cgw_json_walk walk = {value}; cgw_json_is_array(value) && cgw_json_next_element(&walk, &part);)
        check_same(part, json_array_get(tree, count++));
    assert(count == json_array_size(tree));
    for (void *at = json_object_iter(tree); at; at = json_object_iter_next(tree, at))
        check_same(cgw_json_member(value, json_object_iter_key(at)), json_object_iter_value(at));
    if (cgw_json_unquote(&plain, value))
        assert(cgw_text_equals(cgw_buf_text(&plain),
                               (cgw_text){json_string_value(tree), json_string_length(tree)}));
    bool is_integer = cgw_json_integer(value, &number);
    assert(is_integer == json_is_integer(tree) && number == json_integer_value(tree));
    cgw_buf_free(&plain);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    cgw_text text = {(const char *)data, size};
    cgw_text value = cgw_json_validate(text);
    json_error_t error;
    json_t *tree = parse(text, &error);
    /* jansson skips a NUL after a number or a word. */
    if (tree && !value.at)
        assert(depth_of(text) > CGW_JSON_DEPTH_MAX || memchr(data, '\0', size));
    if (value.at) {
        assert(tree || is_jansson_limit(&error));
        check_writer(cgw_json_compact, value, tree);
        check_writer(cgw_json_ascii, value, tree);
    }
    if (value.at && tree)
        check_parts(value, tree);
    json_decref(tree);

    json_t *string = json_stringn(size ? text.at : "", size);
    check_writer(cgw_json_quote, text, string);
    json_decref(string);
    return 0;
}
