#include "http/polling.h"

#include "core/id.h"
#include "http/batch.h"
#include "http/fast_path.h"
#include "http/respond.h"

enum { CALLBACK_MAX = 64, BLOCK_BYTES = 32 << 10 };

static void free_held(void *held)
{
    cgw_output_free(held);
    free(held);
}

static ssize_t read_held(void *held, uint64_t position, char *to, size_t room)
{
    return (ssize_t)cgw_output_copy(held, (size_t)position, to, room);
}

/* Large messages are not copied: the response keeps the output until the library is done with it. */
static cgw_response *response_of(const cgw_worker *worker, cgw_output *output)
{
    if (!output->splice_count)
        return cgw_response_of_text(cgw_buf_text(&output->text));
    cgw_output *held = CGW_NEW(cgw_output);
    *held = cgw_output_take(output);
    cgw_response *response = cgw_fast_path_scatter(worker, held, free_held);
    if (!response)
        response = cgw_response_of_reader(cgw_output_size(held), BLOCK_BYTES, read_held, held, free_held);
    if (!response)
        free_held(held);
    return response;
}

/* The comment in front keeps the callback's name from deciding what a browser takes the response for. */
static cgw_response *script_of(const cgw_worker *worker, const char *callback, const cgw_output *output)
{
    cgw_output script = {0};
    cgw_buf_printf(&script.text, "/**/%s(", callback);
    cgw_output_append(&script, output);
    cgw_buf_puts(&script.text, ");");
    cgw_response *response = response_of(worker, &script);
    cgw_output_free(&script);
    cgw_response_add_header(response, "X-Content-Type-Options", "nosniff");
    return response;
}

/* The cookie names the worker that has the browser's sessions. A handshake without one was served by this
 * worker. */
static void set_browser_cookie(const cgw_connection *connection, cgw_response *response)
{
    char id[CGW_BROWSER_ID_LEN + 1];
    cgw_browser_id_make(id, connection->transport.worker->index);
    char *cookie = cgw_format(CGW_BROWSER_COOKIE "=%s; Path=/; HttpOnly%s", id,
                              connection->request.secure ? "; Secure; SameSite=None" : "");
    cgw_response_add_header(response, "Set-Cookie", cookie);
    free(cookie);
}

static bool answer(cgw_http_transport *transport, cgw_output *output)
{
    cgw_connection *connection = CGW_OWNER(transport, cgw_connection, transport);
    const char *callback = connection->request.callback;
    bool needs_cookie = output->needs_cookie;
    cgw_response *response =
        callback ? script_of(transport->worker, callback, output) : response_of(transport->worker, output);
    cgw_response_add_header(response, "Cache-Control", "no-store");
    if (needs_cookie)
        set_browser_cookie(connection, response);
    cgw_respond(connection, 200, response,
                callback ? "text/javascript;charset=UTF-8" : "application/json;charset=UTF-8");
    return true;
}

/* Only the reply to /meta/connect carries deliveries. If other data matches, all that is lost is the response
 * to a peer that has shut its sending side. */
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

static void add_parameter(void *batch, cgw_text name, cgw_text value)
{
    if (cgw_text_is(name, "message"))
        cgw_batch_add(batch, value);
}

void cgw_polling_jsonp(cgw_connection *connection, cgw_request *request)
{
    const char *callback = cgw_mhd_value(connection->mhd, CGW_QUERY, "jsonp");
    if (callback && !is_safe_name(callback)) {
        cgw_respond_refusal(connection,
                            (cgw_refusal){400, "jsonp must be at most 64 letters, digits and _ $ ."});
        return;
    }
    connection->request.callback = callback ? callback : "jsonpcallback";
    cgw_batch batch = {0};
    cgw_mhd_each_value(connection->mhd, CGW_QUERY, add_parameter, &batch);
    cgw_batch_finish(&batch);
    request->transport = CGW_TRANSPORT_CALLBACK_POLLING;
    /* Any page can include a script and read the result, so the user's cookie proves nothing. */
    request->cookie = CGW_NO_TEXT;
    send_batch(connection, request, &batch);
}
