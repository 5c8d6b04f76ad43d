/* throttle.h: a route's max_rate. In each interval a session gets at most one message of each channel, and
 * the newest of the others when the next interval begins. The channels of a feed share one interval, so that
 * what does arrive keeps the broker's order, and cursors never go back. Private to core/. */
#pragma once

#include "core/session_state.h"

void cgw_throttle_add(cgw_session *session, cgw_message_handle *ref, uint32_t tag, int64_t interval_ms);
/* Queues what is held back of a feed. Call it before newer messages can come by another way. */
void cgw_throttle_flush(cgw_session *session, uint64_t feed, uint32_t tag);
void cgw_throttles_free(cgw_session *session);
