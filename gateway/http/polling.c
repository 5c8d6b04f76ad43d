#include "http/polling.h"

#include <sys/param.h>

#include "core/id.h"
#include "http/fast_path.h"
#include "http/negotiation.h"
#include "ipc/deflate.h"

enum { CALLBACK_MAX = 64, BLOCK_BYTES = 32 << 10, GZIP_LEAST = 1024 };

static ssize_t read_body(void *body, uint64_t position, char *to, size_t room)
{
    return (ssize_t)cgw_output_copy(&((cgw_body *)body)->unsent, (size_t)position, to, room);
}

/* A large output is not copied: the response keeps it until the library is done with it. */
static cgw_response *response_of_bytes(cgw_connection *connection, cgw_output *output)
{
    if (cgw_output_size(output))
        cgw_fast_path_begin_body(connection);
    if (!output->splice_count && output->text.len < CGW_UNREAD_LEAST)
        return cgw_response_of_text(cgw_buf_text(&output->text));
    cgw_body *body = cgw_body_new(connection);
    body->unsent = cgw_output_take(output);
    cgw_unread_note(body->worker, &body->unread, &body->unsent);
    cgw_response *response = cgw_fast_path_scatter(body);
    size_t size = cgw_output_size(&body->unsent);
    if (!response)
        response = cgw_response_of_reader(size, MIN(size, BLOCK_BYTES), read_body, body, cgw_body_free);
    if (!response)
        cgw_body_free(body);
    return response;
}

/* An output has compressed messages only if its request accepts gzip. */
static cgw_response *response_of(cgw_connection *connection, cgw_output *output)
{
    if (!output->deflated_count || cgw_output_size(output) < GZIP_LEAST)
        return response_of_bytes(connection, output);
    cgw_output gzipped = {0};
    bool is_shorter = cgw_gzip_output(&gzipped, output);
    cgw_response *response = response_of_bytes(connection, is_shorter ? &gzipped : output);
    cgw_output_free(&gzipped);
    if (is_shorter) {
        cgw_response_add_header(response, "Content-Encoding", "gzip");
        cgw_response_add_header(response, "Vary", "Accept-Encoding");
    }
    return response;
}

/* The comment in front keeps the callback's name from deciding what a browser takes the response for. */
static cgw_response *script_of(cgw_connection *connection, const char *callback, const cgw_output *output)
{
    cgw_output script = {.wants_deflated = true};
    cgw_buf_printf(&script.text, "/**/%s(", callback);
    cgw_output_append(&script, output);
    cgw_buf_puts(&script.text, ");");
    cgw_response *response = response_of(connection, &script);
    cgw_output_free(&script);
    cgw_response_add_header(response, "X-Content-Type-Options", "nosniff");
    return response;
}

/* The cookie names the worker that has the browser's sessions: this one, for a handshake without it. */
static void set_browser_cookie(const cgw_connection *connection, cgw_response *response, const char *name)
{
    char id[CGW_BROWSER_ID_LEN + 1];
    cgw_id_make(id, CGW_BROWSER_ID_LEN, connection->transport.worker->index);
    CGW_AUTO_FREE char *cookie = cgw_format("%s=%s; Path=/; HttpOnly%s", name, id,
                                            connection->request.secure ? "; Secure; SameSite=None" : "");
    cgw_response_add_header(response, "Set-Cookie", cookie);
}

static void add_headers(cgw_response *response, char *lines)
{
    for (char *line; (line = strsep(&lines, "\n")) && *line;) {
        const char *name = strsep(&line, ":");
        cgw_response_add_header(response, name, line + 1);
    }
}

static const char *type_of(const cgw_connection *connection, const cgw_output *output)
{
    if (output->headers)
        return NULL;
    if (connection->request.callback)
        return "text/javascript;charset=UTF-8";
    if (output->is_text)
        return "text/plain;charset=UTF-8";
    const char *own = connection->request.protocol->content_type;
    return own ? own : "application/json;charset=UTF-8";
}

static bool answer(cgw_http_transport *transport, cgw_output *output)
{
    cgw_connection *connection = CGW_OWNER(transport, cgw_connection, transport);
    int status = output->status ? output->status : 200;
    if (status >= 400) {
        cgw_respond_refusal(connection, (cgw_status){status, cgw_buf_string(&output->text)});
        return true;
    }
    /* The response may take the output's contents. */
    const char *callback = connection->request.callback;
    const char *new_cookie = output->new_cookie, *type = type_of(connection, output);
    bool is_text = output->is_text;
    CGW_AUTO_FREE char *headers = output->headers;
    output->headers = NULL;
    cgw_response *response =
        callback ? script_of(connection, callback, output) : response_of(connection, output);
    cgw_response_add_header(response, "Cache-Control", "no-store");
    add_headers(response, headers);
    if (new_cookie)
        set_browser_cookie(connection, response, new_cookie);
    if (is_text)
        cgw_response_add_header(response, "X-Content-Type-Options", "nosniff");
    cgw_respond(connection, status, response, type);
    return true;
}

void cgw_polling_post(cgw_connection *connection, cgw_request *request)
{
    connection->request.answers_half_closed = request->is_brief;
    if (connection->transport.worker->config->compression &&
        cgw_accepts_gzip(cgw_text_of(cgw_mhd_value(connection->mhd, CGW_HEADER, "Accept-Encoding"))))
        request->window_bits = CGW_WINDOW_BITS_MAX;
    cgw_respond_by_protocol(connection, request, answer);
}

static bool is_safe_name(const char *callback)
{
    size_t len = strspn(callback, CGW_ALNUM "_$.");
    return len > 0 && len <= CALLBACK_MAX && callback[len] == '\0';
}

void cgw_polling_jsonp(cgw_connection *connection, cgw_request *request)
{
    const char *callback = cgw_mhd_value(connection->mhd, CGW_QUERY, "jsonp");
    if (callback && !is_safe_name(callback)) {
        cgw_respond_refusal(connection,
                            (cgw_status){400, "jsonp must be at most 64 letters, digits and _ $ ."});
        return;
    }
    connection->request.callback = callback ? callback : "jsonpcallback";
    /* Any page can include a script and read the result, so the user's cookie proves nothing. */
    request->cookie = CGW_NO_TEXT;
    cgw_polling_post(connection, request);
}
