#include "http/websocket.h"

#include <errno.h>
#include <sys/param.h>

#include "http/frames.h"
#include "http/linger.h"
#include "ipc/deflate.h"

enum { READ_A_TURN = 64 << 10, TRY_AGAIN_LATER = 1013 };

/* Frames that are too large for the send batch, or that wait for a stalled socket. */
typedef struct {
    struct cgw_websocket *ws;
    cgw_output frames;
    size_t sent;
    cgw_unread unread;
} frame_backlog;

typedef struct cgw_websocket {
    /* What a delivery touches comes first. */
    cgw_http_transport transport;
    enum { OPEN, CLOSING, BROKEN } state; /* a closing one still writes what it has */
    bool is_stalled;                      /* it has unsent bytes, and waits to be writable */
    uint8_t window_bits;                  /* of permessage-deflate, or 0 */
    bool counts_pongs, is_pinged;         /* see `may_fall_silent` in output.h */
    int64_t wrote_ms;                     /* when bytes last left */
    cgw_upgraded_io io;

    frame_backlog *backlog; /* only while it is stalled, and NULL if it needs none */
    int64_t cut_ms;         /* from then on it may not stall at all */
    cgw_frame_reader *reader;
    cgw_frame_sink sink;
    int64_t message_ms, partial_since_ms;
    size_t partial_bytes;
    /* Who the client is, from its upgrade request. Few have a token there, so few need a copy of that. */
    const cgw_protocol *protocol;
    struct in6_addr address;
    cgw_request *with_token;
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
    break_off(CGW_OWNER(unread, frame_backlog, unread)->ws);
}

static uint32_t wanted_events(const cgw_websocket *ws)
{
    return ws->is_stalled ? EPOLLIN | EPOLLOUT : EPOLLIN;
}

static void set_stalled(cgw_websocket *ws, bool stalled)
{
    if (ws->is_stalled == stalled)
        return;
    cgw_worker *worker = ws->transport.worker;
    ws->is_stalled = stalled;
    cgw_worker_watch(worker, EPOLL_CTL_MOD, ws->io.fd, wanted_events(ws), &ws->watch);
    check_by(ws, now_ms(ws) + worker->config->limits.request_timeout_ms);
}

static void note_stall(cgw_upgraded_io *io)
{
    set_stalled(CGW_OWNER(io, cgw_websocket, io), true);
}

static void free_backlog(cgw_websocket *ws)
{
    if (!ws->backlog)
        return;
    cgw_unread_clear(ws->transport.worker, &ws->backlog->unread);
    cgw_output_free(&ws->backlog->frames);
    free(ws->backlog);
    ws->backlog = NULL;
}

/* If the socket does not take all, returns false and sets errno. */
static bool send_all(cgw_websocket *ws)
{
    for (frame_backlog *backlog = ws->backlog;
         backlog && backlog->sent < cgw_output_size(&backlog->frames);) {
        ssize_t sent = cgw_upgraded_io_send_output(&ws->io, &backlog->frames, backlog->sent);
        if (sent < 0)
            return false;
        backlog->sent += (size_t)sent;
        ws->wrote_ms = now_ms(ws);
    }
    return cgw_upgraded_io_flush(&ws->io);
}

static void flush(cgw_websocket *ws)
{
    bool is_sent = send_all(ws);
    if (!is_sent && errno != EAGAIN)
        break_off(ws);
    set_stalled(ws, !is_sent);
    if (!is_sent)
        return;
    free_backlog(ws);
    if (ws->state == CLOSING)
        check_by(ws, 0);
}

/* A session sends no deliveries to a stalled socket. But a client that sends without reading piles up replies
 * and pongs, so those have a bound. */
static void write_by_backlog(cgw_websocket *ws, cgw_text head, const cgw_output *payload)
{
    const cgw_config *config = ws->transport.worker->config;
    if (!ws->backlog) {
        ws->backlog = cgw_resize(NULL, 1, sizeof *ws->backlog);
        *ws->backlog = (frame_backlog){ws, .unread.cut = cut};
    }
    cgw_output *frames = &ws->backlog->frames;
    cgw_buf_add(&frames->text, head);
    cgw_output_append(frames, payload);
    cgw_unread_note(ws->transport.worker, &ws->backlog->unread, frames);
    if (!ws->is_stalled) {
        ws->wrote_ms = now_ms(ws);
        flush(ws);
    } else if (cgw_output_size(frames) >
               (size_t)config->limits.queue_size + 4 * cgw_request_size_max(config)) {
        break_off(ws);
    }
}

