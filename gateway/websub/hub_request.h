/* hub_request.h: one subscription of the gateway's at a feed's hub, and the request that begins or ends it.
 */
#pragma once

#include "websub/loop.h"
#include "websub/token.h"

/* A zeroed one is none. It owns its strings. */
typedef struct {
    char token[CGW_CALLBACK_TOKEN_LEN + 1];
    char *hub, *topic;
} cgw_feed_subscription;

void cgw_feed_subscription_free(cgw_feed_subscription *subscription);
/* Whether websub.hubs has it. `url` is any text. */
bool cgw_hub_is_listed(const cgw_config *config, const char *url);

/* Lives inside its owner, who zeroes it and sets `queued.done`. */
typedef struct {
    cgw_queued_call queued;
    cgw_websub_loop *loop;
    cgw_config *config;
    char *url, *form;
} cgw_hub_request;

/* With a `key` it subscribes, and without one it unsubscribes. */
void cgw_hub_request_start(cgw_hub_request *request, cgw_websub_loop *loop,
                           const cgw_feed_subscription *subscription, const cgw_web_feed_key *key);
/* Leaves it idle, whether or not it is. */
void cgw_hub_request_end(cgw_hub_request *request);
