/* worker_admin.h: the admin thread asks each worker to INSPECT or EVICT sessions, and gets one REPORT. */
#pragma once

#include <netinet/in.h>

#include "ipc/event.h"

typedef enum {
    CGW_EVENT_INSPECT, /* `text` is a search: see session_search.h */
    CGW_EVENT_EVICT,   /* `text` is a session's "handle" from a report */
    /* `text` is JSON. For EVICT, true or false. For INSPECT, null if the search cannot be read, or else
     * {"matched", "skipped", "ended_matched", "sessions": [SESSION with "position"], "ended": [SESSION with
     * "ended_ms" and "reason"]}, with at most the search's limit in each list. "skipped" counts the matches
     * of earlier pages. SESSION is {"handle", "user" (or null), "address", "transport", "began_ms", "acks",
     * "queued", "queued_bytes", "subscription_count", "subscriptions": [TEXT]}. */
    CGW_EVENT_REPORT,
} cgw_admin_kind;

typedef struct {
    cgw_event head;
    cgw_admin_kind kind;
    uint64_t id; /* the ticket */
    char *text;
    struct in6_addr address; /* of the operator who asks */
    bool for_peer;           /* another gateway asks, so the REPORT goes to the router's mailbox */
} cgw_admin_event;

#define CGW_NEW_ADMIN_EVENT(...) CGW_EVENT_NEW(cgw_admin_event, CGW_ADMIN_EVENT, __VA_ARGS__)
static inline void cgw_admin_event_clear(cgw_event *head)
{
    free(((cgw_admin_event *)head)->text);
}
