#include "router/queue.h"

#include "router/intake.h"

/* How long a message may wait here for a taker, before other gateways get their chance. */
enum { HOARD_MS = 1000 };

typedef struct {
    cgw_list link;        /* among the waiting, or in its taker's hands */
    cgw_receipt *receipt; /* NULL once the broker has been told, or has taken it back with the link */
    uint64_t delivery;
    cgw_feeder_key released_by;
    int64_t waiting_since_ms;
    cgw_draft draft; /* each taker gets a message of its own, with its channel and its delivery number */
    char bytes[];
} job;

typedef struct {
    cgw_feeder feeder;
    cgw_list in_turn; /* linked while it has room */
    cgw_list jobs;
    int64_t held, room;
    bool paused;
} taker;

typedef struct {
    cgw_tap tap;
    cgw_list waiting; /* jobs */
    cgw_list turns;   /* takers with room, the next one first */
    int64_t waiting_count;
    int64_t room;    /* of all takers */
    int64_t present; /* takers that are not paused */
    cgw_timer hoard_timer, room_timer;
} queue;

static cgw_router *router_of(const queue *self)
{
    return self->tap.lane->router;
}

static cgw_text copy_text(char **space, cgw_text text)
{
    if (!text.at)
        return text;
    cgw_text copy = {memcpy(*space, text.at, text.len), text.len};
    *space += text.len;
    return copy;
}

static job *new_job(const cgw_draft *draft, cgw_receipt *receipt)
{
    job *item = cgw_alloc(sizeof *item + draft->data.len + draft->headers.len + draft->broker_id.len);
    char *space = item->bytes;
    item->receipt = receipt;
    item->draft = *draft;
    item->draft.recipient = NULL;
    item->draft.data = copy_text(&space, draft->data);
    item->draft.headers = copy_text(&space, draft->headers);
    item->draft.broker_id = copy_text(&space, draft->broker_id);
    return item;
}

static void finish(queue *self, job *item, cgw_settlement how)
{
    cgw_tap_settle(&self->tap, item->receipt, how);
    free(item);
}

static void update_room(queue *self, taker *one)
{
    int64_t room = self->tap.lane->route->prefetch - one->held;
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
    item->waiting_since_ms = cgw_router_now_ms(router_of(self));
    cgw_list_append(before, &item->link);
    self->waiting_count++;
}

static void stop_waiting(queue *self, job *item)
{
    cgw_list_remove(&item->link);
    self->waiting_count--;
}

static void hand_over(queue *self, taker *one, job *item)
{
    cgw_router *router = router_of(self);
    const cgw_route *route = self->tap.lane->route;
    item->delivery = ++router->last_delivery;
    item->draft.channel = one->feeder.channel;
    item->draft.delivery = route->manual_confirm ? item->delivery : 0;
    cgw_message *message = cgw_message_new(&item->draft);
    cgw_post_deliver(router->post, (unsigned)one->feeder.key.worker, one->feeder.key.id, message,
                     item->delivery);
    cgw_message_release(message);
    if (route->persistence == CGW_PERSIST_NONE) {
        cgw_tap_settle(&self->tap, item->receipt, CGW_SETTLE_ACCEPT);
        item->receipt = NULL;
    }
    cgw_list_append(&one->jobs, &item->link);
    one->held++;
    cgw_list_remove(&one->in_turn);
    update_room(self, one);
}

static taker *next_taker(queue *self, const job *item)
{
    CGW_LIST_EACH (link, &self->turns) {
        taker *one = CGW_OWNER(link, taker, in_turn);
        if (!cgw_text_equals(CGW_KEY(one->feeder.key), CGW_KEY(item->released_by)))
            return one;
    }
    return NULL;
}

static void dispatch(queue *self)
{
    cgw_router *router = router_of(self);
    CGW_LIST_EACH (link, &self->waiting) {
        if (cgw_list_is_empty(&self->turns))
            break;
        job *item = CGW_OWNER(link, job, link);
        taker *one = next_taker(self, item);
        if (!one)
            continue;
        stop_waiting(self, item);
        if (item->draft.expires_ms && item->draft.expires_ms <= router->now.wall_ms) {
            cgw_intake_pass_over(&self->tap, item->receipt, CGW_DROP_EXPIRED);
            free(item);
        } else {
            hand_over(self, one, item);
        }
    }
    if (self->waiting_count)
        cgw_router_after(router, &self->hoard_timer, HOARD_MS);
    cgw_tap_nudge(&self->tap);
}

static void give_back(cgw_timer *timer)
{
    queue *self = CGW_OWNER(timer, queue, hoard_timer);
    cgw_router *router = router_of(self);
    CGW_LIST_EACH (link, &self->waiting) {
        job *item = CGW_OWNER(link, job, link);
        int64_t left_ms = item->waiting_since_ms + HOARD_MS - cgw_router_now_ms(router);
        if (left_ms > 0) {
            cgw_router_after(router, timer, left_ms);
        } else {
            stop_waiting(self, item);
            finish(self, item, CGW_SETTLE_RELEASE);
        }
    }
    cgw_tap_nudge(&self->tap);
}

