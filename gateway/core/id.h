/* id.h: clientIds and BAYEUX_BROWSER cookies. The first character of each names the worker that owns it.
 * Any thread. */
#pragma once

#include "post/request.h"

#define CGW_BROWSER_COOKIE "BAYEUX_BROWSER"

/* A clientId goes on with a mark of the process, and then more than 128 random bits. */
enum { CGW_CLIENT_ID_LEN = 32, CGW_BROWSER_ID_LEN = 20 };

void cgw_client_id_make(char out[CGW_CLIENT_ID_LEN + 1], unsigned worker);
void cgw_browser_id_make(char out[CGW_BROWSER_ID_LEN + 1], unsigned worker);
/* Whether it has the form of a clientId, but the mark of another process. */
bool cgw_client_id_is_foreign(cgw_text id);

/* The worker that must serve a request that arrived at worker `here`: that of its first clientId, or for
 * an HTTP handshake that of its browser, so that one worker sees all of a browser's tabs. */
unsigned cgw_request_owner(const cgw_request *request, unsigned here, unsigned worker_count);
