/* What Flex clients might do, in any order, with a hang-up, a slow reader, a token's answer, a drain or the
 * passing of time in between. Each four bytes are a step. Every request is answered at most once, a response
 * is whole AMF, and nothing is left. */
#include <assert.h>

#include "base/json.h"
#include "base/log.h"
#include "config/load.h"
#include "fuzz.h"
#include "ipc/main_threads.h"
#include "ipc/worker_auth.h"
#include "protocol/amf/amf.h"
#include "protocol/amf/envelope.h"
#include "protocol/amf/writer.h"
#include "protocol/protocols.h"

enum { CONNECTIONS = 8, STEP_BYTES = 4 };

static const char settings[] =
    "blazeds: {path: /m, idle: 1m}\nauth: {jwt: {secret: 0123456789abcdef0123456789abcdef}}\n"
    "limits: {queue_size: 1KB, message_size: 512B, subscriptions: 6}\n"
    "routes: [{channel: /d/b, subscribe: users, publish: users}, {channel: /d/**, subscribe: anyone, "
    "publish: anyone}]";

static struct {
    cgw_host host;
    cgw_timers timers;
    uint64_t serial;
    struct {
        cgw_transport_id id; /* 0 while it is free */
        bool is_stream;
    } connections[CONNECTIONS];
    bool is_slow;
} world;

static bool check_output(cgw_host *host, cgw_transport_id id, void *nearby, cgw_output *output)
{
    (void)host, (void)nearby;
    size_t at = 0;
    while (world.connections[at].id != id)
        assert(++at < CONNECTIONS);
    size_t len = cgw_output_size(output);
    CGW_AUTO_FREE char *bytes = cgw_alloc(len + 1);
    CGW_AUTO_BUF(json);
    cgw_output_copy(output, 0, bytes, len);
    if (!world.connections[at].is_stream && len)
        assert(!cgw_amf_envelope_read((cgw_text){bytes, len}, &json, SIZE_MAX).code &&
               !strstr(cgw_buf_string(&json), "\"fault\""));
    if (output->last || !world.connections[at].is_stream)
        world.connections[at].id = 0;
    return !world.is_slow;
}

static void add_message(cgw_buf *out, const char *id, uint8_t kind, uint8_t details)
{
    static const int operations[] = {0, 0, 1, 2, 2, 5, 8, 9, 11, 12, -1, -1, -1};
    static const char *const subtopics[] = {"a", "b", "*", "*.a"};
    int operation = operations[kind % CGW_COUNT(operations)];
    const char *subtopic = subtopics[details % 4], *other = subtopics[details / 4 % 4];
    CGW_AUTO_FREE char *members = cgw_format(
        "[%d,\"d\",%s,\"%s\",{\"DSId\":\"%s\",\"DSSubtopic\":\"%s\",\"DSAddSub\":[\"%s_;_\",\"a.a_;_\"],"
        "\"DSRemSub\":[\"%s_;_\"]%s}]",
        operation, (const char *[]){"null", "\"one\"", "\"two\""}[details / 16 % 3],
        details % 2 ? "dTp4" : "dTp5", id, subtopic, subtopic, other,
        details & 0x80 ? ",\"DSMessagingVersion\":1" : "");
    cgw_buf_add(out, CGW_TEXT("\0\0\0\2/1\0\0\0\0\x11"));
    cgw_amf_begin_class(out,
                        operation < 0 ? CGW_AMF_MESSAGES "AsyncMessage" : CGW_AMF_MESSAGES "CommandMessage",
                        (const char *[]){"operation", "destination", "clientId", "body", "headers", NULL});
    cgw_text value;
    for (cgw_json_walk walk = {cgw_text_of(members)}; cgw_json_next_element(&walk, &value);)
        cgw_amf_write_json(out, value);
}

static void open_command(void *id, cgw_parameter_visitor *visit, void *context)
{
    if (!id)
        return;
    visit(context, CGW_TEXT("command"), CGW_TEXT("open"));
    visit(context, CGW_TEXT("DSId"), cgw_text_of(id));
}

