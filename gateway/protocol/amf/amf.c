#include "protocol/amf/amf.h"

#include "base/alloc.h"
#include "core/id.h"
#include "protocol/amf/commands.h"
#include "protocol/amf/envelope.h"
#include "protocol/amf/push.h"
#include "protocol/form.h"

static cgw_amf_endpoint endpoint_of(const cgw_http_request *http)
{
    static const char *const names[CGW_AMF_ENDPOINTS] = {"amf", "amfpolling", "amflongpolling",
                                                         "streamingamf"};
    const char *name = cgw_http_path_below(http, http->config->blazeds.path);
    cgw_amf_endpoint endpoint = name ? 0 : CGW_AMF_ENDPOINTS;
    while (endpoint < CGW_AMF_ENDPOINTS && strcmp(name, names[endpoint]) != 0)
        endpoint++;
    return endpoint;
}

static bool takes(const cgw_http_request *http)
{
    return endpoint_of(http) < CGW_AMF_ENDPOINTS;
}

static void keep_id(void *opening, cgw_text name, cgw_text value)
{
    (void)name;
    cgw_amf_opening *self = opening;
    self->is_new_id = !cgw_amf_uid_read(value, &self->client_id);
}

/* What follows the opening of a close is the stream's id. */
static cgw_status read_command(const cgw_http_request *http, cgw_amf_opening *opening, cgw_buf *scratch)
{
    cgw_text command = cgw_http_parameter(http, "command");
    keep_id(opening, CGW_NO_TEXT, cgw_http_parameter(http, "DSId"));
    cgw_form_each_value(http->body, "DSId", keep_id, opening);
    opening->kind = cgw_text_is(command, "open") ? CGW_AMF_OPEN_STREAM : CGW_AMF_CLOSE_STREAM;
    cgw_buf_add(scratch, cgw_http_parameter(http, "streamId"));
    if (opening->endpoint != CGW_AMF_STREAMING ||
        !(cgw_text_is(command, "open") || cgw_text_is(command, "close")))
        return (cgw_status){400, "the only commands are open and close, on streamingamf"};
    return opening->is_new_id ? (cgw_status){400, "a stream needs the DSId from a ping"} : CGW_OK;
}

/* All messages of an envelope are of one client. Until it has an id, it says "nil". */
static cgw_status read_messages(const cgw_http_request *http, cgw_amf_opening *opening, cgw_buf *scratch)
{
    size_t start = scratch->len;
    cgw_status status =
        cgw_amf_envelope_read(http->body, scratch, start + cgw_request_size_max(http->config));
    cgw_json_walk bodies = {{scratch->at + start, scratch->len - start}};
    cgw_text first;
    CGW_AUTO_BUF(id);
    if (!status.code && cgw_json_next_element(&bodies, &first))
        cgw_json_unquote(
            &id, cgw_json_member(cgw_json_member(cgw_json_member(first, "message"), "headers"), "DSId"));
    keep_id(opening, CGW_NO_TEXT, cgw_buf_text(&id));
    if (!status.code && opening->is_new_id && id.len && !cgw_text_is(cgw_buf_text(&id), "nil"))
        return (cgw_status){400, "a DSId must be nil, or a UUID in upper case"};
    return status;
}

static cgw_status read_request(const cgw_http_request *http, cgw_request *request, cgw_buf *scratch)
{
    if (http->method != CGW_HTTP_POST)
        return (cgw_status){400, "this endpoint takes AMF by POST"};
    cgw_amf_opening opening = {.endpoint = endpoint_of(http)};
    cgw_buf_add(scratch, CGW_KEY(opening));
    cgw_status status = cgw_http_parameter(http, "command").at ? read_command(http, &opening, scratch)
                                                               : read_messages(http, &opening, scratch);
    memcpy(scratch->at, &opening, sizeof opening);
    request->transport =
        opening.kind == CGW_AMF_OPEN_STREAM ? CGW_TRANSPORT_STREAM : CGW_TRANSPORT_LONG_POLLING;
    request->body = cgw_buf_text(scratch);
    return status;
}

static cgw_amf_opening opening_of(const cgw_request *request)
{
    cgw_amf_opening opening;
    memcpy(&opening, request->body.at, sizeof opening);
    return opening;
}

/* The first byte of an id is the worker that made it. */
static cgw_text affinity(const cgw_request *request)
{
    cgw_amf_opening opening = opening_of(request);
    return opening.is_new_id ? CGW_NO_TEXT : cgw_id_of_worker(opening.client_id.bytes[0]);
}

static void take_request(cgw_transport_ref *ref, const cgw_request *borrowed)
{
    cgw_amf_request *request = (cgw_amf_request *)ref;
    request->http = cgw_request_copy(borrowed);
    request->opening = opening_of(borrowed);
    request->bodies.rest = (cgw_text){request->http->body.at + sizeof request->opening,
                                      borrowed->body.len - sizeof request->opening};
    if (request->opening.is_new_id) {
        request->opening.client_id = cgw_amf_uid_random();
        request->opening.client_id.bytes[0] = (unsigned char)ref->host->worker;
    }
    if (request->opening.kind != CGW_AMF_MESSAGES_FOLLOW) {
        (request->opening.kind == CGW_AMF_OPEN_STREAM ? cgw_amf_open_stream : cgw_amf_close_stream)(request);
        return;
    }
    cgw_text body;
    for (cgw_json_walk bodies = request->bodies; cgw_json_next_element(&bodies, &body);)
        request->count++;
    cgw_amf_envelope_begin(&request->response.text, request->count);
    request->begin = cgw_amf_begin;
    cgw_amf_request_run(request);
}

static void closed(cgw_transport_ref *ref)
{
    cgw_amf_push_closed((cgw_amf_request *)ref);
    cgw_amf_request_free((cgw_amf_request *)ref);
}

const cgw_protocol cgw_amf = {
    .takes = takes,
    .read_request = read_request,
    .affinity = affinity,
    .content_type = "application/x-amf",
    .heartbeat = {"", 1}, /* a NUL */
    .ref_size = sizeof(cgw_amf_request),
    .request = take_request,
    .closed = closed,
};
