#include "router/own_topic.h"

#include <sys/param.h>

#include "base/hash.h"
#include "ipc/own_message.h"

enum {
    WINDOW = 256, /* messages that the driver has at one time */
    GATHER_MS = 20,
    RETRY_MS = 1000,
    REJECTIONS_MAX = 3,
};

typedef struct {
    cgw_outbound_message outbound;
    cgw_own_topic *topic;
    cgw_own_message *message; /* NULL once it is done with */
    bool is_with_driver;
    unsigned rejections;
} slot;

struct cgw_own_topic {
    cgw_router *router;
    const char *key;
    cgw_mailbox *inbox;
    cgw_counter *sent, *dropped;
    uint64_t broker;
    char *address; /* NULL while it is off */

    cgw_event *waiting, **waiting_end; /* taken from the inbox, and not yet in the window */
    slot window[WINDOW];
    /* Places in that ring: the oldest that is not done with, the next to send, and the next to fill. */
    uint64_t oldest, unsent, end;
    cgw_timer timer;
    bool is_paused; /* after a failure, until the timer fires */
};

static void pump(cgw_own_topic *self);

static void finish(slot *place, cgw_counter *outcome)
{
    cgw_count(outcome, 1);
    cgw_event_free(&place->message->head);
    place->message = NULL;
}

static void recall_all(cgw_own_topic *self)
{
    for (slot *place = self->window; place < self->window + WINDOW; place++) {
        if (place->is_with_driver)
            self->router->driver->recall(&place->outbound);
        place->is_with_driver = false;
    }
    self->unsent = self->oldest;
}

/* An outage or a missing permission will pass. A message that is rejected for any other cause may never go.
 */
static void done(cgw_outbound_message *outbound, cgw_send_result result, const cgw_fault *fault)
{
    slot *place = CGW_OWNER(outbound, slot, outbound);
    cgw_own_topic *self = place->topic;
    place->is_with_driver = false;
    if (result == CGW_TAKEN) {
        finish(place, self->sent);
        pump(self);
        return;
    }
    if (fault && !fault->of_broker) {
        cgw_log(CGW_LOG_WARN, "%s: cannot send to %s: %s", self->key, self->address, fault->text);
        if (result == CGW_NOT_TAKEN && !fault->refusal && ++place->rejections == REJECTIONS_MAX)
            finish(place, self->dropped);
    }
    recall_all(self); /* or later ones would overtake it */
    self->is_paused = true;
    cgw_timer_set(&self->router->timers, &self->timer, cgw_router_now_ms(self->router) + RETRY_MS);
}

static void send_one(cgw_own_topic *self, slot *place)
{
    place->outbound =
        (cgw_outbound_message){.broker = self->broker,
                               .route = cgw_hash(cgw_text_of(self->key)), /* a link of its own */
                               .terminus = {CGW_TERMINUS_TOPIC, self->address},
                               .form = CGW_FORM_JSON,
                               .body = cgw_text_of(place->message->json),
                               .content_type = "application/json",
                               .durable = true,
                               .done = done};
    place->is_with_driver = true;
    self->router->driver->send(self->router->driver, &place->outbound);
}

static cgw_own_message *take_next(cgw_own_topic *self)
{
    cgw_event *next = self->waiting;
    self->waiting = next->next;
    if (!self->waiting)
        self->waiting_end = &self->waiting;
    return (cgw_own_message *)next;
}

static void drop_all(cgw_own_topic *self)
{
    for (slot *place = self->window; place < self->window + WINDOW; place++)
        if (place->message)
            finish(place, self->dropped);
    self->oldest = self->unsent = self->end;
    while (self->waiting)
        finish(&(slot){.message = take_next(self)}, self->dropped);
}

static void pump(cgw_own_topic *self)
{
    while (self->oldest < self->end && !self->window[self->oldest % WINDOW].message)
        self->oldest++;
    self->unsent = MAX(self->unsent, self->oldest);
    while (self->end - self->oldest < WINDOW && self->waiting)
        self->window[self->end++ % WINDOW] = (slot){.topic = self, .message = take_next(self)};
    for (; self->unsent < self->end && !self->is_paused; self->unsent++)
        if (self->window[self->unsent % WINDOW].message)
            send_one(self, &self->window[self->unsent % WINDOW]);
}

static void read_inbox(cgw_own_topic *self)
{
    for (*self->waiting_end = cgw_mailbox_take_all(self->inbox); *self->waiting_end;)
        self->waiting_end = &(*self->waiting_end)->next;
    if (self->address)
        pump(self);
    else
        drop_all(self);
}

static void resume(cgw_timer *timer)
{
    cgw_own_topic *self = CGW_OWNER(timer, cgw_own_topic, timer);
    self->is_paused = false;
    read_inbox(self);
}

cgw_own_topic *cgw_own_topic_new(cgw_router *router, const char *key, cgw_mailbox *inbox, cgw_counter *sent,
                                 cgw_counter *dropped)
{
    cgw_own_topic *self = CGW_NEW(cgw_own_topic);
    *self = (cgw_own_topic){
        router, key, inbox, sent, dropped, .waiting_end = &self->waiting, .timer.fire = resume};
    return self;
}

void cgw_own_topic_free(cgw_own_topic *topic)
{
    int64_t dropped_before = *topic->dropped;
    cgw_own_topic_configure(topic, NULL, NULL);
    if (*topic->dropped > dropped_before)
        cgw_log(CGW_LOG_WARN, "%s: the broker had not taken %lld messages when the gateway stopped",
                topic->key, (long long)(*topic->dropped - dropped_before));
    cgw_timer_cancel(&topic->router->timers, &topic->timer);
    free(topic);
}

void cgw_own_topic_configure(cgw_own_topic *topic, const cgw_broker *broker, const char *address)
{
    if (broker && broker->id == topic->broker && cgw_text_is(cgw_text_of(topic->address), address))
        return;
    recall_all(topic);
    free(topic->address);
    topic->address = broker ? cgw_strdup(address) : NULL;
    topic->broker = broker ? broker->id : 0;
    read_inbox(topic);
}

void cgw_own_topic_wake(cgw_own_topic *topic)
{
    if (!topic->is_paused)
        cgw_router_after(topic->router, &topic->timer, GATHER_MS);
}

bool cgw_own_topic_flush(cgw_own_topic *topic)
{
    cgw_broker_driver *driver = topic->router->driver;
    read_inbox(topic);
    return topic->oldest < topic->end && !topic->is_paused && driver->dialect(driver, topic->broker);
}
