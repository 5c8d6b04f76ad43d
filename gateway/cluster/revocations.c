#include "cluster/revocations.h"

#include "base/hash.h"
#include "cluster/topic.h"

/* Two digests that stay apart for this long do not differ by a change on its way, or by their clocks. */
enum { SETTLED_MS = 15000 };

typedef struct {
    cgw_revocation_copy *copy;
    cgw_revocation *revocation;
    uint64_t hash; /* 0 once it has expired */
    cgw_timer expiry;
} entry;

struct cgw_revocation_copy {
    cgw_cluster *cluster;
    cgw_map entries;     /* by key */
    cgw_timers expiries; /* by the wall clock */
    uint64_t digest;
    int64_t changed_ms;
    cgw_shared_revocations untold; /* to the keeper */
    cgw_shared_revocations unsent; /* of a resend */
    bool is_resending, resends_again, is_warm;
};

static void set_hash(entry *self, uint64_t hash)
{
    self->copy->digest += hash - self->hash;
    if (hash != self->hash)
        self->copy->changed_ms = cgw_cluster_now_ms(self->copy->cluster);
    self->hash = hash;
}

static void expire(cgw_timer *timer)
{
    set_hash(CGW_OWNER(timer, entry, expiry), 0);
}

static void forget(cgw_revocation_copy *self, cgw_text key)
{
    entry *gone = cgw_map_remove(&self->entries, key);
    if (!gone)
        return;
    set_hash(gone, 0);
    cgw_timer_cancel(&self->expiries, &gone->expiry);
    cgw_revocation_unref(gone->revocation);
    free(gone);
}

/* False if it has that one, or a later one. */
static bool merge(cgw_revocation_copy *self, cgw_revocation *revocation)
{
    const entry *known = cgw_map_get(&self->entries, revocation->key);
    if (known && !cgw_revocation_is_later(revocation, known->revocation))
        return false;
    forget(self, revocation->key);
    entry *made = CGW_NEW(entry);
    *made = (entry){self, cgw_revocation_ref(revocation), .expiry.fire = expire};
    cgw_map_put(&self->entries, revocation->key, made);
    if (revocation->expires_ms > self->cluster->now->wall_ms) {
        CGW_AUTO_BUF(record);
        cgw_wire_write_revocation(&record, revocation);
        set_hash(made, cgw_hash_stable(0, cgw_buf_text(&record)));
        cgw_timer_set(&self->expiries, &made->expiry, revocation->expires_ms);
    }
    return true;
}

static void post(cgw_revocation_copy *self, const cgw_revocation *revocation)
{
    cgw_buf record = {0};
    cgw_wire_write_revocation(&record, revocation);
    cgw_cluster_topic_post(self->cluster->topic, &record, CGW_WITH_BATCH);
}

void cgw_revocation_copy_read_keeper(cgw_revocation_copy *self, const cgw_shared_revocations *changes)
{
    for (size_t i = 0; i < changes->count; i++) {
        if (changes->are_forgotten)
            forget(self, changes->at[i]->key);
        else if (merge(self, changes->at[i]))
            post(self, changes->at[i]);
    }
}

/* A peer's limit may be higher, and the keeper needs a moment to make room. */
static bool has_space(const cgw_revocation_copy *self, const cgw_revocation *revocation)
{
    if (self->entries.count < 2 * self->cluster->config->limits.revocations ||
        cgw_map_get(&self->entries, revocation->key))
        return true;
    cgw_log(CGW_LOG_ERROR,
            "passed over another gateway's revocation of %s \"%s\": the list is full; raise "
            "limits.revocations",
            cgw_revocation_names[revocation->kind], revocation->value);
    return false;
}

void cgw_revocation_copy_read(cgw_revocation_copy *self, cgw_peer *peer, cgw_text json)
{
    cgw_revocation *revocation = cgw_wire_read_revocation(json);
    if (!revocation)
        cgw_log(CGW_LOG_ERROR,
                "passed over a revocation of gateway %s (%s), which this release cannot read; upgrade it",
                peer->head.instance, peer->head.version);
    if (!revocation || !has_space(self, revocation))
        peer->has_untaken_revocation = true;
    else if (merge(self, revocation))
        cgw_shared_revocations_add(&self->untold, revocation);
    cgw_revocation_unref(revocation);
}

bool cgw_revocation_copy_has_all_of(const cgw_revocation_copy *self, const cgw_peer *peer)
{
    return (peer->revocations_copy.state == CGW_COPY_WHOLE && !peer->has_untaken_revocation) ||
           peer->head.revocations == self->digest;
}

