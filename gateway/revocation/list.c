#include "revocation/list.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/log.h"

/* Anybody who can sign in can sign out, so logouts leave this part of the list to operators. */
enum { OPERATORS_PERCENT = 1 };

typedef struct {
    cgw_revocation_list *list;
    cgw_revocation *revocation;
    cgw_list link;
    cgw_timer expiry;
    bool is_listed;
} entry;

void cgw_revocation_list_init(cgw_revocation_list *list)
{
    cgw_list_init(&list->listed);
    cgw_list_init(&list->unlisted_logouts);
    cgw_list_init(&list->unlisted);
}

static void take_out(entry *self)
{
    cgw_list_remove(&self->link);
    cgw_timer_cancel(&self->list->expiries, &self->expiry);
    self->list->listed_count -= self->is_listed;
}

static void place(entry *self)
{
    cgw_revocation_list *list = self->list;
    const cgw_revocation *revocation = self->revocation;
    self->is_listed = !revocation->is_lifted && revocation->expires_ms > list->now_ms;
    list->listed_count += self->is_listed;
    cgw_list *unlisted = revocation->is_logout ? &list->unlisted_logouts : &list->unlisted;
    cgw_list_append(self->is_listed ? &list->listed : unlisted, &self->link);
    if (self->is_listed)
        cgw_timer_set(&list->expiries, &self->expiry, revocation->expires_ms);
}

static void expire(cgw_timer *timer)
{
    entry *self = CGW_OWNER(timer, entry, expiry);
    take_out(self);
    place(self);
}

static void free_entry(entry *self)
{
    take_out(self);
    cgw_map_remove(&self->list->entries, self->revocation->key);
    cgw_revocation_unref(self->revocation);
    free(self);
}

void cgw_revocation_list_free(cgw_revocation_list *list)
{
    for (entry *each; (each = cgw_map_any(&list->entries));)
        free_entry(each);
    cgw_map_free(&list->entries);
    cgw_timers_free(&list->expiries);
}

void cgw_revocation_list_advance(cgw_revocation_list *list, int64_t now_ms)
{
    list->now_ms = now_ms;
    cgw_timers_run(&list->expiries, now_ms);
}

cgw_revocation *cgw_revocation_list_find(const cgw_revocation_list *list, cgw_text key)
{
    const entry *found = cgw_map_get(&list->entries, key);
    return found ? found->revocation : NULL;
}

void cgw_revocation_list_merge(cgw_revocation_list *list, cgw_revocation *revocation)
{
    entry *self = cgw_map_get(&list->entries, revocation->key);
    if (self && !cgw_revocation_is_later(revocation, self->revocation))
        return;
    if (self)
        free_entry(self);
    self = CGW_NEW(entry);
    *self = (entry){list, cgw_revocation_ref(revocation), .expiry.fire = expire};
    cgw_map_put(&list->entries, revocation->key, self);
    place(self);
    list->changed(list, revocation);
}

static void put(cgw_revocation_list *list, cgw_revocation fields)
{
    cgw_revocation *revocation = cgw_revocation_new(fields);
    cgw_revocation_list_merge(list, revocation);
    cgw_revocation_unref(revocation);
}

static void forget(entry *self)
{
    cgw_revocation *revocation = self->revocation;
    if (!revocation->is_lifted)
        cgw_log(revocation->is_logout ? CGW_LOG_INFO : CGW_LOG_WARN,
                "limits.revocations is reached, so the expired revocation of %s \"%s\" is forgotten; a token "
                "that has outlived it works again",
                cgw_revocation_names[revocation->kind], revocation->value);
    self->list->forgotten(self->list, revocation);
    free_entry(self);
}

static void trim_to(cgw_revocation_list *list, int64_t count)
{
    while (list->entries.count > count && list->entries.count > list->listed_count) {
        cgw_list *from =
            cgw_list_is_empty(&list->unlisted_logouts) ? &list->unlisted : &list->unlisted_logouts;
        forget(CGW_OWNER(cgw_list_shift(from), entry, link));
    }
}

