/* audit.h: the events that tell who came, left, subscribed and was refused, and what operators did. Each goes
 * to the audit log and to `events.topic`, whichever are on. Any thread; nobody waits for either. */
#pragma once

#include <netinet/in.h>

#include "config/config.h"
#include "ipc/mailbox.h"
#include "ipc/status.h"

typedef struct cgw_audit cgw_audit;

/* How many bytes of events may wait for the broker. Refusals get in only while it is under half full. */
enum { CGW_EVENTS_WAITING_MAX = 32 << 20 };

typedef enum {
    CGW_AUDIT_STARTED,
    CGW_AUDIT_ENDED,
    CGW_AUDIT_SUBSCRIBED,
    CGW_AUDIT_UNSUBSCRIBED,
    CGW_AUDIT_REFUSED,
    CGW_AUDIT_OPERATOR,
} cgw_audit_kind;

/* Where events go, as the bits of a set. */
enum { CGW_TO_AUDIT_LOG = 1, CGW_TO_EVENTS_TOPIC = 2 };

static inline unsigned cgw_audit_outputs(const cgw_config *config)
{
    return (config->log.audit ? CGW_TO_AUDIT_LOG : 0) | (config->events.topic ? CGW_TO_EVENTS_TOPIC : 0);
}

/* All is borrowed, and all but `kind` may be zero. */
typedef struct {
    cgw_audit_kind kind;
    uint64_t session; /* its handle */
    const char *user;
    const struct in6_addr *address;
    const char *action, *channel, *transport;
    cgw_status status;  /* its reason may come without a code */
    const char *more;   /* further JSON members, each after a comma */
    int readers_change; /* SUBSCRIBED and UNSUBSCRIBED say how many readers their channel has after this */
} cgw_audit_event;

/* `topic` takes a cgw_own_message for each event. */
cgw_audit *cgw_audit_new(cgw_mailbox *topic);
/* Before other threads start. Copies the name. */
void cgw_audit_set_instance(cgw_audit *audit, const char *instance);
void cgw_audit_free(cgw_audit *audit);

/* It counts readers even if `outputs` is empty. */
void cgw_audit_record(cgw_audit *audit, unsigned outputs, int64_t wall_ms, const cgw_audit_event *event);
