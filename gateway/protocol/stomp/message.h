/* message.h: the part of a MESSAGE that is the same for all subscribers, and how properties cross as headers.
 * Pure, but for the random ids that it gives to messages that have none; any thread. */
#pragma once

#include "core/interface.h"
#include "protocol/stomp/frame.h"

/* With a number, it names a delivery that the client must settle. */
#define CGW_STOMP_DELIVERY "delivery-"

/* It writes from the message-id to the frame's end, but no message-id for a delivery that must be settled. */
cgw_encoder *cgw_stomp_encoder(cgw_stomp_version version);
/* The message's own id, if a client of any version would give it back unchanged, and it cannot pass for the
 * name of a delivery; else absent text. */
cgw_text cgw_stomp_message_id(const cgw_message *message);
/* The value that a SEND gives to the property or JMS header so named, or NULL. */
const char *cgw_stomp_property(const cgw_stomp_frame *frame, const char *name);
