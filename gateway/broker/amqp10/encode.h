/* encode.h: writes an outbound message as an AMQP message, in the form that the broker's dialect needs. */
#pragma once

#include <proton/message.h>

#include "broker/driver.h"

/* Replaces the contents of `message`. `now_ms` is since 1970. */
void cgw_encode_message(pn_message_t *message, const cgw_outbound_message *outbound,
                        const cgw_dialect *dialect, const cgw_spelling *target, int64_t now_ms);
/* Must follow, on the message's bytes. Proton leaves out a priority of 4 as AMQP's default, but RabbitMQ's
 * classic queues take a missing priority for 0. */
void cgw_encode_priority(pn_rwbytes_t encoded, const cgw_outbound_message *outbound);
/* Puts a valid JSON value, which a NUL or more JSON follows, as the nearest AMQP value. */
void cgw_encode_json(pn_data_t *data, cgw_text json);
