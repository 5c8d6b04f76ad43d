#include "http/peek.h"

#include <sys/param.h>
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

size_t cgw_peek_head_max(const cgw_config *config)
{
    return MIN((size_t)config->limits.header_size, HEAD_MAX);
}

cgw_peek cgw_peek_bytes(cgw_text seen, size_t head_max)
{
    cgw_peek peek = {read_method(seen), .is_cut = seen.len >= head_max};
    if (peek.kind != CGW_PEEK_INCOMPLETE)
        return peek;
    peek.head = (cgw_text){seen.at, measure_head((cgw_text){seen.at, MIN(seen.len, head_max)})};
    if (peek.head.len) {
        peek.kind = CGW_PEEK_COMPLETE;
        peek.rest = (cgw_text){seen.at + peek.head.len, seen.len - peek.head.len};
    } else if (peek.is_cut) {
        peek.kind = CGW_PEEK_TOO_LARGE;
    }
    return peek;
}

cgw_peek cgw_peek_socket(int fd, const cgw_config *config)
{
    static _Thread_local char bytes[HEAD_MAX];
    size_t room = cgw_peek_head_max(config);
    ssize_t got = recv(fd, bytes, room, MSG_PEEK);
    return cgw_peek_bytes((cgw_text){bytes, got < 0 ? 0 : (size_t)got}, room);
}
