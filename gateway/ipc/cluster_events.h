/* cluster_events.h: what the workers, the admin thread and the keeper of revocations exchange with cluster/,
 * which runs on the router's thread. */
#pragma once

#include <netinet/in.h>

#include "access/revocation.h"
#include "ipc/mailbox.h"
#include "ipc/message.h"

/* A room is a channel whose subscribers see each other. Its name is the channel's. Where the address depends
 * on who subscribes, a space and a hash of the address follow, so that tenants stay apart. */
enum { CGW_ROOM_SUFFIX_LEN = 17, CGW_MEMBER_NAME_MAX = 1024 };

typedef struct {
    enum {
        CGW_PRESENCE_JOIN,
        CGW_PRESENCE_LEAVE,
        CGW_PRESENCE_MOVE,    /* a leave, by a client that is expected on another gateway */
        CGW_PRESENCE_WATCH,   /* answered by the members, and then by each change until UNWATCH */
        CGW_PRESENCE_UNWATCH, /* the worker has no watcher left */
    } kind;
    uint64_t ticket; /* of a WATCH; they rise */
    char *room, *user;
} cgw_presence_change;

/* One turn's changes of one worker. */
typedef struct {
    cgw_event head;
    unsigned worker;
    cgw_presence_change *at;
    size_t count;
} cgw_presence_changes;

typedef struct {
    cgw_event head;
    char *room;
    cgw_message *notice;
    /* Not 0: the notice lists the members, for the watchers up to this ticket that have yet to get them.
     * Otherwise it is for those that have. */
    uint64_t ticket;
} cgw_presence_notice;

/* How long the gateways have to answer a question. */
enum { CGW_FLEET_WAIT_MS = 3000 };

/* The admin thread asks, or for HAND_OVER a worker, and gets one ANSWER with the same `id`. */
typedef struct {
    cgw_event head;
    enum cgw_fleet_kind {
        CGW_FLEET_LIST,    /* answered by the body of GET /api/fleet */
        CGW_FLEET_INSPECT, /* these two pass `text` to every peer's workers, as in worker_admin.h */
        CGW_FLEET_EVICT,
        CGW_FLEET_CONFIRM, /* peers answer once the revocations made so far are in force */
        /* A WebSub subscription has been renewed or ended here. Each worker of a peer gets this event too,
         * and answers with a REPORT of worker_admin.h: see protocol/websub/fleet.h. */
        CGW_FLEET_HAND_OVER,
        /* {"connected", "silent": [INSTANCE], "answers": [{"instance", "reports": [REPORT]}]} */
        CGW_FLEET_ANSWER,
    } kind;
    uint64_t id;
    char *text;
    struct in6_addr address; /* of the operator */
    unsigned worker;         /* that asks */
} cgw_fleet_event;

/* The keeper tells the cluster of each change, and the cluster tells the keeper what peers have. */
typedef struct {
    cgw_event head;
    cgw_revocation **at;
    size_t count;
    bool are_forgotten; /* from the keeper: it no longer has these */
    uint64_t id; /* to the keeper: if not 0, a cgw_revocation_answer follows once all so far are in force */
} cgw_shared_revocations;

#define CGW_NEW_PRESENCE_CHANGES(...) CGW_EVENT_NEW(cgw_presence_changes, CGW_PRESENCE_CHANGES, __VA_ARGS__)
static inline void cgw_presence_changes_clear(cgw_event *head)
{
    cgw_presence_changes *changes = (cgw_presence_changes *)head;
    for (size_t i = 0; i < changes->count; i++) {
        free(changes->at[i].room);
        free(changes->at[i].user);
    }
    free(changes->at);
}

#define CGW_NEW_PRESENCE_NOTICE(...) CGW_EVENT_NEW(cgw_presence_notice, CGW_PRESENCE_NOTICE, __VA_ARGS__)
static inline void cgw_presence_notice_clear(cgw_event *head)
{
    free(((cgw_presence_notice *)head)->room);
    cgw_message_unref(((cgw_presence_notice *)head)->notice);
}

#define CGW_NEW_FLEET_EVENT(...) CGW_EVENT_NEW(cgw_fleet_event, CGW_FLEET_EVENT, __VA_ARGS__)
static inline void cgw_fleet_event_clear(cgw_event *head)
{
    free(((cgw_fleet_event *)head)->text);
}

#define CGW_NEW_SHARED_REVOCATIONS(...) \
    CGW_EVENT_NEW(cgw_shared_revocations, CGW_SHARED_REVOCATIONS, __VA_ARGS__)
static inline void cgw_shared_revocations_clear(cgw_event *head)
{
    cgw_shared_revocations *shared = (cgw_shared_revocations *)head;
    for (size_t i = 0; i < shared->count; i++)
        cgw_revocation_unref(shared->at[i]);
    free(shared->at);
}

/* Takes a reference to `revocation`. */
static inline void cgw_shared_revocations_add(cgw_shared_revocations *shared, cgw_revocation *revocation)
{
    shared->at = cgw_grow(shared->at, shared->count, sizeof(cgw_revocation *));
    shared->at[shared->count++] = cgw_revocation_ref(revocation);
}

/* Posts what was added to `*shared`, if anything, and leaves it empty. */
static inline void cgw_shared_revocations_post(cgw_shared_revocations *shared, cgw_mailbox *to)
{
    if (shared->count)
        cgw_mailbox_post(to, CGW_NEW_SHARED_REVOCATIONS(shared->at, shared->count, shared->are_forgotten));
    shared->at = NULL;
    shared->count = 0;
}
