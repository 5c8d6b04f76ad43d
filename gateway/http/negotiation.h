/* negotiation.h: what the gateway answers to the offers in a request's headers: a WebSocket's key,
 * subprotocols and extensions, and a poll's encodings. A header that is absent is absent text. Pure. */
#pragma once

#include "base/text.h"

enum { CGW_WEBSOCKET_ACCEPT_LEN = 28 };

/* The Sec-WebSocket-Accept that answers a Sec-WebSocket-Key. */
void cgw_websocket_answer_key(const char *key, char accept[CGW_WEBSOCKET_ACCEPT_LEN + 1]);
/* One of a Sec-WebSocket-Protocol, or absent text: the first of `known` that is offered, or else the first
 * offer. `known` ends with NULL, or is NULL. */
cgw_text cgw_choose_subprotocol(cgw_text offers, const char *const *known);

/* permessage-deflate (RFC 7692). Neither side keeps its context from one message to the next. */
typedef struct {
    unsigned window_bits; /* of what the gateway sends; 0 if no offer was taken */
    char answer[128];     /* for Sec-WebSocket-Extensions */
} cgw_deflate_terms;

/* Takes the first offer of a Sec-WebSocket-Extensions that is for permessage-deflate, and valid. */
cgw_deflate_terms cgw_choose_deflate(cgw_text offers);
/* Whether an Accept-Encoding names gzip, with a weight above 0. */
bool cgw_accepts_gzip(cgw_text encodings);
