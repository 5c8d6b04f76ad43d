#include "admin/site.h"

#include "admin/metrics.h"
#include "admin/status.h"
#include "base/alloc.h"
#include "base/stats.h"
#include "config/explain.h"

#define TEXT "text/plain; charset=utf-8"
#define SCRIPT "text/javascript; charset=utf-8"

extern const char cgw_console_page[], cgw_console_style[], cgw_console_script[], cgw_console_charts[],
    cgw_console_sessions[], cgw_console_common[];

static cgw_site_reply send_text(unsigned status, const char *type, const char *text)
{
    cgw_site_reply reply = {.status = status, .type = type};
    cgw_buf_puts(&reply.body, text);
    return reply;
}

cgw_site_reply cgw_site_say(unsigned status, const char *line)
{
    cgw_site_reply reply = send_text(status, TEXT, line);
    cgw_buf_putc(&reply.body, '\n');
    return reply;
}

/* Takes `json`, which is NULL if jansson could not build it. */
static cgw_site_reply send_json(json_t *json)
{
    char *text = json_dumps(json, JSON_COMPACT);
    cgw_site_reply reply =
        text ? send_text(200, "application/json", text) : cgw_site_say(500, "out of memory");
    free(text);
    json_decref(json);
    return reply;
}

static cgw_site_reply get_health(const cgw_site *site, const char *argument)
{
    (void)site, (void)argument;
    return cgw_site_say(200, "alive");
}

static cgw_site_reply get_readiness(const cgw_site *site, const char *argument)
{
    (void)site, (void)argument;
    const char *unready = cgw_stats_unready();
    return unready ? cgw_site_say(503, unready) : cgw_site_say(200, "ready");
}

static cgw_site_reply get_metrics(const cgw_site *site, const char *argument)
{
    (void)argument;
    cgw_site_reply reply = {.status = 200, .type = "text/plain; version=0.0.4; charset=utf-8"};
    cgw_metrics_write(&reply.body, site->config, site->process);
    return reply;
}

static cgw_site_reply get_status(const cgw_site *site, const char *argument)
{
    (void)argument;
    return send_json(cgw_status_describe(site->config, cgw_process_usage(site->process)));
}

static cgw_site_reply get_explanation(const cgw_site *site, const char *channel)
{
    cgw_site_reply reply = {.status = 200, .type = TEXT};
    cgw_explain(site->config, channel, &reply.body);
    return reply;
}

static cgw_site_reply find_sessions(const cgw_site *site, const char *user)
{
    (void)site;
    return (cgw_site_reply){.question = CGW_LETTER_INSPECT, .query = user};
}

static cgw_site_reply end_session(const cgw_site *site, const char *handle)
{
    (void)site;
    if (!handle[0])
        return cgw_site_say(400, "name the session: ?handle=HANDLE, from GET /api/sessions");
    return (cgw_site_reply){.question = CGW_LETTER_EVICT, .query = handle};
}

cgw_site_reply cgw_site_conclude(cgw_letter_kind question, const cgw_survey *survey)
{
    if (question == CGW_LETTER_INSPECT)
        return send_json(cgw_survey_describe(survey));
    if (survey->matched)
        return cgw_site_say(200, "the session was ended");
    return survey->silent ? cgw_site_say(504, "a worker has not answered yet; search again to see the result")
                          : cgw_site_say(404, "no live session has this handle");
}

typedef enum {
    OPEN,
    PAGE,    /* holds no data, and asks for the token itself */
    GUARDED, /* the console's API */
} resource_access;

typedef struct {
    const char *method, *path;
    resource_access access;
    cgw_site_reply (*answer)(const cgw_site *site, const char *argument);
    const char *argument;    /* the name of the one that `answer` takes */
    const char *type, *file; /* in place of `answer` */
} resource;

static const resource resources[] = {
    {"GET", "/healthz", OPEN, .answer = get_health},
    {"GET", "/readyz", OPEN, .answer = get_readiness},
    {"GET", "/metrics", OPEN, .answer = get_metrics},
    {"GET", "/", PAGE, .type = "text/html; charset=utf-8", .file = cgw_console_page},
    {"GET", "/console.css", PAGE, .type = "text/css; charset=utf-8", .file = cgw_console_style},
    {"GET", "/console.js", PAGE, .type = SCRIPT, .file = cgw_console_script},
    {"GET", "/charts.js", PAGE, .type = SCRIPT, .file = cgw_console_charts},
    {"GET", "/sessions.js", PAGE, .type = SCRIPT, .file = cgw_console_sessions},
    {"GET", "/common.js", PAGE, .type = SCRIPT, .file = cgw_console_common},
    {"GET", "/api/status", GUARDED, .answer = get_status},
    {"GET", "/api/explain", GUARDED, .answer = get_explanation, .argument = "channel"},
    {"GET", "/api/sessions", GUARDED, .answer = find_sessions, .argument = "user"},
    {"DELETE", "/api/sessions", GUARDED, .answer = end_session, .argument = "handle"},
};

static cgw_site_reply refuse(cgw_guard_verdict verdict)
{
    switch (verdict) {
    case CGW_GUARD_NO_TOKEN:
        return cgw_site_say(401, "send admin.token as \"Authorization: Bearer TOKEN\"");
    case CGW_GUARD_WRONG_TOKEN:
        cgw_log(CGW_LOG_WARN, "the admin port refused a request with a wrong token");
        return cgw_site_say(401, "this is not the gateway's admin.token");
    case CGW_GUARD_EXPOSED:
        return cgw_site_say(403, "the console is off, as other machines can reach it: set admin.token");
    case CGW_GUARD_OTHER_HOST:
        return cgw_site_say(403, "open the console as localhost or 127.0.0.1, or set admin.token");
    default:
        return cgw_site_say(403, "pages of other sites may not use the console");
    }
}

static cgw_site_reply serve(const cgw_site *site, const cgw_site_request *request, const resource *found)
{
    cgw_guard_verdict verdict = CGW_GUARD_ADMIT;
    if (found->access != OPEN)
        verdict = cgw_guard_judge(site->config->admin.token, site->on_loopback, &request->visitor);

    /* A browser cannot send the token until the page has asked for it, and a link may lead here. */
    if (found->access == PAGE && verdict != CGW_GUARD_EXPOSED && verdict != CGW_GUARD_OTHER_HOST) {
        bool locked = verdict == CGW_GUARD_NO_TOKEN || verdict == CGW_GUARD_WRONG_TOKEN;
        return send_text(locked && found->file == cgw_console_page ? 401 : 200, found->type, found->file);
    }
    if (verdict != CGW_GUARD_ADMIT)
        return refuse(verdict);
    return found->answer(site, found->argument ? request->argument(request, found->argument) : NULL);
}

cgw_site_reply cgw_site_answer(const cgw_site *site, const cgw_site_request *request)
{
    const char *method = strcmp(request->method, "HEAD") == 0 ? "GET" : request->method;
    bool path_exists = false;
    for (size_t i = 0; i < CGW_COUNT(resources); i++) {
        if (strcmp(resources[i].path, request->path) != 0)
            continue;
        if (strcmp(resources[i].method, method) == 0)
            return serve(site, request, &resources[i]);
        path_exists = true;
    }
    return path_exists ? cgw_site_say(405, "this path does not take this method")
                       : cgw_site_say(404, "this is the admin port: try /, /healthz, /readyz or /metrics");
}
