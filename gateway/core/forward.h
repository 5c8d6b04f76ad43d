/* forward.h: a publish on its way through the router, until the broker's outcome and, on a reply route, the
 * last answer. Later messages of its batch run meanwhile; the router keeps their order. */
#pragma once

#include "core/exchange.h"

/* Adds the reply to the exchange, now or when the outcome comes. `address` is NULL on a local route. */
void cgw_forward(cgw_exchange *exchange, cgw_session *session, const cgw_envelope *request,
                 const cgw_route *route, const char *channel, const char *address);
/* Has the exchange wait for the outcome of a settlement, and returns the ticket to send with that. */
uint64_t cgw_forward_await_outcome(cgw_exchange *exchange, const cgw_envelope *request);
void cgw_forward_read_outcome(cgw_hub *hub, const cgw_letter *letter);
void cgw_forward_read_answer(cgw_hub *hub, const cgw_letter *letter);

/* Whether the session waits for an outcome or an answer. */
bool cgw_publisher_is_waiting(const cgw_session *session);
/* Its publishes are still answered. */
void cgw_publisher_free(cgw_session *session);
/* Fails with 504 each publish that has no outcome yet. */
void cgw_publishes_give_up(cgw_hub *hub);
void cgw_publishes_free(cgw_hub *hub);
