#include <assert.h>

#include "base/json.h"
#include "core/id.h"
#include "protocol/bayeux/bayeux.h"
#include "protocol/rest/rest.h"
#include "world.h"

enum { CLIENTS = 4, CONNECTIONS = 4, SOCKET = 2, EVENTS = 3 };

typedef struct {
    cgw_transport_id id; /* 0 when it is closed, or an HTTP request has been answered */
    bool is_stream, is_sse, is_stalled;
} connection;

/* Even ones are Alice's, and odd ones Bob's. A client belongs to one worker. */
static struct client {
    char id[CGW_SESSION_ID_LEN + 1];
    char cursor[256];
    int64_t ack, delivery;
    connection connections[CONNECTIONS];
} clients[CLIENTS];

static uint64_t last_transport;

static cgw_host *worker_of(unsigned client)
{
    return &world.hosts[client / 2 % WORKERS];
}

static void keep_string(char *to, size_t size, cgw_text value)
{
    if (cgw_json_is_string(value) && value.len - 2 < size)
        ((char *)memcpy(to, value.at + 1, value.len - 2))[value.len - 2] = '\0';
}

static void read_messages(struct client *client, cgw_text text)
{
    cgw_text message;
    cgw_json_walk walk = {cgw_json_validate(text)};
    assert(cgw_json_is_array(walk.rest));
    while (cgw_json_next_element(&walk, &message)) {
        cgw_text ext = cgw_json_member(message, "ext");
        cgw_text delivery = cgw_json_member(ext, "delivery");
        keep_string(client->id, sizeof client->id, cgw_json_member(message, "clientId"));
        keep_string(client->cursor, sizeof client->cursor, cgw_json_member(ext, "cursor"));
        cgw_json_integer(cgw_json_member(ext, "ack"), &client->ack);
        if (delivery.at)
            cgw_json_integer((cgw_text){delivery.at + 1, delivery.len - 2}, &client->delivery);
    }
}

static void read_events(cgw_text text)
{
    assert(!text.len || memcmp(text.at + text.len - 2, "\n\n", 2) == 0);
    for (const char *data = text.at; (data = strstr(data, "data: "));) {
        data += strlen("data: ");
        assert(cgw_json_validate((cgw_text){data, strcspn(data, "\n")}).at);
    }
}

bool clients_take_output(cgw_host *host, cgw_transport_id id, void *nearby, cgw_output *output)
{
    (void)host, (void)nearby;
    unsigned place = cgw_transport_id_worker(id);
    struct client *client = &clients[place / CONNECTIONS];
    connection *to = &client->connections[place % CONNECTIONS];
    assert(to->id == id && !output->splice_count);
    cgw_text text = cgw_text_of(output->text.len ? cgw_buf_string(&output->text) : "");
    assert((client - clients) % 2 == 0 || !strstr(text.at, "for alice"));
    if (!output->status && to->is_sse)
        read_events(text);
    else if (!output->status && (text.len || !output->last))
        read_messages(client, text);
    if (output->last || !to->is_stream)
        to->id = 0;
    return !to->is_stalled;
}

static void hang_up(unsigned client, connection *closed)
{
    cgw_transport_id id = closed->id;
    closed->id = 0;
    cgw_protocols_closed(worker_of(client), id);
}

/* Where a transport's id names its worker, this one's names its place among the clients. */
static void send_request(unsigned client, unsigned place, cgw_request *request)
{
    connection *used = &clients[client].connections[place];
    if (place != SOCKET)
        hang_up(client, used);
    if (!used->id)
        *used = (connection){cgw_transport_id_of(++last_transport, client * CONNECTIONS + place),
                             place >= SOCKET, place == EVENTS};
    request->transport_id = used->id;
    request->browser = cgw_text_of(CHOOSE(NULL, "0123456789abcdefghij"));
    request->bearer = cgw_text_of(client % 2 ? CHOOSE("bob", "bob again", NULL, "bad")
                                             : CHOOSE("alice", "alice again", NULL, "bad"));
    cgw_protocols_request(worker_of(client), request);
}

static const char *choose_channel(void)
{
    return CHOOSE("/chat/a", "/chat/*", "/**", "/live/a", "/live/*", "/kept/a", "/kept/*", "/latest/a",
                  "/latest/*", "/jobs", "/manual", "/quick", "/exact/a", "/service/cometgw",
                  "/service/private", "/service/ask", "/hooked", "/notes", "/nowhere");
}

