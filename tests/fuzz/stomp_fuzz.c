/* Any bytes from a STOMP client. The first byte gives the version, and the size of a read. The parser must
 * find the same frames wherever the reads are cut, and hold no more than its limits. A worker that is given
 * the bytes must write only whole frames, one at a time, and keep nothing once the connection has closed. */
#include <assert.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "config/load.h"
#include "fuzz.h"
#include "protocol/protocols.h"
#include "protocol/stomp/frame.h"
#include "protocol/stomp/stomp.h"

enum { HEAD_MAX = 200, BODY_MAX = 100 };

static const char settings[] = "stomp: {path: /stomp}\n"
                               "log: {level: error}\n"
                               "limits: {subscriptions: 8, message_size: 4KB}\n"
                               "brokers: {main: {url: 'amqp://127.0.0.1'}}\n"
                               "routes:\n"
                               "- {channel: /c/**, subscribe: anyone, publish: anyone}\n"
                               "- {channel: '/t/{a}/**', topic: 't.{a}.**', subscribe: anyone, publish: "
                               "anyone, headers: {to_broker: [h]}}\n"
                               "- {channel: /q, queue: q, subscribe: anyone, publish: anyone, body: map}\n"
                               "- {channel: /r, queue: r, reply: {}, publish: anyone}\n";

static cgw_buf read_in_steps(cgw_text input, size_t step, cgw_stomp_version version)
{
    cgw_buf found = {0};
    cgw_stomp_frame frame = {0};
    cgw_status status = CGW_OK;
    for (size_t at = 0; at < input.len && !status.code;) {
        cgw_text part = {input.at + at, MIN(step, input.len - at)};
        status = cgw_stomp_frame_read(&frame, &part, &(cgw_stomp_syntax){version, HEAD_MAX, BODY_MAX});
        at = (size_t)(part.at - input.at);
        assert(frame.bytes.len <= HEAD_MAX + BODY_MAX);
        if (frame.stage == CGW_STOMP_WHOLE) {
            cgw_buf_add(&found, cgw_buf_text(&frame.bytes));
            cgw_buf_free(&frame.bytes);
            frame = (cgw_stomp_frame){0};
        }
    }
    cgw_buf_number(&found, (uint64_t)status.code);
    cgw_buf_free(&frame.bytes);
    return found;
}

static cgw_stomp_frame read_whole(cgw_text bytes, cgw_stomp_version version)
{
    cgw_stomp_frame frame = {0};
    cgw_status status =
        cgw_stomp_frame_read(&frame, &bytes, &(cgw_stomp_syntax){version, SIZE_MAX, SIZE_MAX});
    assert(!status.code && frame.stage == CGW_STOMP_WHOLE && !bytes.len);
    return frame;
}

static void check_as_header(cgw_text value, cgw_stomp_version version)
{
    CGW_AUTO_BUF(bytes);
    cgw_buf_puts(&bytes, "MESSAGE\n");
    cgw_stomp_write_header(&bytes, version, "name", value);
    cgw_buf_add(&bytes, CGW_TEXT("\n\0"));
    cgw_stomp_frame frame = read_whole(cgw_buf_text(&bytes), version);
    const char *read = cgw_stomp_header(&frame, "name");
    assert(!*cgw_stomp_next(read) && !cgw_stomp_body(&frame).len);
    assert(version != CGW_STOMP_1_2 || memchr(value.at, 0, value.len) || !cgw_text_is_utf8(value) ||
           cgw_text_is(value, read));
    cgw_buf_free(&frame.bytes);
}

static bool is_closed;

/* 1.0 reads any header, whichever version wrote it. */
static bool check_output(cgw_host *host, cgw_transport_id id, void *nearby, cgw_output *output)
{
    (void)host, (void)id, (void)nearby;
    size_t len = cgw_output_size(output);
    CGW_AUTO_FREE char *bytes = cgw_alloc(len + 1);
    cgw_output_copy(output, 0, bytes, len);
    assert(!is_closed && (output->is_binary || cgw_text_is_utf8((cgw_text){bytes, len})));
    is_closed = output->last;
    if (len > 1) {
        cgw_stomp_frame frame = read_whole((cgw_text){bytes, len}, CGW_STOMP_1_0);
        assert(is_closed || strcmp(cgw_stomp_command(&frame), "ERROR") != 0);
        cgw_buf_free(&frame.bytes);
    }
    return true;
}