static void post(const cgw_config *config, size_t connection, const uint8_t *step)
{
    static const char *const paths[] = {"/m/amfpolling", "/m/amflongpolling", "/m/streamingamf",
                                        "/m/streamingamf"};
    char id[] = "00000000-0000-0000-0000-00000000000A";
    id[0] = (char)(id[0] + step[1] / 4 % 2);
    bool is_stream = step[1] % 4 == 3;
    size_t count = 1 + step[1] / 8 % 2;
    CGW_AUTO_BUF(body);
    CGW_AUTO_BUF(scratch);
    cgw_amf_envelope_begin(&body, count);
    for (size_t i = 0; i < count; i++)
        add_message(&body, id, (uint8_t)(step[2] >> 4 * i), step[3]);
    cgw_http_request http = {
        CGW_HTTP_POST,      NULL,  cgw_buf_text(&body), open_command, is_stream ? id : NULL,
        paths[step[1] % 4], config};
    cgw_request request = {&cgw_amf, .transport_id = cgw_transport_id_of(++world.serial, 0)};
    assert(cgw_protocol_for(&http) == &cgw_amf && !cgw_amf.read_request(&http, &request, &scratch).code);
    world.connections[connection].id = request.transport_id;
    world.connections[connection].is_stream = is_stream;
    cgw_protocols_request(&world.host, &request);
}

static void tell(cgw_event *event)
{
    cgw_session_manager_read(world.host.manager, event);
    cgw_event_free(event);
}

/* Each token is of the user that it names, and lasts a minute. */
static void answer_tokens(void)
{
    CGW_MAILBOX_EACH (event, world.host.ipc->auth) {
        const cgw_auth_event *question = (cgw_auth_event *)event;
        cgw_identity *identity =
            cgw_identity_new(question->token, CGW_TEXT("{}"), 0, world.host.now.wall_ms + 60000);
        tell(CGW_NEW_AUTH_EVENT(CGW_EVENT_DECISION, 0, question->id, .identity = identity));
        cgw_event_free(event);
    }
}

static void take_step(const cgw_config *config, const uint8_t *step)
{
    size_t connection = step[0] % CONNECTIONS;
    cgw_transport_id id = world.connections[connection].id;
    unsigned action = step[0] / CONNECTIONS;
    if (action == 0) {
        world.host.now.ms += 500LL * step[1];
        world.host.now.wall_ms += 500LL * step[1];
    } else if (action == 1) {
        world.is_slow = step[1] % 2;
        cgw_protocols_written(&world.host, id);
    } else if (action == 2 && step[1] == UINT8_MAX && !cgw_session_manager_is_draining(world.host.manager)) {
        tell(CGW_NEW_MAIN_EVENT(CGW_EVENT_DRAIN));
    } else if (action < 6) {
        answer_tokens();
    } else if (id) {
        world.connections[connection].id = 0;
        cgw_protocols_closed(&world.host, id);
    } else {
        post(config, connection, step);
    }
    cgw_timers_run(&world.timers, world.host.now.ms);
    cgw_session_manager_flush(world.host.manager);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static cgw_config *config;
    if (!config)
        config = cgw_config_parse("fuzz.yaml", settings, strlen(settings), &(cgw_error){0});
    cgw_log_configure(CGW_LOG_ERROR, CGW_LOG_TEXT);
    memset(&world, 0, sizeof world);
    cgw_ipc *ipc = cgw_ipc_new(1);
    world.host =
        (cgw_host){check_output, {1000000, 1000, 1700000000000}, .ipc = ipc, .timers = &world.timers};
    world.host.manager = cgw_session_manager_new(&world.host.now, ipc, 0, config);
    for (size_t at = 0; at + STEP_BYTES <= size; at += STEP_BYTES)
        take_step(config, data + at);
    cgw_protocols_stop(&world.host);
    assert(cgw_stats.queued_bytes == 0 && world.timers.count == 0);
    cgw_timers_free(&world.timers);
    cgw_ipc_free(ipc);
    return 0;
}
