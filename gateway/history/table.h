/* table.h: one route's history in SQLite. Made on any thread, then the store's thread only.
 *
 * The retention counts a message only after its commit, and what the retention trims is deleted by a later
 * transaction. So a transaction that fails leaves nothing to undo, and is simply written again. */
#pragma once

#include "history/database.h"
#include "history/retention.h"

typedef struct {
    cgw_retention retention;
    cgw_database *db;
    int64_t id;
    char *channel;
    char *source; /* where the messages come from; a change is a gap */

    cgw_message **pending; /* appended, and not yet committed */
    size_t pending_count;
    bool unsaved;     /* the route's row is out of date */
    uint64_t swept;   /* the only rows before this are in `latest` or `strays` */
    uint64_t *strays; /* sequences that have left `latest` since they were swept past */
    size_t stray_count;

    cgw_message peeked;
    cgw_buf peeked_names;
} cgw_table;

/* Does not touch the database. */
void cgw_table_init(cgw_table *table, cgw_database *db, const cgw_route *route, int64_t now_ms);
void cgw_table_free(cgw_table *table);
/* Takes up what is stored, if anything. A function that fails leaves the cause in the database's `fault`. */
bool cgw_table_load(cgw_table *table);

/* Takes over the caller's reference. */
void cgw_table_append(cgw_table *table, cgw_message *message);
void cgw_table_set_checkpoint(cgw_table *table, const cgw_checkpoint *checkpoint);
void cgw_table_mark_gap(cgw_table *table, int64_t now_ms);

bool cgw_table_has_changes(const cgw_table *table);
/* Inside a transaction. If that commits, call cgw_table_committed before anything else. */
bool cgw_table_write(cgw_table *table);
void cgw_table_committed(cgw_table *table);

/* Both are for a route that is not open, inside a transaction. */
bool cgw_table_delete(cgw_database *db, const char *channel_template);
bool cgw_table_mark_stored_gap(cgw_database *db, const char *channel_template);
