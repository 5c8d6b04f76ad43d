/* A client's frames run in order. One is over when the core has completed its call, or has forwarded it to
 * the broker: the broker's outcome then holds up only the answers. As on a broker's own port, the frames that
 * came before a close still run. */
#include "protocol/stomp/stomp.h"

#include <sys/param.h>

#include "base/timer.h"
#include "core/renewal.h"
#include "core/session.h"
#include "protocol/stomp/commands.h"
#include "protocol/stomp/delivery.h"

#define NO_TRANSACTIONS \
    ((cgw_status){400, "transactions are not supported; ask for a receipt for each frame"})
#define OVERDUE ((cgw_status){408, "no whole frame came within limits.request_timeout"})

/* What a client's calls may hold, and what it may have waiting on top of limits.queue_size and a message. */
enum { BACKLOG_BYTES = 1 << 20 };
/* How many frames of one client run in a millisecond. So many routes or subscriptions cost as much as one
 * more. */
enum { FRAMES_A_SLICE = 500, ITEMS_A_FRAME = 32 };

static const cgw_session_handler handler;

static void run(cgw_stomp_client *client, const cgw_request *request);

static int64_t now_ms(const cgw_stomp_client *client)
{
    return client->ref.host->now.ms;
}

static void forwarded(cgw_completion *completion)
{
    cgw_stomp_client *client = CGW_OWNER(completion, cgw_stomp_call, completion)->client;
    client->running = NULL;
    run(client, NULL);
}

static void completed(cgw_completion *completion, const cgw_result *result)
{
    cgw_stomp_call *call = CGW_OWNER(completion, cgw_stomp_call, completion);
    cgw_stomp_client *client = call->client;
    if (call->finish)
        call->finish(call, result);
    cgw_buf_free(&call->lent);
    call->is_unanswered = result->session_ended;
    cgw_stomp_call_end(call, result->session_ended ? CGW_OK : result->status);
    if (client->running == call)
        client->running = NULL;
    run(client, NULL);
}

static void refuse_transaction(cgw_stomp_call *call)
{
    cgw_complete(&call->completion, NO_TRANSACTIONS);
}

static void refuse_second_connect(cgw_stomp_call *call)
{
    cgw_complete(&call->completion, (cgw_status){400, "this connection has had its CONNECT"});
}

static const struct {
    const char *name;
    void (*run)(cgw_stomp_call *call);
} commands[] = {{"SEND", cgw_stomp_send},
                {"ACK", cgw_stomp_ack},
                {"NACK", cgw_stomp_nack},
                {"SUBSCRIBE", cgw_stomp_subscribe},
                {"UNSUBSCRIBE", cgw_stomp_unsubscribe},
                {"DISCONNECT", cgw_stomp_disconnect},
                {"BEGIN", refuse_transaction},
                {"COMMIT", refuse_transaction},
                {"ABORT", refuse_transaction},
                {"CONNECT", refuse_second_connect},
                {"STOMP", refuse_second_connect}};

/* After a wait for its token, a command begins outside `run`. Nothing may free the client under it. */
static void run_command(cgw_stomp_call *call, void (*command)(cgw_stomp_call *call))
{
    cgw_stomp_client *client = call->client;
    bool was_running = client->is_running;
    client->is_running = true;
    command(call);
    client->is_running = was_running;
    run(client, NULL);
}

/* The frame's token, if it has one, has been checked. */
static void renewed(cgw_completion *completion, const cgw_result *result)
{
    cgw_stomp_call *call = CGW_OWNER(completion, cgw_stomp_call, completion);
    size_t row = 0;
    while (row < CGW_COUNT(commands) && strcmp(commands[row].name, cgw_stomp_command(&call->frame)) != 0)
        row++;
    completion->done = completed;
    if (result->session_ended || !call->client->ref.session)
        completed(completion, &(cgw_result){.session_ended = true});
    else if (row == CGW_COUNT(commands))
        cgw_complete(completion, (cgw_status){400, "the command is not one that a STOMP client may send"});
    else if (cgw_stomp_header(&call->frame, "transaction"))
        refuse_transaction(call);
    else
        run_command(call, commands[row].run);
}

