/* batch.h: turns what a client sent into one valid JSON array of messages. Clients label their bodies in too
 * many ways to go by the content type, so the first byte decides between JSON and a form. */
#pragma once

#include "post/letter.h"

enum { CGW_BATCH_MESSAGES_MAX = 10000 };

/* A zeroed one is empty. */
typedef struct {
    cgw_text messages; /* the result: borrowed from the input, or from `joined` */
    cgw_buf joined;
    cgw_refusal refusal; /* an HTTP status */
} cgw_batch;

/* Each function that returns false has set `refusal`. `json` is an array, or a single message. */
bool cgw_batch_read_json(cgw_batch *batch, cgw_text json);
bool cgw_batch_read_body(cgw_batch *batch, cgw_text body);
/* For a `message` parameter, which may repeat: add each value, and then finish. */
void cgw_batch_add(cgw_batch *batch, cgw_text json);
bool cgw_batch_finish(cgw_batch *batch);

bool cgw_batch_is_empty(const cgw_batch *batch);
void cgw_batch_free(cgw_batch *batch);
