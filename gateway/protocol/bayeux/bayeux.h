/* bayeux.h: Bayeux, the protocol of CometD and Faye. It takes all below `path` that no other takes. */
#pragma once

#include "protocol/protocol.h"

extern const cgw_protocol cgw_bayeux;
