/* naming.h: the name by which every gateway knows a broker's message. Pure. Private to router/. */
#pragma once

#include "config/config.h"
#include "ipc/checkpoint.h"
#include "ipc/message.h"

/* A mark without its run, or a zeroed one if the message can have no name. `stream` is where the route's
 * link stands, and `copy` counts the channels that one message goes to. Never change how a name is made:
 * gateways of two releases must agree. */
cgw_mark cgw_name_message(const cgw_route *route, const cgw_draft *draft, const cgw_stream_position *stream,
                          uint64_t copy);
/* A hash of all that decides which messages a standing route's history gets, and in what form. */
uint64_t cgw_route_meaning(const cgw_config *config, const cgw_route *route);
