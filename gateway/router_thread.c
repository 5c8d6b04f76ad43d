#include "router_thread.h"

#include <pthread.h>

#include "broker/amqp10/connection_pool.h"
#include "router/router.h"
#include "router/terminus.h"

struct cgw_bridge {
    cgw_switchboard_calls calls;
    cgw_post *post;
    cgw_store *store;
    cgw_switchboard *board;
    cgw_router *router;
    pthread_t thread;
};

static void woke(cgw_switchboard_calls *calls, cgw_moment now)
{
    cgw_router_advance(CGW_OWNER(calls, cgw_bridge, calls)->router, now);
}

static void changed(cgw_switchboard_calls *calls, uint64_t broker)
{
    cgw_router_broker_changed(CGW_OWNER(calls, cgw_bridge, calls)->router, broker);
}

/* Without a store nothing is durable, so gateways that share a file need not differ in `instance`. */
static void configure(cgw_bridge *self, cgw_config *config)
{
    const char *instance = self->store ? cgw_source_instance(config, self->store) : NULL;
    for (size_t i = 0; i < config->broker_count; i++)
        cgw_switchboard_connect(self->board, config, &config->brokers[i], instance);
    cgw_router_configure(self->router, config);
    cgw_switchboard_keep_only(self->board, config);
}

/* False once it has read STOP. */
static bool read_letters(cgw_bridge *self)
{
    bool running = true;
    for (cgw_letter *letter = cgw_mailbox_take_all(self->post->router), *next; letter; letter = next) {
        next = letter->next;
        if (letter->kind == CGW_LETTER_CONFIG)
            configure(self, letter->config);
        running = running && letter->kind != CGW_LETTER_STOP;
        cgw_router_read(self->router, letter);
    }
    return running;
}

static void wind_up(cgw_bridge *self)
{
    cgw_mailbox_on_wake(self->post->router, NULL, NULL);
    cgw_router_free(self->router);
    cgw_switchboard_free(self->board);
}

static void *run(void *argument)
{
    cgw_bridge *self = argument;
    pthread_setname_np(pthread_self(), "cgw-amqp");
    while (!cgw_switchboard_turn(self->board, cgw_router_deadline(self->router)) || read_letters(self))
        continue;
    wind_up(self);
    return NULL;
}

cgw_bridge *cgw_bridge_start(cgw_config *config, cgw_post *post, cgw_store *store, cgw_error *err)
{
    cgw_bridge *self = CGW_NEW(cgw_bridge);
    *self = (cgw_bridge){.calls = {woke, changed}, .post = post, .store = store};
    self->board = cgw_switchboard_new(&self->calls, err);
    if (!self->board) {
        free(self);
        return NULL;
    }
    self->router =
        cgw_router_new(post, store, cgw_switchboard_wire(self->board), cgw_switchboard_now(self->board));
    configure(self, config);
    cgw_mailbox_on_wake(post->router, cgw_switchboard_interrupt, self->board);
    int status = pthread_create(&self->thread, NULL, run, self);
    if (status == 0)
        return self;
    cgw_fail(err, "cannot start the thread for brokers: %s", strerror(status));
    wind_up(self);
    free(self);
    return NULL;
}

void cgw_bridge_stop(cgw_bridge *bridge)
{
    if (!bridge)
        return;
    cgw_mailbox_post(bridge->post->router, cgw_letter_new(CGW_LETTER_STOP, 0));
    pthread_join(bridge->thread, NULL);
    free(bridge);
}
