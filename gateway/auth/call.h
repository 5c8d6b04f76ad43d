/* call.h: one outgoing HTTP request, on libcurl's multi interface. The auth thread only.
 * A redirect is an answer like any other, and is never followed. */
#pragma once

#include <curl/curl.h>

#include "base/buf.h"
#include "base/error.h"

enum { CGW_CALL_BODY_MAX = 1 << 20 }; /* bytes of a response; a longer one is a failure */

typedef struct {
    const char *url;
    const char *json, *form;     /* one of them to POST; neither for a GET */
    const char *user, *password; /* for Basic authentication, or NULL */
    const char *ca;              /* a path, or NULL for the system's authorities */
    bool is_frequent; /* its connection may be used again, although `ca` may have changed meanwhile */
    int64_t timeout_ms;
} cgw_call_request;

/* Lives inside its owner. A zeroed one is idle. */
typedef struct cgw_call {
    /* `status` is 0 if no whole response came, and `failure` then says why. Must end the call. */
    void (*done)(struct cgw_call *call, long status);
    cgw_buf body;
    char failure[CURL_ERROR_SIZE];
    CURLM *multi;
    CURL *easy; /* NULL when idle */
    struct curl_slist *headers;
} cgw_call;

/* Copies `request`. `done` runs later, from cgw_calls_run. */
void cgw_call_start(cgw_call *call, CURLM *multi, const cgw_call_request *request);
/* Leaves `call` idle, whether or not it has finished. */
void cgw_call_end(cgw_call *call);
/* Whether `status`, as `done` got it, is 200. */
bool cgw_call_succeeded(const cgw_call *call, long status, cgw_error *err);
/* Moves every call along without waiting, and reports those that have finished. */
void cgw_calls_run(CURLM *multi);
