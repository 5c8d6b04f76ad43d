/* A connection's requests run in order, and so do the messages of each. A message is over when the core has
 * completed its call, or has forwarded its publish: the broker's outcome then holds up only the response. */
#include "protocol/bayeux/bayeux.h"

#include "core/renewal.h"
#include "protocol/bayeux/batch.h"
#include "protocol/bayeux/calls.h"
#include "protocol/bayeux/connect.h"
#include "protocol/bayeux/reply.h"
#include "protocol/message_json.h"
#include "protocol/names.h"

/* What one WebSocket may have waiting besides its first request, on top of limits.queue_size. */
enum { SOCKET_BACKLOG_BYTES = 1 << 20 };

typedef enum { HANDSHAKE, CONNECT, DISCONNECT, SUBSCRIBE, UNSUBSCRIBE, OTHER_META, PUBLISH } message_kind;

/* One request, from its arrival to its response. */
typedef struct {
    cgw_list in_peer;
    cgw_peer *peer;
    cgw_request *request;
    cgw_json_walk rest;
    cgw_output replies;
    cgw_list publishes; /* that have no reply yet */

    /* The message that is running, unless `is_waiting` is false. */
    bool is_waiting, is_single;
    message_kind kind;
    cgw_envelope message;
    cgw_client *client;
    cgw_completion completion;

    bool has_connect, has_refused_connect;
    cgw_poll connect; /* answered last; without a peer if its session holds it */
    cgw_text connect_client_id;
} request_context;

typedef struct {
    cgw_list link;
    request_context *context;
    cgw_completion completion;
    bool is_forwarded;
    cgw_text channel, id; /* to echo */
} pending_publish;

static void run_requests(cgw_peer *peer);

static size_t weight(const request_context *context)
{
    return sizeof *context + context->request->body.len;
}

static void free_context(request_context *context)
{
    context->peer->request_bytes -= weight(context);
    cgw_list_remove(&context->in_peer);
    cgw_completion_cancel(&context->completion);
    CGW_LIST_EACH (pending_publish, publish, &context->publishes, link) {
        cgw_completion_cancel(&publish->completion);
        free(publish);
    }
    cgw_output_free(&context->replies);
    free(context->connect.id);
    free(context->request);
    free(context);
}

static void finish_connect(request_context *context)
{
    if (context->connect.peer)
        cgw_connect_finish(cgw_client_find(context->peer, context->connect_client_id), &context->connect,
                           &context->replies);
}

/* Frees the context. Returns whether its peer is still there. */
static bool respond(request_context *context)
{
    cgw_peer *peer = context->peer;
    bool is_held = context->has_connect && context->is_single && !context->connect.peer;
    finish_connect(context);
    bool has_reply = !is_held && (context->replies.text.len || !peer->ref.is_stream);
    cgw_output output = cgw_output_take(&context->replies);
    free_context(context);

    if (has_reply)
        cgw_array_close(&output);
    output.last = peer->closing && cgw_peer_is_idle(peer);
    bool stays = !output.last && (peer->ref.is_stream || !has_reply);
    if (has_reply || output.last)
        cgw_transport_ref_send(&peer->ref, &output);
    cgw_output_free(&output);
    return stays;
}

/* The running message is over. The context, and its peer, may be gone after this. */
static void go_on(request_context *context)
{
    context->is_waiting = false;
    if (!context->peer->is_running)
        run_requests(context->peer);
}

static void reply(request_context *context, cgw_status status)
{
    cgw_reply_simply(context->peer->ref.host, &context->replies, &context->message, status);
    go_on(context);
}

static cgw_text client_id_of(cgw_text value)
{
    return cgw_json_is_string(value) ? cgw_envelope_scalar(value) : CGW_NO_TEXT;
}

static cgw_client *find_client(const request_context *context)
{
    cgw_text id = client_id_of(context->message.client_id);
    return id.at ? cgw_client_find(context->peer, id) : NULL;
}

static void refuse_ended(request_context *context, cgw_client *ended)
{
    /* aiocometd renews its subscriptions behind a connect, and forgets each one that a refusal names. */
    if (context->has_connect || context->has_refused_connect)
        context->message.subscription = CGW_NO_TEXT;
    if (context->kind != CONNECT) {
        reply(context, cgw_client_refusal(ended));
        return;
    }
    context->has_refused_connect = true;
    cgw_connect_refuse(ended, context->peer, &context->message, &context->replies);
    go_on(context);
}

static void handshaken(cgw_completion *completion, const cgw_result *result)
{
    request_context *context = CGW_OWNER(completion, request_context, completion);
    cgw_handshake_reply(context->peer, context->request, &context->message, result, &context->replies);
    /* A handshake travels alone: whatever follows it is ignored. */
    while (cgw_json_next_element(&context->rest, &(cgw_text){0}))
        ;
    go_on(context);
}

