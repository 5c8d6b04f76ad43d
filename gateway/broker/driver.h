/* driver.h: how the router reaches brokers, in plain values that belong to no protocol. amqp10/ implements
 * it, in connection_pool.c, and so do the router's unit tests. Router thread only. The driver never calls
 * back from inside one of its own functions: it notes what is asked, and acts when the connection next runs.
 * A callback may call any function of the driver. */
#pragma once

#include <stdint.h>

#include "base/buf.h"
#include "ipc/checkpoint.h"
#include "ipc/worker_router.h"
#include "mapping/body.h"
#include "mapping/dialect.h"

typedef struct {
    int64_t us;      /* monotonic */
    int64_t wall_ms; /* since 1970 */
} cgw_moment;

/* A receiving link that keeps itself attached, through any outage, until it is closed. */
typedef struct cgw_receiver cgw_receiver;
/* Names an unsettled message, until its receiver goes down or is closed. */
typedef struct cgw_delivery_tag cgw_delivery_tag;

/* A message from a broker. It and all that it points to last for one call of `receive`. */
typedef struct cgw_inbound_message {
    cgw_delivery_tag *tag;
    bool too_large;    /* its bytes were not kept, so it cannot be decoded */
    bool may_be_stray; /* the link's queue may have been bound to another topic */
    /* Fills the fields below. False if the message is not well formed. */
    bool (*decode)(struct cgw_inbound_message *inbound);
    /* After `decode`: appends the property or JMS header so named, as JSON. False if there is none. */
    bool (*header)(struct cgw_inbound_message *inbound, const char *name, cgw_buf *json);
    /* After `decode`: each call gives a further topic that the message was sent to, and at last NULL. A
     * topic lasts until the next call. The function itself may be NULL if there are none. */
    const char *(*next_topic)(struct cgw_inbound_message *inbound);

    const char *topic; /* spelt as in mapping.h, whatever the broker; NULL if it names none */
    cgw_text id, correlation_id, content_type, content_encoding;
    cgw_text body;
    enum {
        CGW_ARRIVED_BYTES,
        CGW_ARRIVED_TEXT,
        CGW_ARRIVED_VALUE,  /* a map, a list, a number or nothing, which `body` holds as JSON */
        CGW_ARRIVED_OPAQUE, /* bytes in an encoding or a charset that the router cannot read */
    } as;
    int64_t expires_ms; /* since 1970, or 0 */
    int64_t ttl_ms;     /* or 0 */
    bool binary;        /* a client of a gateway published it as binary */

    uint32_t delivery_count; /* earlier failed deliveries, as the broker counts them; some never count */
    uint32_t returns;        /* how often it went back to a queue that limits that, failed or not */
    bool redelivered;        /* the broker says that a consumer may have had it before */
} cgw_inbound_message;

/* Why a receiver is down, or a send has failed. It lasts for one call. */
typedef struct {
    const char *text; /* the cause and the fix */
    bool of_broker;   /* the whole connection is down, and that has been logged */
    bool lasting;     /* the dialect cannot do it, so waiting is useless */
    bool gap;         /* it is known already that the next attachment will be `fresh` */
    int refusal;      /* 403 or 404 if the broker denies it or has no such address; otherwise 0 */
    bool of_alarm;    /* the broker is short of memory or disk, and waits for its queues to be drained */
} cgw_fault;

typedef struct {
    const char *reply_to; /* of a temporary queue; lasts until the receiver goes down or is closed */
    bool fresh;           /* a durable subscription was not there, and has been made anew */
    bool resumed;         /* it goes on just after the last message that the consumer had */
} cgw_attachment;

