/* table.h: one route's history in SQLite. Made on any thread, then the store's thread only.
 *
 * The retention counts a message only after its commit, and what the retention trims is deleted by a later
 * transaction. So a transaction that fails leaves nothing to undo, and is simply written again.
 *
 * Age is also measured by a steady clock, which is stored with each message. It runs with the monotonic
 * clock, and from one opening to the next with the wall clock, unless that went back. */
#pragma once

#include "base/clock.h"
#include "history/database.h"
#include "history/retention.h"

typedef struct {
    cgw_retention retention;
    cgw_database *db;
    int64_t id;
    char *channel;
    char *source; /* where the messages come from; a change is a gap */

    bool has_route;  /* loading has taken up the route's row */
    uint64_t loaded; /* and the messages up to this one */
    bool is_loaded;
    cgw_now now;            /* of the opening, or the last tick */
    int64_t steady_lead_ms; /* the steady clock less the monotonic one */

    cgw_message **pending; /* appended, and not yet committed */
    size_t pending_count;
    bool unsaved;     /* the route's row is out of date */
    uint64_t swept;   /* the only rows before this are in `latest` or `strays` */
    uint64_t *strays; /* sequences that have left `latest` since they were swept past */
    size_t stray_count;
    struct {
        uint64_t swept;
        size_t stray_count;
    } written; /* what those become once the transaction commits */

    cgw_message peeked;
    cgw_buf peeked_names, found_channel;
} cgw_table;

/* Does not touch the database. */
void cgw_table_init(cgw_table *table, cgw_database *db, const cgw_route *route, cgw_now now);
void cgw_table_free(cgw_table *table);
/* Takes up a slice of what is stored, if anything, and says in `done` whether that was the last. A function
 * that fails leaves the cause in the database's `fault`, and may be called again. */
bool cgw_table_load(cgw_table *table, bool *done);
void cgw_table_set_limits(cgw_table *table, const cgw_history_limits *limits);
void cgw_table_set_clocks(cgw_table *table, int64_t wall_ms, int64_t monotonic_ms);

/* Takes over the caller's reference. */
void cgw_table_append(cgw_table *table, cgw_message *message);
void cgw_table_set_checkpoint(cgw_table *table, const cgw_checkpoint *checkpoint);
void cgw_table_mark_gap(cgw_table *table, int64_t now_ms);

/* Whether it has something to store; and whether it has that, or rows to delete. */
bool cgw_table_is_unsaved(const cgw_table *table);
bool cgw_table_has_changes(const cgw_table *table);
/* Inside a transaction. If that commits, call cgw_table_committed before anything else. It deletes in
 * proportion to what it inserts, and beyond that spends from `*work`. */
bool cgw_table_write(cgw_table *table, int64_t *work);
void cgw_table_committed(cgw_table *table);

/* Both are for a route that is not open, inside a transaction. */
bool cgw_table_delete(cgw_database *db, const char *channel_template);
bool cgw_table_mark_stored_gap(cgw_database *db, const char *channel_template);
