/* call.h: one outgoing HTTP request, on libcurl's multi interface. The thread that owns the multi
 * handle only.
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
    cgw_text body;       /* to POST in place of `json` or `form`; it is lent until the call ends */
    const char *headers; /* further ones, each followed by a newline; or NULL */
    size_t body_max;     /* of the response, if not CGW_CALL_BODY_MAX */
    bool takes_gzip;     /* `body_max` bounds what it unpacks to */
    bool cuts_body;      /* a longer response is no failure: it is cut off there */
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
    size_t body_max;
    bool cuts_body;
} cgw_call;

/* Copies `request`, but for its `body`. `done` runs later, from cgw_calls_run. */
void cgw_call_start(cgw_call *call, CURLM *multi, const cgw_call_request *request);
/* Leaves `call` idle, whether or not it has finished. */
void cgw_call_end(cgw_call *call);
/* Whether `status`, as `done` got it, is 200. */
bool cgw_call_succeeded(const cgw_call *call, long status, cgw_error *err);
/* A response's header, by `index` among those so named, or NULL. It is lent until the next is asked for. */
const char *cgw_call_header(const cgw_call *call, const char *name, size_t index);
/* The absolute URL that a redirect names, or NULL. It is lent until the call ends. */
const char *cgw_call_location(const cgw_call *call);
/* Moves every call along without waiting, and reports those that have finished. */
void cgw_calls_run(CURLM *multi);
