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
    size_t len;
    int64_t dropped;                 /* lines that came after these, and found no room */
    char bytes[CGW_LOG_QUEUE_BYTES]; /* lines, each with its NUL */
} batch;

/* One batch fills while the other is written. */
static batch batches[2], *filling = batches;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_lines = PTHREAD_COND_INITIALIZER;
static atomic_bool is_started, is_busy;
static _Atomic int64_t dropped_total;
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

static batch *take_batch(void)
{
    pthread_mutex_lock(&lock);
    is_busy = filling->len > 0;
    while (!filling->len)
        pthread_cond_wait(&has_lines, &lock);
    batch *taken = filling;
    filling = &batches[taken == batches];
    filling->len = 0;
    filling->dropped = 0;
    pthread_mutex_unlock(&lock);
    return taken;
}

/* One write for each line, so that other writers to the same pipe do not cut into it. */
static void *run(void *unused)
{
    pthread_setname_np(pthread_self(), "cgw-log");
    for (int64_t unannounced = 0;;) {
        const batch *taken = take_batch();
        for (const char *line = taken->bytes; line < taken->bytes + taken->len; line += strlen(line) + 1) {
            if (unannounced && announcer(unannounced))
                unannounced = 0;
            if (!cgw_log_writer_write(line))
                unannounced++, dropped_total++;
        }
        unannounced += taken->dropped;
        if (unannounced && announcer(unannounced))
            unannounced = 0;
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

void cgw_log_writer_add(const char *line)
{
    if (!is_started) {
        cgw_log_writer_write(line);
        return;
    }
    size_t size = strlen(line) + 1;
    pthread_mutex_lock(&lock);
    /* After one is dropped so are shorter ones, so that the announcement stands where the gap is. */
    if (filling->dropped || size > sizeof filling->bytes - filling->len) {
        filling->dropped++;
        dropped_total++;
    } else {
        memcpy(filling->bytes + filling->len, line, size);
        filling->len += size;
        is_busy = true;
        pthread_cond_signal(&has_lines);
    }
    pthread_mutex_unlock(&lock);
}

int64_t cgw_log_writer_dropped(void)
{
    return dropped_total;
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
