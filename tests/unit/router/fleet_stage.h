/* fleet_stage.h: several routers on one invented broker, in invented time. Each has one worker, which takes
 * notes, and a keeper that agrees to everything. */
#pragma once

#include "base/alloc.h"
#include "ipc/cluster_events.h"
#include "router/router.h"
#include "unit.h"

enum { FLEET_MAX = 12, PRODUCERS = 2 };

typedef struct gateway {
    cgw_broker_driver driver;
    cgw_ipc *ipc;
    cgw_config *config;
    cgw_router *router; /* NULL unless it runs */
    struct cgw_receiver *receivers[4];
    size_t receiver_count;
    int64_t skew_ms;
    bool is_cut;
    int frames_to_lose;        /* on their way to it */
    int64_t lag_ms[PRODUCERS]; /* of each producer's messages */
    cgw_buf heard;             /* by the worker, as in "up 1 2 down up gap", and each notice's JSON */
    cgw_buf revoked;           /* what the keeper was given, as in "alice -bob" */
    char *answer;              /* the last one for the admin thread */
    cgw_cursor position;       /* of the worker's feed */
    cgw_router_event *page;
} gateway;

extern struct fleet_stage {
    gateway gateways[FLEET_MAX];
    int64_t now_ms, frames;
    size_t largest_frame;
    bool has_ids;
} fleet;

#define FLEET_TEST(test) cmocka_unit_test_teardown(test, stop_fleet)
int stop_fleet(void **state);

/* `routes` is the inside of a YAML list in flow style. The worker has a feed of a first route with a history.
 * A route may have `broker: other`. */
gateway *launch(size_t index, const char *routes);
/* Reloads a gateway without routes. `limits` is the inside of a YAML mapping in flow style. */
void set_limits(gateway *self, const char *limits);
/* With a goodbye, or without. */
void shut_down(gateway *self, bool is_orderly);
void cut(gateway *self);
void mend(gateway *self);
void run_ms(int64_t ms);

void produce(unsigned producer, const char *topic, int number);
/* To the cluster topic, from outside the fleet. */
void inject(const char *frame);
void change_presence(gateway *self, unsigned kind, const char *room, const char *user);
/* Of the first route. Gives the data, each with a "?" if it is stale. It lasts until the next call. */
const char *read_history(gateway *self, cgw_read_from from, cgw_cursor cursor);

/* Gives a transcript, and clears it. It lasts until the next call. */
const char *take(cgw_buf *notes);
