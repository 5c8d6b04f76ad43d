#include "history/replay.h"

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

/* The sequence before the first retained message that came at `time_ms` or later. */
static uint64_t sequence_before(const replay *self, int64_t time_ms)
{
    uint64_t low = self->retention->first;
    uint64_t high = self->read->upto + 1;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        const cgw_message *message = self->retention->medium->peek(self->retention, middle);
        --*self->work;
        if (message && message->time_ms < time_ms)
            low = middle + 1;
        else
            high = middle;
    }
    return high - 1;
}

static void start_at_cursor(replay *self)
{
    const cgw_cursor *cursor = &self->read->cursor;
    if (cgw_retention_knows(self->retention, cursor)) {
        start_after(self, cursor->sequence);
        if (cgw_retention_has_gap_after(self->retention, cursor))
            self->page.recovered = false;
        return;
    }
    int64_t since_ms = cursor->time_ms > CGW_REPLAY_OVERLAP_MS ? cursor->time_ms - CGW_REPLAY_OVERLAP_MS : 0;
    self->page.after = sequence_before(self, since_ms);
    self->page.recovered = false;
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
        cgw_message *message = medium->load(self->retention, search.at);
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
        start_after(self, 0);
        self->page.recovered = true;
        break;
    case CGW_FROM_CURSOR:
        start_at_cursor(self);
        break;
    case CGW_FROM_PAGE:
        start_after(self, self->read->cursor.sequence);
        break;
    }
    fill_in_order(self, self->retention->medium);
    return true;
}

static void post_page(cgw_ipc *ipc, cgw_router_request *read, cgw_page page)
{
    cgw_mailbox_post(ipc->workers[read->worker],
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
    replay self = {.retention = retention, .read = &request->read, .work = work};
    if (!cgw_retention_trim(retention, work) || !fill(&self))
        return false;
    if (!may_cut_short && *work <= 0) {
        cgw_page_clear(&self.page);
        return false;
    }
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