/* `head` is a frame's header, or any bytes to send as they are. */
static void write_bytes(cgw_websocket *ws, cgw_text head, const cgw_output *payload)
{
    char joined[CGW_UPGRADED_WRITE_MAX];
    size_t len = cgw_output_size(payload);
    if (ws->state != OPEN)
        return;
    if (ws->is_stalled || head.len + len > sizeof joined) {
        write_by_backlog(ws, head, payload);
        return;
    }
    memcpy(joined, head.at, head.len);
    cgw_output_copy(payload, 0, joined + head.len, len);
    ws->wrote_ms = now_ms(ws);
    if (!cgw_upgraded_io_write(&ws->io, (cgw_text){joined, head.len + len}))
        break_off(ws);
}

static void write_frame(cgw_websocket *ws, unsigned opcode, const cgw_output *payload)
{
    char header[CGW_FRAME_HEADER_MAX];
    write_bytes(ws, (cgw_text){header, cgw_frame_header(header, opcode, cgw_output_size(payload))}, payload);
}

static void write_message(cgw_websocket *ws, enum wslay_opcode opcode, const cgw_output *payload)
{
    if (!payload->deflated_count) {
        write_frame(ws, opcode, payload);
        return;
    }
    cgw_output *deflated = &ws->transport.worker->deflated;
    if (cgw_deflate_output(deflated, payload, ws->window_bits))
        write_frame(ws, opcode | CGW_FRAME_DEFLATED, deflated);
    else
        write_frame(ws, opcode, payload);
    cgw_output_reset(deflated);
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
    cgw_send_batch_flush_for(ws->io.batch, &ws->io.sender);
    if (!ws->is_stalled && !cgw_socket_has_unsent(fd))
        return;
    cgw_discard_unsent(fd);
    break_off(ws);
}

static void note_life(cgw_websocket *ws)
{
    ws->message_ms = now_ms(ws);
    ws->is_pinged = false;
    check_by(ws, ws->message_ms + ws->transport.worker->config->session.timeout_ms);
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
    if (output->may_fall_silent) {
        ws->counts_pongs = true;
        note_life(ws);
    }
    if (output->status)
        close_with(ws, WSLAY_CODE_POLICY_VIOLATION, cgw_buf_string(&output->text));
    else if (output->text.len)
        write_message(ws, output->is_binary ? WSLAY_BINARY_FRAME : WSLAY_TEXT_FRAME, output);
    if (output->last)
        close_with(ws, output->is_goodbye ? WSLAY_CODE_NORMAL_CLOSURE : WSLAY_CODE_GOING_AWAY,
                   "the session has ended");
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
    cgw_request request = ws->with_token
                              ? *ws->with_token
                              : (cgw_request){ws->protocol, CGW_TRANSPORT_WEBSOCKET, .address = ws->address,
                                              .window_bits = ws->window_bits};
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
    write_bytes(CGW_OWNER(sink, cgw_websocket, sink), bytes, &(cgw_output){0});
}

static void explain_too_large(cgw_frame_sink *sink)
{
    cgw_websocket *ws = CGW_OWNER(sink, cgw_websocket, sink);
    cgw_output why = {0};
    cgw_buf_add(&why.text, ws->protocol->too_large);
    if (why.text.len)
        write_frame(ws, WSLAY_TEXT_FRAME, &why);
    cgw_output_free(&why);
}

static bool has_waiting_frames(const cgw_websocket *ws)
{
    return ws->state == OPEN && cgw_frames_are_waiting(ws->reader);
}

/* When the reader must be looked at again: to go on with what it has, or because its message is overdue. */
static int64_t read_by_ms(const cgw_websocket *ws)
{
    if (has_waiting_frames(ws))
        return now_ms(ws) + 1;
    return ws->reader ? ws->partial_since_ms + ws->transport.worker->config->limits.request_timeout_ms
                      : CGW_NEVER;
}