void cgw_revocation_list_trim(cgw_revocation_list *list)
{
    trim_to(list, list->limit);
}

static bool make_room(cgw_revocation_list *list, bool for_logout)
{
    int64_t kept_free = for_logout ? list->limit * OPERATORS_PERCENT / 100 : 0;
    if ((int64_t)list->listed_count + kept_free >= list->limit)
        return false;
    trim_to(list, list->limit - 1);
    return true;
}

/* Later than the one that it replaces, even if the clock has gone back. */
static int64_t time_after(const cgw_revocation_list *list, const cgw_revocation *before)
{
    return MAX(list->now_ms, before->time_ms + 1);
}

cgw_status cgw_revocation_list_revoke(cgw_revocation_list *list, const cgw_revocation *wanted)
{
    const cgw_revocation *before = cgw_revocation_list_find(list, wanted->key);
    if (before && wanted->is_logout && wanted->issued_by_ms <= before->issued_by_ms)
        return CGW_OK; /* a replay */
    if (!before && !make_room(list, wanted->is_logout)) {
        cgw_log(CGW_LOG_ERROR, "refused to revoke %s \"%s\": the list is full; raise limits.revocations",
                cgw_revocation_names[wanted->kind], wanted->value);
        return (cgw_status){429, "nothing was revoked, as the list is full; raise limits.revocations"};
    }
    cgw_revocation next = *wanted;
    next.time_ms = before ? time_after(list, before) : list->now_ms;
    next.issued_by_ms = wanted->issued_by_ms ? wanted->issued_by_ms : list->now_ms;
    next.expires_ms = MAX(next.time_ms, next.until_ms) + CGW_REVOCATION_LIFE_MS;
    if (before && !before->is_lifted) {
        next.issued_by_ms = MAX(next.issued_by_ms, before->issued_by_ms);
        next.until_ms = MAX(next.until_ms, before->until_ms);
        next.expires_ms = MAX(next.expires_ms, before->expires_ms);
        next.is_logout &= before->is_logout;
    }
    put(list, next);
    return CGW_OK;
}

cgw_status cgw_revocation_list_lift(cgw_revocation_list *list, const cgw_revocation *wanted)
{
    const cgw_revocation *before = cgw_revocation_list_find(list, wanted->key);
    if (!before || before->is_lifted)
        return (cgw_status){404,
                            "there is no such revocation; give its issuer too, if it is listed with one"};
    cgw_revocation next = *before;
    next.time_ms = time_after(list, before);
    next.is_lifted = true;
    put(list, next);
    return CGW_OK;
}

void cgw_revocation_list_extend(cgw_revocation_list *list, const cgw_revocation *wanted)
{
    const cgw_revocation *before = cgw_revocation_list_find(list, wanted->key);
    if (!before || before->is_lifted)
        return;
    cgw_revocation next = *before;
    next.issued_by_ms = MAX(before->issued_by_ms, wanted->issued_by_ms);
    next.expires_ms = MAX(before->expires_ms, wanted->expires_ms);
    put(list, next);
}

void cgw_revocation_list_describe(const cgw_revocation_list *list, const char *search, int64_t offset,
                                  int64_t limit, cgw_buf *json)
{
    int64_t matched = 0;
    cgw_buf_puts(json, "{\"revocations\":[");
    for (const cgw_list *link = list->listed.prev; link != &list->listed; link = link->prev) {
        const cgw_revocation *revocation = CGW_OWNER(link, entry, link)->revocation;
        if (!strcasestr(revocation->value, search))
            continue;
        int64_t place_in_page = matched++ - offset;
        if (place_in_page < 0 || place_in_page >= limit)
            continue;
        cgw_buf_puts(json, place_in_page ? ",{" : "{");
        cgw_revocation_describe(revocation, json);
        cgw_buf_putc(json, '}');
    }
    cgw_buf_printf(json, "],\"matched\":%" PRId64 "}", matched);
}
