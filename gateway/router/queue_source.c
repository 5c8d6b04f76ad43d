#include "router/queue_source.h"

#include "base/hash.h"
#include "router/confirmations.h"
#include "router/inbound.h"

/* How long a message may wait here for a client, before other gateways get their chance. */
enum { HOLD_MS = 1000, HOLD_DOUBLINGS_MAX = 20 };

#define WENT_BACK ((cgw_status){404, "The message has gone back to the broker"})

typedef struct {
    cgw_list link;         /* among the waiting, or in its client's hands */
    cgw_delivery_tag *tag; /* NULL once the broker has been told, or has taken it back with the link */
    uint64_t delivery;     /* 0 while it waits for a client */
    cgw_attempt_count attempts;
    uint32_t returns;    /* as it came; 0 once a client here has tried it */
    int64_t deadline_ms; /* of its wait for a client */
    cgw_draft draft;     /* each client gets a message of its own, with its channel and its delivery number */
    char bytes[];
} job;

typedef struct {
    cgw_subscriber subscriber;
    cgw_list in_turn; /* linked while it has room */
    cgw_list jobs;
    int64_t held, room;
    cgw_terms terms;
    bool paused;
} client;

typedef struct {
    cgw_source source;
    cgw_list waiting; /* jobs */
    cgw_map by_tag;   /* every job that has one */
    cgw_list turns;   /* clients with room, the next one first */
    int64_t waiting_count;
    int64_t room;    /* of all clients */
    int64_t present; /* clients that are not paused */
    cgw_confirmations confirmations;
    cgw_timer hold_timer;
} queue;

static cgw_text copy_text(char **space, cgw_text text)
{
    if (!text.at)
        return text;
    cgw_text copy = {memcpy(*space, text.at, text.len), text.len};
    *space += text.len;
    return copy;
}

static cgw_attempt_count attempts_of(const queue *self, const cgw_inbound_message *inbound)
{
    uint64_t parts[] = {self->source.owner->route->broker->id, cgw_hash(cgw_buf_text(&self->source.key)),
                        cgw_hash(inbound->id), cgw_hash(inbound->body)};
    uint64_t digest = cgw_hash(CGW_KEY(parts));
    cgw_broker_driver *driver = self->source.router->driver;
    const cgw_dialect *dialect = driver->dialect(driver, self->source.owner->route->broker->id);
    if (dialect && dialect->first_acquirer && !inbound->redelivered) /* new, however like another it looks */
        return (cgw_attempt_count){digest};
    return cgw_attempts_take(&self->source.router->attempts, digest, inbound->delivery_count);
}

static job *new_job(queue *self, const cgw_draft *draft, const cgw_inbound_message *inbound)
{
    job *item = cgw_alloc(sizeof *item + draft->data.len + draft->headers.len + draft->broker_id.len +
                          draft->original.len);
    char *space = item->bytes;
    item->tag = inbound->tag;
    cgw_map_put(&self->by_tag, CGW_KEY(item->tag), item);
    item->attempts = attempts_of(self, inbound);
    item->returns = inbound->returns;
    item->draft = *draft;
    item->draft.recipient = NULL;
    item->draft.data = copy_text(&space, draft->data);
    item->draft.headers = copy_text(&space, draft->headers);
    item->draft.broker_id = copy_text(&space, draft->broker_id);
    item->draft.original = copy_text(&space, draft->original);
    return item;
}

/* Returns the job's receipt, which it then has no longer, or NULL. */
static cgw_delivery_tag *take_tag(queue *self, job *item)
{
    cgw_delivery_tag *tag = item->tag;
    cgw_map_remove(&self->by_tag, CGW_KEY(tag));
    item->tag = NULL;
    return tag;
}

/* The same for a message that is going back to the broker, and so may come again. */
static cgw_delivery_tag *let_go(queue *self, job *item)
{
    if (item->tag)
        cgw_attempts_remember(&self->source.router->attempts, &item->attempts);
    return take_tag(self, item);
}

