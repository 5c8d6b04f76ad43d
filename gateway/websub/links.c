#include "websub/links.h"

#include <curl/curl.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "base/json.h"

static bool has_word(cgw_text words, const char *wanted)
{
    for (size_t start = 0, end = 0; start < words.len; start = ++end) {
        while (end < words.len && !cgw_json_is_space(words.at[end]))
            end++;
        if (end - start == strlen(wanted) && strncasecmp(words.at + start, wanted, end - start) == 0)
            return true;
    }
    return false;
}

static bool is_http(const char *url)
{
    return strncasecmp(url, "http://", strlen("http://")) == 0 ||
           strncasecmp(url, "https://", strlen("https://")) == 0;
}

/* Without the space around it and its fragment, and with what a URL cannot hold percent-encoded. */
static void add_cleaned(cgw_buf *out, cgw_text reference)
{
    while (reference.len && cgw_json_is_space(reference.at[0]))
        reference = (cgw_text){reference.at + 1, reference.len - 1};
    while (reference.len && cgw_json_is_space(reference.at[reference.len - 1]))
        reference.len--;
    for (size_t i = 0; i < reference.len && reference.at[i] != '#' && out->len <= CGW_LINK_MAX; i++) {
        unsigned char byte = (unsigned char)reference.at[i];
        if (byte > ' ' && byte <= '~')
            cgw_buf_putc(out, (char)byte);
        else
            cgw_buf_printf(out, "%%%02X", byte);
    }
}

char *cgw_link_resolve(const char *base, cgw_text reference)
{
    CGW_AUTO_BUF(given);
    add_cleaned(&given, reference);
    const char *text = cgw_buf_string(&given);
    CURLU *url = curl_url();
    char *whole = NULL;
    if (given.len <= CGW_LINK_MAX && curl_url_set(url, CURLUPART_URL, base, 0) == CURLUE_OK &&
        (!given.len || curl_url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK))
        curl_url_get(url, CURLUPART_URL, &whole, 0);
    CGW_AUTO_BUF(result);
    if (whole && is_http(whole))
        add_cleaned(&result, cgw_text_of(is_http(text) ? text : whole));
    curl_free(whole);
    curl_url_cleanup(url);
    return result.len && result.len <= CGW_LINK_MAX ? cgw_buf_take(&result) : NULL;
}

void cgw_links_add(cgw_links *links, const char *base, cgw_text relations, cgw_text target)
{
    if (!links->self && has_word(relations, "self"))
        links->self = cgw_link_resolve(base, target);
    if (links->hub_count == CGW_LINKS_HUBS_MAX || !has_word(relations, "hub"))
        return;
    links->hubs[links->hub_count] = cgw_link_resolve(base, target);
    links->hub_count += links->hubs[links->hub_count] != NULL;
}

void cgw_links_free(cgw_links *links)
{
    for (size_t i = 0; i < links->hub_count; i++)
        free(links->hubs[i]);
    free(links->self);
    *links = (cgw_links){0};
}
