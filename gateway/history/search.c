#include "history/search.h"

/* For a pattern the index costs a look-up for each channel, so the scan goes on for this many misses. */
enum { PATTERN_MISSES_MAX = 16 };

static uint64_t after(const cgw_search *self, uint64_t sequence)
{
    return self->backward ? sequence - 1 : sequence + 1;
}

static bool precedes(const cgw_search *self, uint64_t a, uint64_t b)
{
    return self->backward ? a > b : a < b;
}

static bool is_addressed(const cgw_search *self, const cgw_message *message)
{
    if (self->read->for_peer)
        return true;
    const char *user = self->read->user;
    bool may_see =
        message->recipient ? user && strcmp(user, message->recipient) == 0 : !self->retention->by_recipient;
    return may_see && cgw_channel_matches(self->read->subscription, message->channel);
}

static bool has_expired(const cgw_search *self, const cgw_message *message)
{
    return !self->read->for_peer && message->expires_ms && message->expires_ms <= self->retention->now_ms;
}

/* This and the next two return false if the index cannot serve the search. */
static bool add_head(cgw_search *self, const char *recipient, const char *channel)
{
    uint64_t head;
    --*self->work;
    if (!self->medium->seek(self->retention, recipient, channel, after(self, self->at), self->backward,
                            &head))
        return false;
    if (!head || precedes(self, self->end, head))
        return true;
    if (self->head_count == CGW_SEARCH_CHANNELS_MAX)
        return false;
    self->heads[self->head_count++] = head;
    return true;
}

static bool add_heads_of(cgw_search *self, const char *recipient)
{
    const char *name = self->read->subscription;
    size_t prefix = strcspn(name, "*");
    if (!name[prefix])
        return add_head(self, recipient, name);

    char channel[CGW_CHANNEL_MAX + 1];
    memcpy(channel, name, prefix);
    channel[prefix] = '\0';
    for (int count = 0; count <= CGW_SEARCH_CHANNELS_MAX && *self->work > 0; count++) {
        const char *next;
        --*self->work;
        if (!self->medium->channel_after(self->retention, recipient, channel, &next))
            return false;
        if (!next || strncmp(next, name, prefix) != 0)
            return true;
        size_t len = strlen(next);
        if (cgw_channel_classify(next, len) != CGW_NAME_CHANNEL)
            return false;
        memcpy(channel, next, len + 1);
        if (cgw_channel_matches(name, channel) && !add_head(self, recipient, channel))
            return false;
    }
    return false;
}

/* The index would pass over a message that is missing, and not say so. */
static bool add_heads(cgw_search *self)
{
    const char *user = self->read->user;
    uint64_t lowest = self->backward ? self->end : self->at + 1;
    return (self->medium->is_sparse || lowest > self->retention->last_missing) &&
           (self->retention->by_recipient || add_heads_of(self, NULL)) && (!user || add_heads_of(self, user));
}

static const cgw_message *next_by_index(cgw_search *self)
{
    if (!self->head_count) {
        self->at = self->end;
        return NULL;
    }
    size_t nearest = 0;
    for (size_t i = 1; i < self->head_count; i++)
        if (precedes(self, self->heads[i], self->heads[nearest]))
            nearest = i;
    self->at = self->heads[nearest];
    self->heads[nearest] = self->heads[--self->head_count];

    const cgw_message *message = self->medium->peek(self->retention, self->at);
    bool is_sound = message && is_addressed(self, message);
    self->damaged |= !is_sound;
    if (!is_sound || !add_head(self, message->recipient, message->channel))
        self->way = CGW_SEARCH_SCANNING_ONLY;
    return is_sound ? message : NULL;
}

static const cgw_message *next_by_scan(cgw_search *self)
{
    self->at = after(self, self->at);
    const cgw_message *message = self->medium->peek(self->retention, self->at);
    if (self->medium->is_sparse && (!message || message->sequence > self->end)) {
        self->at = self->end;
        return NULL;
    }
    self->damaged |= !message;
    self->at = message ? message->sequence : self->at;
    if (message && is_addressed(self, message)) {
        self->misses = 0;
        return message;
    }
    if (self->way == CGW_SEARCH_SCANNING && !self->read->for_peer && self->at != self->end &&
        (++self->misses == PATTERN_MISSES_MAX || !strchr(self->read->subscription, '*')))
        self->way = add_heads(self) ? CGW_SEARCH_INDEXED : CGW_SEARCH_SCANNING_ONLY;
    return NULL;
}

const cgw_message *cgw_search_next(cgw_search *self)
{
    while (precedes(self, self->at, self->end) && *self->work > 0) {
        --*self->work;
        const cgw_message *message =
            self->way == CGW_SEARCH_INDEXED ? next_by_index(self) : next_by_scan(self);
        if (message && !has_expired(self, message))
            return message;
    }
    return NULL;
}
