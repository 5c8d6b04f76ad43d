#include "http/websocket.h"

#include <errno.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <sys/param.h>

#include "http/fast_path.h"
#include "http/frames.h"
#include "http/linger.h"

enum { KEY_LEN = 24, READ_A_TURN = 64 << 10, FLAT_FRAME_MAX = 4096, TRY_AGAIN_LATER = 1013 };

typedef struct {
    cgw_http_transport transport;
    cgw_upgraded_io io;
    enum { OPEN, CLOSING, BROKEN } state; /* a closing one still writes what it has */
    bool is_stalled;                      /* it has unsent bytes, and waits to be writable */
    int64_t wrote_ms;                     /* when bytes last left */
    int64_t cut_ms;                       /* from then on it may not stall at all */

    cgw_output unsent;
    size_t offset;
    cgw_unread unread;
    cgw_frame_reader *reader;
    cgw_frame_sink sink;
    int64_t message_ms, partial_since_ms;
    size_t partial_bytes;
    cgw_request *opening; /* who the client is, from its upgrade request */
    cgw_watch watch;
    cgw_timer timer;
    cgw_list in_worker;
} cgw_websocket;

static int64_t now_ms(const cgw_websocket *ws)
{
    return ws->transport.worker->host.now.ms;
}

/* Has check_deadlines run by then; 0 is this turn of the loop. */
static void check_by(cgw_websocket *ws, int64_t due_ms)
{
    cgw_timer_hasten(&ws->transport.worker->timers, &ws->timer, due_ms);
}

/* Only the timer frees a socket, since its callers may be anywhere in a protocol or in wslay. */
static void break_off(cgw_websocket *ws)
{
    ws->state = BROKEN;
    check_by(ws, 0);
}

static void cut(cgw_unread *unread)
{
    break_off(CGW_OWNER(unread, cgw_websocket, unread));
}

static void set_stalled(cgw_websocket *ws, bool stalled)
{
    if (ws->is_stalled == stalled)
        return;
    cgw_worker *worker = ws->transport.worker;
    ws->is_stalled = stalled;
    cgw_worker_watch(worker, EPOLL_CTL_MOD, ws->io.fd, stalled ? EPOLLIN | EPOLLOUT : EPOLLIN, &ws->watch);
    check_by(ws, now_ms(ws) + worker->config->limits.request_timeout_ms);
}

/* Takes the result of a send, and returns how many bytes left. */
static size_t note_sent(cgw_websocket *ws, ssize_t sent)
{
    if (sent < 0 && errno != EAGAIN)
        break_off(ws);
    if (sent > 0 || !ws->is_stalled)
        ws->wrote_ms = now_ms(ws);
    return sent < 0 ? 0 : (size_t)sent;
}

static void flush(cgw_websocket *ws)
{
    for (size_t sent = 1; sent && ws->offset < cgw_output_size(&ws->unsent); ws->offset += sent)
        sent = note_sent(ws, cgw_upgraded_io_send_output(&ws->io, &ws->unsent, ws->offset));
    set_stalled(ws, ws->offset < cgw_output_size(&ws->unsent));
    if (ws->is_stalled)
        return;
    cgw_unread_clear(ws->transport.worker, &ws->unread);
    cgw_output_free(&ws->unsent);
    ws->offset = 0;
    if (ws->state == CLOSING)
        check_by(ws, 0);
}

/* A session sends no deliveries to a stalled socket. But a client that sends without reading piles up replies
 * and pongs, so those have a bound. */
static void flush_or_bound(cgw_websocket *ws)
{
    const cgw_config *config = ws->transport.worker->config;
    cgw_unread_note(ws->transport.worker, &ws->unread, &ws->unsent);
    if (!ws->is_stalled)
        flush(ws);
    else if (cgw_output_size(&ws->unsent) >
             (size_t)config->limits.queue_size + 4 * cgw_request_size_max(config))
        break_off(ws);
}

static void write_raw(cgw_websocket *ws, cgw_text bytes)
{
    if (ws->state != OPEN)
        return;
    size_t sent = ws->is_stalled ? 0 : note_sent(ws, cgw_upgraded_io_send(&ws->io, bytes));
    if (sent == bytes.len)
        return;
    cgw_buf_add(&ws->unsent.text, (cgw_text){bytes.at + sent, bytes.len - sent});
    flush_or_bound(ws);
}

