#include "core/search.h"

#include <ctype.h>
#include <endian.h>

#include "base/json.h"
#include "core/binding.h"
#include "core/report.h"
#include "ipc/session_search.h"

enum { BYTES_PER_WORK = 64 }; /* of JSON that is read or written */

typedef struct {
    cgw_session_position position;
    const cgw_session *session; /* NULL once it is described */
    char *json;
} row;

typedef struct {
    cgw_list link;
    uint64_t id;
    bool for_peer;
    cgw_session_search wanted;
    size_t limit;

    /* The records of sessions that had ended when it began, from the latest back. */
    size_t ended_left, ended_matched;
    cgw_buf ended;

    const cgw_list *next; /* in the manager's `live`; NULL until its turn has come */
    size_t matched, skipped;
    row *page; /* in order */
    size_t count;
} search;

static void put_number(unsigned char *out, uint64_t number)
{
    number = htobe64(number);
    memcpy(out, &number, sizeof number);
}

static void put_lowercase(unsigned char *key, const char *text)
{
    for (size_t i = 0; i < CGW_SORT_KEY_BYTES && text[i]; i++)
        key[i] = (unsigned char)tolower((unsigned char)text[i]);
}

static void put_key(unsigned char *key, const cgw_session *session, cgw_session_sort sort)
{
    switch (sort) {
    case CGW_SORT_BEGAN:
        break;
    case CGW_SORT_USER:
        put_lowercase(key, cgw_report_user(session) ? cgw_report_user(session) : "\xFF");
        break;
    case CGW_SORT_ADDRESS:
        memcpy(key, &session->address, sizeof session->address);
        break;
    case CGW_SORT_TRANSPORT:
        put_lowercase(key, cgw_transport_labels[session->transport]);
        break;
    case CGW_SORT_QUEUED:
        put_number(key, cgw_report_queued(session));
        break;
    case CGW_SORT_SUBSCRIPTIONS:
        put_number(key, session->subscriptions.count);
    }
}

static cgw_session_position position_of(const cgw_session *session, const cgw_session_search *wanted)
{
    cgw_session_position position = {0};
    put_key(position.key, session, wanted->sort);
    put_number(position.began, (uint64_t)session->began_ms);
    put_number(position.handle, session->handle);
    for (size_t i = 0; wanted->descending && i < sizeof position; i++)
        ((unsigned char *)&position)[i] ^= 0xFF;
    return position;
}

static bool precedes(const cgw_session_position *a, const cgw_session_position *b)
{
    return memcmp(a, b, sizeof *a) < 0;
}

static void add_to_page(search *self, row added)
{
    size_t place = 0;
    for (size_t end = self->count; place < end;) {
        size_t middle = (place + end) / 2;
        if (precedes(&added.position, &self->page[middle].position))
            end = middle;
        else
            place = middle + 1;
    }
    if (place == self->limit)
        return;
    if (self->count == self->limit)
        free(self->page[--self->count].json);
    memmove(self->page + place + 1, self->page + place, (self->count++ - place) * sizeof added);
    self->page[place] = added;
}

static bool has_channel(const cgw_session *session, const cgw_session_search *wanted)
{
    CGW_LIST_EACH (cgw_subscription, subscription, &session->subscription_list, link) {
        session->manager->work++;
        if (cgw_session_search_takes_subscription(wanted, subscription->name))
            return true;
    }
    return false;
}

static void look_at_live(search *self, const cgw_session *session)
{
    const cgw_session_search *wanted = &self->wanted;
    if (!cgw_session_search_takes_user(wanted, cgw_report_user(session)) ||
        !cgw_session_search_takes_address(wanted, &session->address) ||
        (wanted->channel && !has_channel(session, wanted)))
        return;
    self->matched++;
    cgw_session_position position = position_of(session, wanted);
    if (wanted->has_after && !precedes(&wanted->after, &position))
        self->skipped++;
    else
        add_to_page(self, (row){position, session});
}

static bool had_channel(cgw_session_manager *manager, cgw_text record, const cgw_session_search *wanted)
{
    manager->work += record.len / BYTES_PER_WORK;
    CGW_AUTO_BUF(name);
    cgw_json_walk names = {cgw_json_member(record, "subscriptions")};
    for (cgw_text quoted; cgw_json_next_element(&names, &quoted); name.len = 0) {
        cgw_json_unquote(&name, quoted);
        if (cgw_session_search_takes_subscription(wanted, cgw_buf_string(&name)))
            return true;
    }
    return false;
}

