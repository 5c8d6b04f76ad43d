/* socket.h: an open WebSocket. It frees itself when it closes; its session lives on. */
#pragma once

#include "http/connection.h"

typedef struct cgw_socket cgw_socket;

/* `opening` says who the client is. A plain socket takes `fd`. With TLS, `fd` is the library's end of a
 * relay, which `handle` closes, and `relayed` is the connection behind it. */
cgw_socket *cgw_socket_open(cgw_worker *worker, int fd, const cgw_request *opening, cgw_connection *relayed,
                            struct MHD_UpgradeResponseHandle *handle);
/* Bytes that are framed already, and bytes that came by another way than its descriptor. */
void cgw_socket_write_raw(cgw_socket *socket, cgw_text bytes);
void cgw_socket_read_raw(cgw_socket *socket, cgw_text bytes);
/* Says goodbye on each, if that can be written at once, and frees it. */
void cgw_sockets_close(cgw_worker *worker);
