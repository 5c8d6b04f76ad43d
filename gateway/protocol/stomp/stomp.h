/* stomp.h: STOMP 1.0 to 1.2 over WebSocket. A connection has one session, which ends with it. */
#pragma once

#include "protocol/protocol.h"

extern const cgw_protocol cgw_stomp;
