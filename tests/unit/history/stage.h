/* stage.h: one history, with the test as its router and its only worker. */
#pragma once

#include "history/history.h"
#include "unit.h"

/* A test that needs a stage, which is `stage`. */
#define STAGED(name)                               \
    static void name##_body(history_stage *stage); \
    static void name(void **state)                 \
    {                                              \
        name##_body(*state);                       \
    }                                              \
    static void name##_body(history_stage *stage)
#define IN_MEMORY(name)                                         \
    {                                                           \
#name " (memory)", name, set_up_memory, tear_down, NULL \
    }
#define DURABLE(name)                                             \
    {                                                             \
#name " (durable)", name, set_up_durable, tear_down, NULL \
    }
#define EITHER(name) IN_MEMORY(name), DURABLE(name)

#define YEAR_MS (365 * 86400000LL)

typedef struct {
    char dir[64];
    cgw_ipc *ipc;
    cgw_store *store;
    cgw_route route; /* "/feed/{name}", with wide limits */
    cgw_history *history;
    int64_t now_ms;
    int64_t wall_lead_ms; /* `now_ms` less the monotonic clock */
    cgw_cursor appended, stored;
    cgw_checkpoint checkpoint; /* goes with each append; an opening sets it to what was kept */
    size_t slices;             /* that a history in memory has asked for */
    char *fault;               /* of the last STORED */
} history_stage;

/* What a whole replay gave. */
typedef struct {
    char sequences[256]; /* as far as they fit, with spaces between */
    char last[256]; /* the last message: its cursor, channel, data, headers, id, and whether it is binary */
    size_t count, stale, pages, largest_page_bytes;
    uint64_t after;
    bool recovered, is_early;
    cgw_lookup lookup;
} replayed;

#define assert_replay(result, expected_sequences, expected_recovered) \
    do {                                                              \
        replayed actual = (result);                                   \
        assert_string_equal(actual.sequences, expected_sequences);    \
        assert_int_equal(actual.recovered, expected_recovered);       \
    } while (0)

/* The history is not open yet, so that a test can change the route first. */
int set_up_memory(void **state);
int set_up_durable(void **state);
int tear_down(void **state);

/* These open and close the store too. */
void open_history(history_stage *stage);
void close_history(history_stage *stage);
void reopen_history(history_stage *stage);

/* Moves the wall clock alone. As in the router, the times of cursors do not follow it back. */
void step_clock(history_stage *stage, int64_t ms);
void tick(history_stage *stage);

/* Received at `now_ms`. The data defaults to the sequence. */
cgw_cursor append(history_stage *stage, cgw_draft draft);
cgw_cursor append_many(history_stage *stage, const char *channel, int count);
/* Until all that was appended is STORED, or a fault is reported. */
void await_stored(history_stage *stage);

/* The subscription defaults to every channel, and `upto` to all that is stored. */
void ask(history_stage *stage, uint64_t ticket, cgw_read read);
/* Both wait for events, which are chained by `next`, for the caller to free. */
cgw_event *await_store_events(history_stage *stage);
cgw_event *await_pages(history_stage *stage);

/* Follows the pages to the end. */
replayed replay(history_stage *stage, cgw_read read);
replayed replay_from(history_stage *stage, cgw_cursor cursor);
replayed replay_all(history_stage *stage);
replayed replay_latest(history_stage *stage);

/* The result is the first column of the last row, or 0. */
int64_t run_sql(const history_stage *stage, const char *sql);
void copy_file(const char *from, const char *to);
void remove_tree(const char *dir);
/* Valid until the next call but one. */
const char *path_in(const char *dir, const char *name);
