#include "core/session_manager.h"

#include <assert.h>

#include "core/audit.h"
#include "core/evict.h"
#include "core/fan_out.h"
#include "core/forward.h"
#include "core/presence.h"
#include "core/quota.h"
#include "core/replay.h"
#include "core/report.h"
#include "core/revocations.h"
#include "core/search.h"
#include "core/session.h"
#include "core/subscription.h"
#include "ipc/main_threads.h"

/* Until its turn comes, a session keeps the subscriptions that the old configuration allowed. */
static void recheck_some(cgw_session_manager *manager)
{
    for (size_t began = manager->work;
         manager->unchecked != &manager->live && manager->work - began < CGW_TURN_WORK; manager->work++) {
        cgw_session *session = CGW_OWNER(manager->unchecked, cgw_session, in_live);
        manager->unchecked = manager->unchecked->next;
        cgw_quota_follow_config(session);
        cgw_audit_session(session);
        cgw_recheck(session);
    }
}

static void adopt_config(cgw_session_manager *manager, cgw_config *config)
{
    cgw_config *before = manager->config;
    manager->config = cgw_config_ref(config);
    manager->route_stats = cgw_resize(manager->route_stats, config->route_count, sizeof(cgw_route_stats *));
    for (size_t i = 0; i < config->route_count; i++)
        manager->route_stats[i] = cgw_stats_route(config->routes[i].channel);
    cgw_feeds_follow_config(manager);
    manager->unchecked = manager->live.next;
    recheck_some(manager);
    cgw_config_unref(before);
}

cgw_session_manager *cgw_session_manager_new(const cgw_now *now, cgw_ipc *ipc, unsigned worker,
                                             cgw_config *config)
{
    cgw_session_manager *manager = CGW_NEW(cgw_session_manager);
    *manager = (cgw_session_manager){now, ipc, worker, &cgw_stats.workers[worker]};
    manager->revocations = cgw_revocations_new();
    cgw_list_init(&manager->live);
    cgw_list_init(&manager->ready);
    cgw_list_init(&manager->runnable);
    cgw_list_init(&manager->yielded);
    cgw_list_init(&manager->searches);
    adopt_config(manager, config);
    return manager;
}

void cgw_session_manager_free(cgw_session_manager *manager)
{
    if (!manager)
        return;
    cgw_searches_free(manager);
    CGW_LIST_EACH (cgw_session, session, &manager->live, in_live)
        cgw_session_end(session, CGW_END_DRAINED);
    for (cgw_session *ended; (ended = cgw_map_any(&manager->sessions));)
        cgw_session_forget(ended);
    cgw_presence_flush(manager);
    cgw_forwards_free(manager);
    cgw_report_free(manager);
    cgw_revocations_free(manager->revocations);

    cgw_map *maps[] = {&manager->sessions, &manager->feeds,    &manager->shared_feeds, &manager->operations,
                       &manager->replays,  &manager->rechecks, &manager->throttles,    &manager->watchers};
    for (size_t i = 0; i < CGW_COUNT(maps); i++) {
        assert(maps[i]->count == 0);
        cgw_map_free(maps[i]);
    }
    cgw_timers_free(&manager->timers);
    cgw_config_unref(manager->config);
    free(manager->route_stats);
    free(manager);
}

static void deliver_local(cgw_session_manager *manager, const cgw_router_event *event)
{
    cgw_fan_out_local(manager, event->id, event->message);
}

static void (*const router_readers[])(cgw_session_manager *, const cgw_router_event *) = {
    [CGW_EVENT_FEED] = cgw_fan_out_state,       [CGW_EVENT_DELIVER] = cgw_fan_out_delivery,
    [CGW_EVENT_DELIVER_LOCAL] = deliver_local,  [CGW_EVENT_OUTCOME] = cgw_forward_read_outcome,
    [CGW_EVENT_REPLY] = cgw_forward_read_reply, [CGW_EVENT_PAGE] = cgw_replay_read_page};

static void answer_admin(cgw_session_manager *manager, const cgw_admin_event *question)
{
    if (question->kind == CGW_EVENT_INSPECT) {
        cgw_search_begin(manager, question);
        return;
    }
    bool was_here = cgw_evict_by_handle(manager, strtoull(question->text, NULL, 16), &question->address);
    cgw_report_post(manager, question->id, question->for_peer, cgw_strdup(was_here ? "true" : "false"));
}

