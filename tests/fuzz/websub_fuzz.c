/* Any bytes as a request to the hub, as a URL, as Link headers and as a feed or a page. A request that passes
 * names a valid channel and a listed callback. A URL's normal form is its own normal form. Discovery gives
 * only URLs of printable ASCII. */
#include <assert.h>

#include "base/alloc.h"
#include "config/load.h"
#include "config/url_prefix.h"
#include "fuzz.h"
#include "mapping/channel.h"
#include "protocol/websub/hub_form.h"
#include "websub/discovery.h"

static const char settings[] =
    "websub: {url: 'http://g/w', callbacks: 'http://c/h'}\nroutes: [{channel: /**, subscribe: anyone}]";

static void check_printable(const char *url)
{
    assert(strncasecmp(url, "http", strlen("http")) == 0 && strlen(url) <= CGW_URL_MAX);
    for (; *url; url++)
        assert(*url > ' ' && *url <= '~');
}

static void check_form(cgw_text body)
{
    static cgw_config *config;
    if (!config)
        config = cgw_config_parse("fuzz.yaml", settings, strlen(settings), &(cgw_error){0});
    cgw_hub_form form;
    if (!cgw_hub_form_read(config, body, &form).code) {
        assert(cgw_channel_classify(form.channel, strlen(form.channel)) != CGW_NAME_INVALID);
        assert(cgw_text_starts(cgw_text_of(form.callback), CGW_TEXT("http://c/h")) &&
               !strstr(form.callback, "#"));
        check_printable(form.callback);
        check_printable(cgw_buf_string(&form.topic));
    }
    cgw_hub_form_free(&form);
}

static void check_url(cgw_text url)
{
    CGW_AUTO_FREE char *normal = cgw_url_normalize(url);
    CGW_AUTO_FREE char *again = normal ? cgw_url_normalize(cgw_text_of(normal)) : NULL;
    assert(!normal || (again && strcmp(normal, again) == 0));
}

static void check_discovery(const char *headers, cgw_text document)
{
    cgw_links links = cgw_discover("http://f/dir/feed", headers, document);
    for (size_t i = 0; i < links.hub_count; i++)
        check_printable(links.hubs[i]);
    check_printable(links.self);
    cgw_links_free(&links);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    cgw_text input = {size ? (const char *)data : "", size};
    CGW_AUTO_FREE char *string = cgw_text_dup(input);
    check_form(input);
    check_url(input);
    check_discovery(string, CGW_TEXT(""));
    check_discovery(NULL, input);
    return 0;
}
