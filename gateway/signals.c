#include "signals.h"

#include <pthread.h>
#include <signal.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log_writer.h"
#include "base/timer.h"
#include "base/turn.h"
#include "cli/cli.h"
#include "ipc/main_threads.h"

/* How long the parts have to stop: after the drain's window, and after a second signal. A silent broker alone
 * takes a second. */
enum { STOP_MS = 10000, HURRIED_STOP_MS = 2000 };

struct cgw_signals {
    cgw_ipc *ipc;
    pthread_t main_thread, thread;
    _Atomic int64_t drain_ms, drain_ends_ms;
    atomic_bool is_over;
};

static sigset_t set_of(int one, int other)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, one);
    sigaddset(&set, other);
    return set;
}

/* False if none of them comes by then. */
static bool take_signal(sigset_t set, int64_t due_ms)
{
    for (int64_t left_ms; (left_ms = MIN(due_ms - cgw_clock_ms(), INT32_MAX)) > 0;)
        if (sigtimedwait(&set, NULL, &(struct timespec){left_ms / 1000, left_ms % 1000 * 1000000}) > 0)
            return true;
    return false;
}

static void begin_drain(cgw_signals *self)
{
    int64_t drain_ms = self->drain_ms;
    cgw_log(CGW_LOG_INFO, "draining for up to %g s; a second signal stops at once", (double)drain_ms / 1000);
    cgw_stats.draining = true;
    for (unsigned i = 0; i < self->ipc->worker_count; i++)
        cgw_mailbox_post(self->ipc->workers[i], CGW_NEW_MAIN_EVENT(CGW_EVENT_DRAIN));
    self->drain_ends_ms = cgw_clock_ms() + drain_ms;
    pthread_kill(self->main_thread, SIGHUP);
}

/* No worse than a crash: the store and the broker's unsettled messages outlive one. */
static _Noreturn void give_up(void)
{
    cgw_buf stuck = {0};
    bool is_known = cgw_turn_describe_stuck(cgw_clock_ms(), &stuck);
    cgw_log(CGW_LOG_ERROR, "exiting without a clean stop: %s",
            is_known ? cgw_buf_string(&stuck) : "a thread has not ended in time");
    cgw_log_writer_flush();
    _exit(CGW_EXIT_FAILED);
}

static void *run(void *argument)
{
    cgw_signals *self = argument;
    pthread_setname_np(pthread_self(), "cgw-signals");
    int64_t exit_ms = CGW_NEVER;
    while (take_signal(set_of(SIGINT, SIGTERM), exit_ms) && !self->is_over) {
        if (exit_ms == CGW_NEVER) {
            begin_drain(self);
            exit_ms = self->drain_ends_ms + STOP_MS;
        } else {
            self->drain_ends_ms = cgw_clock_ms();
            exit_ms = MIN(exit_ms, self->drain_ends_ms + HURRIED_STOP_MS);
        }
    }
    if (!self->is_over)
        give_up();
    return NULL;
}

void cgw_signals_block(void)
{
    sigset_t taken = set_of(SIGINT, SIGTERM);
    sigaddset(&taken, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &taken, NULL);
    /* A closed socket and a full disk are errors of the call that meets them. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

cgw_signals *cgw_signals_start(cgw_ipc *ipc, int64_t drain_ms, cgw_error *err)
{
    cgw_signals *self = CGW_NEW(cgw_signals);
    *self = (cgw_signals){ipc, pthread_self(), .drain_ms = drain_ms, .drain_ends_ms = CGW_NEVER};
    int cause = pthread_create(&self->thread, NULL, run, self);
    if (!cause)
        return self;
    cgw_fail(err, "cannot start the thread for signals: %s", strerror(cause));
    free(self);
    return NULL;
}

void cgw_signals_set_drain(cgw_signals *signals, int64_t drain_ms)
{
    signals->drain_ms = drain_ms;
}

bool cgw_signals_wait(int wait_ms)
{
    return take_signal(set_of(SIGHUP, SIGHUP), cgw_clock_ms() + wait_ms);
}

int64_t cgw_signals_drain_ends_ms(const cgw_signals *signals)
{
    return signals->drain_ends_ms;
}

void cgw_signals_stop(cgw_signals *signals)
{
    if (!signals)
        return;
    signals->is_over = true;
    pthread_kill(signals->thread, SIGINT);
    pthread_join(signals->thread, NULL);
    free(signals);
}