static void subscribed(cgw_completion *completion, const cgw_result *result)
{
    request_context *context = CGW_OWNER(completion, request_context, completion);
    if (result->session_ended) {
        refuse_ended(context, find_client(context));
        return;
    }
    if (result->status.code) {
        reply(context, result->status);
        return;
    }
    cgw_reply good = cgw_reply_begin(context->peer->ref.host, &context->replies, &context->message, CGW_OK);
    if (result->cursors.len)
        cgw_json_quote(cgw_reply_ext(&good, "cursor"), result->cursors);
    if (result->latest.len)
        cgw_json_quote(cgw_reply_ext(&good, "latest"), result->latest);
    if (result->had_position)
        cgw_buf_puts(cgw_reply_ext(&good, "recovered"), result->recovered ? "true" : "false");
    cgw_reply_end(&good);
    go_on(context);
}

static void forwarded(cgw_completion *completion)
{
    pending_publish *publish = CGW_OWNER(completion, pending_publish, completion);
    publish->is_forwarded = true;
    go_on(publish->context);
}

static void published(cgw_completion *completion, const cgw_result *result)
{
    pending_publish *publish = CGW_OWNER(completion, pending_publish, completion);
    request_context *context = publish->context;
    cgw_envelope echo = {.channel = publish->channel, .id = publish->id};
    bool was_forwarded = publish->is_forwarded;
    cgw_list_remove(&publish->link);
    free(publish);
    if (!was_forwarded) {
        reply(context, result->session_ended ? cgw_client_refusal(find_client(context)) : result->status);
        return;
    }
    cgw_reply_simply(context->peer->ref.host, &context->replies, &echo, result->status);
    if (result->reply) {
        cgw_array_next(&context->replies);
        cgw_message_json(&context->replies, result->reply, true);
    }
    /* One that is still first among the running has a message that waits for something else. */
    if (cgw_list_is_empty(&context->publishes) && context->peer->running.next != &context->in_peer)
        respond(context);
}

static void run_publish(request_context *context)
{
    pending_publish *publish = cgw_resize(NULL, 1, sizeof *publish);
    *publish = (pending_publish){.context = context,
                                 .completion = {published, forwarded, context->completion.asked_ms},
                                 .channel = context->message.channel,
                                 .id = context->message.id};
    cgw_list_append(&context->publishes, &publish->link);
    if (context->client)
        cgw_call_publish(context->client->session, &context->message, &publish->completion);
    else
        cgw_call_publish_sessionless(context->peer, context->request, &context->message,
                                     &publish->completion);
}

static void run_connect(request_context *context)
{
    if (context->has_connect) { /* each would carry all that is unconfirmed */
        reply(context, (cgw_status){400, "a request may hold only one connect"});
        return;
    }
    context->has_connect = true;
    context->connect_client_id = client_id_of(context->message.client_id);
    context->connect = cgw_connect_run(context->client, context->peer, &context->message, context->is_single,
                                       context->request->browser);
    go_on(context);
}

/* The message's tokens have been checked, so it can run in its session. */
static void renewed(cgw_completion *completion, const cgw_result *result)
{
    request_context *context = CGW_OWNER(completion, request_context, completion);
    if (result->session_ended) {
        refuse_ended(context, find_client(context));
        return;
    }
    cgw_client *client = context->client;
    if (context->kind != CONNECT && context->peer->ref.is_stream && !client->stream)
        cgw_client_set_stream(client, context->peer);
    completion->done = subscribed;
    if (context->kind == CONNECT)
        run_connect(context);
    else if (context->kind == SUBSCRIBE)
        cgw_call_subscribe(client->session, &context->message, completion);
    else if (context->kind == UNSUBSCRIBE)
        reply(context, cgw_call_unsubscribe(client->session, &context->message));
    else if (context->kind == PUBLISH)
        run_publish(context);
    else
        reply(context, (cgw_status){400, "unknown meta channel"});
}

static cgw_status classify(const cgw_envelope *message, message_kind *kind)
{
    static const char *const channels[] = {[HANDSHAKE] = "/meta/handshake",
                                           [CONNECT] = "/meta/connect",
                                           [DISCONNECT] = "/meta/disconnect",
                                           [SUBSCRIBE] = "/meta/subscribe",
                                           [UNSUBSCRIBE] = "/meta/unsubscribe"};
    char channel[CGW_CHANNEL_MAX + 1];
    cgw_name_kind name = cgw_name_read(message->channel, channel);
    if (name == CGW_NAME_PATTERN)
        return (cgw_status){400, "cannot publish to a pattern"};
    if (name == CGW_NAME_INVALID)
        return (cgw_status){400, "the channel is missing or invalid or too long"};
    if (message->id.len > CGW_MESSAGE_ID_MAX)
        return (cgw_status){400, "the id is too long"};
    *kind = cgw_channel_is_meta(channel) ? HANDSHAKE : PUBLISH;
    while (*kind < OTHER_META && strcmp(channel, channels[*kind]) != 0)
        ++*kind;
    return CGW_OK;
}

/* Not by JSONP, or a link would publish. */
static bool is_sessionless_publish(const request_context *context)
{
    return context->kind == PUBLISH && !cgw_envelope_scalar(context->message.client_id).at &&
           context->request->transport != CGW_TRANSPORT_CALLBACK_POLLING;
}

