/* publish.h: whether a publish is allowed, and where it goes. */
#pragma once

#include "core/exchange.h"

/* False while the webhook is asked. */
bool cgw_publish_run(cgw_exchange *exchange, cgw_session *session, const char *channel,
                     const cgw_envelope *request);