static void add_subscribe(cgw_buf *body, const struct client *client)
{
    const char *channel = choose_channel();
    const char *position = CHOOSE("null", "-2", "-1", NULL, "\"stale\"");
    cgw_buf_printf(body, "\"/meta/subscribe\",\"subscription\":[\"%s\"", channel);
    if (choose(4) == 3)
        cgw_buf_printf(body, ",\"%s\"", choose_channel());
    cgw_buf_printf(body,
                   position ? "],\"ext\":{\"replay\":{\"%s\":%s}}" : "],\"ext\":{\"replay\":{\"%s\":\"%s\"}}",
                   channel, position ? position : client->cursor);
}

static void add_message(cgw_buf *body, const struct client *client)
{
    unsigned id = choose(16), kind = client->id[0] ? choose(16) : 0;
    bool is_sessionless = kind == 6 && id < 8;
    cgw_buf_printf(body, "%c{\"%s\":\"%s\",\"id\":%u,\"channel\":", body->len ? ',' : '[',
                   is_sessionless ? "other" : "clientId", client->id, id);
    if (kind == 0)
        cgw_buf_printf(body, "\"/meta/handshake\",\"ext\":{\"ack\":%s}", CHOOSE("false", "true"));
    else if (kind == 1)
        cgw_buf_puts(body, "\"/meta/disconnect\"");
    else if (kind == 2)
        cgw_buf_printf(body, "\"/meta/unsubscribe\",\"subscription\":\"%s\"", choose_channel());
    else if (kind == 3)
        cgw_buf_printf(body, "\"/service/cometgw\",\"data\":{\"%s\":%lld}",
                       CHOOSE("accept", "release", "reject"), (long long)client->delivery);
    else if (kind < 7)
        cgw_buf_printf(body, "\"%s\",\"data\":\"%*s\"%s", choose_channel(), (int)choose(2) * 400, "",
                       id % 2 ? ",\"ext\":{\"key\":\"k\"}" : "");
    else if (kind < 11)
        add_subscribe(body, client);
    else
        cgw_buf_printf(body, "\"/meta/connect\",\"ext\":{\"ack\":%lld}%s", (long long)client->ack - choose(2),
                       CHOOSE("", ",\"advice\":{\"timeout\":0}"));
    cgw_buf_putc(body, '}');
}

void client_send(void)
{
    unsigned client = choose(CLIENTS);
    unsigned place = choose(SOCKET + 1);
    cgw_buf body = {0};
    for (unsigned left = 1 + choose(8) / 6 * 2; left; left--)
        add_message(&body, &clients[client]);
    cgw_buf_putc(&body, ']');
    send_request(client, place,
                 &(cgw_request){&cgw_bayeux,
                                place == SOCKET ? CGW_TRANSPORT_WEBSOCKET : CGW_TRANSPORT_LONG_POLLING,
                                .body = cgw_buf_text(&body)});
    cgw_buf_free(&body);
}

void client_open_stream(void)
{
    unsigned client = choose(CLIENTS);
    const char *first = choose_channel();
    char *channels = cgw_format("{\"channels\":[\"%s\",\"%s\"]}", first, choose_channel());
    cgw_request events = {&cgw_bayeux, CGW_TRANSPORT_EVENTSOURCE, .body = cgw_text_of(clients[client].id)};
    cgw_request sse = {&cgw_rest_stream, CGW_TRANSPORT_STREAM, .body = cgw_text_of(channels),
                       .last_event_id = cgw_text_of(CHOOSE(NULL, clients[client].cursor))};
    send_request(client, EVENTS, choose(2) ? &events : &sse);
    free(channels);
}

void client_touch_connection(void)
{
    unsigned client = choose(CLIENTS);
    connection *touched = &clients[client].connections[choose(CONNECTIONS)];
    unsigned how = choose(3);
    touched->is_stalled = how == 1;
    if (how == 0)
        cgw_protocols_written(worker_of(client), touched->id);
    else if (how == 2)
        hang_up(client, touched);
}

void clients_leave(void)
{
    for (unsigned client = 0; client < CLIENTS; client++) {
        for (unsigned place = 0; place < CONNECTIONS; place++) {
            assert(place >= SOCKET || !clients[client].connections[place].id);
            hang_up(client, &clients[client].connections[place]);
        }
        clients[client] = (struct client){0};
    }
}
