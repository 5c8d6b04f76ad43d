/* polling.h: the transports of one request and one response: long-polling by POST, and JSONP by GET. */
#pragma once

#include "http/connection.h"

/* Each passes the request to its protocol, whose output becomes the response. */
void cgw_polling_post(cgw_connection *connection, cgw_request *request);
void cgw_polling_jsonp(cgw_connection *connection, cgw_request *request);
