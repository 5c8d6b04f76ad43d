/* commands.h: what a client's messages ask for. Each runs the request's call, and replies to it, at once or
 * later. */
#pragma once

#include "protocol/amf/request.h"

/* connect.c: finds or opens the client's session, renews its token, and goes on to one of the others. */
void cgw_amf_begin(cgw_amf_request *request);
/* subscribe.c */
void cgw_amf_subscribe(cgw_amf_request *request, cgw_amf_client *client);
void cgw_amf_unsubscribe(cgw_amf_request *request, cgw_amf_client *client);
void cgw_amf_multi_subscribe(cgw_amf_request *request, cgw_amf_client *client);
/* publish.c */
void cgw_amf_publish(cgw_amf_request *request, cgw_amf_client *client);
void cgw_amf_invoke(cgw_amf_request *request, cgw_amf_client *client);

#define CGW_AMF_BAD_SUBTOPIC \
    ((cgw_status){400, "the destination or the subtopic is missing or malformed or too long"})
