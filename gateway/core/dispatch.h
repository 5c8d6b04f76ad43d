/* dispatch.h: finds a message's session and hands the message to the code for its channel. */
#pragma once

#include "core/exchange.h"

/* Runs the exchange's current message. False if it must wait. */
bool cgw_dispatch(cgw_exchange *exchange);
/* Makes the exchange's line the event stream of the session that it names. Never waits. */
bool cgw_dispatch_event_stream(cgw_exchange *exchange);
