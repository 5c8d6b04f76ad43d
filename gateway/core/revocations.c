#include "core/revocations.h"

#include <limits.h>
#include <sys/param.h>

#include "base/hash.h"

/* The revocations of one kind and value: one for each issuer. */
typedef struct node {
    cgw_revocation *revocation;
    struct node *next;
} node;

/* Every logout is checked against every session, so what that needs of each lies close together. */
typedef struct {
    cgw_session *session;
    uint16_t hashes[CGW_REVOKE_KINDS];
} watched;

typedef struct cgw_revocations {
    cgw_map by_value[CGW_REVOKE_KINDS];
    watched *sessions; /* those with an identity */
    size_t session_count, session_room;
    size_t unchecked;                                   /* how many of the first sessions */
    unsigned char changed[(UINT16_MAX + 1) / CHAR_BIT]; /* a bit for the hash of each value to look for */
} revocations;

static uint16_t hash_of(const char *value)
{
    return value ? (uint16_t)cgw_hash(cgw_text_of(value)) : 0;
}

revocations *cgw_revocations_new(void)
{
    return CGW_NEW(revocations);
}

static node *free_node(node *self)
{
    node *next = self->next;
    cgw_revocation_unref(self->revocation);
    free(self);
    return next;
}

void cgw_revocations_free(revocations *self)
{
    for (size_t kind = 0; kind < CGW_REVOKE_KINDS; kind++) {
        CGW_MAP_EACH (node, first, &self->by_value[kind])
            while (first)
                first = free_node(first);
        cgw_map_free(&self->by_value[kind]);
    }
    free(self->sessions);
    free(self);
}

static void apply(revocations *self, cgw_revocation *revocation)
{
    cgw_map *map = &self->by_value[revocation->kind];
    node *first = cgw_map_remove(map, cgw_text_of(revocation->value));
    node **at = &first;
    while (*at && !cgw_text_equals((*at)->revocation->key, revocation->key))
        at = &(*at)->next;
    if (*at)
        *at = free_node(*at);
    if (!revocation->is_lifted) {
        node *added = CGW_NEW(node);
        *added = (node){cgw_revocation_ref(revocation), first};
        first = added;
        setbit(self->changed, hash_of(revocation->value));
        self->unchecked = self->session_count;
    }
    if (first)
        cgw_map_put(map, cgw_text_of(first->revocation->value), first);
}

void cgw_revocations_update(cgw_session_manager *manager)
{
    revocations *self = manager->revocations;
    CGW_MAILBOX_EACH (event, manager->ipc->revocation_changes[manager->worker]) {
        const cgw_revocation_changes *changes = (cgw_revocation_changes *)event;
        if (!self->unchecked)
            memset(self->changed, 0, sizeof self->changed);
        for (size_t i = 0; i < changes->count; i++)
            apply(self, changes->at[i]);
        cgw_event_free(event);
    }
}

/* Has the revocation cover the token for as long as that lives. */
static void extend(cgw_session_manager *manager, const cgw_revocation *revocation,
                   const cgw_identity *identity)
{
    cgw_revocation wanted = *revocation;
    wanted.issued_by_ms = identity->issued_ms;
    wanted.expires_ms = identity->expires_ms ? identity->expires_ms : CGW_NEVER;
    if (wanted.issued_by_ms > revocation->issued_by_ms || wanted.expires_ms > revocation->expires_ms)
        cgw_ipc_ask_keeper(manager->ipc,
                           CGW_NEW_REVOCATION_REQUEST(CGW_EVENT_EXTEND, cgw_revocation_new(wanted)));
}

/* A session that began before the revocation is ended whatever its token says, as the issuer's clock may be
 * ahead. Not so for the logout of a subject, which may come late, after the next sign-in. */
static bool is_older(const cgw_session *session, const cgw_revocation *revocation)
{
    return session && session->began_ms <= revocation->time_ms &&
           !cgw_revocation_logs_out_subject(revocation);
}

/* `session` may be NULL. */
static bool refuses(cgw_session_manager *manager, const cgw_revocation *revocation,
                    const cgw_identity *identity, const cgw_session *session)
{
    if (!cgw_revocation_matches(revocation, identity, &manager->config->auth))
        return false;
    if (!cgw_revocation_covers(revocation, identity) && !is_older(session, revocation))
        return manager->now->wall_ms < revocation->until_ms;
    if (!cgw_revocation_defers_to_provider(revocation, identity))
        extend(manager, revocation, identity);
    return true;
}

static bool any_refuses(cgw_session_manager *manager, const cgw_identity *identity,
                        const cgw_session *session)
{
    bool is_refused = false;
    for (cgw_revocation_kind kind = 0; identity && kind < CGW_REVOKE_KINDS; kind++) {
        const char *value = cgw_revocation_value_of(identity, kind);
        const node *at =
            value ? cgw_map_get(&manager->revocations->by_value[kind], cgw_text_of(value)) : NULL;
        for (; at; at = at->next)
            is_refused |= refuses(manager, at->revocation, identity, session);
    }
    return is_refused;
}

bool cgw_revocations_refuse(cgw_session_manager *manager, const cgw_identity *identity)
{
    return any_refuses(manager, identity, NULL);
}

static void unwatch(revocations *self, cgw_session *session)
{
    watched *gone = &self->sessions[session->watched_at - 1];
    *gone = self->sessions[--self->session_count];
    gone->session->watched_at = session->watched_at;
    session->watched_at = 0;
    self->unchecked = MIN(self->unchecked, self->session_count);
}

void cgw_revocations_watch(cgw_session *session)
{
    revocations *self = session->manager->revocations;
    if (!session->identity) {
        if (session->watched_at)
            unwatch(self, session);
        return;
    }
    if (!session->watched_at) {
        if (self->session_count == self->session_room) {
            self->session_room = 2 * self->session_room + 1;
            self->sessions = cgw_resize(self->sessions, self->session_room, sizeof(watched));
        }
        session->watched_at = (uint32_t)++self->session_count;
    }
    watched *own = &self->sessions[session->watched_at - 1];
    own->session = session;
    for (cgw_revocation_kind kind = 0; kind < CGW_REVOKE_KINDS; kind++)
        own->hashes[kind] = hash_of(cgw_revocation_value_of(session->identity, kind));
}

bool cgw_revocations_have_work(const cgw_session_manager *manager)
{
    return manager->revocations->unchecked > 0;
}

/* From the last to the first, so that a session which takes the place of one that ended is not missed. */
cgw_session *cgw_revocations_next_to_end(cgw_session_manager *manager)
{
    revocations *self = manager->revocations;
    while (self->unchecked) {
        const watched *next = &self->sessions[--self->unchecked];
        bool may_match = false;
        for (size_t kind = 0; kind < CGW_REVOKE_KINDS; kind++)
            may_match |= isset(self->changed, next->hashes[kind]) != 0;
        if (may_match && any_refuses(manager, next->session->identity, next->session))
            return next->session;
    }
    return NULL;
}
