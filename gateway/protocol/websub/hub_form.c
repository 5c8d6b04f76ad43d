#include "protocol/websub/hub_form.h"

#include <curl/curl.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "config/url_prefix.h"
#include "mapping/channel.h"
#include "protocol/form.h"
#include "protocol/websub/content.h"

enum { FORM_MAX = 32 << 10, SECRET_MAX = 199, REPLAY_MAX = 8 << 10, LEASE_MAX_S = 365 * 86400 };

/* False if it comes twice, is too long, or holds a NUL. */
static bool read_field(cgw_text body, const char *name, size_t most, cgw_buf *value)
{
    return cgw_form_value(body, name, value) <= 1 && value->len <= most &&
           strlen(cgw_buf_string(value)) == value->len;
}

/* NULL unless it is one of this hub's topics. */
static char *channel_of(const cgw_config *config, cgw_text topic)
{
    CGW_AUTO_FREE char *normal = cgw_url_normalize(topic);
    CGW_AUTO_FREE char *prefix = cgw_format("%s/topics/", config->websub.url);
    if (!cgw_text_starts(cgw_text_of(normal), cgw_text_of(prefix)) || strstr(normal, "%2F"))
        return NULL;
    int len = 0;
    char *decoded = curl_easy_unescape(NULL, normal + strlen(prefix) - 1, 0, &len);
    bool is_valid =
        cgw_channel_classify(decoded, (size_t)len) != CGW_NAME_INVALID && !cgw_channel_is_reserved(decoded);
    char *channel = is_valid ? cgw_strdup(decoded) : NULL;
    curl_free(decoded);
    return channel;
}

static cgw_status read_terms(cgw_text body, cgw_hub_form *form)
{
    CGW_AUTO_BUF(lease);
    if (!read_field(body, "hub.secret", SECRET_MAX, &form->secret))
        return (cgw_status){400, "hub.secret must be under 200 bytes"};
    if (!read_field(body, "cometgw.replay", REPLAY_MAX, &form->replay))
        return (cgw_status){400, "cometgw.replay is no position"};
    if (!read_field(body, "hub.lease_seconds", FORM_MAX, &lease) || lease.at[strspn(lease.at, "0123456789")])
        return (cgw_status){400, "hub.lease_seconds must be a whole number"};
    form->lease_ms = 1000 * MIN(strtoll(lease.at, NULL, 10), LEASE_MAX_S);
    return CGW_OK;
}

cgw_status cgw_hub_form_read(const cgw_config *config, cgw_text body, cgw_hub_form *form)
{
    CGW_AUTO_BUF(value);
    *form = (cgw_hub_form){0};
    if (body.len > FORM_MAX)
        return (cgw_status){413, "the form is over 32 KB"};
    bool is_read = read_field(body, "hub.mode", FORM_MAX, &value);
    form->unsubscribes = cgw_text_is(cgw_buf_text(&value), "unsubscribe");
    if (!is_read || !(form->unsubscribes || cgw_text_is(cgw_buf_text(&value), "subscribe")))
        return (cgw_status){400, "send a form whose hub.mode is subscribe or unsubscribe"};
    if (!read_field(body, "hub.callback", CGW_URL_MAX, &value) ||
        !(form->callback = cgw_url_normalize(cgw_buf_text(&value))))
        return (cgw_status){
            400, "hub.callback must be one http or https URL of up to 2048 bytes, with no user name"};
    if (!cgw_url_is_under(form->callback, &config->websub.callbacks))
        return (cgw_status){403, "hub.callback is not under websub.callbacks"};
    if (!read_field(body, "hub.topic", CGW_URL_MAX, &form->topic) ||
        !(form->channel = channel_of(config, cgw_buf_text(&form->topic))))
        return (cgw_status){400, "hub.topic must be the URL of this hub, /topics and a channel"};
    if (form->unsubscribes)
        return CGW_OK;
    return cgw_websub_has_topic(config, form->channel) ? read_terms(body, form) : CGW_WEBSUB_NO_TOPIC;
}

void cgw_hub_form_free(cgw_hub_form *form)
{
    cgw_buf_free(&form->topic);
    cgw_buf_free(&form->secret);
    cgw_buf_free(&form->replay);
    free(form->channel);
    free(form->callback);
}