static void start_call(cgw_stomp_call *call, const cgw_request *request)
{
    cgw_stomp_client *client = call->client;
    const char *command = cgw_stomp_command(&call->frame);
    client->running = call;
    call->completion.done = client->ref.session ? renewed : completed;
    call->completion.forwarded = forwarded;
    if (client->ref.session)
        cgw_session_renew(client->ref.session, &(cgw_tokens){{cgw_stomp_token(&call->frame)}},
                          &call->completion);
    else if (strcmp(command, "CONNECT") == 0 || strcmp(command, "STOMP") == 0)
        cgw_stomp_connect(call, request, &handler);
    else
        cgw_complete(&call->completion, (cgw_status){400, "the first frame must be a CONNECT"});
}

static size_t size_of(const cgw_stomp_input *input)
{
    return input->bytes.len - input->taken + input->frame.bytes.len;
}

static void run_next_frame(cgw_stomp_client *client, const cgw_request *request)
{
    const cgw_config *config = cgw_stomp_config(client);
    cgw_stomp_input *input = client->input;
    cgw_stomp_syntax syntax = {
        client->version, (size_t)config->limits.header_size,
        (size_t)(client->ref.session ? config->limits.message_size : config->limits.header_size)};
    cgw_text rest = {input->bytes.at + input->taken, input->bytes.len - input->taken};
    if (!input->frame.head_size)
        input->since_ms = now_ms(client);
    cgw_stomp_hold(client, -(int64_t)size_of(input));
    cgw_status status = cgw_stomp_frame_read(&input->frame, &rest, &syntax);
    input->taken = input->bytes.len - rest.len;
    bool is_over = status.code || input->frame.stage == CGW_STOMP_WHOLE;
    cgw_stomp_call *call = is_over ? cgw_stomp_call_new(client, &input->frame) : NULL;
    cgw_stomp_hold(client, (int64_t)size_of(input));
    if (status.code)
        cgw_stomp_call_end(call, status);
    else if (call)
        start_call(call, request);
}

static bool is_overloaded(const cgw_stomp_client *client)
{
    const cgw_config *config = cgw_stomp_config(client);
    return (int64_t)client->ref.host->input_bytes >
           config->limits.total_queued / config->workers + config->limits.message_size;
}

static bool has_unread(const cgw_stomp_client *client)
{
    return client->input && client->input->taken < client->input->bytes.len;
}

/* A call is many times the size of a short frame, so frames stay unread while too many await their answer. */
static bool can_read(const cgw_stomp_client *client)
{
    if (client->is_closing || client->running || !has_unread(client))
        return false;
    size_t most =
        is_overloaded(client) ? (size_t)cgw_stomp_config(client)->limits.header_size : BACKLOG_BYTES;
    return client->held_bytes - size_of(client->input) <= most;
}

static bool has_work_left(cgw_stomp_client *client)
{
    if (client->work.at_ms != now_ms(client)) {
        client->work.at_ms = now_ms(client);
        client->work.done = 0;
    }
    if (client->work.done >= FRAMES_A_SLICE && client->ref.session)
        return false;
    client->work.done +=
        1 + (cgw_stomp_config(client)->route_count + client->subscriptions.count) / ITEMS_A_FRAME;
    return true;
}

static void free_input(cgw_stomp_client *client)
{
    cgw_stomp_input *input = client->input;
    if (!input)
        return;
    cgw_stomp_hold(client, -(int64_t)size_of(input));
    cgw_buf_free(&input->bytes);
    cgw_buf_free(&input->frame.bytes);
    free(input);
    client->input = NULL;
}

/* Gives back the bytes that have been read, once they are most of what it has. */
static void trim_input(cgw_stomp_client *client)
{
    cgw_stomp_input *input = client->input;
    if (!input || client->is_closing || !size_of(input)) {
        free_input(client);
    } else if (input->taken > input->bytes.len / 2) {
        cgw_buf rest = {0};
        cgw_buf_add(&rest, (cgw_text){input->bytes.at + input->taken, input->bytes.len - input->taken});
        cgw_buf_free(&input->bytes);
        input->bytes = rest;
        input->taken = 0;
    }
}

/* When a heart-beat must leave, when the client counts as gone, and when its frame is overdue; or CGW_NEVER.
 */
typedef struct {
    int64_t beat_ms, silent_ms, frame_ms;
} deadlines;

/* Browsers let a hidden tab's timers run once a minute, which session.expiry allows for. */
static deadlines deadlines_of(const cgw_stomp_client *client)
{
    const cgw_config *config = cgw_stomp_config(client);
    deadlines due = {CGW_NEVER, CGW_NEVER, CGW_NEVER};
    if (client->beats_out_ms)
        due.beat_ms = client->wrote_ms + client->beats_out_ms - client->beats_out_ms / 10;
    if (client->beats_in_ms)
        due.silent_ms = client->heard_ms + 2 * (int64_t)client->beats_in_ms + config->session.expiry_ms;
    if (client->input && client->input->frame.head_size)
        due.frame_ms = client->input->since_ms + config->limits.request_timeout_ms;
    return due;
}

