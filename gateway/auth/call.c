#include "auth/call.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

static size_t receive(char *bytes, size_t size, size_t count, void *context)
{
    cgw_call *call = context;
    if (call->body.len + size * count > CGW_CALL_BODY_MAX)
        return 0;
    cgw_buf_add(&call->body, (cgw_text){bytes, size * count});
    return size * count;
}

void cgw_call_start(cgw_call *call, CURLM *multi, const cgw_call_request *request)
{
    assert(!call->easy && request->timeout_ms > 0);
    call->multi = multi;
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
    if (request->json || request->form) {
        /* A form is libcurl's default type of body. */
        const char *header = request->json ? "Content-Type: application/json" : "Accept: application/json";
        call->headers = curl_slist_append(curl_slist_append(NULL, header), "Expect:");
        curl_easy_setopt(call->easy, CURLOPT_HTTPHEADER, call->headers);
        curl_easy_setopt(call->easy, CURLOPT_COPYPOSTFIELDS, request->json ? request->json : request->form);
    }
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

static void finish(CURL *easy, CURLcode result)
{
    cgw_call *call = NULL;
    curl_easy_getinfo(easy, CURLINFO_PRIVATE, &call);
    long status = 0;
    if (result == CURLE_OK)
        curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
    else if (result == CURLE_WRITE_ERROR)
        snprintf(call->failure, sizeof call->failure, "the response is over %d bytes", CGW_CALL_BODY_MAX);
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