static void finish(queue *self, job *item, cgw_settlement how)
{
    bool returns = how == CGW_SETTLE_RELEASE || how == CGW_SETTLE_FAIL;
    cgw_source_settle(&self->source, returns ? let_go(self, item) : take_tag(self, item), how);
    free(item);
}

/* Counts and logs a job that has had its last attempt, which the caller then rejects. */
static bool is_spent(queue *self, const job *item)
{
    cgw_route_state *state = self->source.owner;
    if (!item->tag || !state->route->max_attempts || item->attempts.used < state->route->max_attempts)
        return false;
    cgw_log(CGW_LOG_WARN, "route %s: rejected a message after %u attempts; \"max_attempts\" is %lld",
            state->route->channel, item->attempts.used, (long long)state->route->max_attempts);
    cgw_count(&state->stats->dropped[CGW_DROP_MAX_ATTEMPTS], 1);
    return true;
}

/* A quorum queue counts every return against its delivery limit. So a message that it has counted before, and
 * that no client here has tried, is kept twice as long for each count. */
static int64_t hold_ms(const job *item)
{
    return (int64_t)HOLD_MS << (item->returns < HOLD_DOUBLINGS_MAX ? item->returns : HOLD_DOUBLINGS_MAX);
}

static void set_deadline(queue *self, job *item, int64_t delay_ms)
{
    item->deadline_ms = cgw_router_now_ms(self->source.router) + delay_ms;
    cgw_router_after(self->source.router, &self->hold_timer, delay_ms);
}

static void update_room(queue *self, client *one)
{
    int64_t most = self->source.owner->route->prefetch;
    int64_t room =
        (one->terms.prefetch && one->terms.prefetch < most ? one->terms.prefetch : most) - one->held;
    if (one->paused || room < 0)
        room = 0;
    self->room += room - one->room;
    one->room = room;
    if (!room)
        cgw_list_remove(&one->in_turn);
    else if (!cgw_list_is_linked(&one->in_turn))
        cgw_list_append(&self->turns, &one->in_turn);
}

/* `before` is a waiting job's link, or the list itself for the last place. */
static void start_waiting(queue *self, job *item, cgw_list *before)
{
    item->delivery = 0;
    set_deadline(self, item, hold_ms(item));
    cgw_list_append(before, &item->link);
    self->waiting_count++;
}

static void stop_waiting(queue *self, job *item)
{
    cgw_list_remove(&item->link);
    self->waiting_count--;
}

static void hand_over(queue *self, client *one, job *item)
{
    cgw_router *router = self->source.router;
    const cgw_route *route = self->source.owner->route;
    item->delivery = ++router->last_delivery;
    item->draft.channel = one->subscriber.channel;
    item->draft.attempt = ++item->attempts.used;
    item->draft.delivery = route->manual_confirm || one->terms.settles ? item->delivery : 0;
    cgw_message *message = cgw_message_new(&item->draft);
    cgw_ipc_deliver(router->ipc, (unsigned)one->subscriber.key.worker, one->subscriber.key.id, message,
                    item->delivery);
    cgw_message_unref(message);
    cgw_list_append(&one->jobs, &item->link);
    one->held++;
    cgw_list_remove(&one->in_turn);
    update_room(self, one);
}

static uint64_t digest_of(const client *one)
{
    return cgw_hash(CGW_KEY(one->subscriber.key));
}

/* Whoever released a message gets it again only if nobody else is there. */
static client *next_client(queue *self, const job *item)
{
    CGW_LIST_EACH (client, one, &self->turns, in_turn)
        if (!item->attempts.failed_by || self->present == 1 || item->attempts.failed_by != digest_of(one))
            return one;
    return NULL;
}

static void dispatch(queue *self)
{
    cgw_router *router = self->source.router;
    CGW_LIST_EACH (job, item, &self->waiting, link) {
        if (cgw_list_is_empty(&self->turns))
            break;
        client *one = next_client(self, item);
        if (!one)
            continue;
        stop_waiting(self, item);
        if (item->draft.expires_ms && item->draft.expires_ms <= router->now.wall_ms) {
            cgw_inbound_pass_over(&self->source, take_tag(self, item), CGW_DROP_EXPIRED);
            free(item);
        } else {
            hand_over(self, one, item);
        }
    }
    cgw_source_offer_credit(&self->source);
}

