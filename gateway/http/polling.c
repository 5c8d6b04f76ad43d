#include "http/polling.h"

#include "bayeux/ids.h"
#include "http/batch.h"
#include "http/respond.h"

enum { CALLBACK_MAX = 64 };

/* What a scattered response refers to, until the library is done with it. */
typedef struct {
    cgw_output output;
    struct MHD_IoVec parts[];
} scattered;

static void free_scattered(void *held)
{
    cgw_output_free(&((scattered *)held)->output);
    free(held);
}

static struct MHD_Response *response_of(cgw_output *output)
{
    if (!output->splice_count)
        return MHD_create_response_from_buffer(output->text.len, output->text.at, MHD_RESPMEM_MUST_COPY);
    size_t room = 2 * output->splice_count + 1;
    scattered *held = cgw_alloc(sizeof *held + room * sizeof held->parts[0]);
    struct iovec *parts = cgw_resize(NULL, room, sizeof *parts);
    held->output = cgw_output_take(output);
    size_t count = cgw_output_gather(&held->output, 0, parts, room);
    for (size_t i = 0; i < count; i++)
        held->parts[i] = (struct MHD_IoVec){parts[i].iov_base, parts[i].iov_len};
    free(parts);
    struct MHD_Response *response =
        MHD_create_response_from_iovec(held->parts, (unsigned)count, free_scattered, held);
    if (!response)
        free_scattered(held);
    return response;
}

/* The comment in front keeps the callback's name from deciding what a browser takes the response for. */
static struct MHD_Response *script_of(const char *callback, const cgw_output *output)
{
    cgw_output script = {0};
    cgw_buf_printf(&script.text, "/**/%s(", callback);
    cgw_output_append(&script, output);
    cgw_buf_puts(&script.text, ");");
    struct MHD_Response *response = response_of(&script);
    cgw_output_free(&script);
    if (response)
        MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    return response;
}

/* A handshake without the cookie is served where it lands, so this worker is the browser's. */
static void set_browser_cookie(const cgw_connection *connection, struct MHD_Response *response)
{
    char id[CGW_BROWSER_ID_LEN + 1];
    cgw_browser_id_make(id, connection->carrier.worker->index);
    char *cookie = cgw_format(CGW_BROWSER_COOKIE "=%s; Path=/; HttpOnly%s", id,
                              connection->request.secure ? "; Secure; SameSite=None" : "");
    MHD_add_response_header(response, MHD_HTTP_HEADER_SET_COOKIE, cookie);
    free(cookie);
}

static bool answer(cgw_carrier *carrier, cgw_output *output)
{
    cgw_connection *connection = CGW_OWNER(carrier, cgw_connection, carrier);
    const char *callback = connection->request.callback;
    bool needs_cookie = output->needs_cookie;
    struct MHD_Response *response = callback ? script_of(callback, output) : response_of(output);
    if (response)
        MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
    if (response && needs_cookie)
        set_browser_cookie(connection, response);
    cgw_respond(connection, MHD_HTTP_OK, response,
                callback ? "text/javascript;charset=UTF-8" : "application/json;charset=UTF-8");
    return true;
}

static void send_batch(cgw_connection *connection, cgw_request *request, cgw_batch *batch)
{
    if (!batch->refusal.code && cgw_batch_is_empty(batch))
        batch->refusal = (cgw_refusal){400, "the request holds no Bayeux message"};
    request->kind = CGW_REQUEST_MESSAGES;
    request->body = batch->messages;
    if (batch->refusal.code)
        cgw_respond_refusal(connection, batch->refusal);
    else
        cgw_respond_by_hub(connection, request, answer);
    cgw_batch_free(batch);
}

void cgw_polling_post(cgw_connection *connection, cgw_request *request)
{
    cgw_batch batch = {0};
    cgw_batch_read_body(&batch, cgw_buf_text(&connection->request.body));
    request->transport = CGW_TRANSPORT_LONG_POLLING;
    send_batch(connection, request, &batch);
}

static bool is_plain_name(const char *callback)
{
    size_t len = strspn(callback, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_$.");
    return len > 0 && len <= CALLBACK_MAX && callback[len] == '\0';
}

static enum MHD_Result add_parameter(void *batch, enum MHD_ValueKind kind, const char *name, size_t name_len,
                                     const char *value, size_t len)
{
    (void)kind;
    if (cgw_text_is((cgw_text){name, name_len}, "message"))
        cgw_batch_add(batch, (cgw_text){value, len});
    return MHD_YES;
}

void cgw_polling_jsonp(cgw_connection *connection, cgw_request *request)
{
    const char *callback = MHD_lookup_connection_value(connection->mhd, MHD_GET_ARGUMENT_KIND, "jsonp");
    if (callback && !is_plain_name(callback)) {
        cgw_respond_refusal(connection,
                            (cgw_refusal){400, "jsonp must be at most 64 letters, digits and _ $ ."});
        return;
    }
    connection->request.callback = callback ? callback : "jsonpcallback";
    cgw_batch batch = {0};
    MHD_get_connection_values_n(connection->mhd, MHD_GET_ARGUMENT_KIND, add_parameter, &batch);
    cgw_batch_finish(&batch);
    request->transport = CGW_TRANSPORT_CALLBACK_POLLING;
    /* Any page can include a script and read the result, so the user's cookie proves nothing. */
    request->cookie = CGW_NO_TEXT;
    send_batch(connection, request, &batch);
}
