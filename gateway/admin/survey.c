#include "admin/survey.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/json.h"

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

static void add_elements(cgw_buf *list, cgw_text array)
{
    if (!cgw_json_is_array(array))
        return;
    cgw_json_walk walk = {array};
    for (cgw_text element; cgw_json_next_element(&walk, &element);) {
        if (list->len)
            cgw_buf_putc(list, ',');
        cgw_buf_add(list, element);
    }
}

void cgw_survey_add(cgw_survey *survey, const char *report)
{
    cgw_text json = cgw_json_validate(cgw_text_of(report));
    int64_t matched = cgw_text_is(json, "true");
    if (cgw_json_is_object(json)) {
        cgw_json_integer(cgw_json_member(json, "matched"), &matched);
        add_elements(&survey->sessions, cgw_json_member(json, "sessions"));
        add_elements(&survey->ended, cgw_json_member(json, "ended"));
    }
    survey->matched += matched;
    survey->silent--;
}

void cgw_survey_write(const cgw_survey *survey, cgw_buf *out)
{
    cgw_buf_printf(out, "{\"matched\":%" PRId64 ",\"silent_workers\":%u,\"sessions\":[", survey->matched,
                   survey->silent);
    cgw_buf_add(out, cgw_buf_text(&survey->sessions));
    cgw_buf_puts(out, "],\"ended\":[");
    cgw_buf_add(out, cgw_buf_text(&survey->ended));
    cgw_buf_puts(out, "]}");
}

void cgw_survey_free(cgw_survey *survey)
{
    cgw_buf_free(&survey->sessions);
    cgw_buf_free(&survey->ended);
}
