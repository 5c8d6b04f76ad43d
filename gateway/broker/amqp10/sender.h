/* sender.h: the sending side of broker/driver.h, which gives the contracts. Each pooled connection has a
 * sender, which sorts outbound messages onto links that it opens as they are needed and closes when idle. */
#pragma once

#include "broker/amqp10/connection.h"

typedef struct cgw_sender cgw_sender;

cgw_sender *cgw_sender_new(cgw_amqp_connection *connection);
/* Once the connection is over. */
void cgw_sender_free(cgw_sender *sender);

/* An outbound message whose form is CGW_FORM_NONE is a dry run: it counts as taken once a link to its very
 * destination has attached, and nothing is sent. */
void cgw_sender_send(cgw_sender *sender, cgw_outbound_message *outbound);
cgw_send_result cgw_sender_recall(cgw_outbound_message *outbound);
