#include "http/upgrade.h"

#include <openssl/evp.h>
#include <openssl/sha.h>

#include "http/fast_path.h"
#include "http/respond.h"
#include "http/websocket.h"

enum { KEY_LEN = 24 };

void cgw_upgrade_answer_key(const char *key, char accept[CGW_UPGRADE_ACCEPT_LEN + 1])
{
    char *joined = cgw_format("%s258EAFA5-E914-47DA-95CA-C5AB0DC85B11", key);
    unsigned char digest[SHA_DIGEST_LENGTH];
    SHA1((unsigned char *)joined, strlen(joined), digest);
    EVP_EncodeBlock((unsigned char *)accept, digest, sizeof digest);
    free(joined);
}

static void on_upgraded(void *context, cgw_mhd_connection *mhd, void *unused, const char *early,
                        size_t early_len, int fd, cgw_mhd_upgrade *upgrade)
{
    (void)mhd, (void)unused;
    cgw_connection *connection = context;
    cgw_worker *worker = connection->transport.worker;
    cgw_worker_watch(worker, EPOLL_CTL_DEL, connection->fd, 0, NULL);
    cgw_connection_set_state(connection, CGW_CONNECTION_UPGRADED);
    cgw_websocket_open(worker, (cgw_upgraded_io){fd, .connection = connection, .upgrade = upgrade},
                       connection->request.opening, CGW_NO_TEXT, (cgw_text){early, early_len});
}

static void upgrade_by_library(cgw_connection *connection, const cgw_request *request, const char *accept)
{
    cgw_response *response = cgw_response_of_upgrade(on_upgraded, connection);
    cgw_response_add_header(response, "Upgrade", "websocket");
    cgw_response_add_header(response, "Sec-WebSocket-Accept", accept);
    connection->request.opening = cgw_request_copy(request);
    cgw_respond(connection, 101, response, NULL);
}

static void upgrade_directly(cgw_connection *connection, const cgw_request *request, const char *accept)
{
    cgw_upgraded_io io;
    if (!cgw_fast_path_take_over(connection, &io)) {
        cgw_respond_refusal(connection, (cgw_status){503, "the gateway is out of descriptors"});
        return;
    }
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
        cgw_respond_refusal(connection, (cgw_status){400, "a WebSocket needs Sec-WebSocket-Key"});
        return;
    }
    if (!cgw_text_is(cgw_text_of(head->websocket_version), "13")) {
        cgw_respond_refusal(connection, (cgw_status){426, "a WebSocket needs version 13"});
        return;
    }
    request->browser = request->last_event_id = CGW_NO_TEXT;
    char accept[CGW_UPGRADE_ACCEPT_LEN + 1];
    cgw_upgrade_answer_key(head->websocket_key, accept);
    if (connection->transport.worker->fast_path)
        upgrade_directly(connection, request, accept);
    else
        upgrade_by_library(connection, request, accept);
}