static void give_back(cgw_timer *timer)
{
    queue *self = CGW_OWNER(timer, queue, hold_timer);
    cgw_router *router = self->source.router;
    CGW_LIST_EACH (job, item, &self->waiting, link) {
        int64_t left_ms = item->deadline_ms - cgw_router_now_ms(router);
        if (left_ms > 0) {
            cgw_router_after(router, timer, left_ms);
        } else if (item->attempts
                       .failed_by) { /* the others are busy, so the same client may have it after all */
            item->attempts.failed_by = 0;
            set_deadline(self, item, HOLD_MS);
        } else {
            stop_waiting(self, item);
            finish(self, item, CGW_SETTLE_RELEASE);
        }
    }
    dispatch(self);
    cgw_source_close_if_unused(&self->source);
}

static void receive(cgw_consumer *consumer, cgw_inbound_message *inbound)
{
    queue *self = (queue *)consumer;
    cgw_count(&self->source.owner->stats->received, 1);
    cgw_draft draft;
    if (!cgw_inbound_decode(&self->source, inbound) || !cgw_inbound_draft(&self->source, inbound, &draft))
        return;
    start_waiting(self, new_job(self, &draft, inbound), &self->waiting);
    dispatch(self);
}

static int room(cgw_consumer *consumer)
{
    queue *self = (queue *)consumer;
    if (cgw_router_is_congested(self->source.router)) {
        cgw_source_await_room(&self->source);
        return 0;
    }
    int64_t spare = self->room - self->waiting_count;
    return spare < CGW_CREDIT_WINDOW ? (int)spare : CGW_CREDIT_WINDOW;
}

static job *find_job(client *one, uint64_t delivery)
{
    CGW_LIST_EACH (job, item, &one->jobs, link)
        if (item->delivery == delivery)
            return item;
    return NULL;
}

void cgw_queue_source_settle(cgw_router *router, cgw_subscriber *subscriber,
                             const cgw_router_request *request)
{
    client *one = (client *)subscriber;
    job *item = one ? find_job(one, request->settle.delivery) : NULL;
    if (!item) {
        cgw_settle_answer(router, request, WENT_BACK);
        return;
    }
    queue *self = (queue *)subscriber->source;
    cgw_settlement how = request->settle.how;
    if (request->settle.unconfirmed) {
        cgw_source_settle(&self->source, take_tag(self, item), how);
        return;
    }
    cgw_list_remove(&item->link);
    one->held--;
    update_room(self, one);
    if (how == CGW_SETTLE_FAIL) { /* it comes again, whether or not the broker reads this */
        item->attempts.failed_by = digest_of(one);
        finish(self, item, is_spent(self, item) ? CGW_SETTLE_REJECT : how);
        cgw_settle_answer(router, request, (cgw_status){0});
    } else if (!item->tag) {
        free(item);
        cgw_settle_answer(router, request, WENT_BACK);
    } else if (how == CGW_SETTLE_RELEASE) {
        item->attempts.used--;
        start_waiting(self, item, self->waiting.next);
    } else {
        finish(self, item, how);
        cgw_confirmations_add(&self->confirmations, request);
    }
    dispatch(self);
}

static void synced(cgw_consumer *consumer, uint64_t mark)
{
    cgw_confirmations_pass(&((queue *)consumer)->confirmations, mark);
}

/* A job in a client's hands counts against its prefetch until that client settles it. */
static void recalled(cgw_consumer *consumer, cgw_delivery_tag *tag)
{
    queue *self = (queue *)consumer;
    job *item = cgw_map_get(&self->by_tag, CGW_KEY(tag));
    if (!item)
        return;
    cgw_log(CGW_LOG_WARN,
            "route %s: the broker took back a message that was not settled in time; raise its consumer "
            "time-out, or lower \"prefetch\"",
            self->source.owner->route->channel);
    cgw_source_settle(&self->source, let_go(self, item), CGW_SETTLE_RELEASE);
    if (!item->delivery) {
        stop_waiting(self, item);
        free(item);
    }
}

