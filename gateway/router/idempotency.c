#include "router/idempotency.h"

#include "base/hash.h"

typedef struct {
    uint64_t id;
    cgw_list keys; /* that have ended, oldest first */
    size_t count;
} owner;

/* A repeat that came before the first publish had ended. */
typedef struct {
    unsigned worker;
    uint64_t ticket;
    char *reply_id;
    bool awaits_replies; /* by its own route, which a reload may have changed since the first */
} repeat;

struct cgw_keyed {
    cgw_idempotency *keys;
    cgw_publish_key key;
    uint64_t digest; /* of what was published */
    cgw_status outcome;
    bool has_outcome, has_ended;
    bool has_last_reply, lost_replies;
    int64_t expires_ms;
    cgw_list in_ended, in_owner, in_with_replies;
    cgw_message **replies;
    size_t reply_count, repeat_count;
    repeat *repeats;
};

struct cgw_idempotency {
    cgw_router *router;
    cgw_map all, owners;
    cgw_list ended, with_replies; /* oldest first */
    size_t reply_bytes;
    cgw_timer timer;
};

static void drop_replies(cgw_keyed *self)
{
    for (size_t i = 0; i < self->reply_count; i++) {
        self->keys->reply_bytes -= sizeof(cgw_message) + self->replies[i]->size;
        cgw_message_unref(self->replies[i]);
    }
    free(self->replies);
    self->replies = NULL;
    self->reply_count = 0;
    self->lost_replies = true;
    cgw_list_remove(&self->in_with_replies);
}

static void forget(cgw_keyed *self)
{
    cgw_idempotency *keys = self->keys;
    owner *of = self->has_ended ? cgw_map_get(&keys->owners, CGW_KEY(self->key.owner)) : NULL;
    cgw_list_remove(&self->in_owner);
    if (of && --of->count == 0)
        free(cgw_map_remove(&keys->owners, CGW_KEY(of->id)));
    cgw_list_remove(&self->in_ended);
    cgw_map_remove(&keys->all, CGW_KEY(self->key.id));
    drop_replies(self);
    free(self);
}

static void expire(cgw_timer *timer)
{
    cgw_idempotency *keys = CGW_OWNER(timer, cgw_idempotency, timer);
    CGW_LIST_EACH (cgw_keyed, oldest, &keys->ended, in_ended) {
        if (oldest->expires_ms > cgw_router_now_ms(keys->router)) {
            cgw_timer_set(&keys->router->timers, timer, oldest->expires_ms);
            return;
        }
        forget(oldest);
    }
}

cgw_idempotency *cgw_idempotency_new(cgw_router *router)
{
    cgw_idempotency *keys = CGW_NEW(cgw_idempotency);
    *keys = (cgw_idempotency){router, .timer.fire = expire};
    cgw_list_init(&keys->ended);
    cgw_list_init(&keys->with_replies);
    return keys;
}

void cgw_idempotency_free(cgw_idempotency *keys)
{
    CGW_LIST_EACH (cgw_keyed, each, &keys->ended, in_ended)
        forget(each);
    cgw_timer_cancel(&keys->router->timers, &keys->timer);
    cgw_map_free(&keys->all);
    cgw_map_free(&keys->owners);
    free(keys);
}

static void tell(const cgw_keyed *self, const repeat *to, cgw_event *event)
{
    cgw_mailbox_post(self->keys->router->ipc->workers[to->worker], event);
}

static void tell_outcome(const cgw_keyed *self, const repeat *to)
{
    tell(self, to, CGW_NEW_ROUTER_EVENT(CGW_EVENT_OUTCOME, to->ticket, self->outcome, .is_repeat = true));
}

/* A reply carries the id of the request that it answers, so each repeat gets a copy. */
static void tell_reply(const cgw_keyed *self, const repeat *to, const cgw_message *reply, bool last)
{
    cgw_draft copy = {reply->channel,
                      reply->data,
                      reply->headers,
                      reply->broker_id,
                      cgw_text_of(to->reply_id),
                      .binary = reply->binary,
                      .original = reply->original};
    tell(self, to,
         CGW_NEW_ROUTER_EVENT(CGW_EVENT_REPLY, to->ticket, .message = cgw_message_new(&copy), .last = last));
}

static void tell_end_of_replies(const cgw_keyed *self, const repeat *to, cgw_status status)
{
    tell(self, to, CGW_NEW_ROUTER_EVENT(CGW_EVENT_REPLY, to->ticket, status, .last = true));
}

static void tell_end(const cgw_keyed *self, const repeat *to)
{
    if (to->awaits_replies && !self->outcome.code && !self->has_last_reply)
        tell_end_of_replies(self, to, self->reply_count || self->lost_replies ? CGW_OK : CGW_NO_REPLY);
}

