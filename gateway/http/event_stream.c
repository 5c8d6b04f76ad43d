#include "http/event_stream.h"

#include "base/json.h"
#include "http/respond.h"
#include "http/upgraded_io.h"

/* The library's buffer for a stream without chunks. */
enum { UNCHUNKED_BLOCK = 1024 };

typedef struct cgw_event_stream {
    cgw_output unsent;
    size_t offset;
    bool ends;
} cgw_event_stream;

static ssize_t read_stream(void *context, uint64_t position, char *to, size_t room)
{
    (void)position;
    cgw_connection *connection = context;
    cgw_event_stream *stream = connection->request.stream;
    if (connection->abandoned)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    size_t copied = cgw_output_copy(&stream->unsent, stream->offset, to, room);
    stream->offset += copied;
    if (copied)
        return (ssize_t)copied;
    if (stream->ends)
        return MHD_CONTENT_READER_END_OF_STREAM;
    /* The library asks for more only once it has written the rest. */
    cgw_output_free(&stream->unsent);
    stream->offset = 0;
    cgw_connection_hold(connection);
    cgw_transport_written(&connection->transport);
    return 0;
}

static bool is_cleartext(const cgw_connection *connection)
{
    return !connection->transport.worker->config->tls.cert;
}

/* A plain stream has no chunks, and the library has written all that it had before it is held. So events can
 * go straight to the socket, which halves their cost. What does not fit is left to the library. */
static size_t write_directly(cgw_connection *connection, const cgw_output *output)
{
    if (connection->state != CGW_CONNECTION_HELD || !is_cleartext(connection) || output->last)
        return 0;
    ssize_t sent = cgw_upgraded_io_send_output(&(cgw_upgraded_io){connection->fd}, output, 0);
    cgw_connection_set_state(connection, CGW_CONNECTION_HELD); /* puts off the heartbeat */
    return sent < 0 ? 0 : (size_t)sent;
}

static void begin_response(cgw_connection *connection)
{
    connection->request.stream = CGW_NEW(cgw_event_stream);
    struct MHD_Response *response =
        MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, UNCHUNKED_BLOCK, read_stream, connection, NULL);
    if (response && is_cleartext(connection))
        MHD_set_response_options(response, MHD_RF_HTTP_VERSION_1_0_ONLY, MHD_RO_END);
    if (response) {
        MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store, no-transform");
        MHD_add_response_header(response, "X-Accel-Buffering", "no");
    }
    cgw_respond(connection, MHD_HTTP_OK, response, "text/event-stream;charset=UTF-8");
}

static bool write_events(cgw_http_transport *transport, cgw_output *output)
{
    cgw_connection *connection = CGW_OWNER(transport, cgw_connection, transport);
    if (output->status) {
        cgw_respond_refusal(connection, (cgw_refusal){output->status, cgw_buf_string(&output->text)});
        return true;
    }
    size_t sent = connection->request.stream ? write_directly(connection, output) : 0;
    if (sent && sent == cgw_output_size(output))
        return true;
    if (!connection->request.stream)
        begin_response(connection);
    connection->request.stream->offset += sent;
    cgw_output_append(&connection->request.stream->unsent, output);
    connection->request.stream->ends |= output->last;
    cgw_connection_resume(connection);
    return false;
}

void cgw_event_stream_open(cgw_connection *connection, cgw_request *request, const char *client_id)
{
    request->kind = CGW_REQUEST_EVENTS;
    request->transport = CGW_TRANSPORT_EVENTSOURCE;
    request->body = cgw_text_of(client_id);
    cgw_respond_by_hub(connection, request, write_events);
}

static enum MHD_Result add_channel(void *context, enum MHD_ValueKind kind, const char *name, size_t name_len,
                                   const char *value, size_t len)
{
    (void)kind;
    cgw_buf *channels = context;
    if (cgw_text_is((cgw_text){name, name_len}, "channel")) {
        cgw_buf_putc(channels, channels->len ? ',' : '[');
        cgw_json_quote(channels, (cgw_text){value, len});
    }
    return MHD_YES;
}

void cgw_event_stream_open_plain(cgw_connection *connection, cgw_request *request)
{
    cgw_buf channels = {0};
    MHD_get_connection_values_n(connection->mhd, MHD_GET_ARGUMENT_KIND, add_channel, &channels);
    if (!channels.len) {
        cgw_respond_refusal(connection, (cgw_refusal){400, "name a channel, as in ?channel=/prices/**"});
        return;
    }
    cgw_buf_putc(&channels, ']');
    request->kind = CGW_REQUEST_PLAIN_STREAM;
    request->transport = CGW_TRANSPORT_STREAM;
    request->body = cgw_buf_text(&channels);
    cgw_respond_by_hub(connection, request, write_events);
    cgw_buf_free(&channels);
}

void cgw_event_stream_heartbeat(cgw_connection *connection)
{
    cgw_buf_puts(&connection->request.stream->unsent.text, ":\n\n");
    cgw_connection_resume(connection);
}

void cgw_event_stream_free(cgw_connection *connection)
{
    if (connection->request.stream)
        cgw_output_free(&connection->request.stream->unsent);
    free(connection->request.stream);
    connection->request.stream = NULL;
}
