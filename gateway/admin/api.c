#include "admin/api.h"

#include "admin/metrics.h"
#include "admin/revocations.h"
#include "admin/status.h"
#include "admin/web_feeds.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/turn.h"
#include "config/explain.h"
#include "ipc/session_search.h"

#define TEXT "text/plain; charset=utf-8"
#define SCRIPT "text/javascript; charset=utf-8"

enum { REVOCATIONS_PAGE_MAX = 10000, SEARCH_BYTES_MAX = 4 << 10 };

/* CMakeLists.txt builds in each script of console/. */
#define SCRIPTS(X) \
    X(api)         \
    X(charts)      \
    X(console)     \
    X(elements) X(feeds) X(fleet) X(revocations) X(routes) X(session) X(sessions) X(units) X(warnings)
#define AS_DECLARATION(name) extern const char cgw_console_##name##_js[];
#define AS_RESOURCE(name) {"GET", "/" #name ".js", PAGE, .type = SCRIPT, .file = cgw_console_##name##_js},

extern const char cgw_console_page[], cgw_console_style[];
SCRIPTS(AS_DECLARATION)

static cgw_api_reply send_text(unsigned status, const char *type, const char *text)
{
    cgw_api_reply reply = {.status = status, .type = type};
    cgw_buf_puts(&reply.body, text);
    return reply;
}

cgw_api_reply cgw_api_text(unsigned status, const char *line)
{
    cgw_api_reply reply = send_text(status, TEXT, line);
    cgw_buf_putc(&reply.body, '\n');
    return reply;
}

/* Takes `json`, which is NULL if jansson could not build it. */
static cgw_api_reply send_json(json_t *json)
{
    CGW_AUTO_FREE char *text = json_dumps(json, JSON_COMPACT);
    json_decref(json);
    return text ? send_text(200, "application/json", text) : cgw_api_text(500, "out of memory");
}

static cgw_api_reply answer_probe(const char *fault, const char *otherwise)
{
    CGW_AUTO_BUF(stuck);
    if (cgw_turn_describe_stuck(cgw_clock_ms(), &stuck))
        fault = cgw_buf_string(&stuck);
    return fault ? cgw_api_text(503, fault) : cgw_api_text(200, otherwise);
}

static cgw_api_reply ask_keeper(cgw_event *request)
{
    return (cgw_api_reply){.for_keeper = (cgw_revocation_request *)request};
}

static bool read_count(const cgw_api_request *request, const char *name, int64_t *count)
{
    const char *text = request->argument(request, name);
    return !*text || (cgw_json_integer(cgw_json_validate(cgw_text_of(text)), count) && *count >= 0);
}

static cgw_api_reply list_revocations(const cgw_api_request *request)
{
    int64_t offset = 0, limit = REVOCATIONS_PAGE_MAX;
    if (!read_count(request, "offset", &offset) || !read_count(request, "limit", &limit) ||
        limit > REVOCATIONS_PAGE_MAX)
        return cgw_api_text(400, "offset and limit are whole numbers, and limit is at most 10000");
    return ask_keeper(CGW_NEW_REVOCATION_REQUEST(
        CGW_EVENT_LIST, .search = cgw_strdup(request->argument(request, "search")), offset, limit));
}

static cgw_api_reply list_web_feeds(const cgw_api *api, const cgw_api_request *request)
{
    int64_t offset = 0, limit = CGW_WEB_FEEDS_PAGE_MAX;
    if (!read_count(request, "offset", &offset) || !read_count(request, "limit", &limit) ||
        limit > CGW_WEB_FEEDS_PAGE_MAX)
        return cgw_api_text(400, "offset and limit are whole numbers, and limit is at most 1000");
    cgw_api_reply reply = {.status = 200, .type = "application/json"};
    cgw_admin_web_feeds(api->web_feeds, request->argument(request, "search"), offset, limit, &reply.body);
    return reply;
}

static void add_argument(cgw_buf *json, const cgw_api_request *request, const char *name)
{
    const char *value = request->argument(request, name);
    if (!*value)
        return;
    cgw_buf_printf(json, "%s\"%s\":", json->len > 1 ? "," : "", name);
    cgw_json_quote(json, cgw_text_of(value));
}

