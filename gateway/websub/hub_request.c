#include "websub/hub_request.h"

#include <inttypes.h>

#include "config/url_prefix.h"

enum { REDIRECTS_MAX = 5, ANSWER_MAX = 200 }; /* the start of a refusal says why */

void cgw_feed_subscription_free(cgw_feed_subscription *subscription)
{
    free(subscription->hub);
    free(subscription->topic);
    *subscription = (cgw_feed_subscription){0};
}

bool cgw_hub_is_listed(const cgw_config *config, const char *url)
{
    CGW_AUTO_FREE char *normal = cgw_url_normalize(cgw_text_of(url));
    return normal && cgw_url_is_under(normal, &config->websub.hubs);
}

static bool allows(cgw_queued_call *queued, const char *url)
{
    return cgw_hub_is_listed(((cgw_hub_request *)queued)->loop->config, url);
}

static void add_field(cgw_buf *form, const char *name, const char *value)
{
    cgw_buf_printf(form, "%shub.%s=", form->len ? "&" : "", name);
    cgw_url_escape(form, cgw_text_of(value));
}

void cgw_hub_request_start(cgw_hub_request *request, cgw_websub_loop *loop,
                           const cgw_feed_subscription *subscription, const cgw_web_feed_key *key)
{
    const cgw_websub_config *websub = &loop->config->websub;
    CGW_AUTO_FREE char *callback = cgw_format("%s/callbacks/%s", websub->url, subscription->token);
    cgw_buf form = {0};
    add_field(&form, "mode", key ? "subscribe" : "unsubscribe");
    add_field(&form, "topic", subscription->topic);
    add_field(&form, "callback", callback);
    /* PubSubHubbub 0.3 requires these, and later hubs ignore them. */
    add_field(&form, "verify", "async");
    add_field(&form, "verify", "sync");
    if (key) {
        char secret[CGW_HUB_SECRET_LEN + 1];
        cgw_token_secret(key, subscription->token, secret);
        add_field(&form, "secret", secret);
        cgw_buf_printf(&form, "&hub.lease_seconds=%" PRId64, websub->feeds.lease_ms / 1000);
    }
    request->loop = loop;
    request->config = cgw_config_ref(loop->config);
    request->url = cgw_strdup(subscription->hub);
    request->form = cgw_buf_take(&form);

    cgw_queued_call *queued = &request->queued;
    queued->allows = allows;
    queued->lane = CGW_LANE_FEEDS;
    queued->redirects = REDIRECTS_MAX;
    queued->request = cgw_websub_request(request->config, request->url);
    queued->request.body = cgw_text_of(request->form); /* a form is libcurl's default type */
    queued->request.body_max = ANSWER_MAX;
    queued->request.cuts_body = true;
    cgw_caller_add(&loop->caller, queued);
}

void cgw_hub_request_end(cgw_hub_request *request)
{
    cgw_queued_call_end(&request->queued);
    cgw_config_unref(request->config);
    free(request->url);
    free(request->form);
    request->config = NULL;
    request->url = request->form = NULL;
}
