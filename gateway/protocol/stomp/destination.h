/* destination.h: from a destination to the channels that it stands for, and back. A destination is a channel,
 * or an address that a route maps, as ActiveMQ Classic, Artemis or RabbitMQ spells it. The core decides about
 * each channel as for any client, so no spelling reaches more than a route allows. Pure; any thread. */
#pragma once

#include "access/identity.h"
#include "config/config.h"
#include "ipc/status.h"
#include "protocol/stomp/frame.h"

#define CGW_STOMP_NO_ROUTE ((cgw_status){403, "no route takes this destination"})
#define CGW_STOMP_NEEDS_ACKS_REASON "this route needs an ack mode of client or client-individual"
#define CGW_STOMP_NEEDS_ACKS ((cgw_status){403, CGW_STOMP_NEEDS_ACKS_REASON})

/* What a MESSAGE says of its destination. */
typedef enum {
    CGW_STOMP_AS_GIVEN,   /* the subscriber's own words, which name one channel */
    CGW_STOMP_BY_CHANNEL, /* its channel */
    CGW_STOMP_BY_ADDRESS, /* what cgw_stomp_spell gives */
} cgw_stomp_spelling;

typedef struct {
    const cgw_config *config;
    const cgw_identity *identity; /* or NULL */
    const cgw_stomp_frame *frame; /* a SEND or a SUBSCRIBE, with a destination */
    bool acks;                    /* of a SUBSCRIBE: its `ack` is not auto */
} cgw_stomp_asker;

typedef struct {
    cgw_buf names; /* channels and patterns that do not overlap, each with a NUL; a SEND has one channel */
    const cgw_route *route; /* if the names are one channel that a route owns; else NULL */
    cgw_stomp_spelling spelling;
} cgw_stomp_target;

/* `*out` starts zeroed. The caller frees its names, even after a refusal. */
cgw_status cgw_stomp_resolve(const cgw_stomp_asker *asker, cgw_stomp_target *out);
/* Appends the address of `channel`, spelt as `destination` is. False if that destination does not take it. */
bool cgw_stomp_spell(const cgw_config *config, const char *destination, const char *channel, cgw_buf *out);
/* Whether it names a client's own place for replies. */
bool cgw_stomp_is_temporary(const char *destination);
