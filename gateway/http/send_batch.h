/* send_batch.h: the small writes of one turn, to many sockets. They leave together: in one system call
 * through io_uring, or else in a send(2) each. No send waits, so the kernel keeps neither a buffer nor a
 * descriptor once a flush returns. One for each worker. */
#pragma once

#include "base/stats.h"
#include "ipc/output.h"

/* The most that one socket has in a batch: a whole TLS record, with room for what TLS adds to it. */
enum { CGW_BATCHED_MAX = 17 << 10 };

typedef struct cgw_send_batch cgw_send_batch;

/* Embedded in the owner of a socket, and at first zero. The owner must have the batch flushed before it
 * writes to the socket in another way, closes it, or is freed. */
typedef struct {
    uint16_t place; /* where the batch had its bytes last */
} cgw_sender;

/* Lends the bytes that a socket did not take, because it is full or broken. Must not use the batch. */
typedef void cgw_unsent_handler(cgw_sender *sender, cgw_text unsent);

/* With plain sends. `uses_io_uring` is the gauge that it keeps current. */
cgw_send_batch *cgw_send_batch_new(cgw_counter *uses_io_uring);
/* Returns 0, or the errno that says why it keeps to plain sends. */
int cgw_send_batch_use_io_uring(cgw_send_batch *batch);
/* Drops what it has. Accepts NULL. */
void cgw_send_batch_free(cgw_send_batch *batch);

/* Comes before each add, of at most CGW_BATCHED_MAX. It may flush, and so call the sender's own handler. */
void cgw_send_batch_make_room(cgw_send_batch *batch, const cgw_sender *sender, size_t len);
/* Copies the bytes. They join those that the sender has in the batch already. */
void cgw_send_batch_add(cgw_send_batch *batch, cgw_sender *sender, int fd, cgw_text bytes,
                        cgw_unsent_handler *on_unsent);
void cgw_send_batch_flush(cgw_send_batch *batch);
/* Flushes only if the sender has bytes in it. */
void cgw_send_batch_flush_for(cgw_send_batch *batch, const cgw_sender *sender);

/* For what is too large to copy into a batch: sends from `offset` on, now, and answers like send(2). */
ssize_t cgw_send_output(int fd, const cgw_output *output, size_t offset);