static void receive(cgw_consumer *consumer, cgw_arrival *arrival)
{
    queue *self = (queue *)consumer;
    cgw_count(&self->tap.lane->stats->received, 1);
    cgw_draft draft;
    if (!cgw_intake_decode(&self->tap, arrival) || !cgw_intake_draft(&self->tap, arrival, &draft))
        return;
    start_waiting(self, new_job(&draft, arrival->receipt), &self->waiting);
    dispatch(self);
}

static int room(cgw_consumer *consumer)
{
    queue *self = (queue *)consumer;
    if (cgw_router_is_congested(router_of(self))) {
        cgw_router_after(router_of(self), &self->room_timer, CGW_ROOM_POLL_MS);
        return 0;
    }
    int64_t spare = self->room - self->waiting_count;
    return spare < CGW_CREDIT_WINDOW ? (int)spare : CGW_CREDIT_WINDOW;
}

static void poll_room(cgw_timer *timer)
{
    cgw_tap_nudge(&CGW_OWNER(timer, queue, room_timer)->tap);
}

static job *find_job(taker *one, uint64_t delivery)
{
    CGW_LIST_EACH (link, &one->jobs)
        if (CGW_OWNER(link, job, link)->delivery == delivery)
            return CGW_OWNER(link, job, link);
    return NULL;
}

void cgw_queue_settle(cgw_feeder *feeder, uint64_t delivery, cgw_settlement how)
{
    queue *self = (queue *)feeder->tap;
    taker *one = (taker *)feeder;
    job *item = find_job(one, delivery);
    if (!item)
        return;
    cgw_list_remove(&item->link);
    one->held--;
    update_room(self, one);
    int64_t others = self->present - (one->paused ? 0 : 1);
    if (how == CGW_SETTLE_RELEASE && item->receipt && others > 0) {
        item->released_by = feeder->key;
        start_waiting(self, item, self->waiting.next);
    } else {
        finish(self, item, how);
    }
    dispatch(self);
}

static void set_paused(queue *self, taker *one, bool paused)
{
    self->present += (int)one->paused - (int)paused;
    one->paused = paused;
    update_room(self, one);
}

void cgw_queue_pause(cgw_feeder *feeder, bool paused)
{
    set_paused((queue *)feeder->tap, (taker *)feeder, paused);
    dispatch((queue *)feeder->tap);
}

void cgw_queue_reconfigure(cgw_tap *tap)
{
    CGW_LIST_EACH (link, &tap->feeders)
        update_room((queue *)tap, (taker *)CGW_OWNER(link, cgw_feeder, in_tap));
    dispatch((queue *)tap);
}

static void joined(cgw_feeder *feeder)
{
    taker *one = (taker *)feeder;
    cgw_list_init(&one->jobs);
    one->paused = true;
    cgw_queue_pause(feeder, false);
}

/* Its jobs are older than those that wait, so they go first. */
static void leaving(cgw_feeder *feeder)
{
    queue *self = (queue *)feeder->tap;
    taker *one = (taker *)feeder;
    set_paused(self, one, true);
    cgw_list *first = self->waiting.next;
    CGW_LIST_EACH (link, &one->jobs) {
        job *item = CGW_OWNER(link, job, link);
        if (item->receipt)
            start_waiting(self, item, first);
        else
            free(item);
    }
    dispatch(self);
}

static void free_jobs(cgw_list *jobs)
{
    CGW_LIST_EACH (link, jobs)
        free(CGW_OWNER(link, job, link));
    cgw_list_init(jobs);
}

static void up(cgw_consumer *consumer, const cgw_attachment *attachment)
{
    (void)attachment;
    cgw_tap_set_up((cgw_tap *)consumer, false);
}

/* The broker has all that was unsettled again. What takers hold still counts against their prefetch. */
static void down(cgw_consumer *consumer, const cgw_fault *fault)
{
    queue *self = (queue *)consumer;
    free_jobs(&self->waiting);
    self->waiting_count = 0;
    CGW_LIST_EACH (in_tap, &self->tap.feeders) {
        taker *one = (taker *)CGW_OWNER(in_tap, cgw_feeder, in_tap);
        CGW_LIST_EACH (link, &one->jobs)
            CGW_OWNER(link, job, link)->receipt = NULL;
    }
    cgw_tap_set_down(&self->tap, fault);
}

static void closing(cgw_tap *tap)
{
    queue *self = (queue *)tap;
    cgw_timer_cancel(&router_of(self)->timers, &self->hoard_timer);
    cgw_timer_cancel(&router_of(self)->timers, &self->room_timer);
    free_jobs(&self->waiting);
    CGW_LIST_EACH (link, &tap->feeders)
        free_jobs(&((taker *)CGW_OWNER(link, cgw_feeder, in_tap))->jobs);
}

cgw_tap *cgw_queue_open(cgw_lane *lane, const cgw_terminus *terminus)
{
    static const cgw_tap_kind kind = {
        {up, down, room, receive}, sizeof(taker), .joined = joined, .leaving = leaving, .closing = closing};
    queue *self = CGW_NEW(queue);
    cgw_tap_init(&self->tap, &kind, lane);
    cgw_list_init(&self->waiting);
    cgw_list_init(&self->turns);
    self->hoard_timer.fire = give_back;
    self->room_timer.fire = poll_room;
    cgw_tap_open_inlet(&self->tap, terminus);
    return &self->tap;
}
