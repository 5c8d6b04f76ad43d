/* upgrade.h: the opening handshake of RFC 6455. */
#pragma once

#include "http/connection.h"
#include "http/head.h"

/* Refuses, or hands the connection to a cgw_websocket. If that leaves it GONE, the handler must return
 * MHD_NO, for the library to forget it. */
void cgw_upgrade_accept(cgw_connection *connection, const cgw_head *head, cgw_request *request);
