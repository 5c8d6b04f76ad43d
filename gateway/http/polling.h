/* polling.h: the transports of one request and one response: long-polling by POST, and JSONP by GET. */
#pragma once

#include "http/connection.h"

/* `request` has its client filled in. */
void cgw_polling_post(cgw_connection *connection, cgw_request *request);
void cgw_polling_jsonp(cgw_connection *connection, cgw_request *request);
