#include "core/id.h"

#include "base/hash.h"
#include "base/json.h"
#include "base/random.h"

enum { MARK_LEN = 5 };

static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
_Static_assert(sizeof digits - 1 >= CGW_WORKERS_MAX, "one character names a worker");

static void write_mark(char out[MARK_LEN])
{
    uint64_t mark = cgw_hash(CGW_TEXT("this process"));
    for (int i = 0; i < MARK_LEN; i++, mark >>= 8)
        out[i] = digits[(mark & 0xff) % (sizeof digits - 1)];
}

void cgw_client_id_make(char out[CGW_CLIENT_ID_LEN + 1], unsigned worker)
{
    out[0] = digits[worker];
    write_mark(out + 1);
    cgw_random_name(out + 1 + MARK_LEN, CGW_CLIENT_ID_LEN - 1 - MARK_LEN);
}

void cgw_browser_id_make(char out[CGW_BROWSER_ID_LEN + 1], unsigned worker)
{
    out[0] = digits[worker];
    cgw_random_name(out + 1, CGW_BROWSER_ID_LEN - 1);
}

bool cgw_client_id_is_foreign(cgw_text id)
{
    char mark[MARK_LEN];
    write_mark(mark);
    return id.len == CGW_CLIENT_ID_LEN && memcmp(id.at + 1, mark, MARK_LEN) != 0;
}

static cgw_text first_client_id(cgw_text messages)
{
    cgw_text message;
    for (cgw_json_walk walk = {messages}; cgw_json_next_element(&walk, &message);) {
        cgw_text id = cgw_json_member(message, "clientId");
        if (cgw_json_is_string(id))
            return (cgw_text){id.at + 1, id.len - 2};
    }
    return CGW_NO_TEXT;
}

unsigned cgw_request_owner(const cgw_request *request, unsigned here, unsigned worker_count)
{
    if (worker_count == 1 || request->kind == CGW_REQUEST_PLAIN_STREAM)
        return here;
    cgw_text id = request->kind == CGW_REQUEST_EVENTS ? request->body : first_client_id(request->body);
    if (!id.len)
        id = request->browser;
    const char *digit = id.len ? memchr(digits, id.at[0], sizeof digits - 1) : NULL;
    return digit ? (unsigned)(digit - digits) % worker_count : here;
}
