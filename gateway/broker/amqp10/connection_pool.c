#include "broker/amqp10/connection_pool.h"

#include <assert.h>

#include "base/clock.h"

struct cgw_connection_pool {
    cgw_broker_driver driver;
    cgw_loop loop;
    cgw_connection_pool_calls *calls;
    cgw_list connections;
    int64_t armed_ms; /* the proactor has only one timer */
};

static cgw_pooled_connection *find(cgw_connection_pool *pool, uint64_t broker)
{
    CGW_LIST_EACH (cgw_pooled_connection, each, &pool->connections, in_pool)
        if (each->connection.broker->id == broker && !each->connection.retiring)
            return each;
    return NULL;
}

static cgw_pooled_connection *get(cgw_broker_driver *driver, uint64_t broker)
{
    cgw_pooled_connection *found = find(CGW_OWNER(driver, cgw_connection_pool, driver), broker);
    assert(found);
    return found;
}

static const cgw_dialect *dialect_of(cgw_broker_driver *driver, uint64_t broker)
{
    return get(driver, broker)->connection.dialect;
}

static cgw_receiver *open_receiver(cgw_broker_driver *driver, uint64_t broker, const cgw_terminus *terminus,
                                   cgw_consumer *consumer)
{
    return cgw_receiver_open(&get(driver, broker)->receivers, terminus, consumer);
}

static void send_outbound(cgw_broker_driver *driver, cgw_outbound_message *outbound)
{
    cgw_sender_send(get(driver, outbound->broker)->sender, outbound);
}

static void changed(cgw_amqp_connection *connection)
{
    cgw_connection_pool_calls *calls = CGW_OWNER(connection, cgw_pooled_connection, connection)->pool->calls;
    if (calls->changed)
        calls->changed(calls, connection->broker->id);
}

cgw_pooled_connection *cgw_connection_pool_connect(cgw_connection_pool *pool, cgw_config *config,
                                                   const cgw_broker *broker, const char *instance)
{
    pool->loop.message_size = (size_t)config->limits.message_size;
    cgw_pooled_connection *self = find(pool, broker->id);
    if (self)
        return self;
    self = CGW_NEW(cgw_pooled_connection);
    cgw_amqp_connection_init(&self->connection, &pool->loop, config, broker, instance);
    self->connection.changed = changed;
    self->pool = pool;
    cgw_receivers_init(&self->receivers, &self->connection);
    self->sender = cgw_sender_new(&self->connection);
    cgw_transformer_check_init(&self->transformer, &self->connection);
    cgw_list_append(&pool->connections, &self->in_pool);
    return self;
}

static bool has_broker(const cgw_config *config, uint64_t id)
{
    for (size_t i = 0; config && i < config->broker_count; i++)
        if (config->brokers[i].id == id)
            return true;
    return false;
}

void cgw_connection_pool_keep_only(cgw_connection_pool *pool, const cgw_config *config)
{
    CGW_LIST_EACH (cgw_pooled_connection, each, &pool->connections, in_pool)
        if (!each->connection.retiring && !has_broker(config, each->connection.broker->id))
            cgw_amqp_connection_retire(&each->connection);
}

static void free_connection(cgw_pooled_connection *self)
{
    cgw_list_remove(&self->in_pool);
    cgw_task_leave(&self->transformer.task);
    cgw_receivers_destroy(&self->receivers);
    cgw_sender_free(self->sender);
    cgw_amqp_connection_destroy(&self->connection);
    free(self);
}

static void prepare_connections(cgw_connection_pool *pool)
{
    CGW_LIST_EACH (cgw_pooled_connection, each, &pool->connections, in_pool) {
        cgw_amqp_connection_prepare(&each->connection);
        if (cgw_amqp_connection_is_over(&each->connection))
            free_connection(each);
    }
}