static void look_at_ended(cgw_session_manager *manager, search *self, const cgw_ended_session *record)
{
    const cgw_session_search *wanted = &self->wanted;
    if (!cgw_session_search_takes_user(wanted, record->user) ||
        !cgw_session_search_takes_address(wanted, &record->address) ||
        (wanted->channel && !had_channel(manager, cgw_text_of(record->json), wanted)))
        return;
    if (++self->ended_matched <= self->limit)
        cgw_buf_printf(&self->ended, "%s%s", self->ended.len ? "," : "", record->json);
}

static void describe(const search *self, row *found)
{
    CGW_AUTO_BUF(position);
    cgw_session_position_write(&position, &found->position);
    found->json = cgw_report_live(found->session, cgw_buf_string(&position), self->for_peer);
    found->session->manager->work += strlen(found->json) / BYTES_PER_WORK;
    found->session = NULL;
}

static void free_search(search *self)
{
    cgw_list_remove(&self->link);
    for (size_t i = 0; i < self->count; i++)
        free(self->page[i].json);
    free(self->page);
    cgw_buf_free(&self->ended);
    cgw_session_search_free(&self->wanted);
    free(self);
}

static void conclude(cgw_session_manager *manager, search *self)
{
    cgw_buf json = {0};
    cgw_buf_printf(&json, "{\"matched\":%zu,\"skipped\":%zu,\"ended_matched\":%zu,\"sessions\":[",
                   self->matched, self->skipped, self->ended_matched);
    for (size_t i = 0; i < self->count; i++) {
        if (self->page[i].session)
            describe(self, &self->page[i]);
        cgw_buf_printf(&json, "%s%s", i ? "," : "", self->page[i].json);
    }
    cgw_buf_printf(&json, "],\"ended\":[%s]}", cgw_buf_string(&self->ended));
    cgw_report_post(manager, self->id, self->for_peer, cgw_buf_take(&json));
    free_search(self);
}

static search *first_search(const cgw_session_manager *manager)
{
    return cgw_list_is_empty(&manager->searches) ? NULL : CGW_OWNER(manager->searches.next, search, link);
}

static void take_step(cgw_session_manager *manager, search *self)
{
    if (!self->next) {
        self->next = manager->live.next;
        self->ended_left = manager->ended.total;
        self->page = cgw_resize(NULL, self->limit, sizeof *self->page);
    } else if (self->ended_left && manager->ended.total - self->ended_left < CGW_ENDED_KEPT) {
        look_at_ended(manager, self, &manager->ended.ring[--self->ended_left % CGW_ENDED_KEPT]);
    } else if (self->next != &manager->live) {
        look_at_live(self, CGW_OWNER(self->next, cgw_session, in_live));
        self->next = self->next->next;
    } else {
        conclude(manager, self);
    }
}

void cgw_searches_continue(cgw_session_manager *manager)
{
    size_t began = manager->work;
    for (search *first; manager->work - began < CGW_TURN_WORK && (first = first_search(manager));
         manager->work++)
        take_step(manager, first);
}

void cgw_search_begin(cgw_session_manager *manager, const cgw_admin_event *question)
{
    search *self = CGW_NEW(search);
    *self = (search){.id = question->id, .for_peer = question->for_peer};
    cgw_error err;
    if (!cgw_session_search_parse(&self->wanted, question->text, &err)) { /* from a peer of another version */
        cgw_report_post(manager, self->id, self->for_peer, cgw_strdup("null"));
        free_search(self);
        return;
    }
    self->limit = self->wanted.limit ? self->wanted.limit : CGW_SEARCH_LIMIT_MAX;
    cgw_list_append(&manager->searches, &self->link);
    if (!cgw_turn_is_spent(manager))
        cgw_searches_continue(manager);
}

/* Its row stays, or a session that it had pushed off the page would be on none. */
void cgw_searches_let_go(const cgw_session *session)
{
    search *self = first_search(session->manager);
    if (!self)
        return;
    if (self->next == &session->in_live)
        self->next = session->in_live.next;
    for (size_t i = 0; i < self->count; i++)
        if (self->page[i].session == session)
            describe(self, &self->page[i]);
}

void cgw_searches_free(cgw_session_manager *manager)
{
    CGW_LIST_EACH (search, self, &manager->searches, link)
        free_search(self);
}
