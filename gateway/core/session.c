#include "core/session.h"

#include <sys/param.h>

#include "base/random.h"
#include "core/audit.h"
#include "core/operation.h"
#include "core/outbox.h"
#include "core/quota.h"
#include "core/report.h"
#include "core/revocations.h"
#include "core/search.h"
#include "core/subscription.h"
#include "core/throttle.h"

/* Longer than the pause of a browser's tab that takes turns with others. */
enum { AWAY_AFTER_MS = 5000 };

/* What it counts toward CGW_TURN_WORK to end a session, apart from its subscriptions. Most is its report. */
enum { ENDING_WORK = 10 };

/* When its token expires, when it expires itself, and when it counts as away. Each may be CGW_NEVER. */
typedef struct {
    int64_t token_ms, expiry_ms, away_ms;
} deadlines;

static deadlines deadlines_of(const cgw_session *session)
{
    const cgw_now *now = session->manager->now;
    deadlines due = {CGW_NEVER, CGW_NEVER, CGW_NEVER};
    if (session->identity && session->identity->expires_ms)
        due.token_ms = now->ms + (session->identity->expires_ms - now->wall_ms);
    if (!session->listening)
        due.expiry_ms =
            session->quiet_since_ms + session->pause_ms + session->manager->config->session.expiry_ms;
    if (!session->listening && session->queue_count && !session->away)
        due.away_ms = session->quiet_since_ms + AWAY_AFTER_MS;
    return due;
}

void cgw_session_schedule(cgw_session *session)
{
    deadlines due = deadlines_of(session);
    int64_t first_ms = MIN(MIN(due.token_ms, due.expiry_ms), MIN(due.away_ms, session->alarm_ms));
    cgw_timer_hasten(&session->manager->timers, &session->timer, first_ms);
}

void cgw_session_set_away(cgw_session *session, bool away)
{
    if (session->away == away && !session->queues_wait)
        return;
    session->away = away;
    session->queues_wait = false;
    if (!session->queue_count)
        return;
    cgw_subscriptions_pause_queues(session);
    if (away)
        cgw_outbox_give_back(session);
}

/* The timer never moves away, so it often fires early. */
static void check_deadlines(cgw_timer *timer)
{
    cgw_session *session = CGW_OWNER(timer, cgw_session, timer);
    deadlines due = deadlines_of(session);
    int64_t now_ms = session->manager->now->ms;
    if (now_ms >= due.expiry_ms && session->ended) {
        cgw_session_forget(session);
    } else if (now_ms >= due.expiry_ms && cgw_turn_is_spent(session->manager)) {
        cgw_timer_set(&session->manager->timers, timer, now_ms + 1); /* a crowd that left together */
    } else if (now_ms >= due.expiry_ms || now_ms >= due.token_ms) {
        cgw_session_end(session, now_ms >= due.expiry_ms ? CGW_END_EXPIRED : CGW_END_TOKEN_EXPIRED);
    } else {
        bool has_alarm = now_ms >= session->alarm_ms;
        if (has_alarm)
            session->alarm_ms = CGW_NEVER;
        if (now_ms >= due.away_ms)
            cgw_session_set_away(session, true);
        cgw_session_schedule(session);
        if (has_alarm) /* last, as it may end the session */
            session->handler->alarm(session);
    }
}

cgw_session *cgw_session_new(cgw_session_manager *manager, const cgw_session_handler *handler,
                             cgw_transport transport)
{
    cgw_session *session = cgw_alloc(sizeof *session + handler->data_size);
    session->manager = manager;
    session->handler = handler;
    session->transport = transport;
    session->handle = cgw_random();
    session->began_ms = manager->now->wall_ms;
    session->quiet_since_ms = manager->now->ms;
    session->alarm_ms = CGW_NEVER;
    session->timer.fire = check_deadlines;
    cgw_list_init(&session->replays);
    cgw_list_init(&session->throttles);
    cgw_list_init(&session->operations);
    cgw_list_init(&session->subscription_list);
    cgw_session_id_make(session->id, manager->worker);

    cgw_map_put(&manager->sessions, cgw_text_of(session->id), session);
    cgw_list_append(&manager->live, &session->in_live);
    manager->live_count++;
    cgw_count_own(&manager->stats->sessions[transport], 1);
    cgw_count_own(&manager->stats->sessions_begun, 1);
    return session;
}

