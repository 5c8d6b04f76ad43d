/* Any bytes as a Java serialization stream: they become valid JSON within the limit, or nothing at all. */
#include <assert.h>

#include "base/json.h"
#include "fuzz.h"
#include "router/java_object.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum { MOST = 1 << 16 };
    cgw_buf json = {0};
    if (cgw_java_object_to_json((cgw_text){(const char *)data, size}, &json, MOST))
        assert(json.len <= MOST && cgw_json_validate(cgw_buf_text(&json)).at);
    else
        assert(json.len == 0);
    cgw_buf_free(&json);
    return 0;
}
