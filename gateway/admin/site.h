/* site.h: what each path of the admin port answers, and to whom. No sockets. */
#pragma once

#include "admin/guard.h"
#include "admin/process.h"
#include "admin/survey.h"

typedef struct {
    cgw_config *config;
    cgw_process *process;
    bool on_loopback;
} cgw_site;

typedef struct cgw_site_request {
    const char *method, *path;
    cgw_visitor visitor;
    /* A decoded value of the query string, or "". */
    const char *(*argument)(const struct cgw_site_request *request, const char *name);
} cgw_site_request;

typedef struct {
    unsigned status;
    const char *type;
    cgw_buf body;
    /* With a `query`, the workers must be asked first, and cgw_site_conclude gives the reply. */
    const char *query;
    cgw_letter_kind question;
} cgw_site_reply;

/* The caller frees the reply's body. */
cgw_site_reply cgw_site_answer(const cgw_site *site, const cgw_site_request *request);
cgw_site_reply cgw_site_conclude(cgw_letter_kind question, const cgw_survey *survey);
/* A line of plain text. */
cgw_site_reply cgw_site_say(unsigned status, const char *line);