static void answer_repeat(cgw_keyed *self, const cgw_router_request *request)
{
    repeat to = {request->worker, request->id, request->publish.reply_id, request->publish.awaits_replies};
    if (self->has_outcome)
        tell_outcome(self, &to);
    if (self->lost_replies) {
        tell_end_of_replies(self, &to, (cgw_status){504, "The reply is no longer kept"});
        return;
    }
    for (size_t i = 0; i < self->reply_count; i++)
        tell_reply(self, &to, self->replies[i], self->has_last_reply && i + 1 == self->reply_count);
    if (self->has_ended) {
        tell_end(self, &to);
        return;
    }
    to.reply_id = cgw_strdup(to.reply_id);
    self->repeats = cgw_resize(self->repeats, self->repeat_count + 1, sizeof to);
    self->repeats[self->repeat_count++] = to;
}

static uint64_t digest_of(const cgw_publish_request *publish)
{
    uint64_t parts[] = {cgw_hash(cgw_text_of(publish->channel)),
                        cgw_hash(cgw_text_of(publish->data)),
                        cgw_hash(cgw_text_of(publish->headers)),
                        cgw_hash(cgw_text_of(publish->address)),
                        publish->binary,
                        cgw_hash(publish->original)};
    return cgw_hash(CGW_KEY(parts));
}

cgw_keyed *cgw_idempotency_begin(cgw_idempotency *keys, const cgw_router_request *request)
{
    const cgw_publish_request *publish = &request->publish;
    uint64_t digest = digest_of(publish);
    cgw_keyed *first = cgw_map_get(&keys->all, CGW_KEY(publish->key.id));
    if (!first) {
        first = CGW_NEW(cgw_keyed);
        *first = (cgw_keyed){keys, publish->key, digest};
        cgw_map_put(&keys->all, CGW_KEY(first->key.id), first);
        return first;
    }
    if (first->digest != digest)
        cgw_router_answer(keys->router, request->worker, request->id,
                          (cgw_status){422, "This key was used for another message"});
    else if (first->repeat_count == CGW_REPEATS_MAX)
        cgw_router_answer(keys->router, request->worker, request->id,
                          (cgw_status){504, "The first publish under this key is still under way"});
    else
        answer_repeat(first, request);
    return NULL;
}

void cgw_keyed_note_outcome(cgw_keyed *keyed, cgw_status outcome)
{
    if (!keyed)
        return;
    keyed->has_outcome = true;
    keyed->outcome = outcome;
    for (size_t i = 0; i < keyed->repeat_count; i++)
        tell_outcome(keyed, &keyed->repeats[i]);
}

void cgw_keyed_note_reply(cgw_keyed *keyed, cgw_message *reply, bool last)
{
    if (!keyed)
        return;
    cgw_idempotency *keys = keyed->keys;
    keyed->has_last_reply = last;
    for (size_t i = 0; i < keyed->repeat_count; i++)
        tell_reply(keyed, &keyed->repeats[i], reply, last);
    if (keyed->lost_replies)
        return;
    if (!keyed->reply_count)
        cgw_list_append(&keys->with_replies, &keyed->in_with_replies);
    keyed->replies = cgw_resize(keyed->replies, keyed->reply_count + 1, sizeof(cgw_message *));
    keyed->replies[keyed->reply_count++] = cgw_message_ref(reply);
    keys->reply_bytes += sizeof *reply + reply->size;
    while (keys->reply_bytes > CGW_KEPT_REPLIES_MAX)
        drop_replies(CGW_OWNER(keys->with_replies.next, cgw_keyed, in_with_replies));
}

static void keep(cgw_keyed *self)
{
    cgw_idempotency *keys = self->keys;
    owner *of = cgw_map_get(&keys->owners, CGW_KEY(self->key.owner));
    if (!of) {
        of = CGW_NEW(owner);
        of->id = self->key.owner;
        cgw_list_init(&of->keys);
        cgw_map_put(&keys->owners, CGW_KEY(of->id), of);
    }
    self->has_ended = true;
    self->expires_ms = cgw_router_now_ms(keys->router) + CGW_KEY_LIFE_MS;
    cgw_list_append(&keys->ended, &self->in_ended);
    cgw_list_append(&of->keys, &self->in_owner);
    of->count++;
    cgw_router_after(keys->router, &keys->timer, CGW_KEY_LIFE_MS);
    if (keys->all.count <= CGW_KEYS_MAX)
        return;
    cgw_log(CGW_LOG_WARN, "there are too many idempotency keys, so some are forgotten early; a repeat under "
                          "one reaches the broker again");
    forget(of->count > CGW_KEYS_OF_OWNER ? CGW_OWNER(of->keys.next, cgw_keyed, in_owner)
                                         : CGW_OWNER(keys->ended.next, cgw_keyed, in_ended));
}

void cgw_keyed_end(cgw_keyed *keyed)
{
    if (!keyed)
        return;
    for (size_t i = 0; i < keyed->repeat_count; i++) {
        tell_end(keyed, &keyed->repeats[i]);
        free(keyed->repeats[i].reply_id);
    }
    free(keyed->repeats);
    keyed->repeats = NULL;
    keyed->repeat_count = 0;
    if (keyed->outcome.code && keyed->outcome.code != 504)
        forget(keyed);
    else
        keep(keyed);
}