void cgw_session_set_identity(cgw_session *session, cgw_identity *identity)
{
    cgw_identity *before = session->identity;
    session->identity = cgw_identity_ref(identity);
    cgw_identity_unref(before);
    cgw_revocations_watch(session);
}

cgw_session *cgw_session_find(cgw_session_manager *manager, cgw_text id, const cgw_session_handler *handler)
{
    cgw_session *session = cgw_map_get(&manager->sessions, id);
    if (!session && cgw_session_id_is_foreign(id)) {
        cgw_count_own(&manager->stats->wrong_gateway, 1);
        cgw_log(CGW_LOG_WARN,
                "a request names a session of another gateway, or of this one before it restarted; "
                "if it goes on, give the load balancer session affinity");
    }
    return session && session->handler == handler ? session : NULL;
}

void *cgw_session_data(cgw_session *session)
{
    return session->data;
}

const char *cgw_session_id(const cgw_session *session)
{
    return session->id;
}

const cgw_identity *cgw_session_identity(const cgw_session *session)
{
    return session->identity;
}

size_t cgw_session_subscription_count(const cgw_session *session)
{
    return session->subscriptions.count;
}

bool cgw_session_is_replaying(const cgw_session *session)
{
    return !cgw_list_is_empty(&session->replays);
}

void cgw_session_set_streaming(cgw_session *session, bool streaming)
{
    session->streaming = streaming;
}

void cgw_session_set_listening(cgw_session *session, bool listening)
{
    session->listening = listening;
    session->quiet_since_ms = session->manager->now->ms;
    cgw_session_schedule(session);
}

void cgw_session_set_pause(cgw_session *session, int64_t pause_ms)
{
    bool is_shorter = pause_ms < session->pause_ms;
    session->pause_ms = pause_ms;
    if (is_shorter)
        cgw_session_schedule(session);
}

void cgw_session_set_transport(cgw_session *session, cgw_transport transport)
{
    cgw_count_own(&session->manager->stats->sessions[session->transport], -1);
    cgw_count_own(&session->manager->stats->sessions[transport], 1);
    session->transport = transport;
}

void cgw_session_set_alarm(cgw_session *session, int64_t due_ms)
{
    session->alarm_ms = due_ms;
    cgw_timer_hasten(&session->manager->timers, &session->timer, due_ms);
}

void cgw_session_wake(cgw_session *session)
{
    cgw_session_mark_ready(session);
}

void cgw_session_audit_refusal(cgw_session *session, const char *action, const char *name, cgw_status refusal)
{
    cgw_audit_refusal(session->manager, &(cgw_refusal){action, refusal, session, .channel = name});
}

void cgw_session_end(cgw_session *session, cgw_end_reason reason)
{
    cgw_session_manager *manager = session->manager;
    session->ended = true;
    manager->work += ENDING_WORK;
    cgw_report_ending(session, reason);
    cgw_searches_let_go(session);
    if (manager->unchecked == &session->in_live)
        manager->unchecked = session->in_live.next;
    cgw_list_remove(&session->in_live);
    cgw_list_remove(&session->in_ready);
    manager->live_count--;
    cgw_quota_return_session(manager, &session->shares);
    cgw_count_own(&manager->stats->sessions[session->transport], -1);
    cgw_count_own(&manager->stats->ended[reason], 1);

    cgw_operations_refuse(session);
    cgw_outbox_free(session);
    cgw_throttles_free(session);
    cgw_subscriptions_free(session);
    cgw_resends_free(&session->resends);
    cgw_audit_session_ended(session, reason);
    cgw_session_set_identity(session, NULL);
    session->listening = false;
    session->alarm_ms = CGW_NEVER;
    if (session->handler->ended(session, reason))
        cgw_session_schedule(session);
    else
        cgw_session_forget(session);
}

void cgw_session_forget(cgw_session *session)
{
    cgw_map_remove(&session->manager->sessions, cgw_text_of(session->id));
    cgw_timer_cancel(&session->manager->timers, &session->timer);
    free(session);
}
