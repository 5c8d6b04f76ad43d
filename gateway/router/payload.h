/* payload.h: carries out the body table of mapping/body.h, in both directions. */
#pragma once

#include "broker/driver.h"

/* Appends a decoded inbound message's body as compact JSON. False if it does not fit `mode` or its content
 * type. */
bool cgw_payload_to_client(cgw_body_mode mode, const cgw_inbound_message *inbound, cgw_buf *out);
/* Sets the outbound message's form, body and content type from a client's compact JSON. They point into
 * `data`, or into `space`, which starts empty. Returns NULL, or a refusal's reason. */
const char *cgw_payload_to_broker(cgw_body_mode mode, cgw_text data, cgw_buf *space,
                                  cgw_outbound_message *outbound);
/* The same for a body that goes as its client sent it: see ipc/original.h. */
const char *cgw_payload_as_sent(cgw_text original, cgw_text data, cgw_buf *space,
                                cgw_outbound_message *outbound);
