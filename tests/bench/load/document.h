/* document.h: a news item with a quote and an order book, as JSON. Keys repeat, numbers are random, and the
 * text is drawn from some 300 words, so that it compresses about as a real feed's messages do. */
#pragma once

#include "base/buf.h"

enum { DOCUMENT_SIZE = 1500 };

/* Appends exactly DOCUMENT_SIZE bytes, which begin {"id":"MARKNUMBER". A number always gives the same ones.
 */
void document_write(cgw_buf *out, const char *mark, long number);
