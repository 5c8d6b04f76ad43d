/* websub.h: WebSub's three kinds of URL below websub.url. The calls that go out, and the feeds'
 * subscriptions, are in websub/, on a thread of their own. */
#pragma once

#include "protocol/protocol.h"

extern const cgw_protocol cgw_websub_hub;      /* the URL itself, which takes requests to subscribe */
extern const cgw_protocol cgw_websub_topic;    /* topics/CHANNEL */
extern const cgw_protocol cgw_websub_callback; /* callbacks/TOKEN, for the hubs of feeds */
