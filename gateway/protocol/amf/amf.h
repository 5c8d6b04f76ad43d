/* amf.h: BlazeDS's messaging protocol, which Flex, AIR and Apache Royale speak: Flex messages in AMF, over
 * HTTP. The session's worker only, but for what says that it is pure. */
#pragma once

#include "protocol/protocol.h"

extern const cgw_protocol cgw_amf;
