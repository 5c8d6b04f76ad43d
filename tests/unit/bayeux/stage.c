#include "bayeux/stage.h"

#include "base/json.h"

enum { CLIENTS_MAX = 8 };

static struct stage {
    cgw_hub_host host;
    cgw_post *post;
    cgw_hub *hub;
    cgw_letter *mail, *read;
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

static bool take_output(cgw_hub_host *host, cgw_carrier_id carrier, void *nearby, cgw_output *output)
{
    (void)host, (void)nearby;
    cgw_text message;
    cgw_json_walk walk = {cgw_json_validate(cgw_buf_text(&output->text))};
    assert_non_null(walk.rest.at);
    while (cgw_json_next_element(&walk, &message))
        note_message((int)(carrier >> 8) - 1, message);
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
    stage = (struct stage){{take_output, {1000000, 1000, 1700000000000}}, cgw_post_new(1)};
    stage.hub = cgw_hub_new(&stage.host, stage.post, 0, config);
    cgw_config_release(config);
}

int stop(void **state)
{
    (void)state;
    cgw_hub_free(stage.hub);
    while (!router_is_idle())
        router_gets(stage.mail->kind);
    if (stage.read)
        cgw_letter_free(stage.read);
    cgw_post_free(stage.post);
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
    cgw_hub_flush(stage.hub);
}

static cgw_carrier_id carrier_of(int client)
{
    return cgw_carrier_id_of((uint64_t)client + 1, 0);
}

void post(int client, const char *members)
{
    const char *id = stage.clients[client].id;
    char *body = cgw_format("[{%s,'clientId':%s}]", members, id ? id : "null");
    for (char *quote = body; (quote = strchr(quote, '\''));)
        *quote = '"';
    cgw_request request = {CGW_REQUEST_MESSAGES, CGW_TRANSPORT_LONG_POLLING, carrier_of(client),
                           .body = cgw_json_validate(cgw_text_of(body))};
    assert_non_null(request.body.at);
    cgw_hub_request(stage.hub, &request);
    cgw_hub_flush(stage.hub);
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
    cgw_hub_closed(stage.hub, carrier_of(client));
    cgw_hub_flush(stage.hub);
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
    if (!stage.mail)
        stage.mail = cgw_mailbox_take_all(stage.post->router);
    return !stage.mail;
}

const cgw_letter *router_gets(cgw_letter_kind kind)
{
    assert_false(router_is_idle());
    if (stage.read)
        cgw_letter_free(stage.read);
    stage.read = stage.mail;
    stage.mail = stage.read->next;
    assert_int_equal(stage.read->kind, kind);
    return stage.read;
}

void tell(cgw_letter *letter)
{
    cgw_hub_read(stage.hub, letter);
    cgw_hub_flush(stage.hub);
    cgw_letter_free(letter);
}
