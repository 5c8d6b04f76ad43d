#include "broker/amqp10/link.h"

#include <inttypes.h>
#include <stdio.h>

#define SELECTOR_FILTER 0x0000468C00000004ULL /* apache.org:selector-filter:string */

enum {
    LINKS_PER_SESSION = 250, /* RabbitMQ 4 allows 256 */
    RISKY_SESSIONS = 14,     /* beyond the dialect's `own_sessions` */
    DEFER_MS = 2000,
};

typedef struct {
    cgw_sessions *sessions;
    cgw_list in_all;
    cgw_list in_deferred, in_leaving;
    pn_session_t *pn;
    cgw_list links;
    unsigned handles; /* its links, and those that we have ended but the broker has not */
    bool own;         /* it is for one link, and not shared */
    bool sends, ending;
} session;

/* RabbitMQ 3 can lose its answer to an end. */
static void stop_deferring(cgw_timer *timer)
{
    while (cgw_list_shift(&CGW_OWNER(timer, cgw_sessions, timer)->leaving))
        ;
}

void cgw_sessions_init(cgw_sessions *sessions, cgw_loop *loop, pn_connection_t *connection,
                       const cgw_dialect *dialect)
{
    *sessions = (cgw_sessions){.loop = loop,
                               .connection = connection,
                               .dialect = dialect,
                               .keeps_empty = dialect->slow_to_end,
                               .timer.fire = stop_deferring};
    cgw_list_init(&sessions->all);
    cgw_list_init(&sessions->deferred);
    cgw_list_init(&sessions->leaving);
}

static session *session_of(pn_link_t *link)
{
    return pn_session_get_context(pn_link_session(link));
}

static void set_own(session *self, bool own)
{
    self->sessions->own_count += (unsigned)own - self->own;
    self->own = own;
}

static void free_session(cgw_sessions *sessions, session *self)
{
    pn_session_set_context(self->pn, NULL);
    cgw_list_remove(&self->in_all);
    cgw_list_remove(&self->in_deferred);
    cgw_list_remove(&self->in_leaving);
    sessions->count--;
    set_own(self, false);
    free(self);
}

static bool is_deferred(const session *self)
{
    return cgw_list_is_linked(&self->in_deferred);
}

static void open_or_defer(cgw_sessions *sessions, session *self)
{
    if (cgw_list_is_empty(&sessions->leaving)) {
        pn_session_open(self->pn);
        return;
    }
    if (cgw_list_is_empty(&sessions->deferred))
        cgw_loop_after(sessions->loop, &sessions->timer, DEFER_MS);
    cgw_list_append(&sessions->deferred, &self->in_deferred);
}

bool cgw_sessions_have_work(const cgw_sessions *sessions)
{
    return !cgw_list_is_empty(&sessions->deferred) && cgw_list_is_empty(&sessions->leaving);
}

void cgw_sessions_begin_deferred(cgw_sessions *sessions)
{
    while (cgw_sessions_have_work(sessions)) {
        session *self = CGW_OWNER(cgw_list_shift(&sessions->deferred), session, in_deferred);
        pn_session_open(self->pn);
        CGW_LIST_EACH (cgw_link, link, &self->links, in_session)
            pn_link_open(link->pn);
    }
    if (cgw_list_is_empty(&sessions->deferred))
        cgw_timer_cancel(&sessions->loop->timers, &sessions->timer);
}

static session *find_unused(cgw_sessions *sessions)
{
    CGW_LIST_EACH (session, each, &sessions->all, in_all)
        if (!each->handles && !each->ending)
            return each;
    return NULL;
}

static session *begin_session(cgw_sessions *sessions)
{
    pn_transport_t *transport = pn_connection_transport(sessions->connection);
    if (sessions->count > pn_transport_get_channel_max(transport))
        return NULL;
    session *self = CGW_NEW(session);
    *self = (session){.sessions = sessions, .pn = pn_session(sessions->connection)};
    cgw_list_init(&self->links);
    cgw_list_append(&sessions->all, &self->in_all);
    sessions->count++;
    pn_session_set_context(self->pn, self);
    open_or_defer(sessions, self);
    return self;
}

