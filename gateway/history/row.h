/* row.h: a message as a row of the table `messages`, in today's format. One thread at a time. */
#pragma once

#include <sqlite3.h>

#include "base/buf.h"
#include "ipc/message.h"

/* Every column but `route`, `sequence`, `steady_ms`, `original` and the mark's. The first five say what a
 * replay needs to skip a message. */
#define CGW_ROW_SUMMARY "time_ms, expires_ms, channel, recipient, size"
#define CGW_ROW_COLUMNS CGW_ROW_SUMMARY ", checksum, epoch, binary, broker_id, headers, data"
#define CGW_ROW_INSERT_OF(more_columns, more_values)                       \
    "INSERT INTO messages (route, sequence, " CGW_ROW_COLUMNS more_columns \
    ") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?" more_values ")"
#define CGW_ROW_MARK "name, run"
#define CGW_ROW_INSERT CGW_ROW_INSERT_OF(", steady_ms, " CGW_ROW_MARK ", original", ", ?, ?, ?, ?")
enum {
    CGW_ROW_STEADY_PARAMETER = 14 /* see table.h */,
    CGW_ROW_NAME_PARAMETER,
    CGW_ROW_RUN_PARAMETER,
    CGW_ROW_ORIGINAL_PARAMETER
};

/* Binds the message's own columns of an insert, and returns it. It borrows from `message` until it is reset.
 */
sqlite3_stmt *cgw_row_bind(sqlite3_stmt *insert, int64_t route, const cgw_message *message);
/* Reads a CGW_ROW_MARK that starts at `column`. */
cgw_mark cgw_row_read_mark(sqlite3_stmt *row, int column);
/* Reads CGW_ROW_COLUMNS, CGW_ROW_MARK and `original`. `cursor` gives the route and the sequence. NULL if the
 * row is damaged. */
cgw_message *cgw_row_read(sqlite3_stmt *row, cgw_cursor cursor);
/* Reads a CGW_ROW_SUMMARY into `out`, whose names go into `names`. False if the row is damaged. */
bool cgw_row_read_summary(sqlite3_stmt *row, uint64_t sequence, cgw_message *out, cgw_buf *names);
