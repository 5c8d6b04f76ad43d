#include "admin/query.h"

void cgw_query_start(cgw_query *query, cgw_ipc *ipc, cgw_admin_kind kind, uint64_t id, const char *subject, const struct in6_addr *address)
{
    query->id = id;
    query->silent = ipc->worker_count;
    for (unsigned i = 0; i < ipc->worker_count; i++)
        cgw_mailbox_post(ipc->workers[i], CGW_NEW_ADMIN_EVENT(kind, id, cgw_strdup(subject), *address));
}

void cgw_query_add(cgw_query *query, const char *report)
{
    json_t *json = json_loads(report, JSON_DECODE_ANY, NULL);
    query->matched += json_is_true(json) ? 1 : json_integer_value(json_object_get(json, "matched"));
    query->silent--;
    if (!query->reports)
        query->reports = json_array();
    json_array_append_new(query->reports, json);
}

static json_t *join(const cgw_query *query, const char *list)
{
    json_t *joined = json_array();
    for (size_t i = 0; i < json_array_size(query->reports); i++)
        json_array_extend(joined, json_object_get(json_array_get(query->reports, i), list));
    return joined;
}

json_t *cgw_query_describe(const cgw_query *query)
{
    return json_pack("{sI si so so}", "matched", (json_int_t)query->matched, "silent_workers",
                     (int)query->silent, "sessions", join(query, "sessions"), "ended", join(query, "ended"));
}

void cgw_query_free(cgw_query *query)
{
    json_decref(query->reports);
}
