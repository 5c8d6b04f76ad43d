#include "core/publish.h"

#include "base/alloc.h"
#include "protocol/names.h"
#include "protocol/rest/rest.h"
#include "protocol/transport_ref.h"

typedef struct {
    cgw_transport_ref ref;
    cgw_request *request;
    cgw_completion completion;
} post;

static bool names_a_channel(const cgw_http_request *http)
{
    return cgw_http_parameter(http, "channel").at != NULL;
}

/* application/json, and types such as application/problem+json. */
static bool is_json(const char *content_type)
{
    size_t len = content_type ? strcspn(content_type, "; \t") : 0, suffix = strlen("/json");
    return len > suffix && (strncasecmp(content_type + len - suffix, "/json", suffix) == 0 ||
                            strncasecmp(content_type + len - suffix, "+json", suffix) == 0);
}

static cgw_status add_data(cgw_buf *json, const cgw_http_request *http)
{
    cgw_text body = cgw_text_without_bom(http->body);
    if (!cgw_text_is_utf8(body))
        return (cgw_status){400, "the body is not UTF-8"};
    if (!is_json(http->content_type)) {
        cgw_json_quote(json, body);
        return CGW_OK;
    }
    cgw_text value = cgw_json_validate(body);
    cgw_buf_add(json, value);
    return value.at
               ? CGW_OK
               : (cgw_status){
                     400, "the body is not the JSON that its Content-Type says, or is nested over 128 deep"};
}

/* The header's specification puts it in quotes, and most clients do not. */
static void add_key(cgw_buf *json, cgw_text key)
{
    cgw_buf_puts(json, ",\"key\":");
    if (cgw_json_is_string(cgw_json_validate(key)))
        cgw_buf_add(json, key);
    else
        cgw_json_quote(json, key);
}

/* The request's body is a JSON object with `channel`, `data` and perhaps `key`. */
static cgw_status read_request(const cgw_http_request *http, cgw_request *request, cgw_buf *scratch)
{
    cgw_text channel = cgw_http_parameter(http, "channel");
    if (cgw_http_parameter_count(http, "channel") > 1 ||
        cgw_channel_classify(channel.at, channel.len) != CGW_NAME_CHANNEL)
        return (cgw_status){400, "name one valid channel and no pattern, as in ?channel=/orders"};
    cgw_buf_puts(scratch, "{\"channel\":");
    cgw_json_quote(scratch, channel);
    if (http->idempotency_key && !cgw_text_is_utf8(cgw_text_of(http->idempotency_key)))
        return (cgw_status){400, "the Idempotency-Key is not UTF-8"};
    if (http->idempotency_key)
        add_key(scratch, cgw_text_of(http->idempotency_key));
    cgw_buf_puts(scratch, ",\"data\":");
    cgw_status status = add_data(scratch, http);
    cgw_buf_putc(scratch, '}');
    request->transport = CGW_TRANSPORT_LONG_POLLING;
    request->is_brief = true;
    request->body = cgw_buf_text(scratch);
    return status;
}

static void published(cgw_completion *completion, const cgw_result *result)
{
    post *self = CGW_OWNER(completion, post, completion);
    cgw_output *output = &self->ref.host->output;
    if (result->status.code) {
        cgw_transport_ref_refuse(&self->ref, result->status);
        return;
    }
    if (!result->reply)
        cgw_buf_puts(&output->text, "{\"successful\":true}\n");
    else if (cgw_json_unquote(&output->text, result->reply->data))
        output->is_text = true;
    else
        cgw_output_add_data(output, result->reply);
    cgw_transport_ref_send(&self->ref, output);
}

static void publish(cgw_transport_ref *ref, const cgw_request *borrowed)
{
    post *self = (post *)ref;
    const cgw_request *request = self->request = cgw_request_copy(borrowed);
    char channel[CGW_CHANNEL_MAX + 1];
    cgw_name_read(cgw_json_member(request->body, "channel"), channel);
    cgw_publication publication = {channel, cgw_json_member(request->body, "data"),
                                   .key = cgw_json_member(request->body, "key")};
    cgw_tokens tokens = {{request->bearer, request->may_be_form ? CGW_NO_TEXT : request->cookie}};
    self->completion = (cgw_completion){published, .asked_ms = ref->host->now.ms};
    cgw_publish_sessionless(ref->host->manager, &request->address, &tokens, &publication, &self->completion);
}

static void closed(cgw_transport_ref *ref)
{
    post *self = (post *)ref;
    cgw_completion_cancel(&self->completion);
    free(self->request);
}

const cgw_protocol cgw_rest_publish = {
    .takes = names_a_channel,
    .read_request = read_request,
    .ref_size = sizeof(post),
    .request = publish,
    .closed = closed,
};
