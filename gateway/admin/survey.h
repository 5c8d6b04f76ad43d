/* survey.h: one question about sessions, put to every worker, and their reports joined into one. */
#pragma once

#include <jansson.h>

#include "post/post.h"

typedef struct {
    uint64_t ticket;
    unsigned silent; /* workers that have yet to report */
    int64_t matched; /* sessions found, or evicted */
    json_t *reports; /* an array, or NULL before the first */
} cgw_survey;

/* `survey` starts zeroed. `kind` is INSPECT or EVICT. */
void cgw_survey_start(cgw_survey *survey, cgw_post *post, cgw_letter_kind kind, uint64_t ticket,
                      const char *query);
/* Takes the text of a REPORT that bears the survey's ticket. */
void cgw_survey_add(cgw_survey *survey, const char *report);
/* What has come so far, for the caller to own: {"matched", "silent_workers", "sessions", "ended"}. */
json_t *cgw_survey_describe(const cgw_survey *survey);
void cgw_survey_free(cgw_survey *survey);
