/* inbound.h: turns what arrives on a tap into the draft of a delivery. A function that returns false has
 * settled, counted and logged the message. Results last until the next arrival. Private to router/. */
#pragma once

#include "router/source.h"

typedef struct cgw_intake cgw_intake;

cgw_intake *cgw_intake_new(void);
void cgw_intake_free(cgw_intake *intake);

/* Comes first. */
bool cgw_intake_decode(cgw_tap *tap, cgw_arrival *arrival);
/* The channel of a message on a standing link, or NULL. With `trust_link` its own claim is not looked at. */
const char *cgw_intake_channel(cgw_tap *tap, cgw_arrival *arrival, bool trust_link);
/* After that: the message's next channel, if it was sent to several topics, or NULL. */
const char *cgw_intake_next_channel(cgw_tap *tap);
/* Fills all but the channel, the cursor, the delivery and the reply id. */
bool cgw_intake_draft(cgw_tap *tap, cgw_arrival *arrival, cgw_draft *draft);
/* The properties of the message that was decoded last, as "headers.NAME". */
cgw_values *cgw_intake_headers(cgw_tap *tap);
/* Settles and counts a message that nobody could be meant to get, so that it is no dead letter. */
void cgw_intake_pass_over(cgw_tap *tap, cgw_receipt *receipt, cgw_drop_reason reason);
