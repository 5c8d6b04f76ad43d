#include "history/epochs.h"

void cgw_epochs_add(cgw_epochs *epochs, cgw_epoch ended)
{
    if (epochs->count == CGW_EPOCHS_MAX)
        memmove(epochs->at, epochs->at + 1, --epochs->count * sizeof *epochs->at);
    epochs->at = cgw_resize(epochs->at, epochs->count + 1, sizeof *epochs->at);
    epochs->at[epochs->count++] = ended;
    epochs->unsaved = true;
}

const cgw_epoch *cgw_epochs_find(const cgw_epochs *epochs, const cgw_cursor *cursor)
{
    for (size_t i = epochs->count; i-- > 0;)
        if (epochs->at[i].id == cursor->epoch)
            return cursor->sequence <= epochs->at[i].last ? &epochs->at[i] : NULL;
    return NULL;
}

void cgw_epochs_mark_gap(cgw_epochs *epochs)
{
    for (size_t i = 0; i < epochs->count; i++) {
        epochs->unsaved |= !epochs->at[i].before_gap;
        epochs->at[i].before_gap = true;
    }
}

void cgw_epochs_clear(cgw_epochs *epochs)
{
    free(epochs->at);
    *epochs = (cgw_epochs){0};
}

bool cgw_epochs_load(cgw_epochs *epochs, cgw_database *db, int64_t route)
{
    cgw_epochs_clear(epochs);
    sqlite3_stmt *rows = CGW_BIND(db, LIST_EPOCHS, route);
    int status;
    while ((status = cgw_database_step(db, rows)) == SQLITE_ROW)
        cgw_epochs_add(epochs, (cgw_epoch){.id = (uint64_t)sqlite3_column_int64(rows, 0),
                                           .last = (uint64_t)sqlite3_column_int64(rows, 1),
                                           .before_gap = sqlite3_column_int(rows, 2) != 0});
    sqlite3_reset(rows);
    return status == SQLITE_DONE;
}

bool cgw_epochs_save(const cgw_epochs *epochs, cgw_database *db, int64_t route)
{
    bool saved = cgw_database_run(db, CGW_BIND(db, DELETE_EPOCHS, route));
    for (size_t i = 0; saved && i < epochs->count; i++) {
        cgw_epoch epoch = epochs->at[i];
        saved =
            cgw_database_run(db, CGW_BIND(db, PUT_EPOCH, route, i, epoch.id, epoch.last, epoch.before_gap));
    }
    return saved;
}
