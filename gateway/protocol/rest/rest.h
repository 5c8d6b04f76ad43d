/* rest.h: HTTP without a library: a plain stream of Server-Sent Events, a publish by POST, and a
 * provider's back-channel logout. docs/openapi.yaml describes them. */
#pragma once

#include "protocol/protocol.h"

/* Each stream is one session, which ends with it. */
extern const cgw_protocol cgw_rest_stream;
/* A publish has no session. */
extern const cgw_protocol cgw_rest_publish;
extern const cgw_protocol cgw_rest_logout;
