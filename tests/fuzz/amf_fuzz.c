/* Any bytes as an envelope. What is read from it is JSON within its limit, and each value in that reads back
 * once it is written. */
#include <assert.h>

#include "base/json.h"
#include "fuzz.h"
#include "protocol/amf/envelope.h"
#include "protocol/amf/reader.h"
#include "protocol/amf/writer.h"

enum { JSON_MAX = 64 << 10, NAMES_OF_BODIES = 512 };

static void write_and_read(cgw_text value)
{
    CGW_AUTO_BUF(bytes);
    CGW_AUTO_BUF(json);
    cgw_amf_write_json(&bytes, value);
    cgw_amf_reader reader = {cgw_buf_text(&bytes), &json, SIZE_MAX};
    cgw_amf_read_value(&reader);
    cgw_amf_reader_forget(&reader);
    assert(!reader.fault.code && !reader.rest.len && cgw_json_validate(cgw_buf_text(&json)).at);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CGW_AUTO_BUF(json);
    if (cgw_amf_envelope_read((cgw_text){size ? (const char *)data : "", size}, &json, JSON_MAX).code)
        return 0;
    cgw_json_walk bodies = {cgw_json_validate(cgw_buf_text(&json))};
    assert(bodies.rest.at && json.len <= JSON_MAX + NAMES_OF_BODIES);
    for (cgw_text body; cgw_json_next_element(&bodies, &body);)
        write_and_read(cgw_json_member(body, "message"));
    return 0;
}
