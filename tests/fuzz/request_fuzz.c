/* Any bytes as a request body, JSON or a form, and as the headers that name a client and its origin. */
#include <assert.h>

#include "base/alloc.h"
#include "config/load.h"
#include "fuzz.h"
#include "http/head.h"
#include "protocol/bayeux/bayeux.h"
#include "protocol/bayeux/envelope.h"
#include "protocol/names.h"
#include "protocol/protocols.h"
#include "protocol/rest/rest.h"
#include "protocol/sse.h"

static void check_message(cgw_text message)
{
    cgw_envelope envelope;
    cgw_envelope_read(&envelope, message, &(cgw_now){.wall_ms = 1700000000000});
    assert(envelope.channel.at == cgw_json_member(message, "channel").at);
    assert(envelope.data.at == cgw_json_member(message, "data").at);
    char name[CGW_CHANNEL_MAX + 1];
    if (cgw_name_read(envelope.channel, name) != CGW_NAME_INVALID)
        assert(cgw_json_string_is(envelope.channel, cgw_text_of(name)) && !strpbrk(name, "\"\\\r\n"));
    if (cgw_names_are_valid(envelope.subscription))
        assert(cgw_json_is_string(envelope.subscription) || cgw_json_is_array(envelope.subscription));
}

static void check_body(cgw_text body)
{
    cgw_buf scratch = {0};
    cgw_request request = {&cgw_bayeux};
    cgw_status status =
        cgw_bayeux.read_request(&(cgw_http_request){CGW_HTTP_POST, .body = body}, &request, &scratch);
    cgw_text message;
    size_t count = 0;
    if (!status.code) {
        for (cgw_json_walk walk = {request.body}; cgw_json_next_element(&walk, &message); count++) {
            assert(cgw_json_validate(message).len == message.len);
            check_message(message);
        }
        assert(count > 0 || cgw_text_is(request.body, "[]"));
        assert(cgw_request_owner(&request, 0, 3) < 3);
    } else {
        assert(status.code == 400 || status.code == 413);
    }
    cgw_buf_free(&scratch);
}

static void give_channel(void *query, cgw_parameter_visitor *visit, void *context)
{
    (void)query;
    visit(context, CGW_TEXT("channel"), CGW_TEXT("/a"));
}

/* Whatever is posted stays the data of its own channel, and in a stream the data of one event. */
static void check_post(cgw_text body, const char *type, const char *key)
{
    CGW_AUTO_BUF(scratch);
    cgw_request request = {&cgw_rest_publish};
    cgw_http_request http = {CGW_HTTP_POST,         "publish", body, give_channel, .content_type = type,
                             .idempotency_key = key};
    if (cgw_rest_publish.read_request(&http, &request, &scratch).code)
        return;
    assert(cgw_text_is(cgw_json_member(request.body, "channel"), "\"/a\""));
    CGW_AUTO_BUF(data);
    cgw_json_compact(&data, cgw_json_validate(cgw_json_member(request.body, "data")));
    cgw_message *message = cgw_message_new(&(cgw_draft){"/a", cgw_buf_text(&data)});
    cgw_output event = {0};
    cgw_sse_encode_named(&event, message);
    for (size_t i = 0; i + 2 < event.text.len; i++)
        assert(event.text.at[i] != '\r' &&
               (event.text.at[i] != '\n' ||
                cgw_text_starts((cgw_text){event.text.at + i, event.text.len - i}, CGW_TEXT("\ndata: "))));
    cgw_output_free(&event);
    cgw_message_unref(message);
}

static void check_headers(const char *value)
{
    static const char settings[] = "{trusted_proxies: ['::/1'], routes: [{channel: /a}], "
                                   "auth: {jwt: {secret: 0123456789abcdef0123456789abcdef}}}";
    static cgw_config *config;
    if (!config)
        config = cgw_config_parse("fuzz.yaml", settings, strlen(settings), &(cgw_error){0});
    cgw_head head = {.host = "app", .referer = value, .authorization = value, .forwarded_for = value};
    cgw_request request = cgw_head_request(&head, config, &in6addr_loopback);
    assert(!request.bearer.at || request.bearer.at + request.bearer.len == strchr(value, '\0'));
    if (cgw_origin_check(&head, config, true) == CGW_ORIGIN_ALLOWED)
        assert(strncasecmp(value, "http://app", 10) == 0 || strncasecmp(value, "https://app", 11) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    cgw_text text = {size ? (const char *)data : "", size};
    char *value = cgw_text_dup(text);
    check_body(text);
    check_post(text, "application/json", NULL);
    check_post(text, value, value);
    check_headers(value);
    free(value);
    return 0;
}
