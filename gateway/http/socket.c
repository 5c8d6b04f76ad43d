#include "http/socket.h"

#include <errno.h>

#include "http/batch.h"
#include "http/frames.h"
#include "http/linger.h"

enum { READ_A_TURN = 64 << 10, FLAT_FRAME_MAX = 4096, TRY_AGAIN_LATER = 1013 };

typedef struct {
    cgw_carrier carrier;
    cgw_duplex duplex;
    enum { OPEN, CLOSING, BROKEN } state; /* a closing one still writes what it has */
    bool is_stalled;                      /* it has unsent bytes, and waits to be writable */
    int64_t wrote_ms;

    cgw_output unsent;
    size_t offset;
    cgw_frame_reader *reader;
    cgw_frame_sink sink;
    int64_t message_ms, partial_since_ms;
    size_t partial_bytes;
    cgw_request *opening;
    cgw_watch watch;
    cgw_timer timer;
    cgw_list in_worker;
} cgw_socket;

static int64_t now_ms(const cgw_socket *socket)
{
    return socket->carrier.worker->host.now.ms;
}

static void check_by(cgw_socket *socket, int64_t due_ms)
{
    cgw_timer_hasten(&socket->carrier.worker->timers, &socket->timer, due_ms);
}

/* Only the timer frees a socket, since its callers may be anywhere in the hub or in wslay. */
static void break_off(cgw_socket *socket)
{
    socket->state = BROKEN;
    check_by(socket, 0);
}

static void set_stalled(cgw_socket *socket, bool stalled)
{
    if (socket->is_stalled == stalled)
        return;
    cgw_worker *worker = socket->carrier.worker;
    socket->is_stalled = stalled;
    cgw_worker_watch(worker, EPOLL_CTL_MOD, socket->duplex.fd, stalled ? EPOLLIN | EPOLLOUT : EPOLLIN,
                     &socket->watch);
    check_by(socket, now_ms(socket) + worker->config->limits.request_timeout_ms);
}

/* Takes the result of a send, and returns how many bytes left. */
static size_t note_sent(cgw_socket *socket, ssize_t sent)
{
    if (sent < 0 && errno != EAGAIN)
        break_off(socket);
    if (sent > 0 || !socket->is_stalled)
        socket->wrote_ms = now_ms(socket);
    return sent < 0 ? 0 : (size_t)sent;
}

static void flush(cgw_socket *socket)
{
    for (size_t sent = 1; sent && socket->offset < cgw_output_size(&socket->unsent); socket->offset += sent)
        sent = note_sent(socket, cgw_duplex_send_output(&socket->duplex, &socket->unsent, socket->offset));
    set_stalled(socket, socket->offset < cgw_output_size(&socket->unsent));
    if (socket->is_stalled)
        return;
    cgw_output_free(&socket->unsent);
    socket->offset = 0;
    if (socket->state == CLOSING)
        check_by(socket, 0);
}

/* Deliveries wait for `written`, but a client that sends without reading piles up replies and pongs. */
static void flush_or_bound(cgw_socket *socket)
{
    const cgw_config *config = socket->carrier.worker->config;
    if (!socket->is_stalled)
        flush(socket);
    else if (cgw_output_size(&socket->unsent) >
             (size_t)config->limits.queue_size + 4 * cgw_request_size_max(config))
        break_off(socket);
}

static void write_raw(cgw_socket *socket, cgw_text bytes)
{
    if (socket->state != OPEN)
        return;
    size_t sent = socket->is_stalled ? 0 : note_sent(socket, cgw_duplex_send(&socket->duplex, bytes));
    if (sent == bytes.len)
        return;
    cgw_buf_add(&socket->unsent.text, (cgw_text){bytes.at + sent, bytes.len - sent});
    flush_or_bound(socket);
}

static void write_frame(cgw_socket *socket, enum wslay_opcode opcode, const cgw_output *payload)
{
    char frame[CGW_FRAME_HEADER_MAX + FLAT_FRAME_MAX];
    size_t header_len = cgw_frame_header(frame, opcode, cgw_output_size(payload));
    if (!payload->splice_count && payload->text.len <= FLAT_FRAME_MAX) {
        memcpy(frame + header_len, cgw_buf_text(&payload->text).at, payload->text.len);
        write_raw(socket, (cgw_text){frame, header_len + payload->text.len});
    } else if (socket->state == OPEN) {
        cgw_buf_add(&socket->unsent.text, (cgw_text){frame, header_len});
        cgw_output_append(&socket->unsent, payload);
        flush_or_bound(socket);
    }
}

