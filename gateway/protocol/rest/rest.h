/* rest.h: HTTP without a library: a plain stream of Server-Sent Events, and a publish by POST.
 * docs/openapi.yaml describes both. */
#pragma once

#include "protocol/protocol.h"

/* Each stream is one session, which ends with it. */
extern const cgw_protocol cgw_rest_stream;
/* A publish has no session. */
extern const cgw_protocol cgw_rest_publish;
