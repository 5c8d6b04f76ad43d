/* delivery.h: writes a session's outbox as MESSAGE frames, one to a WebSocket message as the brokers do. */
#pragma once

#include "protocol/stomp/client.h"

/* Goes on until the connection is busy. A page that does not subscribe to notices has no other way to hear of
 * a loss, so such a notice leaves it closing, with an ERROR that is still to be answered. */
void cgw_stomp_deliver(cgw_stomp_client *client);
