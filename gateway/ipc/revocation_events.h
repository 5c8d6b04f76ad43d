/* revocation_events.h: what the admin thread and the workers ask of the thread that keeps the revocations,
 * and what it sends them. */
#pragma once

#include <netinet/in.h>

#include "access/revocation.h"
#include "ipc/mailbox.h"
#include "ipc/status.h"

typedef struct {
    cgw_event head;
    enum cgw_revocation_request_kind {
        CGW_EVENT_REVOKE, /* the keeper sets `time_ms` and `expires_ms`, and `issued_by_ms` if that is 0 */
        CGW_EVENT_LIFT,
        CGW_EVENT_EXTEND, /* to a token that a worker has met; it gets no answer */
        CGW_EVENT_LIST,
    } kind;
    cgw_revocation *revocation;
    char *search; /* LIST gives those whose value holds this, the latest first */
    int64_t offset, limit;
    cgw_mailbox *asker;
    uint64_t id;             /* the ticket */
    struct in6_addr address; /* of the operator or the provider */
} cgw_revocation_request;

/* It comes once the workers have been told of the change, and it is stored. */
typedef struct {
    cgw_event head;
    uint64_t id;
    cgw_status status;
    char *json; /* for the admin API; NULL with a refusal */
} cgw_revocation_answer;

/* For each worker's copy of the list, which drops one that is lifted. */
typedef struct {
    cgw_event head;
    cgw_revocation **at;
    size_t count;
} cgw_revocation_changes;

#define CGW_NEW_REVOCATION_REQUEST(...) \
    CGW_EVENT_NEW(cgw_revocation_request, CGW_REVOCATION_REQUEST, __VA_ARGS__)
static inline void cgw_revocation_request_clear(cgw_event *head)
{
    cgw_revocation_unref(((cgw_revocation_request *)head)->revocation);
    free(((cgw_revocation_request *)head)->search);
}

#define CGW_NEW_REVOCATION_ANSWER(...) \
    CGW_EVENT_NEW(cgw_revocation_answer, CGW_REVOCATION_ANSWER, __VA_ARGS__)
static inline void cgw_revocation_answer_clear(cgw_event *head)
{
    free(((cgw_revocation_answer *)head)->json);
}

#define CGW_NEW_REVOCATION_CHANGES(...) \
    CGW_EVENT_NEW(cgw_revocation_changes, CGW_REVOCATION_CHANGES, __VA_ARGS__)
static inline void cgw_revocation_changes_clear(cgw_event *head)
{
    cgw_revocation_changes *changes = (cgw_revocation_changes *)head;
    for (size_t i = 0; i < changes->count; i++)
        cgw_revocation_unref(changes->at[i]);
    free(changes->at);
}
