/* decode.h: reads the bytes of an AMQP message as an inbound message. One decoder serves a whole pool. */
#pragma once

#include "broker/amqp10/value.h"
#include "broker/driver.h"

/* The application properties that a gateway sets, and that no client can. */
#define CGW_USER_PROPERTY "cometgw_user"
#define CGW_BINARY_PROPERTY "cometgw_binary"

/* A zeroed one is ready, and serves one message after another. */
typedef struct {
    cgw_inbound_message inbound;
    cgw_text bytes;
    const cgw_dialect *dialect;
    const cgw_terminus *terminus;
    size_t json_max;
    cgw_origin origin; /* after `decode` */
    struct cgw_sections {
        cgw_amqp_value annotations, application_properties, priority;
        cgw_amqp_value properties[11]; /* the fields of that section, as far as the group id */
        cgw_amqp_value cc;             /* the routing keys that `next_topic` has yet to give */
        uint64_t body_code;
        unsigned data_count, sequence_count;
    } found;
    cgw_buf body, mended, id, correlation_id, to, subject, routing_key, exchange, cc_key;
} cgw_decoder;

/* Reads nothing yet: the inbound message's `decode` does. Borrows its arguments. A value whose JSON would be
 * longer than `json_max` fails to decode. */
cgw_inbound_message *cgw_decoder_load(cgw_decoder *decoder, cgw_text bytes, const cgw_dialect *dialect,
                                      const cgw_terminus *terminus, size_t json_max);
void cgw_decoder_free(cgw_decoder *decoder);
