/* respond.h: queues a response on a connection, with the headers that all of ours share. The connection's
 * worker calls it, either while the request is being handled or while it is held. */
#pragma once

#include "http/connection.h"

#define CGW_OVERLOADED ((cgw_status){503, "the gateway is overloaded"})

/* Takes `response`, which may be NULL if the library could not make it. */
void cgw_respond(cgw_connection *connection, int status, cgw_response *response, const char *content_type);
/* In plain text. */
void cgw_respond_refusal(cgw_connection *connection, cgw_status refusal);
/* Sends the request to its session, and holds the connection unless `output` has answered by then. */
void cgw_respond_by_protocol(cgw_connection *connection, cgw_request *request,
                             bool (*output)(cgw_http_transport *transport, cgw_output *output));
