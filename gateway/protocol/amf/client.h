/* client.h: one running application, which Flex calls a FlexClient and names by its DSId. All of its channels
 * share that id, and keep it for good, so the id outlives the gateway's memory of it. Whoever knows the id is
 * the client. */
#pragma once

#include "core/session.h"
#include "protocol/amf/uid.h"
#include "protocol/transport_ref.h"

/* Below blazeds.path. */
typedef enum {
    CGW_AMF_PLAIN,
    CGW_AMF_POLLING,
    CGW_AMF_LONG_POLLING,
    CGW_AMF_STREAMING,
    CGW_AMF_ENDPOINTS
} cgw_amf_endpoint;

/* A session cannot change its user, but a client can log in and out. So it has one session from before a
 * login, with the token of its HTTP request if there is one, and one for the login. Consumers stay with the
 * session that they began in. */
enum { CGW_AMF_BASE, CGW_AMF_LOGGED_IN, CGW_AMF_SESSIONS };

/* One subtopic of one consumer. */
typedef struct {
    uint32_t tag;
    cgw_amf_endpoint endpoint;
    bool has_uid; /* `agent` is one */
    bool has_wildcard, is_multi_topic, has_unconfirmed;
    /* Flex drops a message for a consumer whose subscribe it has not seen acknowledged. So deliveries wait
     * for the request that began it, and then for a moment, since the two responses take different
     * connections. */
    const void *starter;
    int64_t starts_ms;
    cgw_session *session;
    cgw_amf_uid uid;
    const char *selection; /* see subtopic.h */
    char agent[];
} cgw_amf_subscription;

typedef struct cgw_amf_client {
    cgw_host *host;
    cgw_transport_ref *stream, *poll;     /* what waits for deliveries, or NULL */
    cgw_amf_subscription **subscriptions; /* in the order of their tags */
    uint32_t subscription_count, last_tag;
    cgw_session *sessions[CGW_AMF_SESSIONS]; /* at least one */
    bool is_small;
    /* A bit for each endpoint that it has used; and for each whose channel believes in no consumer that the
     * gateway lacks. Any other channel must get a fault, so that it connects and subscribes again. */
    unsigned char used, in_step;
    cgw_amf_uid id;
    char *token;     /* of its login, or NULL */
    cgw_timer timer; /* for a subscription's `starts_ms` */
} cgw_amf_client;

cgw_amf_client *cgw_amf_client_find(cgw_host *host, const cgw_amf_uid *id);
/* The caller gives it a session at once. */
cgw_amf_client *cgw_amf_client_new(cgw_host *host, const cgw_amf_uid *id);
void cgw_amf_client_free(cgw_amf_client *client);
void cgw_amf_client_attach(cgw_amf_client *client, unsigned slot, cgw_session *session);
/* For a session that has ended. Returns whether it had subscriptions. */
bool cgw_amf_client_detach(cgw_amf_client *client, const cgw_session *session);
/* NULL for a session that was never attached. */
cgw_amf_client *cgw_amf_client_of(cgw_session *session);
/* The one in which its calls run. */
cgw_session *cgw_amf_client_session(const cgw_amf_client *client);
/* It was here just now, or its poll, stream or subscriptions have changed. */
void cgw_amf_client_touch(cgw_amf_client *client);
void cgw_amf_client_wake(cgw_amf_client *client);

/* NULL if it has too many. */
cgw_amf_subscription *cgw_amf_subscription_add(cgw_amf_client *client, const char *agent,
                                               const char *selection);
cgw_amf_subscription *cgw_amf_subscription_find(const cgw_amf_client *client, uint32_t tag);
/* Also from the core. It leaves the places of those before it as they are. */
void cgw_amf_subscription_remove(cgw_amf_client *client, uint32_t place);
