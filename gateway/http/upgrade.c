#include "http/upgrade.h"

#include <openssl/evp.h>
#include <openssl/sha.h>

#include "http/respond.h"
#include "http/websocket.h"

enum { KEY_LEN = 24, ACCEPT_LEN = 28 };

static void compute_accept(const char *key, char accept[ACCEPT_LEN + 1])
{
    char *joined = cgw_format("%s258EAFA5-E914-47DA-95CA-C5AB0DC85B11", key);
    unsigned char digest[SHA_DIGEST_LENGTH];
    SHA1((unsigned char *)joined, strlen(joined), digest);
    EVP_EncodeBlock((unsigned char *)accept, digest, sizeof digest);
    free(joined);
}

static void open_websocket(cgw_connection *connection, const cgw_request *request, const char *key)
{
    cgw_upgraded_io io;
    if (!cgw_upgraded_io_take(&io, connection)) {
        cgw_respond_refusal(connection, (cgw_refusal){503, "the gateway is out of descriptors"});
        return;
    }
    char accept[ACCEPT_LEN + 1];
    compute_accept(key, accept);
    char *response =
        cgw_format("HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
                   "Sec-WebSocket-Accept: %s\r\n\r\n",
                   accept);
    cgw_websocket_open(connection->transport.worker, io, request, cgw_text_of(response),
                       cgw_buf_text(&connection->request.early));
    free(response);
}

void cgw_upgrade_accept(cgw_connection *connection, const cgw_head *head, cgw_request *request)
{
    if (!head->websocket_key || strlen(head->websocket_key) != KEY_LEN) {
        cgw_respond_refusal(connection, (cgw_refusal){400, "a WebSocket needs Sec-WebSocket-Key"});
        return;
    }
    if (!cgw_text_is(cgw_text_of(head->websocket_version), "13")) {
        cgw_respond_refusal(connection, (cgw_refusal){426, "a WebSocket needs version 13"});
        return;
    }
    request->kind = CGW_REQUEST_MESSAGES;
    request->transport = CGW_TRANSPORT_WEBSOCKET;
    request->browser = request->last_event_id = CGW_NO_TEXT;
    open_websocket(connection, request, head->websocket_key);
}
