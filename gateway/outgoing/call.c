#include "outgoing/call.h"

#include <assert.h>
#include <stdio.h>
#include <sys/param.h>

#include "base/alloc.h"

static size_t receive(char *bytes, size_t size, size_t count, void *context)
{
    cgw_call *call = context;
    size_t taken = MIN(size * count, call->body_max - call->body.len);
    cgw_buf_add(&call->body, (cgw_text){bytes, taken});
    return taken;
}

static void add_headers(cgw_call *call, const char *lines)
{
    for (const char *end; lines && (end = strchr(lines, '\n')); lines = end + 1) {
        CGW_AUTO_FREE char *line = cgw_text_dup((cgw_text){lines, (size_t)(end - lines)});
        call->headers = curl_slist_append(call->headers, line);
    }
}

/* A form is libcurl's default type of body. */
static void set_content(cgw_call *call, const cgw_call_request *request)
{
    if (request->json || request->form) {
        add_headers(call, request->json ? "Content-Type: application/json\n" : "Accept: application/json\n");
        curl_easy_setopt(call->easy, CURLOPT_COPYPOSTFIELDS, request->json ? request->json : request->form);
    } else if (request->body.at) {
        curl_easy_setopt(call->easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.len);
        curl_easy_setopt(call->easy, CURLOPT_POSTFIELDS, request->body.at);
    }
    if (request->takes_gzip)
        curl_easy_setopt(call->easy, CURLOPT_ACCEPT_ENCODING, "gzip");
    add_headers(call, "Expect:\n");
    add_headers(call, request->headers);
    curl_easy_setopt(call->easy, CURLOPT_HTTPHEADER, call->headers);
}

void cgw_call_start(cgw_call *call, CURLM *multi, const cgw_call_request *request)
{
    assert(!call->easy && request->timeout_ms > 0);
    call->multi = multi;
    call->body_max = request->body_max ? request->body_max : CGW_CALL_BODY_MAX;
    call->cuts_body = request->cuts_body;
    call->easy = curl_easy_init();
    curl_easy_setopt(call->easy, CURLOPT_PRIVATE, call);
    curl_easy_setopt(call->easy, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(call->easy, CURLOPT_USERAGENT, "cometgw/" COMETGW_VERSION);
    curl_easy_setopt(call->easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(call->easy, CURLOPT_QUICK_EXIT, 1L); /* or a time-out waits for a stuck DNS look-up */
    curl_easy_setopt(call->easy, CURLOPT_ERRORBUFFER, call->failure);
    curl_easy_setopt(call->easy, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(call->easy, CURLOPT_WRITEDATA, call);
    curl_easy_setopt(call->easy, CURLOPT_URL, request->url);
    curl_easy_setopt(call->easy, CURLOPT_TIMEOUT_MS, (long)request->timeout_ms);
    if (request->ca) {
        curl_easy_setopt(call->easy, CURLOPT_CAINFO, request->ca);
        curl_easy_setopt(call->easy, CURLOPT_CAPATH, NULL);
        /* The file may change under its name. libcurl would go on with the old one for a day. */
        curl_easy_setopt(call->easy, CURLOPT_CA_CACHE_TIMEOUT, 0L);
        curl_easy_setopt(call->easy, CURLOPT_FORBID_REUSE, (long)!request->is_frequent);
    }
    /* An outbound proxy from the environment may tunnel TLS, but gets to read or change nothing. */
    if (strncasecmp(request->url, "https:", strlen("https:")) != 0)
        curl_easy_setopt(call->easy, CURLOPT_PROXY, "");
    if (request->user) {
        curl_easy_setopt(call->easy, CURLOPT_USERNAME, request->user);
        curl_easy_setopt(call->easy, CURLOPT_PASSWORD, request->password);
    }
    set_content(call, request);
    if (curl_multi_add_handle(multi, call->easy) != CURLM_OK)
        abort(); /* out of memory */
}

void cgw_call_end(cgw_call *call)
{
    if (!call->easy)
        return;
    curl_multi_remove_handle(call->multi, call->easy);
    curl_easy_cleanup(call->easy);
    curl_slist_free_all(call->headers);
    cgw_buf_free(&call->body);
    *call = (cgw_call){.done = call->done};
}

bool cgw_call_succeeded(const cgw_call *call, long status, cgw_error *err)
{
    if (status == 0)
        return cgw_fail(err, "%s", call->failure);
    return status == 200 || cgw_fail(err, "it answered %ld%s", status,
                                     status / 100 == 3 ? "; name the URL that it redirects to" : "");
}

const char *cgw_call_header(const cgw_call *call, const char *name, size_t index)
{
    struct curl_header *header = NULL;
    bool is_there =
        call->easy && curl_easy_header(call->easy, name, index, CURLH_HEADER, -1, &header) == CURLHE_OK;
    return is_there ? header->value : NULL;
}

const char *cgw_call_location(const cgw_call *call)
{
    const char *url = NULL;
    if (call->easy)
        curl_easy_getinfo(call->easy, CURLINFO_REDIRECT_URL, &url);
    return url;
}

static void finish(CURL *easy, CURLcode result)
{
    cgw_call *call = NULL;
    curl_easy_getinfo(easy, CURLINFO_PRIVATE, &call);
    long status = 0;
    if (result == CURLE_OK || (result == CURLE_WRITE_ERROR && call->cuts_body))
        curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
    else if (result == CURLE_WRITE_ERROR)
        snprintf(call->failure, sizeof call->failure, "the response is over %zu bytes", call->body_max);
    else if (!call->failure[0])
        snprintf(call->failure, sizeof call->failure, "%s", curl_easy_strerror(result));
    call->done(call, status);
}

void cgw_calls_run(CURLM *multi)
{
    int unused = 0;
    curl_multi_perform(multi, &unused);
    for (CURLMsg *message; (message = curl_multi_info_read(multi, &unused));)
        if (message->msg == CURLMSG_DONE)
            finish(message->easy_handle, message->data.result);
}
