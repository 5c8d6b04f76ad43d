#include "core/id.h"

#include "base/hash.h"
#include "base/random.h"
#include "base/stats.h"

enum { MARK_LEN = 5 };

static const char digits[] = CGW_ALNUM;
_Static_assert(sizeof digits - 1 >= CGW_WORKERS_MAX, "one character names a worker");

void cgw_id_make(char *out, size_t len, unsigned worker)
{
    out[0] = digits[worker];
    cgw_random_name(out + 1, len - 1);
}

unsigned cgw_id_worker(cgw_text id, unsigned here, unsigned worker_count)
{
    const char *digit = id.len ? memchr(digits, id.at[0], sizeof digits - 1) : NULL;
    return digit ? (unsigned)(digit - digits) % worker_count : here;
}

cgw_text cgw_id_of_worker(unsigned number)
{
    return (cgw_text){digits + number % (sizeof digits - 1), 1};
}

static void write_mark(char out[MARK_LEN])
{
    uint64_t mark = cgw_hash(CGW_TEXT("this process"));
    for (int i = 0; i < MARK_LEN; i++, mark >>= 8)
        out[i] = digits[(mark & 0xff) % (sizeof digits - 1)];
}

void cgw_session_id_make(char out[CGW_SESSION_ID_LEN + 1], unsigned worker)
{
    cgw_id_make(out, CGW_SESSION_ID_LEN, worker);
    write_mark(out + 1);
}

bool cgw_session_id_is_foreign(cgw_text id)
{
    char mark[MARK_LEN];
    write_mark(mark);
    return id.len == CGW_SESSION_ID_LEN && memcmp(id.at + 1, mark, MARK_LEN) != 0;
}

const char *cgw_session_id_find(const char *text)
{
    char mark[MARK_LEN + 1] = {0};
    write_mark(mark);
    for (; *text; text++) {
        const char *found = strstr(text + 1, mark);
        if (!found)
            break;
        text = found - 1;
        if (strspn(text, digits) >= CGW_SESSION_ID_LEN)
            return text;
    }
    return NULL;
}
