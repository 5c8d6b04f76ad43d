#include "http/pool_size.h"

#include <limits.h>
#include <sys/param.h>

#include "base/alloc.h"

enum { ENTRY_BYTES = 64, RESPONSE_HEAD_BYTES = 512, BODY_PIECE_BYTES = 512, LENGTH_DIGITS_MAX = 9 };

typedef struct {
    size_t entries; /* one for each header, cookie and query argument */
    size_t copied;  /* bytes of the cookies, and of what a response's head may repeat */
    size_t body_len;
    bool is_chunked;
    bool is_unusual;
} measures;

static size_t count_byte(cgw_text text, char byte)
{
    size_t count = 0;
    for (const char *at = text.at; (at = memchr(at, byte, (size_t)(text.at + text.len - at))); at++)
        count++;
    return count;
}

/* `name` is in lower case, with its colon. */
static inline bool is_header(cgw_text line, cgw_text name)
{
    return line.len > name.len && line.at[name.len - 1] == ':' && (line.at[0] | ' ') == name.at[0] &&
           strncasecmp(line.at, name.at, name.len) == 0;
}

/* The line's end stops the number. */
static void measure_length(measures *head, const char *value)
{
    value += strspn(value, " \t");
    size_t digits = strspn(value, "0123456789");
    head->is_unusual |= !digits || digits > LENGTH_DIGITS_MAX || head->body_len;
    head->body_len = head->is_unusual ? 0 : strtoul(value, NULL, 10);
}

static void measure_header(measures *head, cgw_text line)
{
    head->entries++;
    if (is_header(line, CGW_TEXT("cookie:"))) {
        head->entries += 1 + count_byte(line, ';') + count_byte(line, ','); /* in 0.9.75 a comma ends one */
        head->copied += line.len;
    } else if (is_header(line, CGW_TEXT("origin:")) ||
               is_header(line, CGW_TEXT("access-control-request-headers:"))) {
        head->copied += line.len;
    } else if (is_header(line, CGW_TEXT("content-length:"))) {
        measure_length(head, line.at + strlen("content-length:"));
    } else {
        head->is_chunked |= is_header(line, CGW_TEXT("transfer-encoding:"));
        head->is_unusual |= line.at[0] == ' ' || line.at[0] == '\t'; /* a folded header is copied */
    }
}

static cgw_text next_line(cgw_text *rest)
{
    cgw_text line = {rest->at, (size_t)((const char *)memchr(rest->at, '\n', rest->len) + 1 - rest->at)};
    *rest = (cgw_text){rest->at + line.len, rest->len - line.len};
    return line;
}

static measures measure(cgw_text rest)
{
    cgw_text request_line = next_line(&rest);
    /* A redirect repeats a folder's name, and may escape each byte of it. */
    measures head = {.entries = 1 + count_byte(request_line, '&'),
                     .copied = 3 * MIN(request_line.len, NAME_MAX)};
    while (rest.len > strlen("\r\n"))
        measure_header(&head, next_line(&rest));
    return head;
}

/* A body that only quotes a request line costs no more than a larger pool. */
static bool may_be_pipelined(const measures *head, cgw_text rest)
{
    const cgw_text version = CGW_TEXT(" HTTP/1.");
    return head->is_chunked ? memmem(rest.at, rest.len, version.at, version.len) != NULL
                            : rest.len > head->body_len;
}

/* Half of a pool is its read buffer, and the other half takes what the library keeps beside the head. The
 * buffer gives up what it has not filled, so a request that has all come needs less. The library reads ahead,
 * and a request that it has begun to read cannot move to another pool. */
size_t cgw_pool_size_for(const cgw_peek *peek)
{
    if (peek->kind != CGW_PEEK_COMPLETE || peek->is_cut)
        return SIZE_MAX;
    measures head = measure(peek->head);
    if (head.is_unusual || may_be_pipelined(&head, peek->rest))
        return SIZE_MAX;
    size_t kept = head.entries * ENTRY_BYTES + head.copied + RESPONSE_HEAD_BYTES;
    size_t in_pieces = 2 * MAX(peek->head.len + BODY_PIECE_BYTES, kept);
    if (head.is_chunked || peek->rest.len < head.body_len)
        return in_pieces;
    size_t whole = peek->head.len + peek->rest.len;
    return MIN(in_pieces, whole + MAX(whole, kept));
}
