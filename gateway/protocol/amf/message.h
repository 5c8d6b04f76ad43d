/* message.h: writes Flex's messages, each as one AMF3 value. A client that offers it gets the *small form*,
 * which has flags in place of the members' names. Pure; any thread. */
#pragma once

#include "ipc/output.h"
#include "protocol/amf/uid.h"

/* The operations of a CommandMessage. */
enum {
    CGW_AMF_SUBSCRIBE = 0,
    CGW_AMF_UNSUBSCRIBE = 1,
    CGW_AMF_POLL = 2,
    CGW_AMF_CLIENT_SYNC = 4,
    CGW_AMF_PING = 5,
    CGW_AMF_LOGIN = 8,
    CGW_AMF_LOGOUT = 9,
    CGW_AMF_INVALIDATE = 10,
    CGW_AMF_MULTI_SUBSCRIBE = 11,
    CGW_AMF_DISCONNECT = 12,
    CGW_AMF_TRIGGER_CONNECT = 13,
};

/* What the gateway's own messages have in common. Any text may be absent. */
typedef struct {
    cgw_text agent;          /* the clientId: it names a Consumer, a Producer or a RemoteObject */
    cgw_text correlation_id; /* the messageId of what it answers */
    cgw_text headers;        /* a JSON object */
    int64_t time_ms;
    bool is_small;
} cgw_amf_head;

/* `body` is one value, or NULL. */
void cgw_amf_write_acknowledge(cgw_output *out, const cgw_amf_head *head, const cgw_output *body);
void cgw_amf_write_command(cgw_output *out, const cgw_amf_head *head, int operation, const cgw_output *body);
/* `code` may be NULL, and is then chosen by the status. `subject` may be absent. */
void cgw_amf_write_fault(cgw_output *out, const cgw_amf_head *head, const char *code, cgw_status status,
                         cgw_text subject);

/* A delivery is these three in turn. The second is a cgw_encoder, so all consumers share it, in either form.
 * The small form needs an agent whose id is a UID; otherwise `uid` is NULL. */
void cgw_amf_begin_delivery(cgw_buf *out, const cgw_amf_uid *uid);
void cgw_amf_encode(cgw_output *out, cgw_message *message);
void cgw_amf_end_delivery(cgw_buf *out, const cgw_amf_uid *uid, cgw_text agent, int64_t time_ms);

/* Whether a header means something to Flex or the gateway. No property passes for one, in either direction.
 */
bool cgw_amf_header_is_reserved(cgw_text name);
