/* deflate.h: compression at the price of a copy for each client. A message is compressed once, by itself,
 * into blocks that refer to nothing outside them. What a client gets is those blocks, with all that lies
 * between its messages stored as it is. So no secret, and no other message, is ever compressed together with
 * a message. Pure; any thread. */
#pragma once

#include "ipc/output.h"

enum { CGW_WINDOW_BITS_MIN = 8, CGW_WINDOW_BITS_MAX = 15 };

/* Gives the encoding of one message its compressed form, if that is worth having. */
void cgw_deflate_message(cgw_output *encoding);

/* Each writes all of `plain` to an empty output, and returns whether that came out shorter. The first is a
 * payload of RFC 7692, for a client whose window has that many bits. */
bool cgw_deflate_output(cgw_output *payload, const cgw_output *plain, unsigned window_bits);
bool cgw_gzip_output(cgw_output *body, const cgw_output *plain);
