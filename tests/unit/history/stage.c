#include "history/stage.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <limits.h>
#include <semaphore.h>
#include <sqlite3.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "ipc/store_router.h"

static sem_t news;

static void wake(void *unused)
{
    (void)unused;
    sem_post(&news);
}

static void await_news(void)
{
    struct timespec deadline = {.tv_sec = time(NULL) + 60};
    assert_int_equal(TEMP_FAILURE_RETRY(sem_timedwait(&news, &deadline)), 0);
}

int set_up_memory(void **state)
{
    history_stage *stage = CGW_NEW(history_stage);
    *stage = (history_stage){
        .dir = "/tmp/cometgw-history-XXXXXX",
        .ipc = cgw_ipc_new(1),
        .now_ms = cgw_clock_wall_ms() + 3600000, /* later than the clock that a history opens by */
        .route = {.id = 7,
                  .channel = "/feed/{name}",
                  .address = "feed.{name}",
                  .persistence = CGW_PERSIST_MEMORY,
                  .history = {.messages = 1000000, .size = 1 << 30}},
    };
    sem_init(&news, 0, 0);
    cgw_mailbox_on_wake(stage->ipc->router, wake, NULL);
    cgw_mailbox_on_wake(stage->ipc->workers[0], wake, NULL);
    *state = stage;
    return mkdtemp(stage->dir) ? 0 : -1;
}

int set_up_durable(void **state)
{
    int status = set_up_memory(state);
    ((history_stage *)*state)->route.persistence = CGW_PERSIST_DURABLE;
    return status;
}

int tear_down(void **state)
{
    history_stage *stage = *state;
    close_history(stage);
    cgw_ipc_free(stage->ipc);
    remove_tree(stage->dir);
    free(stage->fault);
    free(stage);
    return 0;
}

/* True while a history in memory has work left. */
static bool act_as_router(history_stage *stage)
{
    CGW_MAILBOX_EACH (head, stage->ipc->router) {
        const cgw_store_event *event = (void *)head;
        assert_int_equal(head->type, CGW_STORE_EVENT);
        assert_int_equal(event->route, stage->route.id);
        if (!stage->stored.epoch)
            stage->checkpoint = event->checkpoint;
        stage->stored = event->position;
        free(stage->fault);
        stage->fault = cgw_strdup(event->fault);
        cgw_event_free(head);
    }
    if (!stage->history || stage->route.persistence == CGW_PERSIST_DURABLE)
        return false;
    stage->slices += cgw_ring_has_work(stage->history);
    return cgw_ring_work(stage->history, stage->now_ms, &stage->stored);
}

void open_history(history_stage *stage)
{
    cgw_error err;
    if (!stage->store && stage->route.persistence == CGW_PERSIST_DURABLE &&
        !(stage->store = cgw_store_open(stage->dir, &err)))
        fail_msg("%s", err.text);
    act_as_router(stage);
    stage->stored.epoch = 0;
    stage->wall_lead_ms = stage->now_ms - cgw_clock_ms();
    stage->history = cgw_history_open(stage->ipc, stage->store, &stage->route);
    for (act_as_router(stage); !stage->stored.epoch; act_as_router(stage))
        await_news();
    stage->appended = stage->stored;
    tick(stage);
}

void close_history(history_stage *stage)
{
    cgw_history_close(stage->history);
    cgw_store_close(stage->store);
    stage->history = NULL;
    stage->store = NULL;
}

void reopen_history(history_stage *stage)
{
    close_history(stage);
    open_history(stage);
}

void step_clock(history_stage *stage, int64_t ms)
{
    stage->now_ms += ms;
    stage->wall_lead_ms += ms;
    tick(stage);
}

void tick(history_stage *stage)
{
    cgw_history_tick(stage->history, stage->now_ms, stage->now_ms - stage->wall_lead_ms);
}

cgw_cursor append(history_stage *stage, cgw_draft draft)
{
    char number[24];
    stage->appended.sequence++;
    if (stage->appended.time_ms < stage->now_ms)
        stage->appended.time_ms = stage->now_ms;
    draft.received_us = 1000 * (stage->now_ms - stage->wall_lead_ms);
    snprintf(number, sizeof number, "%" PRIu64, stage->appended.sequence);
    draft.cursor = &stage->appended;
    draft.channel = draft.channel ? draft.channel : "/feed/a";
    draft.data = draft.data.at ? draft.data : cgw_text_of(number);
    cgw_message *message = cgw_message_new(&draft);
    cgw_history_append(stage->history, message, &stage->checkpoint);
    cgw_message_unref(message);
    return stage->appended;
}

cgw_cursor append_many(history_stage *stage, const char *channel, int count)
{
    for (int i = 0; i < count; i++)
        append(stage, (cgw_draft){.channel = channel});
    return stage->appended;
}

void await_stored(history_stage *stage)
{
    free(stage->fault);
    stage->fault = NULL;
    for (act_as_router(stage); !stage->fault && stage->stored.sequence < stage->appended.sequence;
         act_as_router(stage))
        await_news();
}