static void set_alarm(cgw_stomp_client *client)
{
    deadlines due = deadlines_of(client);
    int64_t first_ms =
        can_read(client) ? now_ms(client) + 1 : MIN(due.beat_ms, MIN(due.silent_ms, due.frame_ms));
    if (client->ref.session)
        cgw_session_set_alarm(client->ref.session, client->is_closing ? CGW_NEVER : first_ms);
}

static bool has_frames_left(const cgw_stomp_client *client)
{
    return client->ref.session && !client->is_closing && (client->running || has_unread(client));
}

/* Ends its session, and frees all but the struct. */
static void clear(cgw_stomp_client *client)
{
    cgw_session *session = client->ref.session;
    CGW_LIST_EACH (cgw_stomp_call, call, &client->calls, link)
        cgw_stomp_call_free(call);
    free_input(client);
    cgw_stomp_subscriptions_free(&client->subscriptions);
    client->ref.session = NULL;
    if (session)
        cgw_session_end(session, client->reason);
}

/* Runs frames until one must wait, and answers what it can, which may free the client. The loop keeps the
 * stack flat when calls complete at once. A client without a session runs only as its `request` arrives. */
static void run(cgw_stomp_client *client, const cgw_request *request)
{
    if (client->is_running)
        return;
    client->is_running = true;
    while (can_read(client) && has_work_left(client))
        run_next_frame(client, request);
    client->is_running = false;
    trim_input(client);
    if (client->has_hung_up && !has_frames_left(client)) {
        cgw_stomp_answer(client); /* only to count a refusal */
        clear(client);
        free(client);
    } else if (cgw_stomp_answer(client)) {
        set_alarm(client);
    }
}

static cgw_status check_room(const cgw_stomp_client *client, size_t arriving)
{
    const cgw_config *config = cgw_stomp_config(client);
    int64_t held = (int64_t)client->held_bytes;
    if (!config->stomp.path)
        return (cgw_status){503, "STOMP has been switched off"};
    if (!client->ref.session && !client->running &&
        now_ms(client) - client->heard_ms > config->limits.request_timeout_ms)
        return OVERDUE;
    if (held > config->limits.queue_size + config->limits.message_size + BACKLOG_BYTES)
        return (cgw_status){429, "too many frames are waiting"};
    if (held + (int64_t)arriving > config->limits.header_size && is_overloaded(client))
        return (cgw_status){503, "the gateway is overloaded"};
    return CGW_OK;
}

static void take_bytes(cgw_transport_ref *ref, const cgw_request *request)
{
    cgw_stomp_client *client = (cgw_stomp_client *)ref;
    bool is_first = !cgw_list_is_linked(&client->calls);
    if (is_first)
        cgw_list_init(&client->calls);
    if (is_first || ref->session)
        client->heard_ms = now_ms(client);
    cgw_status room = check_room(client, request->body.len);
    if (room.code)
        cgw_stomp_fail(client, room, NULL);
    if (!client->is_closing) {
        if (!client->input)
            client->input = CGW_NEW(cgw_stomp_input);
        cgw_buf_add(&client->input->bytes, request->body);
        cgw_stomp_hold(client, (int64_t)request->body.len);
    }
    run(client, request);
}

/* The ref is about to be freed, so a copy takes its place. That is always busy, and so gets no messages. */
static void outlive_connection(cgw_stomp_client *old)
{
    cgw_stomp_client *client = CGW_NEW(cgw_stomp_client);
    *client = *old;
    client->has_hung_up = client->ref.busy = true;
    client->ref.nearby = NULL;
    cgw_list_init(&client->calls);
    for (cgw_list *link; (link = cgw_list_shift(&old->calls));) {
        CGW_OWNER(link, cgw_stomp_call, link)->client = client;
        cgw_list_append(&client->calls, link);
    }
    *(cgw_stomp_client **)cgw_session_data(client->ref.session) = client;
    if (client->running && strcmp(cgw_stomp_command(&client->running->frame), "SUBSCRIBE") == 0) {
        cgw_stomp_call_free(client->running);
        client->running = NULL;
    }
    cgw_session_set_alarm(client->ref.session, now_ms(client));
}

static void closed(cgw_transport_ref *ref)
{
    cgw_stomp_client *client = (cgw_stomp_client *)ref;
    if (has_frames_left(client))
        outlive_connection(client);
    else
        clear(client);
}