static void arm(cgw_connection_pool *pool, int64_t deadline_ms)
{
    int64_t own_ms = cgw_timers_next(&pool->loop.timers);
    if (own_ms < deadline_ms)
        deadline_ms = own_ms;
    if (deadline_ms >= pool->armed_ms)
        return;
    pool->armed_ms = deadline_ms;
    int64_t wait_ms = deadline_ms - cgw_clock_ms();
    if (wait_ms > INT32_MAX)
        wait_ms = INT32_MAX;
    pn_proactor_set_timeout(pool->loop.proactor, wait_ms < 0 ? 0 : (pn_millis_t)wait_ms);
}

static cgw_moment read_clocks(void)
{
    return (cgw_moment){cgw_clock_us(), cgw_clock_wall_ms()};
}

static bool handle_batch(cgw_connection_pool *pool, pn_event_batch_t *batch)
{
    pn_connection_t *pn = NULL; /* a batch is about one connection, or about the proactor */
    bool interrupted = false;
    for (pn_event_t *event; (event = pn_event_batch_next(batch));) {
        pn = pn_event_connection(event);
        if (pn && pn_connection_get_context(pn))
            cgw_amqp_connection_handle(pn_connection_get_context(pn), event);
        else if (pn_event_type(event) == PN_PROACTOR_INTERRUPT)
            interrupted = true;
        else if (pn_event_type(event) == PN_PROACTOR_TIMEOUT)
            pool->armed_ms = CGW_NEVER;
    }
    if (pn && pn_connection_get_context(pn))
        cgw_amqp_connection_flush(pn_connection_get_context(pn));
    return interrupted;
}

bool cgw_connection_pool_turn(cgw_connection_pool *pool, int64_t deadline_ms)
{
    prepare_connections(pool);
    arm(pool, deadline_ms);
    pn_event_batch_t *batch = pn_proactor_wait(pool->loop.proactor);
    pool->loop.now = read_clocks();
    if (pool->calls->woke)
        pool->calls->woke(pool->calls, pool->loop.now);
    cgw_timers_run(&pool->loop.timers, cgw_loop_now_ms(&pool->loop));
    bool interrupted = handle_batch(pool, batch);
    pn_proactor_done(pool->loop.proactor, batch);
    prepare_connections(pool);
    return interrupted;
}

void cgw_connection_pool_interrupt(void *pool)
{
    pn_proactor_interrupt(((cgw_connection_pool *)pool)->loop.proactor);
}

cgw_broker_driver *cgw_connection_pool_driver(cgw_connection_pool *pool)
{
    return &pool->driver;
}

cgw_moment cgw_connection_pool_now(const cgw_connection_pool *pool)
{
    return pool->loop.now;
}

cgw_connection_pool *cgw_connection_pool_new(cgw_connection_pool_calls *calls, cgw_error *err)
{
    pn_proactor_t *proactor = pn_proactor();
    if (!proactor) {
        cgw_fail(err, "cannot start the event loop for brokers; raise the limit on open files");
        return NULL;
    }
    cgw_connection_pool *pool = CGW_NEW(cgw_connection_pool);
    pool->driver =
        (cgw_broker_driver){dialect_of,          open_receiver, cgw_receiver_close, cgw_receiver_offer_credit,
                            cgw_receiver_settle, send_outbound, cgw_sender_recall,  cgw_receiver_sync};
    pool->loop = (cgw_loop){
        .proactor = proactor, .now = read_clocks(), .quiet = calls->quiet, .message = pn_message()};
    pool->calls = calls;
    pool->armed_ms = CGW_NEVER;
    cgw_list_init(&pool->connections);
    return pool;
}

void cgw_connection_pool_free(cgw_connection_pool *pool)
{
    static cgw_connection_pool_calls no_calls;
    pool->calls = &no_calls;
    cgw_connection_pool_keep_only(pool, NULL);
    cgw_connection_pool_interrupt(pool); /* with no connection open, nothing else would end the first turn */
    while (!cgw_list_is_empty(&pool->connections))
        cgw_connection_pool_turn(pool, CGW_NEVER);
    cgw_loop *loop = &pool->loop;
    pn_proactor_free(loop->proactor);
    pn_message_free(loop->message);
    free(loop->encoded.start);
    cgw_buf_free(&loop->received);
    cgw_decoder_free(&loop->decoder);
    cgw_timers_free(&loop->timers);
    free(pool);
}
