/* encode.h: a shipment as an AMQP message. */
#pragma once

#include <proton/message.h>

#include "router/wire.h"

/* Replaces the contents of `message`. `now_ms` is since 1970. */
void cgw_encode_shipment(pn_message_t *message, const cgw_shipment *shipment, const cgw_dialect *dialect,
                         const cgw_spelling *target, int64_t now_ms);
/* Puts a valid JSON value, which a NUL or more JSON follows, as the nearest AMQP value. */
void cgw_encode_json(pn_data_t *data, cgw_text json);