void ask(history_stage *stage, uint64_t ticket, cgw_read read)
{
    read.upto = read.upto ? read.upto : stage->stored.sequence;
    read.max_bytes = read.max_bytes ? read.max_bytes : 1 << 20;
    read.subscription = cgw_strdup(read.subscription ? read.subscription : "/**");
    read.user = cgw_strdup(read.user);
    cgw_history_read(stage->history,
                     (void *)CGW_NEW_ROUTER_REQUEST(CGW_EVENT_READ, .id = ticket, .read = read),
                     stage->now_ms);
}

cgw_event *await_store_events(history_stage *stage)
{
    cgw_event *events;
    while (!(events = cgw_mailbox_take_all(stage->ipc->router)))
        await_news();
    return events;
}

cgw_event *await_pages(history_stage *stage)
{
    cgw_event *pages;
    while (!(pages = cgw_mailbox_take_all(stage->ipc->workers[0])))
        if (!act_as_router(stage))
            await_news();
    return pages;
}

static cgw_router_event *read_page(history_stage *stage, const cgw_read *read)
{
    ask(stage, 42, *read);
    cgw_router_event *answer = (void *)await_pages(stage);
    assert_int_equal(answer->id, 42);
    assert_null(answer->head.next);
    return answer;
}

static void add_page(replayed *all, const cgw_page *page)
{
    size_t bytes = 0;
    for (size_t i = 0; i < page->count; i++) {
        const cgw_message *message = page->messages[i];
        assert_in_range(message->sequence, i ? page->messages[i - 1]->sequence + 1 : page->after + 1,
                        page->through);
        assert_true(message->channel[0] == '/' && message->data.len);
        char cursor[CGW_CURSOR_MAX + 1];
        cgw_cursor position = cgw_message_cursor(message);
        cgw_cursor_write(&position, cursor);
        snprintf(all->last, sizeof all->last, "%s %.32s %.32s %.32s %.32s %d", cursor, message->channel,
                 message->data.at, message->headers.at ? message->headers.at : "-",
                 message->broker_id.at ? message->broker_id.at : "-", message->binary);
        size_t len = strlen(all->sequences);
        snprintf(all->sequences + len, sizeof all->sequences - len, "%s%" PRIu64, len ? " " : "",
                 message->sequence);
        all->stale += message->stale;
        bytes += message->size;
    }
    if (all->pages++ == 0)
        all->after = page->after;
    if (bytes > all->largest_page_bytes)
        all->largest_page_bytes = bytes;
    all->count += page->count;
    all->recovered &= page->recovered;
}

replayed replay(history_stage *stage, cgw_read read)
{
    await_stored(stage);
    read.upto = read.upto ? read.upto : stage->stored.sequence;
    replayed all = {.recovered = true};
    do {
        cgw_router_event *event = read_page(stage, &read);
        add_page(&all, &event->page);
        read.from = read.from == CGW_FROM_LATEST ? CGW_FROM_LATEST : CGW_FROM_PAGE;
        read.cursor = (cgw_cursor){.sequence = event->page.through};
        read.overlap = event->page.overlap;
        all.is_early = event->page.is_early;
        all.lookup = event->page.lookup;
        cgw_event_free(&event->head);
    } while (read.cursor.sequence != read.upto && !all.is_early);
    return all;
}

replayed replay_from(history_stage *stage, cgw_cursor cursor)
{
    return replay(stage, (cgw_read){.from = CGW_FROM_CURSOR, .cursor = cursor});
}

replayed replay_all(history_stage *stage)
{
    return replay(stage, (cgw_read){.from = CGW_FROM_OLDEST});
}

replayed replay_latest(history_stage *stage)
{
    return replay(stage, (cgw_read){.from = CGW_FROM_LATEST});
}

static int keep_first_column(void *result, int count, char **columns, char **names)
{
    (void)count, (void)names;
    *(int64_t *)result = strtoll(columns[0], NULL, 10);
    return 0;
}

int64_t run_sql(const history_stage *stage, const char *sql)
{
    sqlite3 *db = NULL;
    int64_t result = 0;
    assert_int_equal(sqlite3_open(path_in(stage->dir, "history.db"), &db), SQLITE_OK);
    assert_int_equal(sqlite3_exec(db, sql, keep_first_column, &result, NULL), SQLITE_OK);
    sqlite3_close(db);
    return result;
}

void copy_file(const char *from, const char *to)
{
    int source = open(from, O_RDONLY);
    int target = open(to, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    if (source < 0 || target < 0 || sendfile(target, source, NULL, INT_MAX) < 0)
        abort(); /* the store's thread may be the caller, and cmocka is not for threads */
    close(source);
    close(target);
}

static int remove_entry(const char *path, const struct stat *file, int kind, struct FTW *place)
{
    (void)file, (void)kind, (void)place;
    return remove(path);
}

void remove_tree(const char *dir)
{
    assert_int_equal(nftw(dir, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}

const char *path_in(const char *dir, const char *name)
{
    static _Thread_local char paths[2][PATH_MAX];
    static _Thread_local int turn;
    turn = !turn;
    snprintf(paths[turn], PATH_MAX, "%s/%s", dir, name);
    return paths[turn];
}