static cgw_api_reply find_sessions(const cgw_api_request *request)
{
    CGW_AUTO_BUF(json);
    cgw_buf_putc(&json, '{');
    for (const char *const *name = cgw_search_parameters; *name; name++)
        add_argument(&json, request, *name);
    cgw_buf_putc(&json, '}');
    if (json.len > SEARCH_BYTES_MAX)
        return cgw_api_text(400, "a search may be 4 KB long");
    cgw_session_search search;
    cgw_error err;
    bool is_sound = cgw_session_search_parse(&search, cgw_buf_string(&json), &err);
    cgw_session_search_free(&search);
    if (!is_sound)
        return cgw_api_text(400, err.text);
    cgw_api_reply reply = {.question = CGW_EVENT_INSPECT};
    cgw_buf_add(&reply.body, cgw_buf_text(&json));
    reply.subject = cgw_buf_string(&reply.body);
    return reply;
}

/* Without a body, the query string has the same members. */
static cgw_api_reply change_revocations(const cgw_api_request *request, enum cgw_revocation_request_kind kind)
{
    CGW_AUTO_BUF(query);
    cgw_buf_putc(&query, '{');
    for (size_t i = 0; i < CGW_REVOKE_KINDS; i++)
        add_argument(&query, request, cgw_revocation_names[i]);
    add_argument(&query, request, "issuer");
    add_argument(&query, request, "until");
    if (request->body.len && query.len > 1)
        return cgw_api_text(400, "give every member in the body, or every one in the query string");
    cgw_buf_putc(&query, '}');
    cgw_error err;
    cgw_revocation *wanted = cgw_revocation_parse(request->body.len ? request->body : cgw_buf_text(&query),
                                                  kind == CGW_EVENT_LIFT ? 0 : cgw_clock_wall_ms(), &err);
    return wanted ? ask_keeper(CGW_NEW_REVOCATION_REQUEST(kind, wanted)) : cgw_api_text(400, err.text);
}

cgw_api_reply cgw_api_answer_revocation(const cgw_revocation_answer *answer)
{
    if (!answer)
        return cgw_api_text(504, "there is no outcome yet, as when the disk is slow; send it again");
    return answer->status.code ? cgw_api_text((unsigned)answer->status.code, answer->status.reason)
                               : send_text(200, "application/json", answer->json);
}

typedef enum {
    HEALTH,
    READINESS,
    METRICS,
    STATUS,
    EXPLANATION,
    LIST_GATEWAYS,
    LIST_WEB_FEEDS,
    FIND_SESSIONS,
    END_SESSION,
    LIST_REVOCATIONS,
    REVOKE,
    LIFT
} operation;

static cgw_api_reply perform(const cgw_api *api, const cgw_api_request *request, operation wanted)
{
    cgw_api_reply reply = {.status = 200, .type = TEXT};
    switch (wanted) {
    case HEALTH:
        return answer_probe(NULL, "alive");
    case READINESS:
        return answer_probe(cgw_admin_unready(), "ready");
    case METRICS:
        reply.type = "text/plain; version=0.0.4; charset=utf-8";
        cgw_metrics_write(&reply.body, api->config, api->process);
        break;
    case STATUS:
        return send_json(cgw_admin_status(api->config, cgw_process_usage(api->process)));
    case EXPLANATION:
        cgw_explain(api->config, request->argument(request, "channel"), &reply.body);
        break;
    case LIST_REVOCATIONS:
        return list_revocations(request);
    case REVOKE:
        return change_revocations(request, CGW_EVENT_REVOKE);
    case LIFT:
        return change_revocations(request, CGW_EVENT_LIFT);
    case LIST_GATEWAYS:
        return (cgw_api_reply){.of_fleet = true};
    case LIST_WEB_FEEDS:
        return list_web_feeds(api, request);
    case FIND_SESSIONS:
        return find_sessions(request);
    case END_SESSION:
        reply = (cgw_api_reply){.question = CGW_EVENT_EVICT, .subject = request->argument(request, "handle")};
        if (!reply.subject[0])
            return cgw_api_text(400, "name the session: ?handle=HANDLE, from GET /api/sessions");
    }
    return reply;
}

cgw_api_reply cgw_api_answer_query(cgw_admin_kind question, const cgw_query *query)
{
    if (question == CGW_EVENT_INSPECT)
        return send_json(cgw_query_describe(query));
    if (query->matched)
        return cgw_api_text(200, "the session was ended");
    return query->silent ? cgw_api_text(504, "a worker has not answered yet; search again to see the result")
                         : cgw_api_text(404, "no live session has this handle");
}