static void run_message(request_context *context)
{
    cgw_status status = classify(&context->message, &context->kind);
    if (status.code) {
        reply(context, status);
    } else if (context->kind == HANDSHAKE) {
        context->completion.done = handshaken;
        cgw_call_handshake(context->peer, context->request, &context->message, &context->completion);
    } else if (is_sessionless_publish(context)) {
        context->client = NULL;
        run_publish(context);
    } else if (!(context->client = find_client(context)) || context->client->ended) {
        refuse_ended(context, context->client);
    } else if (context->kind == DISCONNECT) {
        finish_connect(context); /* first: in the other order, CometD leaves its socket open */
        cgw_session_end(context->client->session, CGW_END_DISCONNECTED);
        reply(context, CGW_OK);
    } else {
        cgw_tokens tokens = cgw_tokens_of(context->request, &context->message);
        context->completion.done = renewed;
        cgw_session_renew(context->client->session, &tokens, &context->completion);
    }
}

static bool next_message(request_context *context)
{
    bool is_first = context->rest.rest.at == context->request->body.at;
    cgw_text message;
    if (!cgw_json_next_element(&context->rest, &message))
        return false;
    cgw_json_walk ahead = context->rest;
    context->is_single = is_first && !cgw_json_next_element(&ahead, &(cgw_text){0});
    cgw_envelope_read(&context->message, message, &context->peer->ref.host->now);
    return true;
}

/* Runs messages until one must wait. The loop keeps the stack flat when calls complete at once. */
static void run_requests(cgw_peer *peer)
{
    peer->is_running = true;
    while (!cgw_list_is_empty(&peer->running)) {
        request_context *context = CGW_OWNER(peer->running.next, request_context, in_peer);
        if (context->is_waiting)
            break;
        if (next_message(context)) {
            context->is_waiting = true;
            run_message(context);
            continue;
        }
        cgw_list_append(&peer->settling, cgw_list_shift(&peer->running));
        if (cgw_list_is_empty(&context->publishes) && !respond(context))
            return;
    }
    peer->is_running = false;
}

static void open_event_stream(cgw_peer *peer, cgw_text client_id)
{
    cgw_client *client = cgw_client_find(peer, client_id);
    if (!client || client->ended) {
        cgw_transport_ref_refuse(&peer->ref, (cgw_status){404, "unknown session"});
        return;
    }
    cgw_client_set_stream(client, peer);
    cgw_session_set_transport(client->session, CGW_TRANSPORT_EVENTSOURCE);
    cgw_buf_puts(&peer->ref.host->output.text, "retry: 2000\n\n");
    cgw_transport_ref_send(&peer->ref, &peer->ref.host->output);
}

static void take_request(cgw_transport_ref *ref, const cgw_request *request)
{
    cgw_peer *peer = (cgw_peer *)ref;
    if (!cgw_list_is_linked(&peer->running)) { /* its first request */
        cgw_list_init(&peer->running);
        cgw_list_init(&peer->settling);
    }
    if (request->transport == CGW_TRANSPORT_EVENTSOURCE) {
        open_event_stream(peer, request->body);
        return;
    }
    size_t backlog_max =
        (size_t)cgw_session_manager_config(ref->host->manager)->limits.queue_size + SOCKET_BACKLOG_BYTES;
    if (!cgw_list_is_empty(&peer->running) && peer->request_bytes > backlog_max) {
        cgw_transport_ref_refuse(ref, (cgw_status){429, "too many requests are waiting"});
        return;
    }
    request_context *context = cgw_resize(NULL, 1, sizeof *context);
    *context = (request_context){
        .peer = peer, .request = cgw_request_copy(request), .completion.asked_ms = ref->host->now.ms};
    context->rest.rest = context->request->body;
    cgw_list_init(&context->publishes);
    peer->request_bytes += weight(context);
    cgw_list_append(&peer->running, &context->in_peer);
    run_requests(peer);
}

static void closed(cgw_transport_ref *ref)
{
    cgw_peer *peer = (cgw_peer *)ref;
    for (cgw_list *link; (link = cgw_list_shift(&peer->running)) || (link = cgw_list_shift(&peer->settling));)
        free_context(CGW_OWNER(link, request_context, in_peer));
    cgw_peer_leave_client(peer);
}

/* The first clientId, or for a handshake over HTTP the cookie, so that a browser's tabs share a worker. */
static cgw_text affinity(const cgw_request *request)
{
    if (request->transport == CGW_TRANSPORT_EVENTSOURCE)
        return request->body;
    cgw_text message;
    cgw_text id = CGW_NO_TEXT;
    for (cgw_json_walk walk = {request->body}; !id.at && cgw_json_next_element(&walk, &message);)
        id = client_id_of(cgw_json_member(message, "clientId"));
    return id.len ? id : request->browser;
}

const cgw_protocol cgw_bayeux = {
    .read_request = cgw_batch_read_request,
    .read_frame = cgw_batch_read_frame,
    .affinity = affinity,
    .browser_cookie = "BAYEUX_BROWSER",
    .ref_size = sizeof(cgw_peer),
    .request = take_request,
    .closed = closed,
};
