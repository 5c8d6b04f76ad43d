#include "core/session_state.h"

#include <sys/param.h>

/* Longer than the pause of a browser's tab that takes turns with others. */
enum { AWAY_AFTER_MS = 5000 };

cgw_deadlines cgw_session_deadlines(const cgw_session *session)
{
    const cgw_now *now = session->manager->now;
    cgw_deadlines due = {CGW_NEVER, CGW_NEVER, CGW_NEVER};
    if (session->identity && session->identity->expires_ms)
        due.token_ms = now->ms + (session->identity->expires_ms - now->wall_ms);
    if (!session->listening)
        due.expiry_ms = session->quiet_since_ms + session->manager->config->session.expiry_ms;
    if (!session->listening && session->queue_count && !session->away)
        due.away_ms = session->quiet_since_ms + AWAY_AFTER_MS;
    return due;
}

void cgw_session_schedule(cgw_session *session)
{
    cgw_deadlines due = cgw_session_deadlines(session);
    int64_t first_ms = MIN(MIN(due.token_ms, due.expiry_ms), MIN(due.away_ms, session->alarm_ms));
    cgw_timer_hasten(&session->manager->timers, &session->timer, first_ms);
}
