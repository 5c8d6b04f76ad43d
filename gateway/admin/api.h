/* api.h: what each path of the admin port answers, and to whom. It has no socket. Admin thread only. */
#pragma once

#include "admin/authorize.h"
#include "admin/process.h"
#include "admin/query.h"
#include "ipc/web_feeds.h"

typedef struct {
    cgw_config *config;
    cgw_process *process;
    bool on_loopback;
    cgw_web_feeds *web_feeds;
} cgw_api;

typedef struct cgw_api_request {
    const char *method, *path;
    cgw_admin_headers headers;
    /* A decoded value of the query string, or "". */
    const char *(*argument)(const struct cgw_api_request *request, const char *name);
    cgw_text body;
} cgw_api_request;

typedef struct {
    unsigned status;
    const char *type;
    cgw_buf body;
    /* If `subject` is set, ask the workers first, and cgw_api_answer_query gives the reply. */
    const char *subject; /* a search, which `body` holds, or the handle of the session to end */
    cgw_admin_kind question;
    /* If this is set, send it to the keeper first, and cgw_api_answer_revocation gives the reply. */
    cgw_revocation_request *for_keeper;
    bool of_fleet;      /* ask the cluster for the list of gateways */
    const char *denial; /* why access was refused, for the audit log; or NULL */
} cgw_api_reply;

/* The caller frees the reply's body. */
cgw_api_reply cgw_api_answer(const cgw_api *api, const cgw_api_request *request);
cgw_api_reply cgw_api_answer_query(cgw_admin_kind question, const cgw_query *query);
/* `answer` is NULL if none came in time. */
cgw_api_reply cgw_api_answer_revocation(const cgw_revocation_answer *answer);
/* A line of plain text. */
cgw_api_reply cgw_api_text(unsigned status, const char *line);
