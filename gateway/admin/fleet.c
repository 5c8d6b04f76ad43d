#include "admin/fleet.h"

#include "base/json.h"

void cgw_fleet_query_start(cgw_fleet_query *fleet, cgw_ipc *ipc, uint64_t id, enum cgw_fleet_kind kind,
                           const char *subject, const struct in6_addr *address)
{
    *fleet = (cgw_fleet_query){id, kind};
    cgw_mailbox_post(ipc->router, CGW_NEW_FLEET_EVENT(kind, id, cgw_strdup(subject), *address));
}

void cgw_fleet_query_free(cgw_fleet_query *fleet)
{
    free(fleet->answer);
}

static void add_report(cgw_query *query, cgw_text report, const char *instance)
{
    static const char *const lists[] = {"sessions", "ended"};
    json_t *json = json_loadb(report.at, report.len, JSON_DECODE_ANY, NULL);
    for (size_t i = 0; i < CGW_COUNT(lists); i++) {
        const json_t *list = json_object_get(json, lists[i]);
        for (size_t at = 0; at < json_array_size(list); at++)
            json_object_set_new(json_array_get(list, at), "instance", json_string(instance));
    }
    CGW_AUTO_FREE char *text = json_dumps(json, JSON_COMPACT | JSON_ENCODE_ANY);
    json_decref(json);
    cgw_query_add(query, text ? text : "null");
}

void cgw_fleet_add_report(cgw_query *query, const char *report, const char *instance)
{
    add_report(query, cgw_text_of(report), instance);
}

static cgw_text member_of(const cgw_fleet_query *fleet, const char *name)
{
    return cgw_json_member(cgw_text_of(fleet->answer), name);
}

static bool is_connected(const cgw_fleet_query *fleet)
{
    return !fleet->id || cgw_text_is(member_of(fleet, "connected"), "true");
}

static cgw_text silent_of(const cgw_fleet_query *fleet)
{
    return fleet->answer ? member_of(fleet, "silent") : CGW_TEXT("[]");
}

/* To a reply that is a JSON object. */
static cgw_api_reply add_silent(const cgw_fleet_query *fleet, cgw_api_reply reply)
{
    if (reply.status != 200)
        return reply;
    reply.body.len--;
    cgw_buf_puts(&reply.body, ",\"silent_gateways\":");
    cgw_buf_add(&reply.body, silent_of(fleet));
    if (fleet->id)
        cgw_buf_puts(&reply.body, is_connected(fleet) ? ",\"connected\":true" : ",\"connected\":false");
    cgw_buf_putc(&reply.body, '}');
    return reply;
}

static void add_peers_reports(const cgw_fleet_query *fleet, cgw_query *query)
{
    cgw_json_walk answers = {member_of(fleet, "answers")};
    for (cgw_text answer; fleet->answer && cgw_json_next_element(&answers, &answer);) {
        CGW_AUTO_BUF(instance);
        cgw_json_unquote(&instance, cgw_json_member(answer, "instance"));
        cgw_json_walk reports = {cgw_json_member(answer, "reports")};
        for (cgw_text report; cgw_json_next_element(&reports, &report);) {
            query->silent++;
            add_report(query, report, cgw_buf_string(&instance));
        }
    }
}

cgw_api_reply cgw_fleet_answer_query(const cgw_fleet_query *fleet, cgw_admin_kind question, cgw_query *query)
{
    add_peers_reports(fleet, query);
    if (question == CGW_EVENT_INSPECT)
        return add_silent(fleet, cgw_api_answer_query(question, query));
    cgw_text silent = silent_of(fleet);
    if (query->matched || (is_connected(fleet) && cgw_text_is(silent, "[]")))
        return cgw_api_answer_query(question, query);
    CGW_AUTO_FREE char *text = cgw_format("no gateway that answered has this session; %s%.*s",
                                          is_connected(fleet) ? "these did not answer: "
                                                              : "cluster.topic is out of reach, and so are ",
                                          (int)silent.len, silent.at);
    return cgw_api_text(504, text);
}

cgw_api_reply cgw_fleet_answer_revocation(const cgw_fleet_query *fleet, const cgw_revocation_answer *answer)
{
    cgw_api_reply reply = cgw_api_answer_revocation(answer);
    return fleet->id ? add_silent(fleet, reply) : reply;
}

cgw_api_reply cgw_fleet_answer_list(const cgw_fleet_query *fleet)
{
    if (!fleet->answer)
        return cgw_api_text(504, "the thread that talks to the brokers has not answered");
    cgw_api_reply reply = {.status = 200, .type = "application/json"};
    cgw_buf_puts(&reply.body, fleet->answer);
    return reply;
}
