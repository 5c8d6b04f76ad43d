/* connect.h: /meta/connect, and a Bayeux session's connections: its one held connect, and its one stream. */
#pragma once

#include "protocol/bayeux/client.h"

/* What the core calls for a Bayeux session. */
extern const cgw_session_handler cgw_bayeux_handler;

/* The client may have ended, and stay only so that it can be told why. NULL if there is none. */
cgw_client *cgw_client_find(const cgw_peer *peer, cgw_text client_id);
/* Why a message for a client that has ended, or for none (NULL), is refused. */
cgw_status cgw_client_refusal(const cgw_client *ended);
/* Makes `peer` its stream, or with NULL leaves it without one. An event stream that is replaced ends. */
void cgw_client_set_stream(cgw_client *client, cgw_peer *peer);
/* The peer stops being a client's held connect or stream, if it is either. */
void cgw_peer_leave_client(cgw_peer *peer);

/* Confirms what the connect vouches for. Then holds it, and returns a poll without a peer; or returns it, to
 * be answered after the rest of its request. `is_single` says that there is no rest. */
cgw_poll cgw_connect_run(cgw_client *client, cgw_peer *peer, const cgw_envelope *request, bool is_single,
                         cgw_text browser);
/* Answers and empties a poll that cgw_connect_run returned. `client` is as from cgw_client_find. */
void cgw_connect_finish(cgw_client *client, cgw_poll *poll, cgw_output *output);
/* Refuses a connect for a client that has ended, which it then frees, or for none (NULL). */
void cgw_connect_refuse(cgw_client *ended, cgw_peer *peer, const cgw_envelope *request, cgw_output *output);
