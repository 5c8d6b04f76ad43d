#include "history/replay.h"

typedef struct {
    cgw_retention *retention;
    cgw_read *read;
    int64_t now_ms;
    cgw_page page;
    size_t bytes;
} replay;

static uint64_t lesser(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static const cgw_message *peek(const replay *self, uint64_t sequence)
{
    return self->retention->medium->peek(self->retention, sequence);
}

static bool is_wanted(const replay *self, const cgw_message *message)
{
    const char *user = self->read->user;
    bool may_see =
        message->recipient ? user && strcmp(user, message->recipient) == 0 : !self->retention->by_recipient;
    bool expired = message->expires_ms && message->expires_ms <= self->now_ms;
    return may_see && !expired && cgw_channel_matches(self->read->subscription, message->channel);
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
        const cgw_message *message = peek(self, middle);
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
    uint64_t sequence = read->cursor.sequence ? read->cursor.sequence - 1 : read->upto;
    for (int looks = 0; read->count > 0 && sequence >= self->retention->first; looks++, sequence--) {
        if (looks == CGW_REPLAY_LOOKS_MAX) {
            read->cursor.sequence = sequence + 1;
            return false;
        }
        const cgw_message *message = peek(self, sequence);
        if (message && is_wanted(self, message))
            read->count--;
    }
    start_after(self, sequence);
    self->page.recovered = true;
    return true;
}

static void fill_in_order(replay *self)
{
    cgw_page *page = &self->page;
    page->through = lesser(page->after, self->read->upto);
    uint64_t end = lesser(page->through + CGW_REPLAY_LOOKS_MAX, self->read->upto);
    for (; page->through < end; page->through++) {
        const cgw_message *seen = peek(self, page->through + 1);
        if (seen && !is_wanted(self, seen))
            continue;
        if (seen && !fits(self, seen))
            return;
        cgw_message *message =
            seen ? self->retention->medium->load(self->retention, page->through + 1) : NULL;
        if (message)
            add(self, message);
        else
            page->recovered = false;
    }
}

static void fill_latest_of_channel(replay *self)
{
    const cgw_read *read = self->read;
    const char *recipient = self->retention->by_recipient ? read->user : NULL;
    cgw_message *message = cgw_latest_find(&self->retention->latest, read->subscription, recipient);
    if (message && message->sequence > self->page.after && message->sequence <= read->upto &&
        is_wanted(self, message))
        add(self, cgw_message_ref(message));
    self->page.through = read->upto;
}

static void fill_latest_of_pattern(replay *self)
{
    cgw_page *page = &self->page;
    page->through = page->after;
    for (int looks = 0; looks < CGW_REPLAY_LOOKS_MAX; looks++) {
        cgw_message *message = cgw_latest_after(&self->retention->latest, page->through);
        if (!message || message->sequence > self->read->upto) {
            page->through = self->read->upto;
            return;
        }
        if (is_wanted(self, message)) {
            if (!fits(self, message))
                return;
            add(self, cgw_message_ref(message));
        }
        page->through = message->sequence;
    }
}

static void fill_latest(replay *self)
{
    const char *name = self->read->subscription;
    self->page.after = self->read->cursor.sequence;
    self->page.recovered = true;
    if (cgw_channel_classify(name, strlen(name)) == CGW_NAME_PATTERN)
        fill_latest_of_pattern(self);
    else
        fill_latest_of_channel(self);
}

static bool fill(replay *self)
{
    switch (self->read->from) {
    case CGW_FROM_LATEST:
        fill_latest(self);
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
    fill_in_order(self);
    return true;
}

static void post_page(cgw_ipc *ipc, cgw_router_request *read, cgw_page page)
{
    cgw_mailbox_post(ipc->workers[read->worker],
                     CGW_NEW_ROUTER_EVENT(CGW_EVENT_PAGE, read->id, .page = page));
    cgw_event_free(&read->head);
}

bool cgw_replay_answer(cgw_retention *retention, cgw_ipc *ipc, cgw_router_request *request, int64_t now_ms)
{
    if (request->read.upto > retention->last.sequence) { /* meant for an earlier history of the route */
        cgw_replay_give_up(ipc, request);
        return true;
    }
    cgw_retention_trim(retention, now_ms);
    replay self = {.retention = retention, .read = &request->read, .now_ms = now_ms};
    if (!fill(&self))
        return false;
    post_page(ipc, request, self.page);
    return true;
}

void cgw_replay_give_up(cgw_ipc *ipc, cgw_router_request *request)
{
    post_page(ipc, request, (cgw_page){.after = request->read.upto, .through = request->read.upto});
}