static void write_frame(cgw_websocket *ws, enum wslay_opcode opcode, const cgw_output *payload)
{
    char frame[CGW_FRAME_HEADER_MAX + FLAT_FRAME_MAX];
    size_t header_len = cgw_frame_header(frame, opcode, cgw_output_size(payload));
    if (!payload->splice_count && payload->text.len <= FLAT_FRAME_MAX) {
        memcpy(frame + header_len, cgw_buf_text(&payload->text).at, payload->text.len);
        write_raw(ws, (cgw_text){frame, header_len + payload->text.len});
    } else if (ws->state == OPEN) {
        cgw_buf_add(&ws->unsent.text, (cgw_text){frame, header_len});
        cgw_output_append(&ws->unsent, payload);
        flush_or_bound(ws);
    }
}

static void begin_closing(cgw_websocket *ws)
{
    if (ws->state == OPEN)
        ws->state = CLOSING;
    check_by(ws, 0);
}

static void close_with(cgw_websocket *ws, unsigned code, const char *reason)
{
    cgw_output payload = {0};
    cgw_buf_printf(&payload.text, "%c%c%s", code >> 8, code & 0xff, reason);
    write_frame(ws, WSLAY_CONNECTION_CLOSE, &payload);
    cgw_output_free(&payload);
    begin_closing(ws);
}

static void cut_if_behind(cgw_websocket *ws)
{
    int fd = cgw_upgraded_io_socket(&ws->io);
    if (!ws->is_stalled && !cgw_socket_has_unsent(fd))
        return;
    cgw_discard_unsent(fd);
    break_off(ws);
}

static bool write_output(cgw_http_transport *transport, cgw_output *output)
{
    cgw_websocket *ws = CGW_OWNER(transport, cgw_websocket, transport);
    if (output->is_too_slow) {
        ws->cut_ms = cgw_hurry_close(transport->worker, cgw_upgraded_io_socket(&ws->io));
        check_by(ws, ws->cut_ms);
    }
    if (output->is_revoked)
        cut_if_behind(ws);
    if (output->status)
        close_with(ws, WSLAY_CODE_POLICY_VIOLATION, cgw_buf_string(&output->text));
    else if (output->text.len)
        write_frame(ws, WSLAY_TEXT_FRAME, output);
    if (output->last)
        close_with(ws, WSLAY_CODE_GOING_AWAY, "the session has ended");
    return ws->state == OPEN && !ws->is_stalled;
}

/* An unfinished message counts towards the worker's bound on uploads. */
static void set_partial_bytes(cgw_websocket *ws, size_t bytes)
{
    ws->transport.worker->upload_bytes += bytes - ws->partial_bytes;
    ws->partial_bytes = bytes;
}

static void take_message(cgw_frame_sink *sink, bool is_text, cgw_text payload)
{
    cgw_websocket *ws = CGW_OWNER(sink, cgw_websocket, sink);
    if (ws->state != OPEN)
        return;
    ws->message_ms = ws->partial_since_ms = now_ms(ws);
    set_partial_bytes(ws, 0);
    CGW_AUTO_BUF(scratch);
    cgw_request request = *ws->opening;
    cgw_status status = request.protocol->read_frame(is_text, payload, &request, &scratch);
    if (status.code == 413 || status.code == 415)
        close_with(ws, status.code == 413 ? WSLAY_CODE_MESSAGE_TOO_BIG : WSLAY_CODE_UNSUPPORTED_DATA,
                   status.reason);
    else if (status.code)
        close_with(ws, WSLAY_CODE_INVALID_FRAME_PAYLOAD_DATA, status.reason);
    else if (request.body.at && !cgw_transport_request(&ws->transport, &request))
        close_with(ws, TRY_AGAIN_LATER, CGW_OVERLOADED.reason);
}

static void write_control(cgw_frame_sink *sink, cgw_text bytes)
{
    write_raw(CGW_OWNER(sink, cgw_websocket, sink), bytes);
}

static void read_raw(cgw_websocket *ws, cgw_text bytes)
{
    cgw_worker *worker = ws->transport.worker;
    if (!ws->reader) {
        ws->partial_since_ms = now_ms(ws);
    } else if (!cgw_worker_takes_uploads(worker)) {
        close_with(ws, TRY_AGAIN_LATER, CGW_OVERLOADED.reason);
        return;
    }
    if (!cgw_frames_read(&ws->reader, &ws->sink, bytes, cgw_request_size_max(worker->config)))
        begin_closing(ws);
    set_partial_bytes(ws, ws->reader ? ws->partial_bytes + bytes.len : 0);
    if (ws->reader)
        check_by(ws, ws->partial_since_ms + worker->config->limits.request_timeout_ms);
}

