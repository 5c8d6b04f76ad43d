/* manager_state.h: what the files of this folder share. */
#pragma once

#include "base/list.h"
#include "base/map.h"
#include "base/timer.h"
#include "core/session_manager.h"

typedef struct cgw_exchange cgw_exchange;
typedef struct cgw_feed cgw_feed;
typedef struct cgw_line cgw_line;
typedef struct cgw_session cgw_session;

#define CGW_NOTICE_CHANNEL "/service/cometgw"
#define CGW_GRANTED ((cgw_refusal){0, NULL})

enum { CGW_ENDED_KEPT = 1000 };

struct cgw_hub {
    cgw_hub_host *host;
    cgw_post *post;
    unsigned worker;
    cgw_worker_stats *stats;
    cgw_config *config;
    cgw_route_stats **route_stats; /* by the route's index */
    cgw_timers timers;
    uint64_t last_id; /* of tickets, feeds and the like */

    cgw_map sessions, lines, browsers; /* by clientId, carrier and cookie */
    cgw_map feeds, shared_feeds;       /* by id, and by what they carry */
    /* By ticket: whoever waits for a letter. */
    cgw_map exchanges, publishes, replays, rechecks;

    cgw_list live;     /* sessions, oldest first */
    cgw_list ready;    /* sessions with something to flush */
    cgw_list runnable; /* exchanges whose wait is over */
    size_t live_count;
    int64_t publishing_bytes;
    cgw_output output; /* scratch, for one output at a time */

    int64_t shed_asked_ms;
    struct {
        bool begun;
        cgw_timer timer;
        int64_t began_ms, step_us;
        size_t released;
    } drain;
    struct {
        struct {
            char *user, *json;
        } at[CGW_ENDED_KEPT];
        size_t total;
    } ended;
};

static inline const cgw_now *cgw_hub_now(const cgw_hub *hub)
{
    return &hub->host->now;
}

/* A letter from this worker. */
static inline cgw_letter *cgw_hub_letter(const cgw_hub *hub, cgw_letter_kind kind, uint64_t id)
{
    cgw_letter *letter = cgw_letter_new(kind, id);
    letter->worker = hub->worker;
    return letter;
}
