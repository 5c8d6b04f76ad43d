/* epochs.h: the earlier epochs of a durable history. Each opening starts a new epoch and notes where the last
 * one ended. A store that was restored from a copy therefore knows no cursor of its lost future: either the
 * epoch is not listed, or it is listed with an earlier end. One thread. A zeroed list is empty. */
#pragma once

#include "history/database.h"
#include "ipc/cursor.h"

enum { CGW_EPOCHS_MAX = 1000 }; /* past it, the oldest is forgotten */

typedef struct {
    uint64_t id;
    uint64_t last;   /* the history's last sequence when the epoch ended */
    bool before_gap; /* the history has had a gap since */
} cgw_epoch;

typedef struct {
    cgw_epoch *at; /* oldest first */
    size_t count;
    bool unsaved;
} cgw_epochs;

void cgw_epochs_add(cgw_epochs *epochs, cgw_epoch ended);
/* The epoch that gave out `cursor`, or NULL if none did. */
const cgw_epoch *cgw_epochs_find(const cgw_epochs *epochs, const cgw_cursor *cursor);
void cgw_epochs_mark_gap(cgw_epochs *epochs);
/* Leaves the list empty and usable. */
void cgw_epochs_clear(cgw_epochs *epochs);

/* Each replaces one list of a route with the other. A failure leaves its cause in the database's `fault`. */
bool cgw_epochs_load(cgw_epochs *epochs, cgw_database *db, int64_t route);
bool cgw_epochs_save(const cgw_epochs *epochs, cgw_database *db, int64_t route);
