/* ledger.h: who is in which room, what one window publishes, and which of its deliveries have arrived. */
#pragma once

#include "base/buf.h"

/* A client's place in one room. */
typedef struct {
    long room, place;
} seat;

/* Messages are numbered from 0 through all windows; a window's own counts start afresh. */
typedef struct {
    long planned, sent;
    long expected; /* deliveries of the messages sent so far */
    long delivered, duplicates, misrouted, damaged;
    int64_t start_us, first_delivery_us, last_delivery_us;
} ledger_counts;

extern ledger_counts ledger;

/* Seats the next client in `options.rooms_each` rooms. Rooms fill evenly, and clients share few of them. */
const seat *ledger_seat_client(void);
/* Plans `count` messages to pseudo-random rooms, due evenly over `length_us` from now. */
void ledger_open_window(long count, int64_t length_us);
/* Drops the planned messages that are not due yet. */
void ledger_close_window(void);
/* When the next message is due. There must be one left. */
int64_t ledger_next_due_us(void);
/* Counts the next message as sent, appends its JSON payload, and returns its room. */
long ledger_send(cgw_buf *payload);
/* Records every payload in `bytes`, which the client with these seats has just received. */
void ledger_receive(const seat *seats, cgw_text bytes);
/* The latency, from when a message was due, that `share` of this window's deliveries stayed within. */
double ledger_latency_ms(double share);