static void begin_closing(cgw_socket *socket)
{
    if (socket->state == OPEN)
        socket->state = CLOSING;
    check_by(socket, 0);
}

static void close_with(cgw_socket *socket, unsigned code, const char *reason)
{
    cgw_output payload = {0};
    cgw_buf_printf(&payload.text, "%c%c%s", code >> 8, code & 0xff, reason);
    write_frame(socket, WSLAY_CONNECTION_CLOSE, &payload);
    cgw_output_free(&payload);
    begin_closing(socket);
}

static bool write_output(cgw_carrier *carrier, cgw_output *output)
{
    cgw_socket *socket = CGW_OWNER(carrier, cgw_socket, carrier);
    if (output->status)
        close_with(socket, WSLAY_CODE_POLICY_VIOLATION, cgw_buf_string(&output->text));
    else if (output->text.len)
        write_frame(socket, WSLAY_TEXT_FRAME, output);
    if (output->last)
        close_with(socket, WSLAY_CODE_GOING_AWAY, "the session has ended");
    return socket->state == OPEN && !socket->is_stalled;
}

/* An unfinished message counts as an upload of the worker. */
static void set_partial_bytes(cgw_socket *socket, size_t bytes)
{
    socket->carrier.worker->upload_bytes += bytes - socket->partial_bytes;
    socket->partial_bytes = bytes;
}

static void take_message(cgw_frame_sink *sink, bool is_text, cgw_text payload)
{
    cgw_socket *socket = CGW_OWNER(sink, cgw_socket, sink);
    if (socket->state != OPEN)
        return;
    socket->message_ms = socket->partial_since_ms = now_ms(socket);
    set_partial_bytes(socket, 0);
    cgw_batch batch = {0};
    cgw_request request = *socket->opening;
    if (!is_text) {
        close_with(socket, WSLAY_CODE_UNSUPPORTED_DATA, "Bayeux needs text frames");
    } else if (!cgw_batch_read_json(&batch, payload)) {
        close_with(socket,
                   batch.refusal.code == 413 ? WSLAY_CODE_MESSAGE_TOO_BIG
                                             : WSLAY_CODE_INVALID_FRAME_PAYLOAD_DATA,
                   batch.refusal.reason);
    } else if (!cgw_batch_is_empty(&batch)) { /* old Faye sends [] to keep the socket alive */
        request.body = batch.messages;
        if (!cgw_carrier_request(&socket->carrier, &request))
            close_with(socket, TRY_AGAIN_LATER, "the gateway is overloaded");
    }
    cgw_batch_free(&batch);
}

static void write_control(cgw_frame_sink *sink, cgw_text bytes)
{
    write_raw(CGW_OWNER(sink, cgw_socket, sink), bytes);
}

static void read_raw(cgw_socket *socket, cgw_text bytes)
{
    cgw_worker *worker = socket->carrier.worker;
    if (!socket->reader) {
        socket->partial_since_ms = now_ms(socket);
    } else if (!cgw_worker_takes_uploads(worker)) {
        close_with(socket, TRY_AGAIN_LATER, "the gateway is overloaded");
        return;
    }
    if (!cgw_frames_read(&socket->reader, &socket->sink, bytes, cgw_request_size_max(worker->config)))
        begin_closing(socket);
    set_partial_bytes(socket, socket->reader ? socket->partial_bytes + bytes.len : 0);
    if (socket->reader)
        check_by(socket, socket->partial_since_ms + worker->config->limits.request_timeout_ms);
}

