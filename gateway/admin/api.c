#include "admin/api.h"

#include "admin/metrics.h"
#include "admin/status.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/turn.h"
#include "config/explain.h"

#define TEXT "text/plain; charset=utf-8"
#define SCRIPT "text/javascript; charset=utf-8"

extern const char cgw_console_page[], cgw_console_style[], cgw_console_script[], cgw_console_charts[],
    cgw_console_sessions[], cgw_console_common[];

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

typedef enum { HEALTH, READINESS, METRICS, STATUS, EXPLANATION, FIND_SESSIONS, END_SESSION } operation;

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
    case FIND_SESSIONS:
        return (cgw_api_reply){.question = CGW_EVENT_INSPECT, .subject = request->argument(request, "user")};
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
    {"GET", "/console.js", PAGE, .type = SCRIPT, .file = cgw_console_script},
    {"GET", "/charts.js", PAGE, .type = SCRIPT, .file = cgw_console_charts},
    {"GET", "/sessions.js", PAGE, .type = SCRIPT, .file = cgw_console_sessions},
    {"GET", "/common.js", PAGE, .type = SCRIPT, .file = cgw_console_common},
    {"GET", "/api/status", PROTECTED, .operation = STATUS},
    {"GET", "/api/explain", PROTECTED, .operation = EXPLANATION},
    {"GET", "/api/sessions", PROTECTED, .operation = FIND_SESSIONS},
    {"DELETE", "/api/sessions", PROTECTED, .operation = END_SESSION},
};

static cgw_api_reply refuse(cgw_admin_access access)
{
    switch (access) {
    case CGW_ADMIN_NO_TOKEN:
        return cgw_api_text(401, "send admin.token as \"Authorization: Bearer TOKEN\"");
    case CGW_ADMIN_WRONG_TOKEN:
        cgw_log(CGW_LOG_WARN, "the admin port refused a request with a wrong token");
        return cgw_api_text(401, "this is not the gateway's admin.token");
    case CGW_ADMIN_EXPOSED:
        return cgw_api_text(403, "the console is off, as other machines can reach it: set admin.token");
    case CGW_ADMIN_OTHER_HOST:
        return cgw_api_text(403, "open the console as localhost or 127.0.0.1, or set admin.token");
    default:
        return cgw_api_text(403, "pages of other sites may not use the console");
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