static void tell(cgw_host *host, cgw_event *event)
{
    cgw_session_manager_read(host->manager, event);
    cgw_event_free(event);
}

/* A router whose links are always up, and whose queue has two messages for each consumer. */
static void answer(cgw_host *host, const cgw_router_request *request)
{
    static uint64_t last_delivery;
    if (request->kind == CGW_EVENT_SUBSCRIBE) {
        last_delivery = 0;
        tell(host, CGW_NEW_ROUTER_EVENT(CGW_EVENT_FEED, request->id, .feed.state = CGW_FEED_UP));
    } else if (request->kind == CGW_EVENT_SETTLE) {
        tell(host, CGW_NEW_ROUTER_EVENT(CGW_EVENT_OUTCOME, request->settle.ticket));
    } else if (request->kind == CGW_EVENT_PUBLISH) {
        const cgw_publish_request *publish = &request->publish;
        cgw_draft echo = {publish->channel, cgw_text_of(publish->data), cgw_text_of(publish->headers),
                          .reply_id = cgw_text_of(publish->reply_id), .original = publish->original};
        tell(host, CGW_NEW_ROUTER_EVENT(CGW_EVENT_OUTCOME, request->id));
        tell(host, CGW_NEW_ROUTER_EVENT(CGW_EVENT_REPLY, request->id, .message = cgw_message_new(&echo),
                                        .last = true));
    }
    for (int i = 0; i < 2 && request->kind == CGW_EVENT_PAUSE; i++) {
        last_delivery++;
        cgw_draft job = {"/q", CGW_TEXT("1"), .delivery = request->terms.settles ? last_delivery : 0};
        tell(host, CGW_NEW_ROUTER_EVENT(CGW_EVENT_DELIVER, request->id, .message = cgw_message_new(&job),
                                        .delivery = last_delivery));
    }
}

static void take_turn(cgw_host *host, cgw_ipc *ipc)
{
    CGW_MAILBOX_EACH (event, ipc->router) {
        if (host->manager)
            answer(host, (const cgw_router_request *)event);
        cgw_event_free(event);
    }
    host->now.ms += 100;
    if (host->manager)
        cgw_session_manager_flush(host->manager);
}

static void serve(cgw_text input, size_t step)
{
    static cgw_config *config;
    cgw_error err;
    if (!config)
        config = cgw_config_parse("fuzz.yaml", settings, strlen(settings), &err);
    cgw_ipc *ipc = cgw_ipc_new(1);
    cgw_host host = {check_output, {1000000, 1000, 1700000000000}};
    host.manager = cgw_session_manager_new(&host.now, ipc, 0, config);
    is_closed = false;
    for (size_t at = 0; at < input.len && !is_closed; at += step) {
        cgw_protocols_request(&host,
                              &(cgw_request){&cgw_stomp, CGW_TRANSPORT_WEBSOCKET, cgw_transport_id_of(1, 0),
                                             .body = {input.at + at, MIN(step, input.len - at)}});
        if (step % 2 && at + step >= input.len) { /* the client closes while its last frames may wait */
            cgw_protocols_closed(&host, cgw_transport_id_of(1, 0));
            is_closed = true;
        }
        take_turn(&host, ipc);
    }
    take_turn(&host, ipc);
    cgw_protocols_stop(&host);
    host.manager = NULL;
    take_turn(&host, ipc);
    assert(host.input_bytes == 0 && cgw_stats.queued_bytes == 0);
    cgw_ipc_free(ipc);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    cgw_text input = {(const char *)data + 1, size - 1};
    cgw_stomp_version version = data[0] % 3;
    size_t step = (size_t)data[0] / 3 + 1;
    cgw_buf whole = read_in_steps(input, input.len, version);
    cgw_buf cut = read_in_steps(input, step, version);
    assert(cgw_text_equals(cgw_buf_text(&whole), cgw_buf_text(&cut)));
    cgw_buf_free(&whole);
    cgw_buf_free(&cut);
    check_as_header(input, version);
    serve(input, step);
    return 0;
}
