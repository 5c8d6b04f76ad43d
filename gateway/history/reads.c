#include "history/reads.h"

#include "history/replay.h"

typedef struct {
    cgw_list link;
    uint64_t handle;
    cgw_list reads;
} session;

typedef struct {
    cgw_list link;
    cgw_read_ticket ticket;
    session *owner;
    cgw_router_request *request;
} waiting;

void cgw_reads_init(cgw_reads *reads, cgw_ipc *ipc)
{
    *reads = (cgw_reads){.ipc = ipc};
    cgw_list_init(&reads->sessions);
}

void cgw_reads_add(cgw_reads *reads, cgw_router_request *request)
{
    session *owner = cgw_map_get(&reads->by_session, CGW_KEY(request->read.session));
    if (!owner) {
        owner = CGW_NEW(session);
        owner->handle = request->read.session;
        cgw_list_init(&owner->reads);
        cgw_list_append(&reads->sessions, &owner->link);
        cgw_map_put(&reads->by_session, CGW_KEY(owner->handle), owner);
    }
    waiting *read = CGW_NEW(waiting);
    *read = (waiting){.ticket = cgw_read_ticket_of(request), .owner = owner, .request = request};
    cgw_list_append(&owner->reads, &read->link);
    cgw_map_put(&reads->by_ticket, CGW_KEY(read->ticket), read);
}

/* Leaves its request to the caller. */
static void forget(cgw_reads *reads, waiting *read)
{
    session *owner = read->owner;
    cgw_map_remove(&reads->by_ticket, CGW_KEY(read->ticket));
    cgw_list_remove(&read->link);
    free(read);
    if (!cgw_list_is_empty(&owner->reads))
        return;
    cgw_map_remove(&reads->by_session, CGW_KEY(owner->handle));
    cgw_list_remove(&owner->link);
    free(owner);
}

void cgw_reads_cancel(cgw_reads *reads, cgw_read_ticket ticket)
{
    waiting *read = cgw_map_get(&reads->by_ticket, CGW_KEY(ticket));
    if (!read)
        return;
    cgw_event_free(&read->request->head);
    forget(reads, read);
}

/* Moves the first link of a list to its end, and returns it. */
static cgw_list *rotate(cgw_list *head)
{
    cgw_list_append(head, cgw_list_shift(head));
    return head->prev;
}

static waiting *take_turn(cgw_reads *reads)
{
    session *owner = CGW_OWNER(rotate(&reads->sessions), session, link);
    return CGW_OWNER(rotate(&owner->reads), waiting, link);
}

bool cgw_reads_work(cgw_reads *reads, cgw_retention *retention)
{
    for (int64_t spent = 0; spent < CGW_SLICE && reads->by_ticket.count;) {
        waiting *read = take_turn(reads);
        int64_t work = CGW_SLICE;
        if (cgw_replay_answer(retention, reads->ipc, read->request, &work))
            forget(reads, read);
        spent += 1 + CGW_SLICE - work;
    }
    return reads->by_ticket.count > 0;
}

void cgw_reads_give_up(cgw_reads *reads)
{
    while (!cgw_list_is_empty(&reads->sessions)) {
        waiting *read = take_turn(reads);
        cgw_replay_give_up(reads->ipc, read->request);
        forget(reads, read);
    }
    cgw_map_free(&reads->by_session);
    cgw_map_free(&reads->by_ticket);
}
