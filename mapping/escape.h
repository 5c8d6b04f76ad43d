/* escape.h: the ~XX escapes, by which one segment of a channel or an address can stand for any bytes. Private
 * to this library. */
#pragma once

#include "mapping/span.h"

/* Writes any bytes as a segment of a channel, in the canonical spelling. */
void cgw_escape_for_channel(cgw_writer *out, cgw_span bytes);
/* Writes a value of the identity as one segment of an address. Different values stay different. */
void cgw_escape_for_address(cgw_writer *out, cgw_span value);
/* Writes the bytes that a channel's segment stands for. False unless it has the canonical spelling. */
bool cgw_unescape(cgw_writer *out, cgw_span segment);
/* Whether bytes that a client chose mean only themselves to every broker. AMQP strings must be UTF-8. */
bool cgw_is_plain_segment(cgw_span bytes);
