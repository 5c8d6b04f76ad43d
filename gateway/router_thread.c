#include "router_thread.h"

#include <pthread.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/turn.h"
#include "broker/amqp10/connection_pool.h"
#include "ipc/main_threads.h"
#include "router/router.h"
#include "router/terminus.h"

enum { LAST_EVENTS_MS = 1000 };

struct cgw_router_thread {
    cgw_connection_pool_calls calls;
    cgw_ipc *ipc;
    cgw_store *store;
    cgw_connection_pool *pool;
    cgw_router *router;
    pthread_t thread;
};

static void woke(cgw_connection_pool_calls *calls, cgw_moment now)
{
    cgw_turn_begin("router", cgw_clock_ms());
    cgw_router_advance(CGW_OWNER(calls, cgw_router_thread, calls)->router, now);
}

static void changed(cgw_connection_pool_calls *calls, uint64_t broker)
{
    cgw_router_broker_changed(CGW_OWNER(calls, cgw_router_thread, calls)->router, broker);
}

/* Without a store nothing is durable, so gateways that share a file need not differ in `instance`. */
static void configure(cgw_router_thread *self, cgw_config *config)
{
    const char *instance = self->store ? cgw_instance_name(config, self->store) : NULL;
    for (size_t i = 0; i < config->broker_count; i++)
        cgw_connection_pool_connect(self->pool, config, &config->brokers[i], instance);
    cgw_router_configure(self->router, config);
    cgw_connection_pool_keep_only(self->pool, config);
}

/* False once it has read STOP. */
static bool read_events(cgw_router_thread *self)
{
    bool running = true;
    CGW_MAILBOX_EACH (event, self->ipc->router) {
        if (event->type != CGW_MAIN_EVENT) {
            cgw_router_read(self->router, event);
            continue;
        }
        const cgw_main_event *from_main = (cgw_main_event *)event;
        if (from_main->kind == CGW_EVENT_CONFIG)
            configure(self, from_main->config);
        running = running && from_main->kind != CGW_EVENT_STOP;
        cgw_event_free(event);
    }
    return running;
}

/* They tell of the sessions that ended with the gateway. */
static void send_last_events(cgw_router_thread *self)
{
    for (int64_t due_ms = cgw_clock_ms() + LAST_EVENTS_MS;
         cgw_router_flush_events(self->router) && cgw_clock_ms() < due_ms;)
        cgw_connection_pool_turn(self->pool, due_ms);
}

static void wind_up(cgw_router_thread *self)
{
    cgw_mailbox_on_wake(self->ipc->router, NULL, NULL);
    cgw_router_free(self->router);
    cgw_connection_pool_free(self->pool);
}

static void *run(void *argument)
{
    cgw_router_thread *self = argument;
    pthread_setname_np(pthread_self(), "cgw-amqp");
    cgw_turn_begin("router", cgw_clock_ms());
    for (bool running = true; running;) {
        /* proton also reads and writes while it waits, so the wait has a limit. */
        int64_t now_ms = cgw_clock_ms(), due_ms = cgw_router_deadline(self->router);
        cgw_turn_end(now_ms, CGW_TURN_WAIT_MS);
        if (cgw_connection_pool_turn(self->pool, MIN(due_ms, now_ms + CGW_TURN_WAIT_MS)))
            running = read_events(self);
    }
    send_last_events(self);
    wind_up(self);
    cgw_turn_end(cgw_clock_ms(), CGW_TURN_NO_LIMIT);
    return NULL;
}

cgw_router_thread *cgw_router_thread_start(cgw_config *config, cgw_ipc *ipc, cgw_store *store, cgw_error *err)
{
    cgw_router_thread *self = CGW_NEW(cgw_router_thread);
    *self = (cgw_router_thread){.calls = {woke, changed}, .ipc = ipc, .store = store};
    self->pool = cgw_connection_pool_new(&self->calls, err);
    if (!self->pool) {
        free(self);
        return NULL;
    }
    self->router = cgw_router_new(ipc, store, cgw_connection_pool_driver(self->pool),
                                  cgw_connection_pool_now(self->pool));
    configure(self, config);
    cgw_mailbox_on_wake(ipc->router, cgw_connection_pool_interrupt, self->pool);
    int status = pthread_create(&self->thread, NULL, run, self);
    if (status == 0)
        return self;
    cgw_fail(err, "cannot start the thread for brokers: %s", strerror(status));
    wind_up(self);
    free(self);
    return NULL;
}

void cgw_router_thread_stop(cgw_router_thread *router_thread)
{
    if (!router_thread)
        return;
    cgw_mailbox_post(router_thread->ipc->router, CGW_NEW_MAIN_EVENT(CGW_EVENT_STOP));
    pthread_join(router_thread->thread, NULL);
    free(router_thread);
}