static void read_raw(cgw_websocket *ws, cgw_text bytes)
{
    cgw_worker *worker = ws->transport.worker;
    if (ws->counts_pongs)
        note_life(ws);
    if (!ws->reader) {
        ws->partial_since_ms = now_ms(ws);
    } else if (!cgw_worker_takes_uploads(worker)) {
        close_with(ws, TRY_AGAIN_LATER, CGW_OVERLOADED.reason);
        return;
    }
    if (!cgw_frames_read(&ws->reader, &worker->spare_reader, &ws->sink, bytes,
                         cgw_request_size_max(worker->config)))
        begin_closing(ws);
    set_partial_bytes(ws, ws->reader ? ws->partial_bytes + bytes.len : 0);
    if (ws->reader)
        check_by(ws, read_by_ms(ws));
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
    if (has_waiting_frames(ws)) {
        read_raw(ws, CGW_NO_TEXT);
        return;
    }
    char bytes[READ_A_TURN];
    ssize_t got = cgw_upgraded_io_receive(&ws->io, bytes, sizeof bytes);
    if (got > 0 && ws->state == OPEN) {
        cgw_worker_count_request(ws->transport.worker, ws->io.fd, wanted_events(ws), watch);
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
    cgw_send_batch_flush_for(worker->batch, &ws->io.sender);
    cgw_worker_watch(worker, EPOLL_CTL_DEL, ws->io.fd, 0, &ws->watch);
    cgw_close_mode mode = ws->state == CLOSING ? CGW_CLOSE_LINGERING : CGW_CLOSE_AT_ONCE;
    cgw_upgraded_io_close(&ws->io, worker, ws->is_stalled ? CGW_CLOSE_RESET : mode);
    set_partial_bytes(ws, 0);
    cgw_timer_cancel(&worker->timers, &ws->timer);
    cgw_list_remove(&ws->in_worker);
    cgw_frames_free(ws->reader);
    free_backlog(ws);
    free(ws->with_token);
    free(ws);
}

/* A live client sends a message at least once in session.timeout, or else is pinged if its pongs count. */
static void check_deadlines(cgw_timer *timer)
{
    cgw_websocket *ws = CGW_OWNER(timer, cgw_websocket, timer);
    const cgw_config *config = ws->transport.worker->config;
    int64_t patience_ms = config->limits.request_timeout_ms;
    if (has_waiting_frames(ws))
        read_raw(ws, CGW_NO_TEXT);
    int64_t silent_ms = ws->message_ms + config->session.timeout_ms + config->session.expiry_ms;
    int64_t read_ms = MIN(silent_ms, read_by_ms(ws));
    int64_t ping_ms =
        ws->counts_pongs && !ws->is_pinged ? ws->message_ms + config->session.timeout_ms : CGW_NEVER;
    bool is_quiet = now_ms(ws) >= ping_ms;
    ws->is_pinged |= is_quiet;
    if (now_ms(ws) >= read_ms)
        close_with(ws, WSLAY_CODE_POLICY_VIOLATION, "no whole message came in time");
    else if (is_quiet || (!ws->is_stalled && now_ms(ws) >= ws->wrote_ms + config->session.heartbeat_ms))
        write_frame(ws, WSLAY_PING, &(cgw_output){0});
    if (ws->state == CLOSING) /* only a send tells whether its last frames have left */
        cgw_send_batch_flush_for(ws->transport.worker->batch, &ws->io.sender);

    int64_t write_ms = ws->is_stalled ? MIN(ws->wrote_ms + patience_ms, ws->cut_ms)
                                      : ws->wrote_ms + config->session.heartbeat_ms;
    if (ws->state == BROKEN || (ws->is_stalled ? now_ms(ws) >= write_ms : ws->state == CLOSING)) {
        free_websocket(ws);
        return;
    }
    if (ws->state == CLOSING)
        cgw_transport_close(&ws->transport);
    cgw_timer_set(&ws->transport.worker->timers, timer,
                  ws->state == OPEN ? MIN(write_ms, is_quiet ? read_ms : MIN(read_ms, ping_ms)) : write_ms);
}

void cgw_websocket_open(cgw_worker *worker, cgw_upgraded_io io, const cgw_request *opening, cgw_text answer,
                        cgw_text early)
{
    cgw_websocket *ws = CGW_NEW(cgw_websocket);
    *ws = (cgw_websocket){
        .transport = {.output = write_output, .is_stream = true},
        .window_bits = opening->window_bits,
        .io = io,
        .wrote_ms = worker->host.now.ms,
        .cut_ms = CGW_NEVER,
        .sink = {take_message, write_control, opening->window_bits > 0, explain_too_large},
        .message_ms = worker->host.now.ms,
        .protocol = opening->protocol,
        .address = opening->address,
        .with_token = opening->bearer.at || opening->cookie.at ? cgw_request_copy(opening) : NULL,
        .watch = {serve_events, CGW_NEWCOMER_REQUESTS},
        .timer = {.fire = check_deadlines},
    };
    cgw_upgraded_io_start(&ws->io, worker, note_stall);
    cgw_transport_open(&ws->transport, worker);
    cgw_list_append(&worker->websockets, &ws->in_worker);
    check_by(ws, 0);
    if (!cgw_worker_watch(worker, EPOLL_CTL_ADD, io.fd, EPOLLIN, &ws->watch))
        break_off(ws);
    if (answer.len)
        write_bytes(ws, answer, &(cgw_output){0});
    if (early.len)
        read_raw(ws, early);
}

void cgw_websockets_close(cgw_worker *worker)
{
    CGW_LIST_EACH (cgw_websocket, ws, &worker->websockets, in_worker) {
        close_with(ws, WSLAY_CODE_GOING_AWAY, "the gateway is stopping");
        free_websocket(ws);
    }
    cgw_frames_free(worker->spare_reader);
    worker->spare_reader = NULL;
}