static void serve_events(cgw_watch *watch, uint32_t events)
{
    cgw_socket *socket = CGW_OWNER(watch, cgw_socket, watch);
    if (events & EPOLLOUT) {
        flush(socket);
        if (!socket->is_stalled && socket->state == OPEN)
            cgw_carrier_written(&socket->carrier);
    }
    if (events == EPOLLOUT)
        return;
    char bytes[READ_A_TURN];
    ssize_t got = cgw_duplex_receive(&socket->duplex, bytes, sizeof bytes);
    if (got > 0 && socket->state == OPEN) {
        read_raw(socket, (cgw_text){bytes, (size_t)got});
    } else if (got == 0 || (got < 0 && errno != EAGAIN)) {
        /* At once, so that no delivery of this turn is lost on it. */
        cgw_carrier_close(&socket->carrier);
        break_off(socket);
    }
}

static void free_socket(cgw_socket *socket)
{
    cgw_worker *worker = socket->carrier.worker;
    cgw_carrier_close(&socket->carrier);
    cgw_worker_watch(worker, EPOLL_CTL_DEL, socket->duplex.fd, 0, NULL);
    if (socket->is_stalled)
        cgw_discard_unsent(socket->duplex.fd);
    cgw_duplex_close(&socket->duplex, worker, socket->state == CLOSING && !socket->is_stalled);
    set_partial_bytes(socket, 0);
    cgw_timer_cancel(&worker->timers, &socket->timer);
    cgw_list_remove(&socket->in_worker);
    cgw_frames_free(socket->reader);
    cgw_output_free(&socket->unsent);
    free(socket->opening);
    free(socket);
}

static int64_t earlier(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* A live client sends a connect within each hold, so pongs need not be counted. */
static void check_deadlines(cgw_timer *timer)
{
    cgw_socket *socket = CGW_OWNER(timer, cgw_socket, timer);
    const cgw_config *config = socket->carrier.worker->config;
    int64_t patience_ms = config->limits.request_timeout_ms;
    int64_t silent_ms = socket->message_ms + config->session.timeout_ms + config->session.expiry_ms;
    int64_t slow_ms = socket->reader ? socket->partial_since_ms + patience_ms : CGW_NEVER;
    if (now_ms(socket) >= earlier(silent_ms, slow_ms))
        close_with(socket, WSLAY_CODE_POLICY_VIOLATION, "no whole message came in time");
    else if (!socket->is_stalled && now_ms(socket) >= socket->wrote_ms + config->session.heartbeat_ms)
        write_frame(socket, WSLAY_PING, &(cgw_output){0});

    int64_t write_ms = socket->wrote_ms + (socket->is_stalled ? patience_ms : config->session.heartbeat_ms);
    if (socket->state == BROKEN ||
        (socket->is_stalled ? now_ms(socket) >= write_ms : socket->state == CLOSING)) {
        free_socket(socket);
        return;
    }
    if (socket->state == CLOSING)
        cgw_carrier_close(&socket->carrier);
    cgw_timer_set(&socket->carrier.worker->timers, timer,
                  socket->state == OPEN ? earlier(write_ms, earlier(silent_ms, slow_ms)) : write_ms);
}

void cgw_socket_open(cgw_worker *worker, cgw_duplex duplex, const cgw_request *opening, cgw_text answer,
                     cgw_text early)
{
    cgw_socket *socket = CGW_NEW(cgw_socket);
    *socket = (cgw_socket){
        .carrier = {.output = write_output, .is_stream = true},
        .duplex = duplex,
        .wrote_ms = worker->host.now.ms,
        .sink = {take_message, write_control},
        .message_ms = worker->host.now.ms,
        .opening = cgw_request_copy(opening),
        .watch = {serve_events},
        .timer = {.fire = check_deadlines},
    };
    cgw_carrier_open(&socket->carrier, worker);
    cgw_list_append(&worker->sockets, &socket->in_worker);
    check_by(socket, 0);
    if (!cgw_worker_watch(worker, EPOLL_CTL_ADD, duplex.fd, EPOLLIN, &socket->watch))
        break_off(socket);
    write_raw(socket, answer);
    if (early.len)
        read_raw(socket, early);
}

void cgw_sockets_close(cgw_worker *worker)
{
    CGW_LIST_EACH (link, &worker->sockets) {
        cgw_socket *socket = CGW_OWNER(link, cgw_socket, in_worker);
        close_with(socket, WSLAY_CODE_GOING_AWAY, "the gateway is stopping");
        free_socket(socket);
    }
}
