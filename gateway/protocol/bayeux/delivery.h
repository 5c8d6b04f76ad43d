/* delivery.h: takes a session's deliveries out of its outbox as Bayeux messages. They go down a stream if
 * there is one, and otherwise with a connect's reply. A delivery that the client must confirm always goes
 * with a connect's reply, and the next connect confirms it. */
#pragma once

#include "protocol/bayeux/client.h"

/* Writes to the client's stream whatever may travel without a connect reply. */
void cgw_deliveries_push(cgw_client *client);
/* Whether anything waits that must travel with a connect reply. */
bool cgw_deliveries_want_connect(const cgw_client *client);
/* Adds those deliveries to an array for `peer`, the unconfirmed ones first, as the next batch. */
void cgw_deliveries_add_batch(cgw_client *client, const cgw_peer *peer, cgw_output *output);
