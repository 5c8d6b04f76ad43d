#include "core/logout.h"

#include "base/alloc.h"
#include "protocol/form.h"
#include "protocol/rest/rest.h"
#include "protocol/transport_ref.h"

typedef struct {
    cgw_transport_ref ref;
    cgw_completion completion;
} logout;

/* The request's body is the token. */
static cgw_status read_request(const cgw_http_request *http, cgw_request *request, cgw_buf *scratch)
{
    size_t count = cgw_form_value(http->body, "logout_token", scratch);
    request->transport = CGW_TRANSPORT_LONG_POLLING;
    request->is_brief = true;
    request->body = cgw_text_of(cgw_buf_string(scratch));
    return count == 1 && request->body.len && request->body.len == scratch->len
               ? CGW_OK
               : (cgw_status){400, "send a form with one logout_token"};
}

static void logged_out(cgw_completion *completion, const cgw_result *result)
{
    cgw_transport_ref *ref = &CGW_OWNER(completion, logout, completion)->ref;
    if (result->status.code) {
        cgw_transport_ref_refuse(ref, result->status);
        return;
    }
    cgw_buf_puts(&ref->host->output.text, "{\"successful\":true}\n");
    cgw_transport_ref_send(ref, &ref->host->output);
}

static void log_out(cgw_transport_ref *ref, const cgw_request *request)
{
    logout *self = (logout *)ref;
    self->completion = (cgw_completion){logged_out, .asked_ms = ref->host->now.ms};
    cgw_logout(ref->host->manager, &request->address, request->body, &self->completion);
}

static void closed(cgw_transport_ref *ref)
{
    cgw_completion_cancel(&((logout *)ref)->completion);
}

const cgw_protocol cgw_rest_logout = {
    .read_request = read_request,
    .ref_size = sizeof(logout),
    .request = log_out,
    .closed = closed,
};
