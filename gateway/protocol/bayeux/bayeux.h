/* bayeux.h: Bayeux, the protocol of CometD and Faye. It takes whatever lies under `path` and is no other's.
 */
#pragma once

#include "protocol/protocol.h"

extern const cgw_protocol cgw_bayeux;
