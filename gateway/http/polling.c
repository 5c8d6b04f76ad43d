#include "http/polling.h"

#include "bayeux/ids.h"
#include "http/batch.h"
#include "http/respond.h"

enum { CALLBACK_MAX = 64, BLOCK_BYTES = 32 << 10 };

/* The library copies a response's list of parts into the connection's pool, and aborts the process if that is
 * full. A list for this many splices is smaller than the response's head, whose place it takes. */
enum { SCATTERED_SPLICES_MAX = 2 };

static void free_held(void *held)
{
    cgw_output_free(held);
    free(held);
}

static ssize_t read_held(void *held, uint64_t position, char *to, size_t room)
{
    return (ssize_t)cgw_output_copy(held, (size_t)position, to, room);
}

static struct MHD_Response *scatter(cgw_output *held)
{
    struct iovec parts[2 * SCATTERED_SPLICES_MAX + 1];
    struct MHD_IoVec list[CGW_COUNT(parts)];
    size_t count = cgw_output_gather(held, 0, parts, CGW_COUNT(parts));
    for (size_t i = 0; i < count; i++)
        list[i] = (struct MHD_IoVec){parts[i].iov_base, parts[i].iov_len};
    return MHD_create_response_from_iovec(list, (unsigned)count, free_held, held);
}

/* A response with splices holds on to the output until the library is done with it. */
static struct MHD_Response *response_of(cgw_output *output)
{
    if (!output->splice_count)
        return MHD_create_response_from_buffer(output->text.len, output->text.at, MHD_RESPMEM_MUST_COPY);
    cgw_output *held = CGW_NEW(cgw_output);
    *held = cgw_output_take(output);
    struct MHD_Response *response = held->splice_count <= SCATTERED_SPLICES_MAX
                                        ? scatter(held)
                                        : MHD_create_response_from_callback(
                                              cgw_output_size(held), BLOCK_BYTES, read_held, held, free_held);
    if (!response)
        free_held(held);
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
    cgw_browser_id_make(id, connection->transport.worker->index);
    char *cookie = cgw_format(CGW_BROWSER_COOKIE "=%s; Path=/; HttpOnly%s", id,
                              connection->request.secure ? "; Secure; SameSite=None" : "");
    MHD_add_response_header(response, MHD_HTTP_HEADER_SET_COOKIE, cookie);
    free(cookie);
}

static bool answer(cgw_http_transport *transport, cgw_output *output)
{
    cgw_connection *connection = CGW_OWNER(transport, cgw_connection, transport);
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

/* Only a connect's reply carries deliveries. Data that looks like one costs no more than a half-close's
 * answer. */
static bool may_connect(cgw_text messages)
{
    static const char end_of_channel[] = "/connect\"";
    return memmem(messages.at, messages.len, end_of_channel, sizeof end_of_channel - 1) != NULL;
}

static void send_batch(cgw_connection *connection, cgw_request *request, cgw_batch *batch)
{
    if (!batch->refusal.code && cgw_batch_is_empty(batch))
        batch->refusal = (cgw_refusal){400, "the request holds no Bayeux message"};
    request->kind = CGW_REQUEST_MESSAGES;
    request->body = batch->messages;
    connection->request.answers_half_closed = !batch->refusal.code && !may_connect(batch->messages);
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

static bool is_safe_name(const char *callback)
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
    if (callback && !is_safe_name(callback)) {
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
