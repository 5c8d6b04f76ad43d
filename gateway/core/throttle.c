#include "core/throttle.h"

#include "core/outbox.h"

/* A channel that has had its message in this interval, or has one waiting. */
typedef struct {
    cgw_list link;
    cgw_message_handle *newest; /* NULL if none waits */
    char channel[];
} slot;

typedef struct {
    const cgw_session *session;
    uint64_t feed, tag;
} throttle_key;

typedef struct {
    cgw_list link;
    cgw_session *session;
    throttle_key key;
    int64_t interval_ms;
    cgw_timer timer;
    cgw_map slots;
    cgw_list served, waiting; /* the latter in order of arrival */
} cgw_throttle;

/* A pattern can take any number of channels, so slots count against limits.total_queued. They do so in steps,
 * as all workers write that count. `sign` is 1 or -1. */
static void count_slot(cgw_session *session, size_t name_len, int64_t sign)
{
    enum { OVERHEAD = 48, STEP = 4 << 10 }; /* the allocator's and the map's */
    int64_t before = session->throttled_bytes / STEP;
    session->throttled_bytes += sign * (int64_t)(sizeof(slot) + name_len + OVERHEAD);
    int64_t steps = session->throttled_bytes / STEP - before;
    if (steps)
        cgw_count_queued(session->manager, steps * STEP);
}

static void free_slots(cgw_throttle *throttle, cgw_list *slots)
{
    for (cgw_list *link; (link = cgw_list_shift(slots));) {
        slot *freed = CGW_OWNER(link, slot, link);
        cgw_text channel = cgw_text_of(freed->channel);
        cgw_map_remove(&throttle->slots, channel);
        count_slot(throttle->session, channel.len, -1);
        if (freed->newest) {
            cgw_outbox_count_unsent(freed->newest);
            cgw_message_handle_unref(freed->newest);
        }
        free(freed);
    }
}

static void free_throttle(cgw_throttle *throttle)
{
    cgw_list_remove(&throttle->link);
    cgw_map_remove(&throttle->session->manager->throttles, CGW_KEY(throttle->key));
    free_slots(throttle, &throttle->served);
    free_slots(throttle, &throttle->waiting);
    cgw_map_free(&throttle->slots);
    cgw_timer_cancel(&throttle->session->manager->timers, &throttle->timer);
    free(throttle);
}

static void serve_waiting(cgw_throttle *throttle)
{
    for (cgw_list *link; (link = cgw_list_shift(&throttle->waiting));) {
        slot *due = CGW_OWNER(link, slot, link);
        cgw_outbox_add_tagged(throttle->session, due->newest, (uint32_t)throttle->key.tag);
        cgw_message_handle_unref(due->newest);
        due->newest = NULL;
        cgw_list_append(&throttle->served, link);
    }
}

static void end_interval(cgw_timer *timer)
{
    cgw_throttle *throttle = CGW_OWNER(timer, cgw_throttle, timer);
    if (cgw_list_is_empty(&throttle->waiting)) {
        free_throttle(throttle);
        return;
    }
    free_slots(throttle, &throttle->served);
    serve_waiting(throttle);
    cgw_session_manager *manager = throttle->session->manager;
    cgw_timer_set(&manager->timers, timer, manager->now->ms + throttle->interval_ms);
}

/* Most sessions have at most one, but one with many links on demand has one for each. */
static cgw_throttle *find(const cgw_session *session, uint64_t feed, uint32_t tag)
{
    if (cgw_list_is_empty(&session->throttles))
        return NULL;
    cgw_throttle *first = CGW_OWNER(session->throttles.next, cgw_throttle, link);
    throttle_key key = {session, feed, tag};
    return first->key.feed == feed && first->key.tag == tag
               ? first
               : cgw_map_get(&session->manager->throttles, CGW_KEY(key));
}

static cgw_throttle *new_throttle(cgw_session *session, uint64_t feed, uint32_t tag, int64_t interval_ms)
{
    cgw_throttle *throttle = CGW_NEW(cgw_throttle);
    *throttle = (cgw_throttle){.session = session, .key = {session, feed, tag}, .timer.fire = end_interval};
    cgw_map_put(&session->manager->throttles, CGW_KEY(throttle->key), throttle);
    cgw_list_init(&throttle->served);
    cgw_list_init(&throttle->waiting);
    cgw_list_append(&session->throttles, &throttle->link);
    cgw_timer_set(&session->manager->timers, &throttle->timer, session->manager->now->ms + interval_ms);
    return throttle;
}

void cgw_throttle_add(cgw_session *session, cgw_message_handle *ref, uint32_t tag, int64_t interval_ms)
{
    cgw_throttle *throttle = find(session, ref->feed, tag);
    if (!throttle)
        throttle = new_throttle(session, ref->feed, tag, interval_ms);
    throttle->interval_ms = interval_ms;
    cgw_text channel = cgw_text_of(ref->message->channel);
    slot *own = cgw_map_get(&throttle->slots, channel);
    bool passes = !own && cgw_list_is_empty(&throttle->waiting);
    if (!own) {
        own = cgw_alloc(sizeof *own + channel.len + 1);
        channel.at = memcpy(own->channel, channel.at, channel.len);
        cgw_map_put(&throttle->slots, channel, own);
        count_slot(session, channel.len, 1);
    }
    cgw_list_remove(&own->link);
    cgw_list_append(passes ? &throttle->served : &throttle->waiting, &own->link);
    if (passes) {
        cgw_outbox_add_tagged(session, ref, tag);
        return;
    }
    if (own->newest) {
        cgw_count(&ref->stats->dropped[CGW_DROP_THROTTLED], 1);
        cgw_message_handle_unref(own->newest);
    }
    own->newest = ref;
    ref->refs++;
}

void cgw_throttle_flush(cgw_session *session, uint64_t feed, uint32_t tag)
{
    cgw_throttle *throttle = find(session, feed, tag);
    if (throttle)
        serve_waiting(throttle);
}

void cgw_throttles_free(cgw_session *session)
{
    CGW_LIST_EACH (cgw_throttle, throttle, &session->throttles, link)
        free_throttle(throttle);
}
