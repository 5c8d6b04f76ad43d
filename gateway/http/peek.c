#include "http/peek.h"

#include <sys/socket.h>

#include "base/alloc.h"

/* The library keeps an entry for each header, cookie and query argument. */
enum { HEAD_MAX = 128 << 10, ENTRY_BYTES = 64, RESPONSE_HEAD_BYTES = 512 };

/* The library may hold the start of a pipelined head, so only a whole method shows that these bytes begin
 * one. */
static cgw_peek_head read_method(cgw_text bytes)
{
    static const char *const methods[] = {"POST ", "GET ", "OPTIONS ", "HEAD "};
    for (size_t i = 0; i < CGW_COUNT(methods); i++) {
        cgw_text method = cgw_text_of(methods[i]);
        if (cgw_text_starts(bytes, method))
            return CGW_PEEK_INCOMPLETE;
        if (cgw_text_starts(method, bytes))
            return CGW_PEEK_NOTHING;
    }
    return CGW_PEEK_FOREIGN;
}

/* Version 0.9.75 also splits cookies at commas. */
static size_t count_cookie_commas(const char *line)
{
    size_t count = 0;
    if ((*line | ' ') == 'c' && strncasecmp(line, "Cookie:", strlen("Cookie:")) == 0)
        for (; *line && *line != '\n'; line++)
            count += *line == ',';
    return count;
}

/* Returns the size of the head with its empty line, or 0. */
static size_t measure_head(cgw_text bytes, size_t *entries)
{
    for (size_t at = 0; at < bytes.len; at++) {
        char byte = bytes.at[at];
        *entries += byte == '\n' || byte == ';' || byte == '&';
        if (byte != '\n')
            continue;
        size_t next = at + 1 + (bytes.at[at + 1] == '\r');
        if (bytes.at[next] == '\n')
            return next + 1;
        *entries += count_cookie_commas(bytes.at + next);
    }
    return 0;
}

cgw_peek cgw_peek_request(int fd, size_t head_max, cgw_buf *after_get)
{
    static _Thread_local char bytes[HEAD_MAX + 1];
    size_t room = head_max < HEAD_MAX ? head_max : HEAD_MAX;
    ssize_t got = recv(fd, bytes, room, MSG_PEEK);
    if (got <= 0)
        return (cgw_peek){CGW_PEEK_NOTHING, SIZE_MAX, 0};
    cgw_text seen = {bytes, (size_t)got};
    cgw_peek peek = {read_method(seen), SIZE_MAX, seen.len < room ? got : -1};
    bytes[seen.len] = '\0';
    if (peek.head != CGW_PEEK_INCOMPLETE)
        return peek;

    size_t entries = 0;
    size_t size = measure_head(seen, &entries);
    if (!size) {
        peek.head = seen.len < room ? CGW_PEEK_INCOMPLETE : CGW_PEEK_TOO_LARGE;
        return peek;
    }
    if (cgw_text_starts(seen, CGW_TEXT("GET "))) {
        cgw_buf_add(after_get, (cgw_text){bytes + size, seen.len - size});
        size = seen.len;
    }
    /* Half of a pool is its read buffer. The other half takes the entries, and a copy of the cookies. */
    peek.head = CGW_PEEK_COMPLETE;
    peek.pool_size = 2 * (size + entries * ENTRY_BYTES) + RESPONSE_HEAD_BYTES;
    return peek;
}
