#include "admin/survey.h"

#include "base/alloc.h"

void cgw_survey_start(cgw_survey *survey, cgw_post *post, cgw_letter_kind kind, uint64_t ticket,
                      const char *query)
{
    survey->ticket = ticket;
    survey->silent = post->worker_count;
    for (unsigned i = 0; i < post->worker_count; i++) {
        cgw_letter *letter = cgw_letter_new(kind, ticket);
        letter->query = cgw_strdup(query);
        cgw_mailbox_post(post->workers[i], letter);
    }
}

void cgw_survey_add(cgw_survey *survey, const char *report)
{
    json_t *json = json_loads(report, JSON_DECODE_ANY, NULL);
    survey->matched += json_is_true(json) ? 1 : json_integer_value(json_object_get(json, "matched"));
    survey->silent--;
    if (!survey->reports)
        survey->reports = json_array();
    json_array_append_new(survey->reports, json);
}

static json_t *join(const cgw_survey *survey, const char *list)
{
    json_t *joined = json_array();
    for (size_t i = 0; i < json_array_size(survey->reports); i++)
        json_array_extend(joined, json_object_get(json_array_get(survey->reports, i), list));
    return joined;
}

json_t *cgw_survey_describe(const cgw_survey *survey)
{
    return json_pack("{sI si so so}", "matched", (json_int_t)survey->matched, "silent_workers",
                     (int)survey->silent, "sessions", join(survey, "sessions"), "ended",
                     join(survey, "ended"));
}

void cgw_survey_free(cgw_survey *survey)
{
    json_decref(survey->reports);
}
