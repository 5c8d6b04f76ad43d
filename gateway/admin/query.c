#include "admin/query.h"

#include "base/alloc.h"
#include "ipc/session_search.h"

static size_t limit_of(const char *subject)
{
    cgw_session_search search;
    cgw_error err;
    cgw_session_search_parse(&search, subject, &err);
    cgw_session_search_free(&search);
    return search.limit;
}

void cgw_query_start(cgw_query *query, cgw_ipc *ipc, cgw_admin_kind kind, uint64_t id, const char *subject,
                     const struct in6_addr *address)
{
    query->id = id;
    query->limit = kind == CGW_EVENT_INSPECT ? limit_of(subject) : 0;
    query->silent = ipc->worker_count;
    for (unsigned i = 0; i < ipc->worker_count; i++)
        cgw_mailbox_post(ipc->workers[i], CGW_NEW_ADMIN_EVENT(kind, id, cgw_strdup(subject), *address));
}

/* A report may come from another machine, and hold anything. */
static int64_t count_in(const json_t *report, const char *name)
{
    json_int_t count = json_integer_value(json_object_get(report, name));
    return count > 0 && count <= INT32_MAX ? count : 0;
}

void cgw_query_add(cgw_query *query, const char *report)
{
    json_t *json = json_loads(report, JSON_DECODE_ANY, NULL);
    query->matched += json_is_true(json) ? 1 : count_in(json, "matched");
    query->silent--;
    if (!query->reports)
        query->reports = json_array();
    json_array_append_new(query->reports, json);
}

static json_int_t total_of(const cgw_query *query, const char *name)
{
    json_int_t total = 0;
    for (size_t i = 0; i < json_array_size(query->reports); i++)
        total += count_in(json_array_get(query->reports, i), name);
    return total;
}

static int count_unread(const cgw_query *query)
{
    int count = 0;
    for (size_t i = 0; i < json_array_size(query->reports); i++)
        count += !json_is_object(json_array_get(query->reports, i));
    return count;
}

static const char *position_of(const json_t *session)
{
    const char *position = json_string_value(json_object_get(session, "position"));
    return position ? position : "";
}

static int by_position(const void *a, const void *b)
{
    return strcmp(position_of(*(json_t *const *)a), position_of(*(json_t *const *)b));
}

static int latest_first(const void *a, const void *b)
{
    json_int_t first = json_integer_value(json_object_get(*(json_t *const *)a, "ended_ms"));
    json_int_t second = json_integer_value(json_object_get(*(json_t *const *)b, "ended_ms"));
    return (first < second) - (first > second);
}

/* The first entries of one list of all the reports. */
static json_t *merge(const cgw_query *query, const char *name, int (*compare)(const void *, const void *))
{
    CGW_AUTO_FREE json_t **entries = NULL;
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(query->reports); i++) {
        const json_t *list = json_object_get(json_array_get(query->reports, i), name);
        for (size_t at = 0; at < json_array_size(list); at++) {
            entries = cgw_grow(entries, count, sizeof(json_t *));
            entries[count++] = json_array_get(list, at);
        }
    }
    if (count)
        qsort(entries, count, sizeof(json_t *), compare);
    json_t *merged = json_array();
    for (size_t i = 0; i < count && (!query->limit || i < query->limit); i++)
        json_array_append(merged, entries[i]);
    return merged;
}

json_t *cgw_query_describe(const cgw_query *query)
{
    json_t *page = merge(query, "sessions", by_position);
    json_int_t skipped = total_of(query, "skipped");
    size_t count = json_array_size(page);
    bool has_next = query->limit && count && skipped + (json_int_t)count < query->matched;
    /* clang-format off */
    return json_pack("{sI sI ss? si so sI so}",
                     "matched", (json_int_t)query->matched,
                     "skipped", skipped,
                     "next", has_next ? position_of(json_array_get(page, count - 1)) : NULL,
                     "silent_workers", (int)query->silent + count_unread(query),
                     "sessions", page,
                     "ended_matched", total_of(query, "ended_matched"),
                     "ended", merge(query, "ended", latest_first));
    /* clang-format on */
}

void cgw_query_free(cgw_query *query)
{
    json_decref(query->reports);
}
