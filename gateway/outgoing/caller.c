#include "outgoing/caller.h"

#include <assert.h>
#include <stdio.h>

#include "config/url_prefix.h"

void cgw_caller_init(cgw_caller *caller, CURLM *multi, int64_t most)
{
    *caller = (cgw_caller){multi};
    for (size_t lane = 0; lane < CGW_LANE_COUNT; lane++)
        cgw_list_init(&caller->waiting[lane]);
    cgw_caller_set_most(caller, most);
}

void cgw_caller_set_most(cgw_caller *caller, int64_t most)
{
    caller->most = most;
    curl_multi_setopt(caller->multi, CURLMOPT_MAXCONNECTS, (long)most); /* those kept open count too */
}

void cgw_caller_add(cgw_caller *caller, cgw_queued_call *call)
{
    assert(!call->caller);
    call->caller = caller;
    call->hops = 0;
    call->was_refused = call->drops_body = false;
    cgw_list_append(&caller->waiting[call->lane], &call->link);
}

void cgw_queued_call_end(cgw_queued_call *call)
{
    if (call->has_turn)
        call->caller->running[call->lane]--;
    cgw_list_remove(&call->link);
    cgw_call_end(&call->call);
    free(call->url);
    call->call.failure[0] = '\0';
    call->url = NULL;
    call->caller = NULL;
    call->has_turn = false;
}

static void on_answer(cgw_call *finished, long status);

static void call_url(cgw_queued_call *call, const char *url)
{
    char *normal = cgw_url_normalize(cgw_text_of(url));
    call->was_refused = !normal || !call->allows(call, normal);
    free(call->url);
    call->url = normal ? normal : cgw_strdup(url);
    cgw_call_end(&call->call); /* only now, as a redirect's `url` lies in it */
    if (call->was_refused) {
        snprintf(call->call.failure, sizeof call->call.failure, "%s a URL that is not allowed",
                 call->hops ? "it redirects to" : "it is");
        call->done(call, 0);
        return;
    }
    cgw_call_request request = call->request;
    CGW_AUTO_FREE char *whole = cgw_format("%s%s", call->url, call->suffix ? call->suffix : "");
    request.url = whole;
    if (call->drops_body) {
        request.body = CGW_NO_TEXT;
        request.form = request.json = NULL;
    }
    call->call.done = on_answer;
    cgw_call_start(&call->call, call->caller->multi, &request);
}

static void on_answer(cgw_call *finished, long status)
{
    cgw_queued_call *call = CGW_OWNER(finished, cgw_queued_call, call);
    const char *next = status / 100 == 3 && call->hops < call->redirects ? cgw_call_location(finished) : NULL;
    if (!next) {
        call->done(call, status);
        return;
    }
    call->hops++;
    call->drops_body |= status == 303;
    call_url(call, next);
}

static bool has_room(const cgw_caller *caller, unsigned lane)
{
    int64_t running = 0;
    for (size_t each = 0; each < CGW_LANE_COUNT; each++)
        running += caller->running[each];
    return running < caller->most &&
           (lane == CGW_LANE_PROMPT || caller->running[lane] < caller->most / CGW_LANE_COUNT);
}

/* The lanes take turns. */
static cgw_queued_call *take_next(cgw_caller *caller)
{
    for (unsigned passed = 0; passed < CGW_LANE_COUNT; passed++) {
        unsigned lane = (caller->next_lane + passed) % CGW_LANE_COUNT;
        if (!cgw_list_is_empty(&caller->waiting[lane]) && has_room(caller, lane)) {
            caller->next_lane = lane + 1;
            return CGW_OWNER(cgw_list_shift(&caller->waiting[lane]), cgw_queued_call, link);
        }
    }
    return NULL;
}

/* libcurl ends its next wait at once for a call that was just started. */
void cgw_caller_run(cgw_caller *caller)
{
    cgw_calls_run(caller->multi);
    for (cgw_queued_call *call; (call = take_next(caller));) {
        call->has_turn = true;
        caller->running[call->lane]++;
        call_url(call, call->request.url);
    }
}
