#include "http/event_stream.h"

#include "http/fast_path.h"
#include "http/linger.h"

/* The library's buffer for a stream without chunks. */
enum { UNCHUNKED_BLOCK = 1024 };

static ssize_t read_stream(void *context, uint64_t position, char *to, size_t room)
{
    (void)position;
    cgw_connection *connection = context;
    cgw_body *stream = connection->request.stream;
    if (connection->abandoned)
        return CGW_BODY_FAILED;
    size_t copied = cgw_output_copy(&stream->unsent, stream->offset, to, room);
    stream->offset += copied;
    if (copied)
        return (ssize_t)copied;
    if (stream->ends)
        return CGW_BODY_END;
    /* The library asks for more only once it has written the rest. */
    cgw_unread_clear(stream->worker, &stream->unread);
    cgw_output_free(&stream->unsent);
    stream->offset = 0;
    cgw_connection_hold(connection);
    cgw_transport_written(&connection->transport);
    return 0;
}

static void begin_response(cgw_connection *connection)
{
    connection->request.stream = cgw_body_new(connection);
    cgw_response *response =
        cgw_response_of_reader(CGW_SIZE_UNKNOWN, UNCHUNKED_BLOCK, read_stream, connection, NULL);
    cgw_fast_path_begin_stream(connection, response);
    cgw_response_add_header(response, "Cache-Control", "no-store, no-transform");
    cgw_response_add_header(response, "X-Accel-Buffering", "no");
    const char *type = connection->request.protocol->content_type;
    cgw_respond(connection, 200, response, type ? type : "text/event-stream;charset=UTF-8");
}

/* cgw_connection_abandon would call back into the protocol, so the library finds the reset by itself. */
static void cut_if_behind(cgw_connection *connection)
{
    const cgw_body *stream = connection->request.stream;
    if (!stream || (!cgw_output_size(&stream->unsent) && !cgw_socket_has_unsent(connection->fd)))
        return;
    cgw_discard_unsent(connection->fd);
    connection->abandoned = true;
    shutdown(connection->fd, SHUT_RDWR);
}

static void keep_unsent(cgw_sender *sender, cgw_text unsent)
{
    cgw_connection *connection = CGW_OWNER(sender, cgw_connection, transport.sender);
    cgw_body *stream = connection->request.stream;
    cgw_buf_add(&stream->unsent.text, unsent);
    cgw_unread_note(stream->worker, &stream->unread, &stream->unsent);
    cgw_connection_resume(connection);
}

static bool can_write_directly(const cgw_connection *connection)
{
    return connection->request.stream && cgw_fast_path_can_write_stream(connection);
}

/* Returns how many bytes left. */
static size_t send_directly(cgw_connection *connection, const cgw_output *output)
{
    if (output->last || !can_write_directly(connection))
        return 0;
    ssize_t sent = cgw_send_output(connection->fd, output, 0);
    cgw_connection_set_state(connection, CGW_CONNECTION_HELD); /* puts off the heartbeat */
    return sent < 0 ? 0 : (size_t)sent;
}

/* False if the events must go another way. The batch then has none of the stream's for them to overtake. */
static bool add_to_batch(cgw_connection *connection, const cgw_output *output)
{
    cgw_send_batch *batch = connection->transport.worker->batch;
    cgw_sender *sender = &connection->transport.sender;
    if (output->last || output->splice_count || !output->text.len || output->text.len > CGW_BATCHED_MAX) {
        cgw_send_batch_flush_for(batch, sender);
        return false;
    }
    cgw_send_batch_make_room(batch, sender, output->text.len);
    if (!can_write_directly(connection))
        return false;
    cgw_send_batch_add(batch, sender, connection->fd, cgw_buf_text(&output->text), keep_unsent);
    cgw_connection_set_state(connection, CGW_CONNECTION_HELD); /* puts off the heartbeat */
    return true;
}

static bool write_events(cgw_http_transport *transport, cgw_output *output)
{
    cgw_connection *connection = CGW_OWNER(transport, cgw_connection, transport);
    if (output->status) {
        cgw_respond_refusal(connection, (cgw_status){output->status, cgw_buf_string(&output->text)});
        return true;
    }
    if (add_to_batch(connection, output))
        return true;
    if (output->is_revoked)
        cut_if_behind(connection);
    size_t sent = send_directly(connection, output);
    if (sent && sent == cgw_output_size(output))
        return true;
    if (!connection->request.stream)
        begin_response(connection);
    cgw_body *stream = connection->request.stream;
    stream->offset += sent;
    cgw_output_append(&stream->unsent, output);
    cgw_unread_note(stream->worker, &stream->unread, &stream->unsent);
    stream->ends |= output->last;
    cgw_connection_resume(connection);
    if (output->is_too_slow) {
        connection->request.stream->cut_ms = cgw_hurry_close(transport->worker, connection->fd);
        cgw_connection_set_state(connection, CGW_CONNECTION_WRITING);
    }
    return false;
}

void cgw_event_stream_open(cgw_connection *connection, cgw_request *request)
{
    cgw_respond_by_protocol(connection, request, write_events);
}
