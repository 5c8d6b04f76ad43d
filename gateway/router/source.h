/* source.h: one source of a route's messages, and the workers' feeds that subscribe to it. A source is a
 * receiver on the broker, a history, or both. Its kinds are topic_source, queue_source, history_source, and
 * the reply queue of publisher.c. Router thread only. Private to router/. */
#pragma once

#include "router/route_state.h"

typedef struct {
    uint64_t id, worker;
} cgw_subscriber_key;

/* A worker's feed, as the router knows it. */
typedef struct {
    cgw_subscriber_key key;
    cgw_source *source;
    cgw_list in_source;
    char *channel;       /* NULL on a standing source */
    cgw_link_wait *wait; /* of the session that asked */
    bool is_waiting;     /* it counts there */
    bool has_read;       /* from a queue, so its subscribe has succeeded */
    bool was_up;
    bool skipped; /* its worker had no room, and has not been told yet */
} cgw_subscriber;

typedef struct {
    cgw_consumer_calls consumer;
    size_t subscriber_size; /* a kind may extend cgw_subscriber */
    /* All of these may be NULL. */
    void (*joined)(cgw_subscriber *subscriber);
    void (*leaving)(cgw_subscriber *subscriber, uint64_t sent_through);
    bool (*lingers)(const cgw_source *source); /* whether it must stay open without a subscriber */
    cgw_cursor (*position)(const cgw_source *source);
    void (*has_room)(cgw_source *source); /* or may have: if not, it calls cgw_source_await_room again */
    void (*closing)(cgw_source *source);
} cgw_source_kind;

/* The first member of each kind's own struct. */
struct cgw_source {
    cgw_consumer consumer;
    const cgw_source_kind *kind;
    cgw_router *router;
    cgw_route_state *owner;
    cgw_receiver *receiver;
    cgw_buf key; /* in `on_demand` */
    cgw_list subscribers;
    enum { CGW_SOURCE_STARTING, CGW_SOURCE_UP, CGW_SOURCE_FAILING } state;
    cgw_status refusal; /* while it fails in a way that waiting does not fix */
    cgw_timer room_timer;
    cgw_list in_spares;
    cgw_timer spare_timer;
};

/* The most messages that one link may have on their way. */
enum { CGW_CREDIT_WINDOW = 1000 };

/* Returns a kind's own struct, of `size` bytes, zeroed but for the source in it. */
void *cgw_source_new(size_t size, const cgw_source_kind *kind, cgw_route_state *state);
void cgw_source_open_receiver(cgw_source *source, const cgw_terminus *terminus);
/* Each tells the subscribers if it is news. `gap`: messages may have been missed while it was down. */
void cgw_source_set_up(cgw_source *source, bool gap);
void cgw_source_set_down(cgw_source *source, const cgw_fault *fault);
void cgw_source_settle(cgw_source *source, cgw_delivery_tag *tag, cgw_settlement how);
void cgw_source_offer_credit(cgw_source *source);
/* A worker is too far behind. Once it is not, skipped subscribers hear of their gaps, and `has_room` is
 * called. */
void cgw_source_await_room(cgw_source *source);
/* For cgw_consumer_calls.room, in a source that never holds messages back. */
int cgw_source_full_window(cgw_consumer *consumer);
/* Refuses its subscribers, and frees it. Accepts NULL. */
void cgw_source_close(cgw_source *source);

/* Adds the subscriber that a SUBSCRIBE asks for, and answers it. */
void cgw_source_add_subscriber(cgw_source *source, cgw_router_request *request);
/* `sent_through` is the UNSUBSCRIBE event's. The source may close. But a subscribe to many channels that runs
 * out of time leaves them all, so if its session was waiting for others, a link that is up stays for a while
 * as a spare. Then a retry need only wait for the rest. */
void cgw_source_remove_subscriber(cgw_subscriber *subscriber, uint64_t sent_through);
/* Closes a source on demand that has no subscriber, unless it lingers. */
void cgw_source_close_if_unused(cgw_source *source);
void cgw_subscriber_tell(cgw_subscriber *subscriber, cgw_feed_state state, bool gap);
void cgw_subscriber_refuse(cgw_router *router, cgw_subscriber_key key, cgw_status refusal);
/* Tells every subscriber that the broker may have discarded messages here. */
void cgw_source_tell_gap(cgw_source *source);
/* Call it before offering a message to each of `subscribers`, a list of any kind. If it has a recipient and
 * none of them has a session for it, it counts as lost. */
void cgw_source_seek_recipient(cgw_source *source, cgw_message *message, const cgw_list *subscribers);
/* Delivers a topic's message, unless the worker has no room: then the subscriber is `skipped`. */
void cgw_subscriber_offer(cgw_subscriber *subscriber, cgw_message *message);
