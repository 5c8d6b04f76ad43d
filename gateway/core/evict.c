#include "core/evict.h"

#include "core/audit.h"
#include "core/forward.h"
#include "core/operation.h"
#include "core/revocations.h"
#include "core/session.h"

/* Sessions leave in the first part of the window, which leaves the rest for their last answers. A few
 * sessions need not use all of it. */
enum { RELEASE_PERCENT = 80, LONGEST_STEP_US = 250000, DRAIN_TICK_MS = 10, SHED_ASK_MS = 10 };

static int64_t release_window_us(const cgw_session_manager *manager)
{
    return manager->config->drain_ms * 1000 * RELEASE_PERCENT / 100;
}

static void release_some(cgw_timer *timer)
{
    cgw_session_manager *manager = CGW_OWNER(timer, cgw_session_manager, drain.timer);
    int64_t elapsed_us = (manager->now->ms - manager->drain.began_ms) * 1000;
    bool is_late = elapsed_us >= release_window_us(manager);
    CGW_LIST_EACH (cgw_session, session, &manager->live, in_live) {
        if (!is_late && (int64_t)manager->drain.released * manager->drain.step_us > elapsed_us)
            break;
        if (!is_late && session->publishing_bytes)
            continue;
        cgw_session_end(session, CGW_END_DRAINED);
        manager->drain.released++;
    }
    if (!is_late) {
        cgw_timer_set(&manager->timers, timer, manager->now->ms + DRAIN_TICK_MS);
        return;
    }
    cgw_forwards_give_up(manager);
    /* No session is left, so each call that still waits is now refused. */
    CGW_MAP_EACH (cgw_operation, operation, &manager->operations)
        cgw_operation_wake(operation);
}

void cgw_drain_begin(cgw_session_manager *manager)
{
    int64_t step_us = release_window_us(manager) / (int64_t)(manager->live_count + 1);
    manager->drain.begun = true;
    manager->drain.began_ms = manager->now->ms;
    manager->drain.step_us = step_us < LONGEST_STEP_US ? step_us : LONGEST_STEP_US;
    manager->drain.timer.fire = release_some;
    cgw_timer_set(&manager->timers, &manager->drain.timer, manager->drain.began_ms);
}

static bool is_over_total(const cgw_session_manager *manager)
{
    return cgw_stats.queued_bytes > manager->config->limits.total_queued;
}

static unsigned heaviest_worker(const cgw_session_manager *manager)
{
    unsigned heaviest = manager->worker;
    for (unsigned worker = 0; worker < manager->ipc->worker_count; worker++)
        if (manager->ipc->queued[worker] > manager->ipc->queued[heaviest])
            heaviest = worker;
    return heaviest;
}

static int longest_first(const void *a, const void *b)
{
    size_t first = cgw_session_queued_bytes(*(cgw_session *const *)a);
    size_t second = cgw_session_queued_bytes(*(cgw_session *const *)b);
    return (first < second) - (first > second);
}

static void end_longest(cgw_session_manager *manager)
{
    cgw_session **sessions = cgw_resize(NULL, manager->live_count, sizeof(cgw_session *));
    size_t count = 0;
    CGW_LIST_EACH (cgw_session, session, &manager->live, in_live)
        if (cgw_session_queued_bytes(session))
            sessions[count++] = session;
    qsort(sessions, count, sizeof(cgw_session *), longest_first);
    for (size_t i = 0; i < count && is_over_total(manager) && heaviest_worker(manager) == manager->worker;
         i++)
        cgw_session_end(sessions[i], CGW_END_TOTAL_QUEUED);
    free(sessions);
}

void cgw_shed(cgw_session_manager *manager)
{
    if (is_over_total(manager) && heaviest_worker(manager) == manager->worker)
        end_longest(manager);
    if (!is_over_total(manager) || manager->now->ms < manager->shed_asked_ms + SHED_ASK_MS)
        return;
    unsigned heaviest = heaviest_worker(manager);
    manager->shed_asked_ms = manager->now->ms;
    if (heaviest != manager->worker)
        cgw_mailbox_post(manager->ipc->workers[heaviest], CGW_NEW_WORKER_EVENT(CGW_EVENT_SHED));
}

bool cgw_evict_by_handle(cgw_session_manager *manager, uint64_t handle,
                         const struct in6_addr *operator_address)
{
    CGW_LIST_EACH (cgw_session, session, &manager->live, in_live) {
        if (session->handle == handle) {
            cgw_audit_operator_ends(session, operator_address);
            cgw_session_end(session, CGW_END_OPERATOR);
            return true;
        }
    }
    return false;
}

void cgw_evict_revoked(cgw_session_manager *manager)
{
    cgw_revocations_update(manager);
    size_t began = manager->work;
    for (cgw_session *session;
         manager->work - began < CGW_TURN_WORK && (session = cgw_revocations_next_to_end(manager));)
        cgw_session_end(session, CGW_END_REVOKED);
}
