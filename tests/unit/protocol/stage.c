#include "protocol/stage.h"

#include "base/json.h"
#include "config/load.h"
#include "ipc/worker_auth.h"
#include "protocol/bayeux/bayeux.h"

enum { CLIENTS_MAX = 8 };

static struct stage {
    cgw_host host;
    cgw_ipc *ipc;
    cgw_timers timers;
    cgw_event *events, *read;
    int client_count;
    struct {
        char *id;
        cgw_buf notes;
        cgw_cursor cursor;
    } clients[CLIENTS_MAX];
} stage;

static void note_message(int client, cgw_text message)
{
    cgw_buf *notes = &stage.clients[client].notes;
    cgw_text data = cgw_json_member(message, "data");
    cgw_text error = cgw_json_member(message, "error");
    if (!stage.clients[client].id)
        stage.clients[client].id = cgw_text_dup(cgw_json_member(message, "clientId"));
    cgw_buf_puts(notes, notes->len ? "; " : "");
    cgw_json_unquote(notes, cgw_json_member(message, "channel"));
    cgw_text cursor = cgw_json_member(cgw_json_member(message, "ext"), "cursor");
    if (cursor.at)
        assert_true(
            cgw_cursor_read((cgw_text){cursor.at + 1, cursor.len - 2}, &stage.clients[client].cursor));
    if (data.at)
        cgw_buf_printf(notes, "=%.*s", (int)data.len, data.at);
    if (error.at)
        cgw_buf_printf(notes, " %.3s", error.at + 1);
}

static bool take_output(cgw_host *host, cgw_transport_id id, void *nearby, cgw_output *output)
{
    (void)host, (void)nearby;
    cgw_text message;
    cgw_json_walk walk = {cgw_json_validate(cgw_buf_text(&output->text))};
    assert_non_null(walk.rest.at);
    while (cgw_json_next_element(&walk, &message))
        note_message((int)(id >> 8) - 1, message);
    return true;
}

void start(const char *settings)
{
    char *text = cgw_format("brokers: {main: {url: 'amqp://127.0.0.1'}}\n%s", settings);
    cgw_error err;
    cgw_config *config = cgw_config_parse("stage.yaml", text, strlen(text), &err);
    free(text);
    if (!config)
        fail_msg("%s", err.text);
    stage = (struct stage){{take_output, {1000000, 1000, 1700000000000}}, cgw_ipc_new(1)};
    stage.host.ipc = stage.ipc;
    stage.host.timers = &stage.timers;
    stage.host.manager = cgw_session_manager_new(&stage.host.now, stage.ipc, 0, config);
    cgw_config_unref(config);
}

int stop(void **state)
{
    (void)state;
    cgw_protocols_stop(&stage.host);
    cgw_timers_free(&stage.timers);
    while (!router_is_idle())
        router_gets(((cgw_router_request *)stage.events)->kind);
    if (stage.read)
        cgw_event_free(stage.read);
    cgw_ipc_free(stage.ipc);
    for (int client = 0; client < stage.client_count; client++) {
        free(stage.clients[client].id);
        cgw_buf_free(&stage.clients[client].notes);
    }
    return cgw_stats.queued_bytes != 0;
}

void pass_ms(int64_t ms)
{
    cgw_now *now = &stage.host.now;
    *now = (cgw_now){now->us + ms * 1000, now->ms + ms, now->wall_ms + ms};
    cgw_timers_run(&stage.timers, now->ms);
    cgw_session_manager_flush(stage.host.manager);
}

static cgw_transport_id transport_of(int client)
{
    return cgw_transport_id_of((uint64_t)client + 1, 0);
}

void post(int client, const char *members)
{
    const char *id = stage.clients[client].id;
    char *body = cgw_format("[{%s,'clientId':%s}]", members, id ? id : "null");
    for (char *quote = body; (quote = strchr(quote, '\''));)
        *quote = '"';
    cgw_request request = {&cgw_bayeux, CGW_TRANSPORT_LONG_POLLING, transport_of(client),
                           .body = cgw_json_validate(cgw_text_of(body))};
    assert_non_null(request.body.at);
    cgw_protocols_request(&stage.host, &request);
    cgw_session_manager_flush(stage.host.manager);
    free(body);
}

int join(const char *ext)
{
    int client = stage.client_count++;
    char *handshake = cgw_format("'channel':'/meta/handshake','ext':{%s}", ext);
    post(client, handshake);
    free(handshake);
    post(client, "'channel':'/meta/connect'");
    expect(client, "/meta/handshake; /meta/connect");
    return client;
}

void hang_up(int client)
{
    cgw_protocols_closed(&stage.host, transport_of(client));
    cgw_session_manager_flush(stage.host.manager);
}

const char *transcript(int client)
{
    const char *notes = cgw_buf_string(&stage.clients[client].notes);
    stage.clients[client].notes.len = 0;
    return notes;
}

cgw_cursor last_cursor(int client)
{
    return stage.clients[client].cursor;
}

bool router_is_idle(void)
{
    if (!stage.events)
        stage.events = cgw_mailbox_take_all(stage.ipc->router);
    return !stage.events;
}

const cgw_router_request *router_gets(cgw_router_request_kind kind)
{
    assert_false(router_is_idle());
    if (stage.read)
        cgw_event_free(stage.read);
    stage.read = stage.events;
    stage.events = stage.read->next;
    const cgw_router_request *request = (void *)stage.read;
    assert_int_equal(request->kind, kind);
    return request;
}

uint64_t auth_ticket(void)
{
    cgw_event *question = cgw_mailbox_take_all(stage.ipc->auth);
    assert_non_null(question);
    assert_null(question->next);
    uint64_t ticket = ((const cgw_auth_event *)question)->id;
    cgw_event_free(question);
    return ticket;
}

void tell(cgw_event *event)
{
    cgw_session_manager_read(stage.host.manager, event);
    cgw_session_manager_flush(stage.host.manager);
    cgw_event_free(event);
}

cgw_host *staged_host(void)
{
    return &stage.host;
}
