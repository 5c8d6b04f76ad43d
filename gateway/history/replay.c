#include "history/replay.h"

#include "history/export.h"
#include "history/move.h"
#include "history/search.h"

enum { BRIEF_WORK = 64 };

typedef struct {
    cgw_retention *retention;
    cgw_read *read;
    int64_t *work;
    cgw_page page;
    size_t bytes;
} replay;

static uint64_t lesser(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static bool fits(const replay *self, const cgw_message *message)
{
    return self->page.count == 0 || self->bytes + message->size <= self->read->max_bytes;
}

/* Takes over the caller's reference. */
static void add(replay *self, cgw_message *message)
{
    self->page.messages = cgw_grow(self->page.messages, self->page.count, sizeof(cgw_message *));
    self->page.messages[self->page.count++] = message;
    self->bytes += message->size;
    *self->work -= cgw_work_of(message->size) - 1;
}

/* Starts after `sequence`, or as near to it as retention allows. */
static void start_after(replay *self, uint64_t sequence)
{
    uint64_t gone = lesser(self->retention->first - 1, self->read->upto);
    self->page.recovered = sequence >= gone;
    self->page.after = sequence >= gone ? sequence : gone;
}

static bool start_at_cursor(replay *self)
{
    const cgw_cursor *cursor = &self->read->cursor;
    if (cgw_retention_knows(self->retention, cursor)) {
        start_after(self, cursor->sequence);
        self->page.recovered &= !cgw_retention_has_gap_after(self->retention, cursor);
        return true;
    }
    cgw_move move;
    if (!cgw_move_locate(self->retention, self->read, self->work, &move))
        return false;
    start_after(self, move.after);
    self->page.recovered &= move.recovered;
    self->page.is_early = move.is_early;
    self->page.overlap = move.overlap;
    self->page.lookup = self->read->lookup;
    return true;
}

/* Searches backward. Between steps, `count` is how many are still wanted, and the cursor's sequence is the
 * last one looked at. */
static bool start_before_last(replay *self)
{
    cgw_read *read = self->read;
    cgw_search search = {self->retention,
                         self->retention->medium,
                         read,
                         .backward = true,
                         .at = read->cursor.sequence ? read->cursor.sequence : read->upto + 1,
                         .end = self->retention->first,
                         .work = self->work};
    while (read->count > 0 && cgw_search_next(&search))
        read->count--;
    read->cursor.sequence = search.at;
    if (read->count > 0 && search.at > search.end)
        return false;
    start_after(self, search.at - 1);
    self->page.recovered = true;
    return true;
}

static bool is_stale(cgw_retention *retention, const cgw_message *message)
{
    if (!retention->limits.latest || message->sequence > retention->gap.sequence)
        return false;
    const cgw_message *latest = cgw_latest_find(&retention->latest, message->channel, message->recipient);
    return latest && latest->sequence == message->sequence;
}

/* Whether it could take the client back to an older value than it has. */
static bool is_outdated(replay *self, const cgw_message *message)
{
    cgw_retention *retention = self->retention;
    if (message->sequence <= self->page.overlap.seen && is_stale(retention, message))
        return true;
    if (message->sequence > self->page.overlap.conflated)
        return false;
    uint64_t later = 0;
    --*self->work;
    retention->medium->seek(retention, message->recipient, message->channel, message->sequence + 1, false,
                            &later);
    return later != 0;
}

static cgw_message *load(replay *self, const cgw_retention_medium *medium, uint64_t sequence)
{
    cgw_message *message = medium->load(self->retention, sequence);
    if (!message || self->read->for_peer || !is_stale(self->retention, message))
        return message;
    cgw_message *copy = cgw_message_to_stale(message);
    cgw_message_unref(message);
    return copy;
}

static void fill_in_order(replay *self, const cgw_retention_medium *medium)
{
    cgw_page *page = &self->page;
    cgw_search search = {self->retention,
                         medium,
                         self->read,
                         .at = lesser(page->after, self->read->upto),
                         .end = self->read->upto,
                         .work = self->work};
    const cgw_message *seen;
    while ((seen = cgw_search_next(&search)) && fits(self, seen)) {
        if (!self->read->for_peer && is_outdated(self, seen))
            continue;
        cgw_message *message = load(self, medium, search.at);
        if (message)
            add(self, message);
        else
            page->recovered = false;
    }
    page->through = seen ? search.at - 1 : search.at;
    page->recovered &= !search.damaged;
}

static bool fill(replay *self)
{
    switch (self->read->from) {
    case CGW_FROM_LATEST:
        if (cgw_retention_is_gathering(self->retention))
            return false;
        self->page.after = self->read->cursor.sequence;
        self->page.recovered = true;
        fill_in_order(self, &cgw_latest_medium);
        return true;
    case CGW_FROM_LAST:
        if (!start_before_last(self))
            return false;
        break;
    case CGW_FROM_OLDEST:
        start_after(self,
                    self->read->for_peer ? lesser(cgw_export_start(self->retention), self->read->upto) : 0);
        self->page.recovered = true;
        break;
    case CGW_FROM_CURSOR:
        if (!start_at_cursor(self))
            return false;
        if (self->page.is_early)
            return true;
        break;
    case CGW_FROM_PAGE:
        start_after(self, self->read->cursor.sequence);
        break;
    }
    if (cgw_trail_has(&self->retention->trail, self->page.after))
        self->page.after_name = cgw_trail_at(&self->retention->trail, self->page.after)->name;
    fill_in_order(self, self->retention->medium);
    return true;
}

static void post_page(cgw_ipc *ipc, cgw_router_request *read, cgw_page page)
{
    cgw_mailbox_post(read->read.for_peer ? ipc->router : ipc->workers[read->worker],
                     CGW_NEW_ROUTER_EVENT(CGW_EVENT_PAGE, read->id, .page = page));
    cgw_event_free(&read->head);
}

static bool answer(cgw_retention *retention, cgw_ipc *ipc, cgw_router_request *request, int64_t *work,
                   bool may_cut_short)
{
    if (request->read.upto > retention->last.sequence) { /* meant for an earlier history of the route */
        cgw_replay_give_up(ipc, request);
        return true;
    }
    replay self = {
        .retention = retention, .read = &request->read, .work = work, .page.overlap = request->read.overlap};
    if (!cgw_retention_trim(retention, work) || !fill(&self))
        return false;
    if (!may_cut_short && *work <= 0) {
        cgw_page_clear(&self.page);
        return false;
    }
    if (request->read.for_peer)
        cgw_export_complete(retention, request->read.from, request->read.upto, &self.page);
    post_page(ipc, request, self.page);
    return true;
}

bool cgw_replay_answer(cgw_retention *retention, cgw_ipc *ipc, cgw_router_request *request, int64_t *work)
{
    return answer(retention, ipc, request, work, true);
}

bool cgw_replay_answer_if_brief(cgw_retention *retention, cgw_ipc *ipc, cgw_router_request *request)
{
    return answer(retention, ipc, request, &(int64_t){BRIEF_WORK}, false);
}

void cgw_replay_give_up(cgw_ipc *ipc, cgw_router_request *request)
{
    post_page(ipc, request, (cgw_page){.after = request->read.upto, .through = request->read.upto});
}
