#include "http/upgrade.h"

#include "http/fast_path.h"
#include "http/negotiation.h"
#include "http/websocket.h"

enum { KEY_LEN = 24 };

typedef struct {
    const char *name;
    cgw_buf *list;
} header_search;

static void add_if_named(void *context, cgw_text name, cgw_text value)
{
    const header_search *search = context;
    if (strcasecmp(name.at, search->name) != 0)
        return;
    cgw_buf_add(search->list, value);
    cgw_buf_putc(search->list, ',');
}

/* The items of a header, over all of its lines. They are kept in `list`. */
static cgw_text offers_of(const cgw_connection *connection, const char *name, cgw_buf *list)
{
    cgw_mhd_each_value(connection->mhd, CGW_HEADER, add_if_named, &(header_search){name, list});
    return cgw_buf_text(list);
}

/* What a 101 says. */
typedef struct {
    char accept[CGW_WEBSOCKET_ACCEPT_LEN + 1];
    char *subprotocol; /* or NULL */
    cgw_deflate_terms deflate;
} handshake_answer;

/* Jetty's client drops the parameters of our answer, so its messages would refer to its earlier ones. */
static bool keeps_deflate_context(const cgw_connection *connection)
{
    return cgw_text_starts(cgw_text_of(cgw_mhd_value(connection->mhd, CGW_HEADER, "User-Agent")),
                           CGW_TEXT("Jetty/"));
}

/* The caller frees the subprotocol. */
static handshake_answer negotiate(const cgw_connection *connection, const char *key,
                                  const cgw_protocol *protocol)
{
    CGW_AUTO_BUF(subprotocols);
    CGW_AUTO_BUF(extensions);
    handshake_answer answer = {
        .subprotocol = cgw_text_dup(cgw_choose_subprotocol(
            offers_of(connection, "Sec-WebSocket-Protocol", &subprotocols), protocol->subprotocols))};
    cgw_websocket_answer_key(key, answer.accept);
    if (connection->transport.worker->config->compression && !keeps_deflate_context(connection))
        answer.deflate = cgw_choose_deflate(offers_of(connection, "Sec-WebSocket-Extensions", &extensions));
    return answer;
}

static void on_upgraded(void *context, cgw_mhd_connection *mhd, void *unused, const char *early,
                        size_t early_len, int fd, cgw_mhd_upgrade *upgrade)
{
    (void)mhd, (void)unused;
    cgw_connection *connection = context;
    cgw_worker *worker = connection->transport.worker;
    cgw_worker_watch(worker, EPOLL_CTL_DEL, connection->fd, 0, &connection->watch);
    cgw_connection_set_state(connection, CGW_CONNECTION_UPGRADED);
    cgw_websocket_open(worker, (cgw_upgraded_io){fd, .connection = connection, .upgrade = upgrade},
                       connection->request.opening, CGW_NO_TEXT, (cgw_text){early, early_len});
}

static void upgrade_by_library(cgw_connection *connection, const cgw_request *request,
                               const handshake_answer *answer)
{
    cgw_response *response = cgw_response_of_upgrade(on_upgraded, connection);
    cgw_response_add_header(response, "Upgrade", "websocket");
    cgw_response_add_header(response, "Sec-WebSocket-Accept", answer->accept);
    cgw_response_add_header(response, "Sec-WebSocket-Protocol", answer->subprotocol);
    if (answer->deflate.window_bits)
        cgw_response_add_header(response, "Sec-WebSocket-Extensions", answer->deflate.answer);
    connection->request.opening = cgw_request_copy(request);
    cgw_respond(connection, 101, response, NULL);
}

static void upgrade_directly(cgw_connection *connection, const cgw_request *request,
                             const handshake_answer *answer)
{
    CGW_AUTO_BUF(response);
    cgw_buf_printf(&response,
                   "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
                   "Sec-WebSocket-Accept: %s\r\n",
                   answer->accept);
    if (answer->deflate.window_bits)
        cgw_buf_printf(&response, "Sec-WebSocket-Extensions: %s\r\n", answer->deflate.answer);
    if (answer->subprotocol)
        cgw_buf_printf(&response, "Sec-WebSocket-Protocol: %s\r\n", answer->subprotocol);
    cgw_buf_puts(&response, "\r\n");
    cgw_upgraded_io io = cgw_fast_path_take_over(connection);
    cgw_websocket_open(connection->transport.worker, io, request, cgw_buf_text(&response),
                       cgw_buf_text(&connection->request.early));
}

void cgw_upgrade_to_websocket(cgw_connection *connection, const cgw_head *head, cgw_request *request)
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
    handshake_answer answer = negotiate(connection, head->websocket_key, request->protocol);
    request->window_bits = (uint8_t)answer.deflate.window_bits;
    if (connection->transport.worker->fast_path)
        upgrade_directly(connection, request, &answer);
    else if (cgw_connection_needs_descriptors(connection,
                                              cgw_relay_descriptors(connection->transport.worker)))
        upgrade_by_library(connection, request, &answer);
    free(answer.subprotocol);
}
