/* transformer.h: finds which transformer the AMQP connector of an ActiveMQ Classic uses, on each connection,
 * and logs each new finding. It sends a message without an id through a temporary queue: the JMS
 * transformer gives it one, and the native one passes its bytes on untouched. */
#pragma once

#include "broker/amqp10/connection.h"

typedef enum {
    CGW_TRANSFORMER_UNCHECKED,
    CGW_TRANSFORMER_JMS,
    CGW_TRANSFORMER_NATIVE,
    CGW_TRANSFORMER_UNKNOWN, /* the broker refused the check */
} cgw_transformer;

typedef struct {
    cgw_transformer found; /* on the present connection */
    cgw_error finding;     /* the same in words, with the fix */

    cgw_task task;
    cgw_link receiver, sender;
    cgw_buf echo;
    bool sent;
    bool has_begun; /* on any connection */
    cgw_transformer logged;
} cgw_transformer_check;

/* Once the connection is over, its task need only leave. */
void cgw_transformer_check_init(cgw_transformer_check *check, cgw_amqp_connection *connection);
