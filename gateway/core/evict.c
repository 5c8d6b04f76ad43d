#include "core/evict.h"

#include "core/exchange.h"
#include "core/forward.h"
#include "core/report.h"

/* Sessions leave in the first part of the window, which leaves the rest for their last answers. A few
 * sessions need not use all of it. */
enum { RELEASE_PERCENT = 80, LONGEST_STEP_US = 250000, DRAIN_TICK_MS = 10, SHED_ASK_MS = 10 };

static int64_t release_window_us(const cgw_hub *hub)
{
    return hub->config->drain_ms * 1000 * RELEASE_PERCENT / 100;
}

static void release_some(cgw_timer *timer)
{
    cgw_hub *hub = CGW_OWNER(timer, cgw_hub, drain.timer);
    int64_t elapsed_us = (cgw_hub_now(hub)->ms - hub->drain.began_ms) * 1000;
    bool is_late = elapsed_us >= release_window_us(hub);
    CGW_LIST_EACH (link, &hub->live) {
        cgw_session *session = CGW_OWNER(link, cgw_session, in_live);
        if (!is_late && (int64_t)hub->drain.released * hub->drain.step_us > elapsed_us)
            break;
        if (!is_late && cgw_publisher_is_waiting(session))
            continue;
        cgw_session_end(session, CGW_END_DRAINED);
        hub->drain.released++;
    }
    if (!is_late) {
        cgw_timer_set(&hub->timers, timer, cgw_hub_now(hub)->ms + DRAIN_TICK_MS);
        return;
    }
    cgw_publishes_give_up(hub);
    cgw_exchanges_resume_all(hub);
}

void cgw_drain_begin(cgw_hub *hub)
{
    int64_t step_us = release_window_us(hub) / (int64_t)(hub->live_count + 1);
    hub->drain.begun = true;
    hub->drain.began_ms = cgw_hub_now(hub)->ms;
    hub->drain.step_us = step_us < LONGEST_STEP_US ? step_us : LONGEST_STEP_US;
    hub->drain.timer.fire = release_some;
    cgw_timer_set(&hub->timers, &hub->drain.timer, hub->drain.began_ms);
}

static bool is_over_total(const cgw_hub *hub)
{
    return cgw_stats.queued_bytes > hub->config->limits.total_queued;
}

static unsigned heaviest_worker(const cgw_hub *hub)
{
    unsigned heaviest = hub->worker;
    for (unsigned worker = 0; worker < hub->post->worker_count; worker++)
        if (hub->post->queued[worker] > hub->post->queued[heaviest])
            heaviest = worker;
    return heaviest;
}

static int longest_first(const void *a, const void *b)
{
    size_t first = cgw_outbox_bytes(&(*(cgw_session *const *)a)->outbox);
    size_t second = cgw_outbox_bytes(&(*(cgw_session *const *)b)->outbox);
    return (first < second) - (first > second);
}

static void end_longest(cgw_hub *hub)
{
    cgw_session **sessions = cgw_resize(NULL, hub->live_count, sizeof(cgw_session *));
    size_t count = 0;
    CGW_LIST_EACH (link, &hub->live) {
        cgw_session *session = CGW_OWNER(link, cgw_session, in_live);
        if (cgw_outbox_bytes(&session->outbox))
            sessions[count++] = session;
    }
    qsort(sessions, count, sizeof(cgw_session *), longest_first);
    for (size_t i = 0; i < count && is_over_total(hub) && heaviest_worker(hub) == hub->worker; i++)
        cgw_session_end(sessions[i], CGW_END_TOTAL_QUEUED);
    free(sessions);
}

void cgw_shed(cgw_hub *hub)
{
    if (is_over_total(hub) && heaviest_worker(hub) == hub->worker)
        end_longest(hub);
    if (!is_over_total(hub) || cgw_hub_now(hub)->ms < hub->shed_asked_ms + SHED_ASK_MS)
        return;
    unsigned heaviest = heaviest_worker(hub);
    hub->shed_asked_ms = cgw_hub_now(hub)->ms;
    if (heaviest != hub->worker)
        cgw_mailbox_post(hub->post->workers[heaviest], cgw_hub_letter(hub, CGW_LETTER_SHED, 0));
}

void cgw_evict_by_handle(cgw_hub *hub, const cgw_letter *letter)
{
    uint64_t handle = strtoull(letter->query, NULL, 16);
    bool found = false;
    CGW_LIST_EACH (link, &hub->live) {
        cgw_session *session = CGW_OWNER(link, cgw_session, in_live);
        if (session->handle == handle) {
            cgw_session_end(session, CGW_END_OPERATOR);
            found = true;
        }
    }
    cgw_report_send(hub, letter, cgw_strdup(found ? "true" : "false"));
}
