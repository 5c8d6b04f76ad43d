/* delivery.h: takes a client's deliveries out of its outboxes, as Flex messages for its consumers. A notice
 * of loss becomes a fault for each consumer that it is about. */
#pragma once

#include "protocol/amf/client.h"

#define CGW_AMF_CANNOT_CONFIRM \
    ((cgw_status){             \
        403, "only a poll confirms the messages of this queue and no Flex client settles them by hand"})

/* Where they go. Set the first three members, and zero the rest. */
typedef struct {
    cgw_output *out;
    bool is_stream;    /* each is then a frame, and none may need confirming */
    const char *agent; /* not NULL: it stops at one for another consumer */
    uint32_t count;
} cgw_amf_batch;

/* Adds as many as can go now, until the output is full. The next poll confirms those that need it. */
void cgw_amf_deliver(cgw_amf_client *client, cgw_amf_batch *batch);
/* The client has received the response to its last poll. */
void cgw_amf_confirm(cgw_amf_client *client);

/* A stream's frame is like a chunk of HTTP, inside the body. Its length is filled in at its end. */
typedef struct {
    size_t digits_end, start;
} cgw_amf_frame;

cgw_amf_frame cgw_amf_begin_frame(cgw_output *out);
void cgw_amf_end_frame(cgw_output *out, cgw_amf_frame frame);
