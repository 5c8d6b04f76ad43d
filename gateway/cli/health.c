/* health.c: `cometgw health`, for an image that has no shell and no curl. */
#include <curl/curl.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "cli/cli.h"

enum { TIMEOUT_MS = 3000 };

static char *health_url(cgw_endpoint admin)
{
    if (strcmp(admin.host, "0.0.0.0") == 0)
        admin.host = "127.0.0.1";
    else if (strcmp(admin.host, "::") == 0)
        admin.host = "::1";
    return cgw_endpoint_url("http", admin, "/healthz");
}

/* Keeps the start of the body. */
static size_t keep_body(const char *bytes, size_t size, size_t count, void *body)
{
    if (!((cgw_buf *)body)->len)
        cgw_buf_add(body, (cgw_text){bytes, size * count});
    return size * count;
}

static bool ask(const char *url, cgw_error *err)
{
    CURL *curl = curl_easy_init();
    if (!curl)
        return cgw_fail(err, "libcurl did not start");
    curl_easy_setopt(curl, CURLOPT_URL, url);
    CGW_AUTO_BUF(body);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &body);
    curl_easy_setopt(curl, CURLOPT_PROXY, ""); /* whatever http_proxy says */
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)TIMEOUT_MS);
    CURLcode result = curl_easy_perform(curl);
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_cleanup(curl);
    if (result != CURLE_OK)
        return cgw_fail(err, "%s; is the gateway running with this admin.listen?",
                        curl_easy_strerror(result));
    const char *cause = cgw_buf_string(&body);
    if (status == 503)
        return cgw_fail(err, "HTTP status 503: %.*s", (int)strspn(cause, CGW_ALNUM " -;"), cause);
    return status == 200 || cgw_fail(err, "HTTP status %ld; is this the gateway's admin port?", status);
}

int cgw_command_health(cgw_config *config, const cgw_options *options)
{
    (void)options;
    if (!config->admin.listen.host)
        return cgw_cli_fail(CGW_EXIT_USAGE,
                            "health asks the admin port, which is off; set admin.listen or COMETGW_ADMIN");
    CGW_AUTO_FREE char *url = health_url(config->admin.listen);
    cgw_error err;
    if (!ask(url, &err))
        return cgw_cli_fail(CGW_EXIT_FAILED, "%s: %s", url, err.text);
    puts("alive");
    return CGW_EXIT_OK;
}
