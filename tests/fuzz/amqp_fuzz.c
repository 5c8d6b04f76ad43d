/* Any bytes as an AMQP message: whatever the gateway makes of them for a client must be valid JSON. */
#include <assert.h>

#include "base/alloc.h"
#include "base/json.h"
#include "broker/amqp10/decode.h"
#include "fuzz.h"
#include "mapping/jms.h"
#include "router/content.h"
#include "router/payload.h"

static void check_json(bool made, cgw_buf *json)
{
    assert(!made || cgw_json_validate(cgw_buf_text(json)).at);
    cgw_buf_free(json);
}

static void check_body(cgw_body_mode mode, cgw_inbound_message inbound)
{
    cgw_content content = {0};
    cgw_buf json = {0};
    if (cgw_content_decode(&content, mode, &inbound, 4096, &(cgw_error){0}) == CGW_CONTENT_READY)
        check_json(cgw_payload_to_client(mode, &inbound, &json), &json);
    cgw_content_free(&content);
}

#define AS_NAME(id, name, settable) name,

static void check_inbound(cgw_inbound_message *inbound)
{
    static const char *const names[] = {"a", "x-routing-key", CGW_JMS_HEADERS(AS_NAME)};
    assert(inbound->as != CGW_ARRIVED_VALUE || cgw_json_validate(inbound->body).at);
    cgw_buf json = {0};
    for (cgw_body_mode mode = CGW_BODY_AUTO; mode <= CGW_BODY_BASE64; mode++)
        check_body(mode, *inbound);
    for (size_t i = 0; i < CGW_COUNT(names); i++)
        check_json(inbound->header(inbound, names[i], &json), &json);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const cgw_terminus queue = {.kind = CGW_TERMINUS_QUEUE, .address = "q"};
    const cgw_dialect *dialect = cgw_dialect_get(CGW_DIALECT_ACTIVEMQ + size % CGW_DIALECT_GENERIC);
    cgw_decoder decoder = {0};
    cgw_inbound_message *inbound =
        cgw_decoder_load(&decoder, (cgw_text){(const char *)data, size}, dialect, &queue, 4096);
    if (inbound->decode(inbound))
        check_inbound(inbound);
    cgw_decoder_free(&decoder);
    return 0;
}
