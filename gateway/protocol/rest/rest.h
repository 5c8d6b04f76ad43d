/* rest.h: HTTP without a client library. `GET stream?channel=C` is a stream of Server-Sent Events: a session
 * that subscribes once, and ends with its connection. */
#pragma once

#include "protocol/protocol.h"

extern const cgw_protocol cgw_rest;
