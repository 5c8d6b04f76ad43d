/* jms.h: the JMS headers that a route may list under `headers`. AMQP has a field for each, not a property. */
#pragma once

#include <stdbool.h>

/* The id, the name, and whether a client may set it. All of them can reach a client. */
#define CGW_JMS_HEADERS(X)                        \
    X(TYPE, "JMSType", true)                      \
    X(CORRELATION_ID, "JMSCorrelationID", true)   \
    X(GROUP_ID, "JMSXGroupID", true)              \
    X(PRIORITY, "JMSPriority", true)              \
    X(MESSAGE_ID, "JMSMessageID", false)          \
    X(TIMESTAMP, "JMSTimestamp", false)           \
    X(EXPIRATION, "JMSExpiration", false)         \
    X(REDELIVERED, "JMSRedelivered", false)       \
    X(DELIVERY_COUNT, "JMSXDeliveryCount", false) \
    X(REPLY_TO, "JMSReplyTo", false)

#define CGW_AS_JMS_HEADER(id, name, settable) CGW_JMS_##id,
typedef enum { CGW_JMS_HEADERS(CGW_AS_JMS_HEADER) CGW_JMS_NONE } cgw_jms_header;

enum { CGW_JMS_PRIORITY_DEFAULT = 4, CGW_JMS_PRIORITY_MAX = 9 };

/* CGW_JMS_NONE for any other name. */
cgw_jms_header cgw_jms_header_named(const char *name);
/* False if `name` is one that JMS reserves, and the gateway does not carry it in that direction. */
bool cgw_jms_crosses(const char *name, bool to_broker);
