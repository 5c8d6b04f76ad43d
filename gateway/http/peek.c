#include "http/peek.h"

#include <sys/socket.h>

#include "base/alloc.h"

enum { HEAD_MAX = 128 << 10 };

/* The library may hold the start of a pipelined head, so only a whole method shows that one begins here. */
static cgw_peek_kind read_method(cgw_text bytes)
{
    static const char *const methods[] = {"POST ", "GET ", "OPTIONS ", "HEAD "};
    for (size_t i = 0; i < CGW_COUNT(methods); i++) {
        cgw_text method = cgw_text_of(methods[i]);
        if (cgw_text_starts(bytes, method))
            return CGW_PEEK_INCOMPLETE;
        if (cgw_text_starts(method, bytes))
            return CGW_PEEK_NOTHING;
    }
    return CGW_PEEK_OTHER;
}

/* Returns the size of the head with its empty line, or 0. A line may end in a bare LF. */
static size_t measure_head(cgw_text bytes)
{
    const char *end = bytes.at + bytes.len;
    for (const char *at = bytes.at; (at = memchr(at, '\n', (size_t)(end - at)));) {
        at++;
        at += at < end && *at == '\r';
        if (at < end && *at == '\n')
            return (size_t)(at + 1 - bytes.at);
    }
    return 0;
}

/* A body that only quotes a request line costs no more than a larger pool. */
static bool has_request_line(cgw_text bytes)
{
    const cgw_text version = CGW_TEXT(" HTTP/1.");
    return memchr(bytes.at, '\n', bytes.len) && memmem(bytes.at, bytes.len, version.at, version.len);
}

cgw_peek cgw_peek_bytes(cgw_text seen, size_t head_max)
{
    cgw_peek peek = {read_method(seen), seen.len < head_max ? (int64_t)seen.len : -1};
    if (peek.kind != CGW_PEEK_INCOMPLETE)
        return peek;
    peek.head = (cgw_text){seen.at, measure_head(seen)};
    if (peek.head.len)
        peek.kind = CGW_PEEK_COMPLETE;
    else if (seen.len == head_max)
        peek.kind = CGW_PEEK_TOO_LARGE;
    if (!peek.head.len)
        return peek;
    cgw_text rest = {seen.at + peek.head.len, seen.len - peek.head.len};
    if (cgw_text_starts(seen, CGW_TEXT("GET ")))
        peek.after_get = rest;
    peek.may_be_pipelined = peek.waiting < 0 || has_request_line(rest);
    return peek;
}

cgw_peek cgw_peek_socket(int fd, const cgw_config *config)
{
    static _Thread_local char bytes[HEAD_MAX];
    if (config->tls.cert)
        return (cgw_peek){CGW_PEEK_OTHER, -1};
    size_t room = config->limits.header_size < HEAD_MAX ? (size_t)config->limits.header_size : HEAD_MAX;
    ssize_t got = recv(fd, bytes, room, MSG_PEEK);
    return cgw_peek_bytes((cgw_text){bytes, got < 0 ? 0 : (size_t)got}, room);
}
