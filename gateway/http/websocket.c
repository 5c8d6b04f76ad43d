#include "http/websocket.h"

#include <netinet/tcp.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include "http/respond.h"
#include "http/socket.h"

enum { KEY_LEN = 24, ACCEPT_LEN = 28 };

static void compute_accept(const char *key, char accept[ACCEPT_LEN + 1])
{
    char *joined = cgw_format("%s258EAFA5-E914-47DA-95CA-C5AB0DC85B11", key);
    unsigned char digest[SHA_DIGEST_LENGTH];
    SHA1((unsigned char *)joined, strlen(joined), digest);
    EVP_EncodeBlock((unsigned char *)accept, digest, sizeof digest);
    free(joined);
}

/* An upgrade through the library would keep the connection's pool, lengthen its daemon's list of suspended
 * connections, and cost each daemon a descriptor. So a plain socket is duplicated and answered here. */
static void take_over(cgw_connection *connection, const cgw_request *request, const char *accept)
{
    int fd = cgw_connection_detach(connection);
    if (fd < 0) {
        cgw_respond_refusal(connection, (cgw_refusal){503, "the gateway is out of descriptors"});
        return;
    }
    cgw_connection_set_state(connection, CGW_CONNECTION_UPGRADED);
    char *response =
        cgw_format("HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
                   "Sec-WebSocket-Accept: %s\r\n\r\n",
                   accept);
    cgw_socket *socket = cgw_socket_open(connection->carrier.worker, fd, request, NULL, NULL);
    cgw_socket_write_raw(socket, cgw_text_of(response));
    free(response);
    if (connection->request.early.len)
        cgw_socket_read_raw(socket, cgw_buf_text(&connection->request.early));
}

/* The library goes on with TLS, and relays through a socket pair. */
static void relay(void *context, struct MHD_Connection *mhd, void *request_context, const char *extra,
                  size_t extra_len, MHD_socket fd, struct MHD_UpgradeResponseHandle *handle)
{
    (void)mhd;
    (void)request_context;
    cgw_connection *connection = context;
    cgw_connection_set_state(connection, CGW_CONNECTION_UPGRADED);
    /* The library has just turned it off. */
    setsockopt(connection->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    cgw_socket *socket =
        cgw_socket_open(connection->carrier.worker, fd, connection->request.upgrading, connection, handle);
    if (extra_len)
        cgw_socket_read_raw(socket, (cgw_text){extra, extra_len});
}

void cgw_websocket_accept(cgw_connection *connection, const cgw_head *head, cgw_request *request)
{
    if (!head->websocket_key || strlen(head->websocket_key) != KEY_LEN) {
        cgw_respond_refusal(connection, (cgw_refusal){400, "a WebSocket needs Sec-WebSocket-Key"});
        return;
    }
    if (!cgw_text_is(cgw_text_of(head->websocket_version), "13")) {
        cgw_respond_refusal(connection, (cgw_refusal){426, "a WebSocket needs version 13"});
        return;
    }
    char accept[ACCEPT_LEN + 1];
    compute_accept(head->websocket_key, accept);
    request->kind = CGW_REQUEST_MESSAGES;
    request->transport = CGW_TRANSPORT_WEBSOCKET;
    request->browser = request->last_event_id = CGW_NO_TEXT;
    if (!connection->carrier.worker->config->tls.cert) {
        take_over(connection, request, accept);
        return;
    }
    connection->request.upgrading = cgw_request_copy(request);
    struct MHD_Response *response = MHD_create_response_for_upgrade(relay, connection);
    if (response) {
        MHD_add_response_header(response, MHD_HTTP_HEADER_UPGRADE, "websocket");
        MHD_add_response_header(response, "Sec-WebSocket-Accept", accept);
    }
    cgw_respond(connection, MHD_HTTP_SWITCHING_PROTOCOLS, response, NULL);
}