static void serve_events(cgw_watch *watch, uint32_t events)
{
    cgw_websocket *ws = CGW_OWNER(watch, cgw_websocket, watch);
    if ((events & EPOLLOUT) && ws->state != BROKEN) {
        flush(ws);
        if (!ws->is_stalled && ws->state == OPEN)
            cgw_transport_written(&ws->transport);
    }
    if (events == EPOLLOUT)
        return;
    char bytes[READ_A_TURN];
    ssize_t got = cgw_upgraded_io_receive(&ws->io, bytes, sizeof bytes);
    if (got > 0 && ws->state == OPEN) {
        read_raw(ws, (cgw_text){bytes, (size_t)got});
    } else if (got == 0 || (got < 0 && errno != EAGAIN)) {
        /* The session must hear at once, or it would write the deliveries of this turn to a dead socket. */
        cgw_transport_close(&ws->transport);
        break_off(ws);
    }
}

static void free_websocket(cgw_websocket *ws)
{
    cgw_worker *worker = ws->transport.worker;
    cgw_transport_close(&ws->transport);
    cgw_worker_watch(worker, EPOLL_CTL_DEL, ws->io.fd, 0, NULL);
    cgw_close_mode mode = ws->state == CLOSING ? CGW_CLOSE_LINGERING : CGW_CLOSE_AT_ONCE;
    cgw_upgraded_io_close(&ws->io, worker, ws->is_stalled ? CGW_CLOSE_RESET : mode);
    set_partial_bytes(ws, 0);
    cgw_timer_cancel(&worker->timers, &ws->timer);
    cgw_list_remove(&ws->in_worker);
    cgw_frames_free(ws->reader);
    cgw_unread_clear(worker, &ws->unread);
    cgw_output_free(&ws->unsent);
    free(ws->opening);
    free(ws);
}

/* A live client sends a message at least once in session.timeout, so pongs need not be counted. */
static void check_deadlines(cgw_timer *timer)
{
    cgw_websocket *ws = CGW_OWNER(timer, cgw_websocket, timer);
    const cgw_config *config = ws->transport.worker->config;
    int64_t patience_ms = config->limits.request_timeout_ms;
    int64_t silent_ms = ws->message_ms + config->session.timeout_ms + config->session.expiry_ms;
    int64_t slow_ms = ws->reader ? ws->partial_since_ms + patience_ms : CGW_NEVER;
    int64_t read_ms = MIN(silent_ms, slow_ms);
    if (now_ms(ws) >= read_ms)
        close_with(ws, WSLAY_CODE_POLICY_VIOLATION, "no whole message came in time");
    else if (!ws->is_stalled && now_ms(ws) >= ws->wrote_ms + config->session.heartbeat_ms)
        write_frame(ws, WSLAY_PING, &(cgw_output){0});

    int64_t write_ms = ws->is_stalled ? MIN(ws->wrote_ms + patience_ms, ws->cut_ms)
                                      : ws->wrote_ms + config->session.heartbeat_ms;
    if (ws->state == BROKEN || (ws->is_stalled ? now_ms(ws) >= write_ms : ws->state == CLOSING)) {
        free_websocket(ws);
        return;
    }
    if (ws->state == CLOSING)
        cgw_transport_close(&ws->transport);
    cgw_timer_set(&ws->transport.worker->timers, timer,
                  ws->state == OPEN ? MIN(write_ms, read_ms) : write_ms);
}

/* Takes `io`. `opening` says who the client is, `answer` is written first, and `early` is read first. */
static void open_websocket(cgw_worker *worker, cgw_upgraded_io io, const cgw_request *opening,
                           cgw_text answer, cgw_text early)
{
    cgw_websocket *ws = CGW_NEW(cgw_websocket);
    *ws = (cgw_websocket){
        .transport = {.output = write_output, .is_stream = true},
        .io = io,
        .wrote_ms = worker->host.now.ms,
        .cut_ms = CGW_NEVER,
        .unread = {cut},
        .sink = {take_message, write_control},
        .message_ms = worker->host.now.ms,
        .opening = cgw_request_copy(opening),
        .watch = {serve_events},
        .timer = {.fire = check_deadlines},
    };
    cgw_transport_open(&ws->transport, worker);
    cgw_list_append(&worker->websockets, &ws->in_worker);
    check_by(ws, 0);
    if (!cgw_worker_watch(worker, EPOLL_CTL_ADD, io.fd, EPOLLIN, &ws->watch))
        break_off(ws);
    if (answer.len)
        write_raw(ws, answer);
    if (early.len)
        read_raw(ws, early);
}

