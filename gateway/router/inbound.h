/* inbound.h: turns a message from a broker into the draft of a delivery: its channels, body and headers. A
 * function that returns false has settled, counted and logged the message. Results last until the next
 * message. Private to router/. */
#pragma once

#include "router/source.h"

/* The buffers for that, which all sources share. */
typedef struct cgw_converter cgw_converter;

cgw_converter *cgw_converter_new(void);
void cgw_converter_free(cgw_converter *converter);

/* Comes first. */
bool cgw_inbound_decode(cgw_source *source, cgw_inbound_message *inbound);
/* The channel of a message on a standing link, or NULL. With `trust_link` its own claim is not looked at. */
const char *cgw_inbound_channel(cgw_source *source, cgw_inbound_message *inbound, bool trust_link);
/* After that: the message's next channel, if it was sent to several topics, or NULL. */
const char *cgw_inbound_next_channel(cgw_source *source);
/* Fills all but the channel, the cursor, the delivery and the reply id. */
bool cgw_inbound_draft(cgw_source *source, cgw_inbound_message *inbound, cgw_draft *draft);
/* The properties of the message that was decoded last, as "headers.NAME". */
cgw_values *cgw_inbound_headers(cgw_source *source);
/* Counts a message as dropped, but accepts it, so that the broker does not dead-letter it. */
void cgw_inbound_pass_over(cgw_source *source, cgw_delivery_tag *tag, cgw_drop_reason reason);
