/* event.h: the head of everything that one thread sends another. Each pair of threads has a header that lists
 * its events. An event owns what it points to (take a pointer by setting it to NULL), and names sessions and
 * feeds by id, because they may be gone when it is read. Whoever takes an event from a mailbox frees it.
 * A ticket is the asker's own number for a request, and comes back with the answer. */
#pragma once

#include "base/alloc.h"
#include "base/stats.h"

/* Which struct an event is the head of: CGW_MAIN_EVENT is a cgw_main_event, and so on. */
typedef enum {
    CGW_MAIN_EVENT,         /* main_threads.h */
    CGW_ROUTER_REQUEST,     /* worker_router.h */
    CGW_ROUTER_EVENT,       /* worker_router.h */
    CGW_STORE_EVENT,        /* store_router.h */
    CGW_AUTH_EVENT,         /* worker_auth.h */
    CGW_ADMIN_EVENT,        /* worker_admin.h */
    CGW_WORKER_EVENT,       /* worker_worker.h */
    CGW_REVOCATION_REQUEST, /* revocation_events.h, as are the next two */
    CGW_REVOCATION_ANSWER,
    CGW_REVOCATION_CHANGES,
    CGW_PRESENCE_CHANGES, /* cluster_events.h, as are the next three */
    CGW_PRESENCE_NOTICE,
    CGW_FLEET_EVENT,
    CGW_SHARED_REVOCATIONS,
    CGW_HUB_EVENT,      /* hub_events.h */
    CGW_WEB_FEED_EVENT, /* web_feeds.h */
    CGW_OWN_MESSAGE,    /* own_message.h */
    CGW_WAKE_EVENT,     /* only a head: the reader's other mailbox has events; see ipc.h */
} cgw_event_type;

typedef struct cgw_event {
    cgw_event_type type;
    void (*clear)(struct cgw_event *event); /* frees what it owns */
    struct cgw_event *next;
    cgw_counter *backlog; /* if not NULL, lowered by `weight` when the event is freed */
    int64_t weight;
} cgw_event;

/* A new `name`, from an initializer of the members that follow its head. Each header wraps this. */
#define CGW_EVENT_NEW(name, type, ...) \
    cgw_event_copy(&(name){{type, name##_clear}, __VA_ARGS__}.head, sizeof(name))
cgw_event *cgw_event_copy(const cgw_event *head, size_t size);
void cgw_event_free(cgw_event *event);