/* The router's end of a receiver. Lives inside its owner. */
typedef struct cgw_consumer cgw_consumer;
typedef struct {
    /* May come twice running, if the link was replaced while nothing was unsettled. */
    void (*up)(cgw_consumer *consumer, const cgw_attachment *attachment);
    /* Also comes for each attempt that fails. Every delivery tag is void. */
    void (*down)(cgw_consumer *consumer, const cgw_fault *fault);
    /* How many more messages may come. Those that already have credit may come all the same. */
    int (*room)(cgw_consumer *consumer);
    void (*receive)(cgw_consumer *consumer, cgw_inbound_message *inbound);
    /* For a topic: the broker may have discarded messages that would have come by now. */
    void (*gap)(cgw_consumer *consumer);
    /* The broker has taken an unsettled message back, and waits for it to be settled. May be NULL. */
    void (*recalled)(cgw_consumer *consumer, cgw_delivery_tag *tag);
    /* The broker has read all that was settled before the `sync` with this mark. */
    void (*synced)(cgw_consumer *consumer, uint64_t mark);
} cgw_consumer_calls;

struct cgw_consumer {
    const cgw_consumer_calls *calls;
    /* Or NULL. If its `source_queue` is a stream, the receiver resumes here, and moves this to each message
     * before `receive`. Such a message may have no tag, and `up` may come again at any time. */
    cgw_stream_position *stream;
    /* Links on demand wait their turn to attach, which goes round their routes, and the sessions of each. */
    bool on_demand;
    uint64_t route, session;
    bool takes_copies; /* a message may hold another in two forms, so it may be thrice limits.message_size */
};

typedef enum { CGW_TAKEN, CGW_NOT_TAKEN, CGW_MAYBE_TAKEN } cgw_send_result;

/* A message for a broker. Its owner keeps it, and all it points to, until `done` or until it is recalled. */
typedef struct cgw_outbound_message {
    uint64_t broker, route;
    cgw_terminus terminus;
    const char *id, *reply_to, *user; /* each may be NULL */
    cgw_body_form form;
    cgw_text body; /* a JSON object for CGW_FORM_MAP; otherwise the bytes to send */
    const char *content_type, *content_encoding; /* each may be NULL */
    cgw_text headers;                            /* a JSON object of scalars, or absent */
    bool durable, binary;
    bool has_priority;
    uint8_t priority;
    int64_t expires_ms; /* since 1970, or 0 */
    /* `fault` is NULL if the broker took it. */
    void (*done)(struct cgw_outbound_message *outbound, cgw_send_result result, const cgw_fault *fault);
    const char *waited_for;        /* once it is recalled: what had not come, as in "an outcome"; or NULL */
    struct cgw_dispatch *dispatch; /* the driver's record of it, while it is under way */
} cgw_outbound_message;

typedef struct cgw_broker_driver {
    /* NULL while the broker is away. */
    const cgw_dialect *(*dialect)(struct cgw_broker_driver *driver, uint64_t broker);
    /* Copies `terminus`. */
    cgw_receiver *(*open)(struct cgw_broker_driver *driver, uint64_t broker, const cgw_terminus *terminus,
                          cgw_consumer *consumer);
    /* What was settled stays so, and the rest goes back to the broker. A durable subscription is kept. A link
     * on demand whose turn has not come costs the broker nothing. */
    void (*close)(cgw_receiver *receiver);
    /* The consumer's room may have grown, or it names another `session` that waits for the link. */
    void (*offer_credit)(cgw_receiver *receiver);
    void (*settle)(cgw_receiver *receiver, cgw_delivery_tag *tag, cgw_settlement how);
    /* Outbound messages of one route leave in the order given, waiting for a connection and for credit. */
    void (*send)(struct cgw_broker_driver *driver, cgw_outbound_message *outbound);
    /* `done` will not be called. CGW_NOT_TAKEN if it has not left, and then it never will. */
    cgw_send_result (*recall)(cgw_outbound_message *outbound);
    /* For a queue. Unless it goes down, `synced` follows with this mark or a later one. Marks rise. */
    void (*sync)(cgw_receiver *receiver, uint64_t mark);
} cgw_broker_driver;