static void set_paused(queue *self, client *one, bool paused)
{
    self->present += (int)one->paused - (int)paused;
    one->paused = paused;
    update_room(self, one);
}

void cgw_queue_source_pause(cgw_subscriber *subscriber, bool paused, cgw_terms terms)
{
    ((client *)subscriber)->terms = terms;
    subscriber->has_read |= !paused;
    set_paused((queue *)subscriber->source, (client *)subscriber, paused);
    dispatch((queue *)subscriber->source);
}

void cgw_queue_source_reconfigure(cgw_source *source)
{
    CGW_LIST_EACH (cgw_subscriber, subscriber, &source->subscribers, in_source)
        update_room((queue *)source, (client *)subscriber);
    dispatch((queue *)source);
}

static void joined(cgw_subscriber *subscriber)
{
    client *one = (client *)subscriber;
    cgw_list_init(&one->jobs);
    one->paused = true;
}

/* Its jobs are older than those that wait, so they go first. */
static void leaving(cgw_subscriber *subscriber, uint64_t sent_through)
{
    queue *self = (queue *)subscriber->source;
    client *one = (client *)subscriber;
    set_paused(self, one, true);
    cgw_list *first = self->waiting.next;
    CGW_LIST_EACH (job, item, &one->jobs, link) {
        bool tried = item->delivery <= sent_through;
        if (tried)
            item->returns = 0;
        item->attempts.used -= !tried;
        if (!item->tag)
            free(item);
        else if (tried && is_spent(self, item))
            finish(self, item, CGW_SETTLE_REJECT);
        else
            start_waiting(self, item, first);
    }
    dispatch(self);
}

static bool lingers(const cgw_source *source)
{
    const queue *self = (const queue *)source;
    CGW_LIST_EACH (job, item, &self->waiting, link)
        if (hold_ms(item) > HOLD_MS)
            return true;
    return !cgw_list_is_empty(&self->confirmations.waiting);
}

/* The broker has all that was unsettled again. What clients hold still counts against their prefetch. */
static void lose_link(queue *self)
{
    cgw_confirmations_fail(&self->confirmations);
    CGW_LIST_EACH (cgw_subscriber, subscriber, &self->source.subscribers, in_source)
        CGW_LIST_EACH (job, item, &((client *)subscriber)->jobs, link)
            let_go(self, item);
    CGW_LIST_EACH (job, item, &self->waiting, link) {
        stop_waiting(self, item);
        let_go(self, item);
        free(item);
    }
}

static void up(cgw_consumer *consumer, const cgw_attachment *attachment)
{
    (void)attachment;
    cgw_source_set_up((cgw_source *)consumer, false);
}

static void down(cgw_consumer *consumer, const cgw_fault *fault)
{
    queue *self = (queue *)consumer;
    lose_link(self);
    cgw_source_set_down(&self->source, fault);
    cgw_source_close_if_unused(&self->source);
}

static void closing(cgw_source *source)
{
    queue *self = (queue *)source;
    cgw_timer_cancel(&self->source.router->timers, &self->hold_timer);
    lose_link(self);
    CGW_LIST_EACH (cgw_subscriber, subscriber, &source->subscribers, in_source)
        CGW_LIST_EACH (job, item, &((client *)subscriber)->jobs, link)
            free(item);
    cgw_map_free(&self->by_tag);
}

cgw_source *cgw_queue_source_open(cgw_route_state *state, const cgw_terminus *terminus)
{
    static const cgw_source_kind kind = {{up, down, room, receive, .recalled = recalled, .synced = synced},
                                         sizeof(client),
                                         .joined = joined,
                                         .leaving = leaving,
                                         .lingers = lingers,
                                         .has_room = cgw_source_offer_credit,
                                         .closing = closing};
    queue *self = cgw_source_new(sizeof *self, &kind, state);
    cgw_list_init(&self->waiting);
    cgw_confirmations_init(&self->confirmations, &self->source);
    cgw_list_init(&self->turns);
    self->hold_timer.fire = give_back;
    cgw_source_open_receiver(&self->source, terminus);
    return &self->source;
}
