/* push.h: the two ways by which deliveries reach a client: a poll, which may be held, and a stream. */
#pragma once

#include "protocol/amf/request.h"

/* For all of the protocol's sessions. */
extern const cgw_session_handler cgw_amf_session_handler;

/* For a request whose call is a poll. `client` may be NULL. */
void cgw_amf_poll(cgw_amf_request *request, cgw_amf_client *client);
void cgw_amf_open_stream(cgw_amf_request *request);
void cgw_amf_close_stream(cgw_amf_request *request);
/* The client's channel on this endpoint has gone, so its poll or stream ends. */
void cgw_amf_release(cgw_amf_client *client, cgw_amf_endpoint endpoint);
/* The request is about to be freed. */
void cgw_amf_push_closed(cgw_amf_request *request);
