/* survey.h: one question about sessions, put to every worker, and their reports joined into one. */
#pragma once

#include "base/buf.h"
#include "post/post.h"

typedef struct {
    uint64_t ticket;
    unsigned silent; /* workers that have yet to report */
    int64_t matched; /* sessions found, or evicted */
    cgw_buf sessions, ended;
} cgw_survey;

/* `survey` starts zeroed. `kind` is INSPECT or EVICT. */
void cgw_survey_start(cgw_survey *survey, cgw_post *post, cgw_letter_kind kind, uint64_t ticket,
                      const char *query);
/* Takes the text of a REPORT that bears the survey's ticket. */
void cgw_survey_add(cgw_survey *survey, const char *report);
/* Writes what has come so far: {"matched", "silent_workers", "sessions", "ended"}. */
void cgw_survey_write(const cgw_survey *survey, cgw_buf *out);
void cgw_survey_free(cgw_survey *survey);
