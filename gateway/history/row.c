#include "history/row.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "mapping/channel.h"

enum {
    TIME_MS,
    EXPIRES_MS,
    CHANNEL,
    RECIPIENT,
    SIZE,
    CHECKSUM,
    EPOCH,
    BINARY,
    BROKER_ID,
    HEADERS,
    DATA,
    MARK,
    ORIGINAL = MARK + 2
};
enum { FIRST_PARAMETER = 3 };

/* SQLite checks its own structure, but not what a row holds. */
static int64_t checksum_of(const cgw_draft *message)
{
    cgw_text parts[] = {message->data,
                        message->headers,
                        message->broker_id,
                        cgw_text_of(message->channel),
                        cgw_text_of(message->recipient),
                        message->original};
    uint64_t sum = message->cursor->sequence ^ message->cursor->epoch ^ (uint64_t)message->cursor->time_ms ^
                   (uint64_t)message->binary << 63;
    for (size_t i = 0; i < CGW_COUNT(parts); i++)
        sum = parts[i].at ? cgw_hash_stable(sum + i, parts[i]) : sum;
    return (int64_t)sum;
}

static void bind_blob(sqlite3_stmt *insert, int column, cgw_text bytes)
{
    sqlite3_bind_blob64(insert, FIRST_PARAMETER + column, bytes.at, bytes.len, SQLITE_STATIC);
}

sqlite3_stmt *cgw_row_bind(sqlite3_stmt *insert, int64_t route, const cgw_message *message)
{
    cgw_cursor cursor = {0, message->epoch, message->sequence, message->time_ms};
    cgw_draft summed = {message->channel,
                        message->data,
                        message->headers,
                        message->broker_id,
                        .cursor = &cursor,
                        .binary = message->binary,
                        .recipient = message->recipient,
                        .original = message->original};
    sqlite3_bind_int64(insert, 1, route);
    sqlite3_bind_int64(insert, 2, (int64_t)message->sequence);
    sqlite3_bind_int64(insert, FIRST_PARAMETER + TIME_MS, message->time_ms);
    sqlite3_bind_int64(insert, FIRST_PARAMETER + EXPIRES_MS, message->expires_ms);
    sqlite3_bind_text(insert, FIRST_PARAMETER + CHANNEL, message->channel, -1, SQLITE_STATIC);
    sqlite3_bind_text(insert, FIRST_PARAMETER + RECIPIENT, message->recipient, -1, SQLITE_STATIC);
    sqlite3_bind_int64(insert, FIRST_PARAMETER + SIZE, (int64_t)message->size);
    sqlite3_bind_int64(insert, FIRST_PARAMETER + CHECKSUM, checksum_of(&summed));
    sqlite3_bind_int64(insert, FIRST_PARAMETER + EPOCH, (int64_t)message->epoch);
    sqlite3_bind_int(insert, FIRST_PARAMETER + BINARY, message->binary);
    bind_blob(insert, BROKER_ID, message->broker_id);
    bind_blob(insert, HEADERS, message->headers);
    bind_blob(insert, DATA, message->data);
    return insert;
}

static cgw_text blob_at(sqlite3_stmt *row, int column)
{
    const char *bytes = sqlite3_column_blob(row, column);
    return (cgw_text){bytes, (size_t)sqlite3_column_bytes(row, column)};
}

cgw_mark cgw_row_read_mark(sqlite3_stmt *row, int column)
{
    return cgw_mark_unpack((uint64_t)sqlite3_column_int64(row, column) & ((1ULL << CGW_NAME_BITS) - 1),
                           (uint64_t)sqlite3_column_int64(row, column + 1));
}

cgw_message *cgw_row_read(sqlite3_stmt *row, cgw_cursor cursor)
{
    cursor.mark = cgw_row_read_mark(row, MARK);
    cursor.epoch = (uint64_t)sqlite3_column_int64(row, EPOCH);
    cursor.time_ms = sqlite3_column_int64(row, TIME_MS);
    cgw_draft stored = {
        .channel = (const char *)sqlite3_column_text(row, CHANNEL),
        .data = blob_at(row, DATA),
        .headers = blob_at(row, HEADERS),
        .broker_id = blob_at(row, BROKER_ID),
        .cursor = &cursor,
        .binary = sqlite3_column_int(row, BINARY),
        .recipient = (const char *)sqlite3_column_text(row, RECIPIENT),
        .expires_ms = sqlite3_column_int64(row, EXPIRES_MS),
        .original = blob_at(row, ORIGINAL),
    };
    bool is_whole =
        stored.channel && stored.data.at && checksum_of(&stored) == sqlite3_column_int64(row, CHECKSUM);
    return is_whole ? cgw_message_new(&stored) : NULL;
}

bool cgw_row_read_summary(sqlite3_stmt *row, uint64_t sequence, cgw_message *out, cgw_buf *names)
{
    cgw_text channel = cgw_text_of((const char *)sqlite3_column_text(row, CHANNEL));
    cgw_text recipient = cgw_text_of((const char *)sqlite3_column_text(row, RECIPIENT));
    if (!channel.at || cgw_channel_classify(channel.at, channel.len) != CGW_NAME_CHANNEL)
        return false;
    names->len = 0;
    cgw_buf_add(names, (cgw_text){channel.at, channel.len + 1});
    cgw_buf_add(names, recipient);
    out->channel = cgw_buf_string(names);
    out->recipient = recipient.at ? out->channel + channel.len + 1 : NULL;
    out->sequence = sequence;
    out->time_ms = sqlite3_column_int64(row, TIME_MS);
    out->expires_ms = sqlite3_column_int64(row, EXPIRES_MS);
    out->size = (size_t)sqlite3_column_int64(row, SIZE);
    return true;
}
