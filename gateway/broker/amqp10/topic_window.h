/* topic_window.h: the credit of a topic's receiver on ActiveMQ Classic. As shipped, Classic keeps 1,000
 * messages for a consumer that is out of credit, and discards the rest without a word. So the window is wide
 * enough for a burst, and a gap is reported wherever the broker may have run out. */
#pragma once

#include "broker/amqp10/link.h"

/* The most that we ask a broker to keep for one link. Classic adds 1 KiB to the size of each message. */
enum { CGW_TOPIC_WINDOW_BYTES = 64 << 20, CGW_TOPIC_MESSAGE_OVERHEAD = 1024 };

/* Lives inside a receiver, which sets `changed`. Counts are of messages since the attach. */
typedef struct cgw_topic_window {
    /* The window may need a top-up. With `gap`, the broker has credit again, but may have discarded some. */
    void (*changed)(struct cgw_topic_window *window, bool gap);
    uint64_t received, granted;
    uint64_t unproven; /* the first limit that the broker may have reached before it learnt of a higher one */
    bool overrun;      /* a message past that limit has come ahead of the marker */
    size_t typical_size; /* of recent messages */
    cgw_link marker;     /* a spare link, whose answer shows where the broker learnt of the new limit */
} cgw_topic_window;

/* Gives the first credit. Call it as the link opens, so that the broker is never without. End `marker` with
 * that link. */
void cgw_topic_window_open(cgw_topic_window *window, cgw_link *receiver);
/* Call it before each message is passed on. */
void cgw_topic_window_count(cgw_topic_window *window, size_t size);
void cgw_topic_window_top_up(cgw_topic_window *window, cgw_sessions *sessions, cgw_link *receiver);