void cgw_websocket_answer_key(const char *key, char accept[CGW_WEBSOCKET_ACCEPT_LEN + 1])
{
    CGW_AUTO_FREE char *joined = cgw_format("%s258EAFA5-E914-47DA-95CA-C5AB0DC85B11", key);
    unsigned char digest[SHA_DIGEST_LENGTH];
    SHA1((unsigned char *)joined, strlen(joined), digest);
    EVP_EncodeBlock((unsigned char *)accept, digest, sizeof digest);
}

/* A browser that offers subprotocols fails the connection unless one is chosen. Bayeux defines none, and
 * CometD sends whatever it is configured with, so the first will do. The caller frees it. NULL if none. */
static char *choose_subprotocol(const cgw_connection *connection)
{
    const char *offered = cgw_mhd_value(connection->mhd, CGW_HEADER, "Sec-WebSocket-Protocol");
    if (!offered)
        return NULL;
    offered += strspn(offered, ", \t");
    size_t len = strspn(offered, CGW_ALNUM "!#$%&'*+-.^_`|~");
    return len && strchr(", \t", offered[len]) ? cgw_text_dup((cgw_text){offered, len}) : NULL;
}

static void on_upgraded(void *context, cgw_mhd_connection *mhd, void *unused, const char *early,
                        size_t early_len, int fd, cgw_mhd_upgrade *upgrade)
{
    (void)mhd, (void)unused;
    cgw_connection *connection = context;
    cgw_worker *worker = connection->transport.worker;
    cgw_worker_watch(worker, EPOLL_CTL_DEL, connection->fd, 0, NULL);
    cgw_connection_set_state(connection, CGW_CONNECTION_UPGRADED);
    open_websocket(worker, (cgw_upgraded_io){fd, .connection = connection, .upgrade = upgrade},
                   connection->request.opening, CGW_NO_TEXT, (cgw_text){early, early_len});
}

static void upgrade_by_library(cgw_connection *connection, const cgw_request *request, const char *accept)
{
    cgw_response *response = cgw_response_of_upgrade(on_upgraded, connection);
    cgw_response_add_header(response, "Upgrade", "websocket");
    cgw_response_add_header(response, "Sec-WebSocket-Accept", accept);
    CGW_AUTO_FREE char *subprotocol = choose_subprotocol(connection);
    cgw_response_add_header(response, "Sec-WebSocket-Protocol", subprotocol);
    connection->request.opening = cgw_request_copy(request);
    cgw_respond(connection, 101, response, NULL);
}

static void upgrade_directly(cgw_connection *connection, const cgw_request *request, const char *accept)
{
    CGW_AUTO_FREE char *subprotocol = choose_subprotocol(connection);
    CGW_AUTO_BUF(response);
    cgw_buf_printf(&response,
                   "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
                   "Sec-WebSocket-Accept: %s\r\n",
                   accept);
    if (subprotocol)
        cgw_buf_printf(&response, "Sec-WebSocket-Protocol: %s\r\n", subprotocol);
    cgw_buf_puts(&response, "\r\n");
    cgw_upgraded_io io = cgw_fast_path_take_over(connection);
    open_websocket(connection->transport.worker, io, request, cgw_buf_text(&response),
                   cgw_buf_text(&connection->request.early));
}

void cgw_websocket_accept(cgw_connection *connection, const cgw_head *head, cgw_request *request)
{
    if (!head->websocket_key || strlen(head->websocket_key) != KEY_LEN) {
        cgw_respond_refusal(connection, (cgw_status){400, "a WebSocket needs Sec-WebSocket-Key"});
        return;
    }
    if (!cgw_text_is(cgw_text_of(head->websocket_version), "13")) {
        cgw_respond_refusal(connection, (cgw_status){426, "a WebSocket needs version 13"});
        return;
    }
    request->browser = request->last_event_id = CGW_NO_TEXT;
    char accept[CGW_WEBSOCKET_ACCEPT_LEN + 1];
    cgw_websocket_answer_key(head->websocket_key, accept);
    if (connection->transport.worker->fast_path)
        upgrade_directly(connection, request, accept);
    else if (cgw_connection_needs_descriptors(connection,
                                              cgw_relay_descriptors(connection->transport.worker)))
        upgrade_by_library(connection, request, accept);
}

void cgw_websockets_close(cgw_worker *worker)
{
    CGW_LIST_EACH (cgw_websocket, ws, &worker->websockets, in_worker) {
        close_with(ws, WSLAY_CODE_GOING_AWAY, "the gateway is stopping");
        free_websocket(ws);
    }
}
