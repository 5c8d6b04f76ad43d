#include "http/send_batch.h"

#include <assert.h>
#include <errno.h>
#include <liburing.h>

#include "base/alloc.h"
#include "base/log.h"

enum { SENDS_MAX = 256, BYTES_MAX = 256 << 10, PARTS_A_WRITE = 64 };
/* With MSG_DONTWAIT io_uring too answers EAGAIN, and does not wait for room. */
enum { SEND_FLAGS = MSG_NOSIGNAL | MSG_DONTWAIT };

typedef struct {
    cgw_sender *sender;
    cgw_unsent_handler *on_unsent;
    int fd;
    uint32_t offset, len;
} queued_send;

struct cgw_send_batch {
    uint32_t count, used;
    bool has_ring;
    cgw_counter *uses_io_uring;
    struct io_uring ring;
    queued_send sends[SENDS_MAX];
    char *bytes;
};

cgw_send_batch *cgw_send_batch_new(cgw_counter *uses_io_uring)
{
    cgw_send_batch *batch = CGW_NEW(cgw_send_batch);
    batch->uses_io_uring = uses_io_uring;
    batch->bytes = cgw_resize(NULL, BYTES_MAX, 1);
    return batch;
}

static void close_ring(cgw_send_batch *batch)
{
    if (batch->has_ring)
        io_uring_queue_exit(&batch->ring);
    *batch->uses_io_uring = batch->has_ring = false;
}

/* Linux has had both flags since 5.19. The empty submit finds a filter that allows only the set-up. */
int cgw_send_batch_use_io_uring(cgw_send_batch *batch)
{
    int result =
        io_uring_queue_init(SENDS_MAX, &batch->ring, IORING_SETUP_SUBMIT_ALL | IORING_SETUP_COOP_TASKRUN);
    *batch->uses_io_uring = batch->has_ring = result == 0;
    if (batch->has_ring && (result = io_uring_submit_and_get_events(&batch->ring)) < 0)
        close_ring(batch);
    return -result;
}

void cgw_send_batch_free(cgw_send_batch *batch)
{
    if (!batch)
        return;
    close_ring(batch);
    free(batch->bytes);
    free(batch);
}

static bool has_bytes_of(const cgw_send_batch *batch, const cgw_sender *sender)
{
    return sender->place < batch->count && batch->sends[sender->place].sender == sender;
}

void cgw_send_batch_make_room(cgw_send_batch *batch, const cgw_sender *sender, size_t len)
{
    assert(len <= CGW_BATCHED_MAX);
    size_t joined = len + (has_bytes_of(batch, sender) ? batch->sends[sender->place].len : 0);
    if (batch->count == SENDS_MAX || joined > CGW_BATCHED_MAX || batch->used + joined > BYTES_MAX)
        cgw_send_batch_flush(batch);
}

static void append(cgw_send_batch *batch, const char *bytes, size_t len)
{
    memcpy(batch->bytes + batch->used, bytes, len);
    batch->used += (uint32_t)len;
}

/* A socket has one send in a batch. With two, the second might pass what the first left unsent. */
void cgw_send_batch_add(cgw_send_batch *batch, cgw_sender *sender, int fd, cgw_text bytes,
                        cgw_unsent_handler *on_unsent)
{
    if (!has_bytes_of(batch, sender)) {
        sender->place = (uint16_t)batch->count++;
        batch->sends[sender->place] = (queued_send){sender, on_unsent, fd, batch->used};
    }
    queued_send *queued = &batch->sends[sender->place];
    if (queued->offset + queued->len != batch->used) {
        append(batch, batch->bytes + queued->offset, queued->len);
        queued->offset = batch->used - queued->len;
    }
    append(batch, bytes.at, bytes.len);
    queued->len += (uint32_t)bytes.len;
}

static void finish(const cgw_send_batch *batch, const queued_send *queued, ssize_t result)
{
    size_t sent = result < 0 ? 0 : (size_t)result;
    if (sent < queued->len)
        queued->on_unsent(queued->sender,
                          (cgw_text){batch->bytes + queued->offset + sent, queued->len - sent});
}

/* Returns how many sends the kernel took, from the first on. If not all, the ring is given up. */
static uint32_t send_by_ring(cgw_send_batch *batch)
{
    for (queued_send *queued = batch->sends; queued < batch->sends + batch->count; queued++) {
        struct io_uring_sqe *entry = io_uring_get_sqe(&batch->ring);
        io_uring_prep_send(entry, queued->fd, batch->bytes + queued->offset, queued->len, SEND_FLAGS);
        io_uring_sqe_set_data(entry, queued);
    }
    int result = io_uring_submit_and_wait(&batch->ring, batch->count);
    uint32_t taken = result < 0 ? 0 : (uint32_t)result;
    for (uint32_t finished = 0; finished < taken;) {
        struct io_uring_cqe *completion;
        if (io_uring_wait_cqe(&batch->ring, &completion) != 0)
            continue; /* a signal */
        finish(batch, io_uring_cqe_get_data(completion), completion->res);
        io_uring_cqe_seen(&batch->ring, completion);
        finished++;
    }
    if (taken < batch->count) {
        cgw_log(CGW_LOG_WARN, "a worker goes on with plain sends, as io_uring failed: %s",
                strerror(result < 0 ? -result : EAGAIN));
        close_ring(batch);
    }
    return taken;
}

void cgw_send_batch_flush(cgw_send_batch *batch)
{
    for (uint32_t i = batch->has_ring && batch->count > 1 ? send_by_ring(batch) : 0; i < batch->count; i++) {
        const queued_send *queued = &batch->sends[i];
        finish(batch, queued, send(queued->fd, batch->bytes + queued->offset, queued->len, SEND_FLAGS));
    }
    batch->count = batch->used = 0;
}

void cgw_send_batch_flush_for(cgw_send_batch *batch, const cgw_sender *sender)
{
    if (has_bytes_of(batch, sender))
        cgw_send_batch_flush(batch);
}

ssize_t cgw_send_output(int fd, const cgw_output *output, size_t offset)
{
    struct iovec parts[PARTS_A_WRITE];
    struct msghdr message = {.msg_iov = parts,
                             .msg_iovlen = cgw_output_gather(output, offset, parts, PARTS_A_WRITE)};
    return sendmsg(fd, &message, SEND_FLAGS);
}
