/* Any bytes as an operator's revocation, as a time, and as a form: what is accepted must read back the same.
 */
#include <assert.h>

#include "admin/revocations.h"
#include "base/alloc.h"
#include "base/date.h"
#include "base/json.h"
#include "fuzz.h"
#include "protocol/form.h"

static void check_revocation(cgw_text input)
{
    cgw_error err;
    cgw_revocation *revocation = cgw_revocation_parse(input, 0, &err);
    if (!revocation)
        return;
    CGW_AUTO_BUF(json);
    cgw_buf_putc(&json, '{');
    cgw_revocation_describe(revocation, &json);
    cgw_buf_putc(&json, '}');
    cgw_text object = cgw_json_validate(cgw_buf_text(&json));
    assert(cgw_json_string_is(cgw_json_member(object, cgw_revocation_names[revocation->kind]),
                              cgw_text_of(revocation->value)));
    CGW_AUTO_BUF(until);
    int64_t until_ms = 0;
    if (cgw_json_unquote(&until, cgw_json_member(object, "until")))
        cgw_date_read(cgw_buf_string(&until), &until_ms);
    assert(until_ms == revocation->until_ms);
    cgw_revocation_unref(revocation);
}

static void count_value(void *total, cgw_text name, cgw_text value)
{
    *(size_t *)total += name.len + value.len;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    cgw_text input = {(const char *)data, size};
    check_revocation(input);
    size_t total = 0;
    cgw_form_each_value(input, "logout_token", count_value, &total);
    assert(total <= size);
    return 0;
}