void cgw_revocation_copy_retry(cgw_revocation_copy *self)
{
    CGW_MAP_EACH (cgw_peer, peer, &self->cluster->peers) {
        if (!peer->has_untaken_revocation)
            continue;
        peer->merged_revocations = 0;
        peer->revocations_copy = (cgw_copy){CGW_COPY_LACKING};
    }
}

void cgw_revocation_copy_tell_keeper(cgw_revocation_copy *self, uint64_t ticket)
{
    cgw_mailbox *keeper = self->cluster->ipc->revocations;
    cgw_shared_revocations_post(&self->untold, keeper);
    if (ticket)
        cgw_mailbox_post(keeper, CGW_NEW_SHARED_REVOCATIONS(.id = ticket));
}

void cgw_revocation_copy_begin(cgw_peer *peer)
{
    if (cgw_copy_begin(&peer->revocations_copy))
        peer->has_untaken_revocation = false;
}

void cgw_revocation_copy_end(cgw_revocation_copy *self, cgw_peer *peer)
{
    if (!cgw_copy_end(&peer->revocations_copy))
        return;
    peer->merged_revocations = peer->head.revocations;
    self->is_warm |= strcmp(peer->head.state, "starting") != 0;
}

void cgw_revocation_copy_resend(cgw_revocation_copy *self)
{
    self->resends_again = true;
}

void cgw_revocation_copy_continue(cgw_revocation_copy *self)
{
    while ((self->is_resending || self->resends_again) && cgw_cluster_topic_has_room(self->cluster->topic)) {
        if (self->unsent.count) {
            cgw_revocation *next = self->unsent.at[--self->unsent.count];
            post(self, next);
            cgw_revocation_unref(next);
            continue;
        }
        cgw_copy_post_marker(self->cluster, self->is_resending ? "end" : "begin", CGW_REVOCATIONS_LIST);
        self->is_resending = !self->is_resending;
        free(self->unsent.at);
        self->unsent.at = NULL;
        if (self->is_resending) {
            self->resends_again = false;
            CGW_MAP_EACH (entry, each, &self->entries)
                cgw_shared_revocations_add(&self->unsent, each->revocation);
        }
    }
}

/* An expired revocation still refuses a token that has outlived it, so a new gateway takes one whole list
 * whatever the digests say. */
static void judge(cgw_revocation_copy *self, cgw_peer *peer)
{
    cgw_copy *copy = &peer->revocations_copy;
    uint64_t theirs = peer->head.revocations;
    int64_t settled_ms = cgw_cluster_now_ms(self->cluster) - SETTLED_MS;
    bool is_source = !self->is_warm && strcmp(peer->head.state, "starting") != 0;
    bool has_no_more = !theirs || theirs == self->digest || theirs == peer->merged_revocations;
    peer->has_untaken_revocation &= theirs != self->digest;
    if (copy->state == CGW_COPY_LACKING && has_no_more && !is_source)
        *copy = (cgw_copy){CGW_COPY_WHOLE};
    else if (copy->state == CGW_COPY_WHOLE && (is_source || (!has_no_more && self->changed_ms < settled_ms &&
                                                             peer->revocations_ms < settled_ms)))
        copy->state = CGW_COPY_LACKING;
}

/* One peer at a time, as the first list mostly leaves nothing to ask of the others. */
void cgw_revocation_copy_compare(cgw_revocation_copy *self)
{
    cgw_timers_run(&self->expiries, self->cluster->now->wall_ms);
    cgw_peer *next = NULL;
    CGW_MAP_EACH (cgw_peer, peer, &self->cluster->peers) {
        if (!cgw_peer_can_talk(peer))
            continue;
        judge(self, peer);
        const cgw_copy *copy = &peer->revocations_copy;
        if (copy->state != CGW_COPY_WHOLE && (!next || copy->asked_ms > next->revocations_copy.asked_ms))
            next = peer;
    }
    if (next)
        cgw_copy_ask(self->cluster, next, &next->revocations_copy, CGW_REVOCATIONS_LIST);
}

uint64_t cgw_revocation_copy_digest(const cgw_revocation_copy *self)
{
    return self->digest;
}

bool cgw_revocation_copy_is_warm(const cgw_revocation_copy *self)
{
    return self->is_warm;
}

cgw_revocation_copy *cgw_revocation_copy_new(cgw_cluster *cluster)
{
    cgw_revocation_copy *self = CGW_NEW(cgw_revocation_copy);
    self->cluster = cluster;
    return self;
}

void cgw_revocation_copy_free(cgw_revocation_copy *self)
{
    for (const entry *each; (each = cgw_map_any(&self->entries));)
        forget(self, each->revocation->key);
    cgw_map_free(&self->entries);
    cgw_timers_free(&self->expiries);
    cgw_shared_revocations_clear(&self->untold.head);
    cgw_shared_revocations_clear(&self->unsent.head);
    free(self);
}
