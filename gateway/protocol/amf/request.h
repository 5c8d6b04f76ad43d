/* request.h: one HTTP request of a Flex channel. Its messages run one after another, and each gets one reply:
 * an acknowledgement or a fault. */
#pragma once

#include "base/json.h"
#include "protocol/amf/client.h"
#include "protocol/amf/message.h"

/* What a request's body starts with. The JSON of envelope.h follows. */
typedef struct {
    cgw_amf_uid client_id;
    bool is_new_id; /* the gateway has just made it, so no consumer has had it */
    enum { CGW_AMF_MESSAGES_FOLLOW, CGW_AMF_OPEN_STREAM, CGW_AMF_CLOSE_STREAM } kind;
    cgw_amf_endpoint endpoint;
} cgw_amf_opening;

/* The message whose turn it is. Its texts are JSON, or absent. */
typedef struct {
    cgw_text response, message, type, headers;
    int64_t operation;                      /* -1 unless it is a command */
    cgw_buf agent, destination, message_id; /* as plain text */
    bool is_new_agent;                      /* it came without a clientId */
    cgw_buf reply_headers;                  /* members, each after a comma */
    cgw_buf lent;                           /* to the core, until it completes */
    cgw_json_walk subtopics;                /* of a multi-topic subscribe, that are yet to be added */
    uint32_t first_tag;                     /* of the subscriptions that it adds */
} cgw_amf_call;

typedef struct cgw_amf_request {
    cgw_transport_ref ref;
    cgw_amf_opening opening;
    cgw_request *http;
    cgw_json_walk bodies;
    size_t count;
    cgw_amf_call *call; /* NULL between two, and for a stream */
    cgw_output response;
    cgw_completion completion;
    cgw_timer timer; /* of a poll that is held */
    bool is_running; /* so a reply that is given at once does not begin the next message */
    void (*begin)(struct cgw_amf_request *request); /* runs `call` */
} cgw_amf_request;

/* NULL if the gateway does not know it, or no longer does. Any wait may change that. */
cgw_amf_client *cgw_amf_request_client(cgw_amf_request *request);
/* The tokens that came by HTTP. */
cgw_tokens cgw_amf_request_tokens(const cgw_amf_request *request);
/* Readies `completion` for a call on the core. */
cgw_completion *cgw_amf_request_await(cgw_amf_request *request,
                                      void (*done)(cgw_completion *completion, const cgw_result *result));
/* Begins the next message, or responds if none is left. */
void cgw_amf_request_run(cgw_amf_request *request);
void cgw_amf_request_free(cgw_amf_request *request);

/* Each of these is the reply to `call`, after which the request may be gone. `body` is one AMF3 value, or
 * NULL. */
void cgw_amf_acknowledge(cgw_amf_request *request, const cgw_output *body);
void cgw_amf_acknowledge_json(cgw_amf_request *request, cgw_text body);
void cgw_amf_synchronize(cgw_amf_request *request, const cgw_output *body);
/* `code` may be NULL, as for cgw_amf_write_fault. */
void cgw_amf_refuse(cgw_amf_request *request, const char *code, cgw_status refusal);
