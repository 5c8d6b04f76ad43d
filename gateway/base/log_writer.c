/* stderr stays blocking, as O_NONBLOCK would also apply to every other process that shares it. */
#include "base/log_writer.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"

enum { FLUSH_MS = 500 };

typedef struct {
    char *bytes; /* lines, each with its NUL */
    size_t len;
    int64_t dropped; /* lines that found no room while it filled */
    bool is_full;
} batch;

/* One batch fills while the other is written. */
typedef struct {
    size_t capacity;
    batch filling, writing;
    int64_t unannounced;
    _Atomic int64_t dropped;
} line_queue;

static char log_bytes[2][CGW_LOG_QUEUE_BYTES], audit_bytes[2][CGW_AUDIT_QUEUE_BYTES];
static line_queue queues[CGW_LOG_QUEUES] = {{CGW_LOG_QUEUE_BYTES, {log_bytes[0]}, {log_bytes[1]}},
                                            {CGW_AUDIT_QUEUE_BYTES, {audit_bytes[0]}, {audit_bytes[1]}}};
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_lines = PTHREAD_COND_INITIALIZER;
static atomic_bool is_started, is_busy;
static cgw_log_announcer *announcer;

bool cgw_log_writer_write(const char *line)
{
    for (size_t at = 0, len = strlen(line); at < len;) {
        ssize_t written = write(STDERR_FILENO, line + at, len - at);
        if (written > 0)
            at += (size_t)written;
        else if (written < 0 && errno == EAGAIN) /* somebody else has made it non-blocking */
            poll(&(struct pollfd){STDERR_FILENO, POLLOUT}, 1, -1);
        else if (written == 0 || errno != EINTR)
            return false;
    }
    return true;
}

static bool has_waiting(void)
{
    return queues[CGW_LOG_LINES].filling.len || queues[CGW_AUDIT_LINES].filling.len;
}

static void take_batches(void)
{
    pthread_mutex_lock(&lock);
    is_busy = has_waiting();
    while (!has_waiting())
        pthread_cond_wait(&has_lines, &lock);
    for (line_queue *queue = queues; queue < queues + CGW_LOG_QUEUES; queue++) {
        batch emptied = {queue->writing.bytes};
        queue->writing = queue->filling;
        queue->filling = emptied;
    }
    pthread_mutex_unlock(&lock);
}

static void announce_dropped(line_queue *queue)
{
    if (queue->unannounced && announcer((cgw_log_queue)(queue - queues), queue->unannounced))
        queue->unannounced = 0;
}

/* One write for each line, so that other writers to the same pipe do not cut into it. */
static void write_batch(line_queue *queue)
{
    const batch *taken = &queue->writing;
    for (const char *line = taken->bytes; line < taken->bytes + taken->len; line += strlen(line) + 1) {
        announce_dropped(queue);
        if (!cgw_log_writer_write(line))
            queue->unannounced++, queue->dropped++;
    }
    queue->unannounced += taken->dropped;
    announce_dropped(queue);
}

static void *run(void *unused)
{
    pthread_setname_np(pthread_self(), "cgw-log");
    for (;;) {
        take_batches();
        write_batch(&queues[CGW_LOG_LINES]);
        write_batch(&queues[CGW_AUDIT_LINES]);
    }
    return unused;
}

bool cgw_log_writer_start(cgw_log_announcer *announce, cgw_error *err)
{
    pthread_t thread;
    announcer = announce;
    int cause = pthread_create(&thread, NULL, run, NULL);
    if (cause)
        return cgw_fail(err, "cannot start the log's thread: %s", strerror(cause));
    pthread_detach(thread);
    is_started = true;
    return true;
}

static void add(line_queue *queue, const char *line, bool yields)
{
    if (!is_started) {
        cgw_log_writer_write(line);
        return;
    }
    size_t size = strlen(line) + 1;
    pthread_mutex_lock(&lock);
    batch *filling = &queue->filling;
    /* Once a line has not fitted, shorter ones are dropped too, so that the announcement stands at the gap.
     */
    filling->is_full |= size > queue->capacity - filling->len;
    if (filling->is_full || (yields && filling->len > queue->capacity / 2)) {
        filling->dropped++;
        queue->dropped++;
    } else {
        memcpy(filling->bytes + filling->len, line, size);
        filling->len += size;
        is_busy = true;
        pthread_cond_signal(&has_lines);
    }
    pthread_mutex_unlock(&lock);
}

void cgw_log_writer_add(const char *line)
{
    add(&queues[CGW_LOG_LINES], line, false);
}

void cgw_log_writer_add_audit(const char *line, bool yields)
{
    add(&queues[CGW_AUDIT_LINES], line, yields);
}

int64_t cgw_log_writer_dropped(cgw_log_queue queue)
{
    return queues[queue].dropped;
}

void cgw_log_writer_flush(void)
{
    for (int64_t due_ms = cgw_clock_ms() + FLUSH_MS; is_busy && cgw_clock_ms() < due_ms;)
        poll(NULL, 0, 1);
}

void cgw_log_writer_abort(const char *line)
{
    cgw_log_writer_add(line);
    cgw_log_writer_flush();
    abort();
}
