/* stage.h: a router between a driver and two workers that only take notes. Histories are real.
 * Each side keeps a transcript, which a test compares with what it expects, and thereby clears. */
#pragma once

#include "base/alloc.h"
#include "router/router.h"
#include "unit.h"

struct cgw_receiver {
    cgw_consumer *consumer; /* NULL once it is closed */
};

typedef struct {
    cgw_ipc *ipc;
    cgw_store *store;
    cgw_config *config;
    cgw_router *router;
    cgw_moment now;
    const cgw_dialect *dialect;
    cgw_receiver receivers[16]; /* in the order opened */
    cgw_outbound_message *sent[16];
    size_t receiver_count, outbound_count;
    cgw_send_result recalled;       /* what `recall` answers */
    uint64_t session;               /* that subscribes */
    unsigned decodes, header_reads; /* of inbound messages */
    cgw_router_event *last[2];      /* the last event of each worker's transcript */
} stage_state;

extern stage_state stage;

/* `routes` is the inside of a YAML list in flow style. A store is made if one is durable. */
void start(const char *routes);
void reload(const char *routes);
int stop(void **state);
#define STAGED(test) cmocka_unit_test_teardown(test, stop)

void pass_ms(int64_t ms);
/* Lets the router read its mail. With a store, waits for at least one event. */
void read_events(void);
cgw_route_stats *stats_of(size_t route);
void fill_worker(unsigned worker, bool full);

/* From the workers. Feed N belongs to worker N % 2; everything else comes from worker 0. */
void subscribe_feed(uint64_t feed, size_t route, const char *channel, const char *address);
void unsubscribe_feed(uint64_t feed);
void unsubscribe_after(uint64_t feed, uint64_t sent_through);
void pause_feed(uint64_t feed, bool paused);
void settle(uint64_t feed, uint64_t delivery, cgw_settlement how);
void settle_unconfirmed(uint64_t feed, uint64_t delivery);
void settle_by_hand(uint64_t feed, uint64_t delivery, cgw_settlement how, uint64_t ticket);
cgw_router_request *new_publish(uint64_t ticket, size_t route, const char *channel, const char *address,
                                const char *data);
void publish(uint64_t ticket, size_t route, const char *channel, const char *address, const char *data);

/* From the broker. Delivery tags are numbered from 1. `headers` is a JSON object. */
typedef struct {
    const char *topic, *body, *headers, *id, *correlation_id;
    int64_t expires_ms;
    uint32_t delivery_count, returns;
    bool too_large;
} sent;
void attach(size_t receiver, bool fresh);
void detach(size_t receiver);
void arrive(size_t receiver, sent message);
void recall_message(size_t receiver, size_t tag);
void finish_sync(size_t receiver, uint64_t mark);
int room_of(size_t receiver);
void finish_outbound(size_t outbound, cgw_send_result result);

/* As in "open topic a.*; accept 1; close 0; send a.b". */
#define expect_driver(expected) assert_string_equal(driver_transcript(), expected)
/* As in "1 up; 1 /a=5; 3 /q=6 #2; 7 outcome 503", where #2 is a delivery's number. Worker 0 comes first. */
#define expect_workers(expected) assert_string_equal(worker_transcript(), expected)
const char *driver_transcript(void);
const char *worker_transcript(void);
