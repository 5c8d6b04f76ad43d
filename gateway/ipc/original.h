/* original.h: a body as its publisher sent it, for protocols that carry bytes rather than JSON. It is packed
 * beside the message's `data`, and holds the bytes only if they cannot be had from that. The store keeps this
 * form. Pure; any thread. */
#pragma once

#include "base/buf.h"

/* A label that was not given is empty. Once unpacked, each label has a NUL after it. */
typedef struct {
    cgw_text bytes, content_type, content_encoding;
} cgw_body;

/* Fills `out`, which is empty. `data` is the same body as compact JSON. */
void cgw_original_pack(cgw_buf *out, const cgw_body *body, cgw_text data);
/* Without an original, a string is plain text, and other data is JSON. The result points into the three. */
cgw_body cgw_original_unpack(cgw_text original, cgw_text data, cgw_buf *space);
/* The same for the labels alone, which costs nothing. The bytes are absent. */
cgw_body cgw_original_labels(cgw_text original, cgw_text data);
/* Whether the body is the data, or the string in it, and so is UTF-8. */
bool cgw_original_is_text(cgw_text original);