static session *empty_session(cgw_sessions *sessions, bool own, bool sends)
{
    session *self = sessions->keeps_empty ? find_unused(sessions) : NULL;
    if (!self && !(self = begin_session(sessions)))
        return NULL;
    set_own(self, own);
    self->sends = sends;
    return self;
}

static session *choose_session(cgw_sessions *sessions, cgw_link_plan plan)
{
    if (plan.beside)
        return session_of(plan.beside->pn);
    /* A named link may have a predecessor that is still detaching, which proton would take it for. */
    if (plan.name ||
        sessions->own_count < sessions->dialect->own_sessions + (plan.risky ? RISKY_SESSIONS : 0))
        return empty_session(sessions, true, plan.sends);
    CGW_LIST_EACH (session, shared, &sessions->all, in_all)
        if (!shared->own && !shared->ending && !is_deferred(shared) && shared->sends == plan.sends &&
            shared->handles < LINKS_PER_SESSION)
            return shared;
    return empty_session(sessions, false, plan.sends);
}

static void describe(pn_terminus_t *far_end, const cgw_link_plan *plan)
{
    if (plan->address && *plan->address)
        pn_terminus_set_address(far_end, plan->address);
    pn_terminus_set_dynamic(far_end, plan->dynamic);
    if (plan->capability)
        pn_data_fill(pn_terminus_capabilities(far_end), "@T[s]", PN_SYMBOL, plan->capability);
    if (plan->selector)
        pn_data_fill(pn_terminus_filter(far_end), "{sDLS}", "jms-selector", SELECTOR_FILTER, plan->selector);
    if (plan->durable) {
        pn_terminus_set_durability(far_end, PN_DELIVERIES);
        pn_terminus_set_expiry_policy(far_end, PN_EXPIRE_NEVER);
    }
}

bool cgw_link_open(cgw_link *link, cgw_sessions *sessions, cgw_link_plan plan)
{
    session *parent = choose_session(sessions, plan);
    if (!parent)
        return false;
    char made[32];
    (void)snprintf(made, sizeof made, "cometgw-%" PRIu64, ++sessions->last_name);
    const char *name = plan.name ? plan.name : made;
    pn_link_t *pn = plan.sends ? pn_sender(parent->pn, name) : pn_receiver(parent->pn, name);
    *link = (cgw_link){plan.owner, plan.calls, pn};
    pn_link_set_context(pn, link);
    pn_link_set_snd_settle_mode(pn, PN_SND_UNSETTLED);
    describe(plan.sends ? pn_link_target(pn) : pn_link_source(pn), &plan);
    cgw_list_append(&parent->links, &link->in_session);
    parent->handles++;
    if (!is_deferred(parent))
        pn_link_open(pn);
    return true;
}

pn_delivery_t *cgw_link_new_delivery(cgw_link *link)
{
    uint64_t tag = ++session_of(link->pn)->sessions->last_name;
    return pn_delivery(link->pn, pn_dtag((const char *)&tag, sizeof tag));
}

bool cgw_link_read(cgw_link *link, cgw_buf *out, size_t most)
{
    size_t pending = pn_delivery_pending(pn_link_current(link->pn));
    ssize_t got = pn_link_recv(link->pn, cgw_buf_room(out, pending), pending);
    out->len += got > 0 ? (size_t)got : 0;
    if (out->len <= most)
        return true;
    out->len = most;
    return false;
}

static void unhook(cgw_link *link)
{
    pn_link_set_context(link->pn, NULL);
    cgw_list_remove(&link->in_session);
    link->pn = NULL;
}

/* Not before the broker has answered each detach: proton forgets a channel as it sends the end, and drops the
 * connection if the broker's begin is still to come. */
static void end_if_empty(session *self)
{
    cgw_sessions *sessions = self->sessions;
    if (self->ending || sessions->keeps_empty || self->handles)
        return;
    self->ending = true;
    pn_session_close(self->pn);
    if (sessions->dialect->crosses_sessions)
        cgw_list_append(&sessions->leaving, &self->in_leaving);
}

