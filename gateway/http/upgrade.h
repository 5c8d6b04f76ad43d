/* upgrade.h: the opening handshake of a WebSocket (RFC 6455), which turns an HTTP connection into one. */
#pragma once

#include "http/connection.h"
#include "http/head.h"

enum { CGW_UPGRADE_ACCEPT_LEN = 28 };

/* The Sec-WebSocket-Accept that answers a Sec-WebSocket-Key. */
void cgw_upgrade_answer_key(const char *key, char accept[CGW_UPGRADE_ACCEPT_LEN + 1]);
/* Refuses the request, or opens a WebSocket. If that leaves the connection GONE, the caller must return false
 * to the library. */
void cgw_upgrade_accept(cgw_connection *connection, const cgw_head *head, cgw_request *request);