void cgw_session_manager_read(cgw_session_manager *manager, const cgw_event *event)
{
    const cgw_router_event *from_router = (const void *)event;
    const cgw_main_event *from_main = (const void *)event;
    const cgw_auth_event *from_auth = (const void *)event;
    const cgw_worker_event *from_worker = (const void *)event;
    const cgw_revocation_answer *from_keeper = (const void *)event;
    switch (event->type) {
    case CGW_ROUTER_EVENT:
        router_readers[from_router->kind](manager, from_router);
        break;
    case CGW_MAIN_EVENT:
        if (from_main->kind == CGW_EVENT_CONFIG)
            adopt_config(manager, from_main->config);
        else if (from_main->kind == CGW_EVENT_DRAIN)
            cgw_drain_begin(manager);
        break;
    case CGW_AUTH_EVENT:
        cgw_operation_read_decision(manager, from_auth);
        cgw_recheck_read_decision(manager, from_auth);
        break;
    case CGW_ADMIN_EVENT:
        answer_admin(manager, (const void *)event);
        break;
    case CGW_REVOCATION_ANSWER:
        cgw_operation_answer(manager, from_keeper->id, from_keeper->status, NULL);
        break;
    case CGW_PRESENCE_NOTICE:
        cgw_presence_read(manager, (const void *)event);
        break;
    case CGW_WAKE_EVENT:
        cgw_evict_revoked(manager);
        break;
    default: /* a SHED has done its work by causing a flush */
        if (from_worker->kind == CGW_EVENT_BROADCAST)
            cgw_fan_out_local(manager, from_worker->id, from_worker->message);
    }
    cgw_operations_run(manager);
}

static void flush_session(cgw_session *session)
{
    if (session->outbox.overflowed) {
        cgw_session_end(session, CGW_END_QUEUE_FULL);
        return;
    }
    session->handler->flush(session);
    if (!cgw_list_is_empty(&session->replays))
        cgw_replays_continue(session);
}

void cgw_session_manager_flush(cgw_session_manager *manager)
{
    cgw_evict_revoked(manager); /* its WAKE may be far behind in a backlog of deliveries */
    cgw_timers_run(&manager->timers, manager->now->ms);
    cgw_operations_run(manager);
    recheck_some(manager);
    /* Among many clients, each one's connection is cold. Asked for together, they come in the time of one. */
    CGW_LIST_EACH (cgw_session, session, &manager->ready, in_ready)
        if (session->handler->prefetch)
            session->handler->prefetch(session);
    for (cgw_list *link; (link = cgw_list_shift(&manager->ready));)
        flush_session(CGW_OWNER(link, cgw_session, in_ready));
    cgw_shed(manager);
    cgw_searches_continue(manager);
    cgw_presence_flush(manager);
    manager->work = 0;
    CGW_LIST_EACH (cgw_operation, operation, &manager->yielded, in_wait)
        cgw_operation_wake(operation);
}

int64_t cgw_session_manager_due_ms(const cgw_session_manager *manager)
{
    bool idle = !manager->presence_changes.count && cgw_list_is_empty(&manager->ready) &&
                cgw_list_is_empty(&manager->runnable) && cgw_list_is_empty(&manager->yielded) &&
                cgw_list_is_empty(&manager->searches) && manager->unchecked == &manager->live &&
                !cgw_revocations_have_work(manager);
    return idle ? cgw_timers_next(&manager->timers) : manager->now->ms;
}

bool cgw_session_manager_is_draining(const cgw_session_manager *manager)
{
    return manager->drain.begun;
}

bool cgw_session_manager_is_drained(const cgw_session_manager *manager)
{
    return manager->drain.begun && manager->live_count == 0 && manager->operations.count == 0;
}

const cgw_config *cgw_session_manager_config(const cgw_session_manager *manager)
{
    return manager->config;
}

void cgw_session_manager_count_refusal(cgw_session_manager *manager, cgw_status refusal)
{
    cgw_count_own(&manager->stats->rate_limited, refusal.code == 429);
    cgw_count_own(&manager->stats->denied, refusal.code == 401 || refusal.code == 403);
}

void cgw_session_manager_audit_refusal(cgw_session_manager *manager, const struct in6_addr *address,
                                       cgw_status refusal)
{
    cgw_audit_refusal(manager, &(cgw_refusal){"request", refusal, .address = address});
}

void cgw_completion_cancel(cgw_completion *completion)
{
    if (completion->operation)
        cgw_operation_free(completion->operation);
}