typedef enum {
    OPEN,      /* to anyone who reaches the port */
    PAGE,      /* holds no data, and asks for the token itself */
    PROTECTED, /* the console's API */
} resource_access;

typedef struct {
    const char *method, *path;
    resource_access access;
    operation operation;
    const char *type, *file; /* of a PAGE, which has no operation */
} resource;

static const resource resources[] = {
    {"GET", "/healthz", OPEN, .operation = HEALTH},
    {"GET", "/readyz", OPEN, .operation = READINESS},
    {"GET", "/metrics", OPEN, .operation = METRICS},
    {"GET", "/", PAGE, .type = "text/html; charset=utf-8", .file = cgw_console_page},
    {"GET", "/console.css", PAGE, .type = "text/css; charset=utf-8", .file = cgw_console_style},
    {"GET", "/api/status", PROTECTED, .operation = STATUS},
    {"GET", "/api/explain", PROTECTED, .operation = EXPLANATION},
    {"GET", "/api/feeds", PROTECTED, .operation = LIST_WEB_FEEDS},
    {"GET", "/api/fleet", PROTECTED, .operation = LIST_GATEWAYS},
    {"GET", "/api/sessions", PROTECTED, .operation = FIND_SESSIONS},
    {"DELETE", "/api/sessions", PROTECTED, .operation = END_SESSION},
    {"GET", "/api/revocations", PROTECTED, .operation = LIST_REVOCATIONS},
    {"POST", "/api/revocations", PROTECTED, .operation = REVOKE},
    {"DELETE", "/api/revocations", PROTECTED, .operation = LIFT},
    SCRIPTS(AS_RESOURCE)};

static cgw_api_reply deny(unsigned status, const char *reason)
{
    cgw_api_reply reply = cgw_api_text(status, reason);
    reply.denial = reason;
    return reply;
}

static cgw_api_reply refuse(cgw_admin_access access)
{
    switch (access) {
    case CGW_ADMIN_NO_TOKEN:
        return deny(401, "send admin.token as \"Authorization: Bearer TOKEN\"");
    case CGW_ADMIN_WRONG_TOKEN:
        cgw_log(CGW_LOG_WARN, "the admin port refused a request with a wrong token");
        return deny(401, "this is not the gateway's admin.token");
    case CGW_ADMIN_EXPOSED:
        return deny(403, "the console is off, as other machines can reach it: set admin.token");
    case CGW_ADMIN_OTHER_HOST:
        return deny(403, "open the console as localhost or 127.0.0.1, or set admin.token");
    default:
        return deny(403, "pages of other sites may not use the console");
    }
}

static cgw_api_reply serve(const cgw_api *api, const cgw_api_request *request, const resource *found)
{
    cgw_admin_access access = CGW_ADMIN_ALLOWED;
    if (found->access != OPEN)
        access = cgw_admin_authorize(api->config->admin.token, api->on_loopback, &request->headers);

    /* A browser cannot send the token until the page has asked for it, and a link may lead here. */
    if (found->access == PAGE && access != CGW_ADMIN_EXPOSED && access != CGW_ADMIN_OTHER_HOST) {
        bool locked = access == CGW_ADMIN_NO_TOKEN || access == CGW_ADMIN_WRONG_TOKEN;
        return send_text(locked && found->file == cgw_console_page ? 401 : 200, found->type, found->file);
    }
    return access == CGW_ADMIN_ALLOWED ? perform(api, request, found->operation) : refuse(access);
}

cgw_api_reply cgw_api_answer(const cgw_api *api, const cgw_api_request *request)
{
    const char *method = strcmp(request->method, "HEAD") == 0 ? "GET" : request->method;
    bool path_exists = false;
    for (size_t i = 0; i < CGW_COUNT(resources); i++) {
        if (strcmp(resources[i].path, request->path) != 0)
            continue;
        if (strcmp(resources[i].method, method) == 0)
            return serve(api, request, &resources[i]);
        path_exists = true;
    }
    return path_exists ? cgw_api_text(405, "this path does not take this method")
                       : cgw_api_text(404, "this is the admin port: try /, /healthz, /readyz or /metrics");
}