static cgw_stomp_client *client_of(cgw_session *session)
{
    return *(cgw_stomp_client **)cgw_session_data(session);
}

static void check_deadlines(cgw_session *session)
{
    cgw_stomp_client *client = client_of(session);
    deadlines due = deadlines_of(client);
    if (now_ms(client) >= due.silent_ms && !client->is_closing) {
        cgw_stomp_fail(client, (cgw_status){408, "no heart-beat came in time"}, NULL);
        client->reason = CGW_END_EXPIRED;
    } else if (now_ms(client) >= due.frame_ms) {
        cgw_stomp_fail(client, OVERDUE, NULL);
    } else if (now_ms(client) >= due.beat_ms) {
        if (!client->ref.busy)
            cgw_buf_putc(&client->ref.host->output.text, '\n');
        cgw_stomp_write(client);
    }
    run(client, NULL);
}

/* A flush may not end the session, so an ERROR is left to the alarm. */
static void flush(cgw_session *session)
{
    cgw_stomp_client *client = client_of(session);
    if (client->is_closing)
        return;
    if (!cgw_stomp_config(client)->stomp.path)
        cgw_stomp_fail(client, check_room(client, 0), NULL);
    cgw_stomp_deliver(client);
    if (client->is_closing)
        cgw_session_set_alarm(session, now_ms(client));
}

static void prefetch(cgw_session *session)
{
    cgw_stomp_client *client = client_of(session);
    __builtin_prefetch(client->subscriptions.at);
    cgw_transport_ref_prefetch(&client->ref);
}

static cgw_status status_of(cgw_end_reason reason)
{
    switch (reason) {
    case CGW_END_TOKEN_EXPIRED:
        return (cgw_status){401, "the token has expired"};
    case CGW_END_REVOKED:
        return (cgw_status){401, "the token was revoked"};
    case CGW_END_OPERATOR:
        return (cgw_status){403, "an operator ended the session"};
    case CGW_END_QUEUE_FULL:
        return (cgw_status){503, "the client fell further behind than limits.queue_size"};
    case CGW_END_TOTAL_QUEUED:
        return (cgw_status){503, "the client was the furthest behind when limits.total_queued was reached"};
    case CGW_END_DRAINED:
        return (cgw_status){503, "the gateway is stopping"};
    default:
        return (cgw_status){503, "the session has ended"};
    }
}

static bool ended(cgw_session *session, cgw_end_reason reason)
{
    cgw_stomp_client *client = client_of(session);
    if (!client->ref.session) /* its connection has closed */
        return false;
    client->ref.session = NULL;
    if (!client->has_hung_up)
        cgw_transport_ref_note_end(&client->ref, reason);
    cgw_stomp_fail(client, status_of(reason), NULL);
    run(client, NULL);
    return false;
}

static const cgw_session_handler handler = {
    .data_size = sizeof(cgw_stomp_client *),
    .flush = flush,
    .ended = ended,
    .alarm = check_deadlines,
    .prefetch = prefetch,
    .gets_all_notices = true,
    .needs_acks = CGW_STOMP_NEEDS_ACKS_REASON,
};

static bool takes(const cgw_http_request *http)
{
    return http->config->stomp.path && strcmp(http->path, http->config->stomp.path) == 0;
}

static cgw_status read_request(const cgw_http_request *http, cgw_request *request, cgw_buf *scratch)
{
    (void)scratch;
    request->transport = CGW_TRANSPORT_WEBSOCKET;
    return http->method == CGW_HTTP_UPGRADE ? CGW_OK : (cgw_status){426, "STOMP needs a WebSocket"};
}

/* STOMP is a stream of bytes, however WebSocket's messages cut it. */
static cgw_status read_frame(bool is_text, cgw_text payload, cgw_request *request, cgw_buf *scratch)
{
    (void)is_text, (void)scratch;
    request->body = payload;
    return CGW_OK;
}

static const char *const subprotocols[] = {"v12.stomp", "v11.stomp", "v10.stomp", NULL};
static const char too_large[] = "ERROR\nmessage:the frame is over limits.message_size\ncode:413\n\n";

const cgw_protocol cgw_stomp = {
    .takes = takes,
    .read_request = read_request,
    .read_frame = read_frame,
    .subprotocols = subprotocols,
    .too_large = {too_large, sizeof too_large},
    .ref_size = sizeof(cgw_stomp_client),
    .request = take_bytes,
    .closed = closed,
};
