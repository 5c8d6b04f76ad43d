/* Any bytes as a cursor: what parses must survive writing, and must give a sound page of a history. */
#include <assert.h>

#include "base/alloc.h"
#include "fuzz.h"
#include "history/history.h"
#include "history/trail.h"

enum { APPENDED = 20, RETAINED = 10, GAP_AFTER = 14, NAMES = 13 };

static cgw_ipc *ipc;
static cgw_history *history;
static cgw_cursor last;

static void fill_history(void)
{
    ipc = cgw_ipc_new(1);
    history = cgw_history_open(
        ipc, NULL, &(cgw_route){.channel = "/a", .history = {.messages = RETAINED, .size = 1 << 20}});
    cgw_ring_work(history, 0, &last);
    cgw_trail recent = {0};
    while (last.sequence < APPENDED) {
        last.time_ms = 1000 * (int64_t)++last.sequence;
        last.mark = (cgw_mark){1 + last.sequence % NAMES};
        cgw_trail_mark(&recent, &last);
        cgw_message *message =
            cgw_message_new(&(cgw_draft){.channel = "/a", .data = CGW_TEXT("1"), .cursor = &last});
        cgw_history_append(history, message, &(cgw_checkpoint){0});
        cgw_message_unref(message);
        if (last.sequence == GAP_AFTER)
            cgw_history_mark_gap(history, last.time_ms);
    }
    cgw_trail_clear(&recent);
}

static void check_page(cgw_cursor cursor)
{
    cgw_router_request *event = (void *)CGW_NEW_ROUTER_REQUEST(CGW_EVENT_READ, .id = 1);
    event->read = (cgw_read){.from = CGW_FROM_CURSOR,
                             .cursor = cursor,
                             .upto = APPENDED,
                             .subscription = cgw_strdup("/a"),
                             .max_bytes = 1 << 20};
    cgw_history_read(history, event, last.time_ms);
    cgw_event *answer = cgw_mailbox_take_all(ipc->workers[0]);
    const cgw_page *page = &((cgw_router_event *)answer)->page;
    assert(page->through == APPENDED && page->count <= RETAINED && page->after + page->count == APPENDED);
    for (size_t i = 0; i < page->count; i++)
        assert(page->messages[i]->sequence == page->after + 1 + i);
    bool is_own = cursor.route == last.route && cursor.epoch == last.epoch && cursor.sequence <= APPENDED;
    if (page->recovered && !is_own) {
        assert(page->after >= GAP_AFTER && (cursor.mark.name || cursor.mark.flags & CGW_MARK_OPENING));
    } else if (page->recovered) {
        assert(cursor.sequence == page->after);
        assert(cursor.sequence > GAP_AFTER || cursor.time_ms > 1000 * GAP_AFTER);
    }
    cgw_event_free(answer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    cgw_cursor cursor;
    if (!cgw_cursor_read((cgw_text){(const char *)data, size}, &cursor))
        return 0;
    char text[CGW_CURSOR_MAX + 1];
    cgw_cursor again;
    cgw_cursor_write(&cursor, text);
    assert(strlen(text) <= size && size <= CGW_CURSOR_MAX);
    bool parsed = cgw_cursor_read(cgw_text_of(text), &again);
    assert(parsed && again.route == cursor.route && again.epoch == cursor.epoch);
    assert(again.sequence == cursor.sequence && again.time_ms == cursor.time_ms);
    assert(again.mark.name == cursor.mark.name && cgw_mark_pack(&again.mark) == cgw_mark_pack(&cursor.mark));

    if (!history)
        fill_history();
    check_page(cursor);
    check_page((cgw_cursor){last.route, last.epoch, cursor.sequence, cursor.time_ms, cursor.mark});
    return 0;
}
