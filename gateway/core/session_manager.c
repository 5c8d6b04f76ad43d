#include <assert.h>

#include "core/evict.h"
#include "core/exchange.h"
#include "core/fan_out.h"
#include "core/forward.h"
#include "core/recheck.h"
#include "core/replay.h"
#include "core/report.h"

enum { CACHE_LINE_BYTES = 64, CARRIER_HOT_BYTES = 3 * CACHE_LINE_BYTES };

static void adopt_config(cgw_hub *hub, cgw_config *config)
{
    cgw_config *before = hub->config;
    hub->config = cgw_config_hold(config);
    hub->route_stats = cgw_resize(hub->route_stats, config->route_count, sizeof(cgw_route_stats *));
    for (size_t i = 0; i < config->route_count; i++)
        hub->route_stats[i] = cgw_stats_route(config->routes[i].channel);
    cgw_feeds_follow_config(hub);
    CGW_LIST_EACH (link, &hub->live)
        cgw_recheck(CGW_OWNER(link, cgw_session, in_live));
    cgw_config_release(before);
}

cgw_hub *cgw_hub_new(cgw_hub_host *host, cgw_post *post, unsigned worker, cgw_config *config)
{
    cgw_hub *hub = CGW_NEW(cgw_hub);
    hub->host = host;
    hub->post = post;
    hub->worker = worker;
    hub->stats = &cgw_stats.workers[worker];
    cgw_list_init(&hub->live);
    cgw_list_init(&hub->ready);
    cgw_list_init(&hub->runnable);
    adopt_config(hub, config);
    return hub;
}

static void *any_of(const cgw_map *map)
{
    return cgw_map_next(map, &(size_t){0});
}

void cgw_hub_free(cgw_hub *hub)
{
    if (!hub)
        return;
    /* Carriers on other workers may have closed without the news getting here. */
    for (const cgw_line *line; (line = any_of(&hub->lines));)
        cgw_hub_closed(hub, line->carrier);
    CGW_LIST_EACH (link, &hub->live)
        cgw_session_end(CGW_OWNER(link, cgw_session, in_live), CGW_END_DRAINED);
    for (cgw_session *ended; (ended = any_of(&hub->sessions));)
        cgw_session_forget(ended);
    cgw_publishes_free(hub);
    cgw_report_free(hub);

    cgw_map *maps[] = {&hub->sessions,  &hub->lines,   &hub->browsers, &hub->feeds,
                       &hub->exchanges, &hub->replays, &hub->rechecks, &hub->shared_feeds};
    for (size_t i = 0; i < CGW_COUNT(maps); i++) {
        assert(maps[i]->count == 0);
        cgw_map_free(maps[i]);
    }
    cgw_output_free(&hub->output);
    cgw_timers_free(&hub->timers);
    cgw_config_release(hub->config);
    free(hub->route_stats);
    free(hub);
}

void cgw_hub_request(cgw_hub *hub, const cgw_request *request)
{
    cgw_exchange_begin(hub, request);
    cgw_exchanges_run(hub);
}

void cgw_hub_written(cgw_hub *hub, cgw_carrier_id carrier)
{
    cgw_line *line = cgw_map_get(&hub->lines, CGW_KEY(carrier));
    if (!line)
        return;
    line->busy = false;
    if (line->session && !cgw_queue_is_empty(&line->session->outbox.waiting))
        cgw_session_wake(line->session);
}

void cgw_hub_closed(cgw_hub *hub, cgw_carrier_id carrier)
{
    cgw_line *line = cgw_map_get(&hub->lines, CGW_KEY(carrier));
    if (line)
        cgw_line_drop(line);
}

void cgw_hub_read(cgw_hub *hub, cgw_letter *letter)
{
    switch (letter->kind) {
    case CGW_LETTER_CONFIG:
        adopt_config(hub, letter->config);
        break;
    case CGW_LETTER_DRAIN:
        cgw_drain_begin(hub);
        break;
    case CGW_LETTER_FEED:
        cgw_feed_read_state(hub, letter);
        break;
    case CGW_LETTER_DELIVER:
        cgw_feed_read_delivery(hub, letter);
        break;
    case CGW_LETTER_BROADCAST:
        cgw_feed_broadcast(hub, letter->id, letter->deliver.message);
        break;
    case CGW_LETTER_OUTCOME:
        cgw_forward_read_outcome(hub, letter);
        break;
    case CGW_LETTER_ANSWER:
        cgw_forward_read_answer(hub, letter);
        break;
    case CGW_LETTER_PAGE:
        cgw_replay_read_page(hub, letter);
        break;
    case CGW_LETTER_VERDICT:
        cgw_exchange_read_verdict(hub, letter);
        cgw_recheck_read_verdict(hub, letter);
        break;
    case CGW_LETTER_INSPECT:
        cgw_report_sessions(hub, letter);
        break;
    case CGW_LETTER_EVICT:
        cgw_evict_by_handle(hub, letter);
        break;
    case CGW_LETTER_REQUEST:
        cgw_exchange_begin(hub, letter->request);
        break;
    case CGW_LETTER_WRITTEN:
        cgw_hub_written(hub, letter->id);
        break;
    case CGW_LETTER_CLOSED:
        cgw_hub_closed(hub, letter->id);
        break;
    default: /* SHED has done its work by causing a flush */
        break;
    }
    cgw_exchanges_run(hub);
}

/* Among many clients, each one's connection is cold. Asked for together, they come in the time of one. */
static void prefetch_carriers(const cgw_hub *hub)
{
    CGW_LIST_EACH (link, &hub->ready) {
        const cgw_session *session = CGW_OWNER(link, cgw_session, in_ready);
        const cgw_line *line = session->stream ? session->stream : session->poll.line;
        for (size_t at = 0; line && line->nearby && at < CARRIER_HOT_BYTES; at += CACHE_LINE_BYTES)
            __builtin_prefetch((const char *)line->nearby + at);
    }
}

void cgw_hub_flush(cgw_hub *hub)
{
    cgw_timers_run(&hub->timers, cgw_hub_now(hub)->ms);
    cgw_exchanges_run(hub);
    prefetch_carriers(hub);
    for (cgw_list *link; (link = cgw_list_shift(&hub->ready));)
        cgw_session_flush(CGW_OWNER(link, cgw_session, in_ready));
    cgw_shed(hub);
}

int64_t cgw_hub_due_ms(const cgw_hub *hub)
{
    bool idle = cgw_list_is_empty(&hub->ready) && cgw_list_is_empty(&hub->runnable);
    return idle ? cgw_timers_next(&hub->timers) : cgw_hub_now(hub)->ms;
}

bool cgw_hub_is_drained(const cgw_hub *hub)
{
    return hub->drain.begun && hub->live_count == 0 && hub->exchanges.count == 0;
}
