/* subscriptions.h: one client's subscriptions. The client knows each by its id, and the core by its tag. */
#pragma once

#include "protocol/stomp/destination.h"

typedef enum { CGW_STOMP_ACK_AUTO, CGW_STOMP_ACK_CLIENT, CGW_STOMP_ACK_INDIVIDUAL } cgw_stomp_ack_mode;

/* A queue's message that the client has yet to acknowledge. */
typedef struct {
    uint64_t delivery;
    uint64_t message_id; /* a hash of the one that the client was given */
} cgw_stomp_unacked;

typedef struct {
    uint32_t tag;
    cgw_stomp_ack_mode ack;
    cgw_stomp_spelling spelling;
    bool is_starting;    /* the core has not completed its SUBSCRIBE, and its messages wait for that */
    bool is_unrecovered; /* its replay has a hole, and the next MESSAGE says so */
    bool is_queue;
    uint32_t unacked_count;
    cgw_stomp_unacked *unacked; /* oldest first */
    const char *destination;
    const char *names; /* for the core: each has a NUL, and an empty one is last */
    char id[];
} cgw_stomp_subscription;

/* A zeroed one is empty. */
typedef struct {
    struct cgw_stomp_entry {
        uint32_t tag, id_hash;
        cgw_stomp_subscription *subscription;
    } * at; /* by rising tag */
    uint32_t count, last_tag;
} cgw_stomp_subscriptions;

/* Copies the texts. NULL once the client has used up the tags. */
cgw_stomp_subscription *cgw_stomp_subscriptions_add(cgw_stomp_subscriptions *all, const char *id,
                                                    const char *destination, cgw_text names);
void cgw_stomp_subscriptions_remove(cgw_stomp_subscriptions *all, cgw_stomp_subscription *subscription);
void cgw_stomp_subscriptions_free(cgw_stomp_subscriptions *all);

/* Each gives NULL if there is none. The last takes the first of several. */
cgw_stomp_subscription *cgw_stomp_by_tag(const cgw_stomp_subscriptions *all, uint32_t tag);
cgw_stomp_subscription *cgw_stomp_by_id(const cgw_stomp_subscriptions *all, const char *id);
cgw_stomp_subscription *cgw_stomp_by_destination(const cgw_stomp_subscriptions *all, const char *destination);