void cgw_link_end(cgw_link *link, bool keep)
{
    pn_link_t *pn = link->pn;
    if (!pn)
        return;
    unhook(link);
    if (is_deferred(session_of(pn))) { /* the broker has heard of neither */
        free_session(session_of(pn)->sessions, session_of(pn));
        pn_session_free(pn_link_session(pn));
        return;
    }
    if (keep)
        pn_link_detach(pn);
    else
        pn_link_close(pn);
}

void cgw_link_close(cgw_link *link)
{
    link->calls = (cgw_link_calls){.lost = link->calls.lost};
    if (is_deferred(session_of(link->pn)))
        cgw_link_end(link, false);
    else
        pn_link_close(link->pn);
}

/* Freeing a link settles its deliveries, and RabbitMQ ends a session over a settlement with no outcome. */
static void free_link(pn_link_t *pn)
{
    for (pn_delivery_t *at = pn_unsettled_head(pn); at && pn_link_is_receiver(pn); at = pn_unsettled_next(at))
        pn_delivery_update(at, PN_RELEASED);
    pn_link_free(pn);
}

static void link_ended(pn_link_t *pn, bool closed)
{
    cgw_link *link = pn_link_get_context(pn);
    session *parent = session_of(pn);
    if (link) {
        cgw_link_end(link, !closed);
        link->calls.lost(link, pn_link_remote_condition(pn));
    }
    if (parent && !parent->ending) { /* otherwise it is freed with its session */
        if (--parent->handles == 0)
            set_own(parent, false);
        free_link(pn);
        end_if_empty(parent);
    }
}

static void session_ended(cgw_sessions *sessions, pn_session_t *pn)
{
    session *self = pn_session_get_context(pn);
    if (!self)
        return;
    self->ending = true;
    pn_session_close(pn);
    while (!cgw_list_is_empty(&self->links)) {
        cgw_link *link = CGW_OWNER(self->links.next, cgw_link, in_session);
        unhook(link);
        link->maybe_bystander = self->handles > 1;
        link->calls.lost(link, pn_session_remote_condition(pn));
    }
    free_session(sessions, self);
    pn_session_free(pn);
}

/* A refusal is an attach without a terminus, and then a detach that gives the reason. */
static bool is_granted(pn_link_t *pn)
{
    pn_terminus_t *far_end = pn_link_is_sender(pn) ? pn_link_remote_target(pn) : pn_link_remote_source(pn);
    return pn_terminus_get_type(far_end) != PN_UNSPECIFIED && !(pn_link_state(pn) & PN_REMOTE_CLOSED);
}

void cgw_sessions_handle(cgw_sessions *sessions, pn_event_t *event)
{
    pn_event_type_t type = pn_event_type(event);
    pn_link_t *pn = pn_event_link(event);
    cgw_link *link = pn ? pn_link_get_context(pn) : NULL;
    if (link && link->calls.moved && (type == PN_DELIVERY || type == PN_LINK_FLOW))
        link->calls.moved(link, pn_event_delivery(event));
    else if (link && link->calls.opened && type == PN_LINK_REMOTE_OPEN && is_granted(pn))
        link->calls.opened(link);
    else if (type == PN_LINK_REMOTE_CLOSE || type == PN_LINK_REMOTE_DETACH)
        link_ended(pn, type == PN_LINK_REMOTE_CLOSE);
    else if (type == PN_SESSION_REMOTE_CLOSE)
        session_ended(sessions, pn_event_session(event));
}

void cgw_sessions_wind_up(cgw_sessions *sessions)
{
    if (!sessions->keeps_empty)
        return;
    sessions->keeps_empty = false;
    CGW_LIST_EACH (session, each, &sessions->all, in_all)
        end_if_empty(each);
}

void cgw_sessions_forget(cgw_sessions *sessions)
{
    cgw_timer_cancel(&sessions->loop->timers, &sessions->timer);
    CGW_LIST_EACH (session, self, &sessions->all, in_all) {
        CGW_LIST_EACH (cgw_link, link, &self->links, in_session)
            unhook(link);
        free_session(sessions, self);
    }
}
