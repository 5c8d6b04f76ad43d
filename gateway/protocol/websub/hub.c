/* hub.c: the hub's URL, and the events that its subscriptions wait for. */
#include "base/random.h"
#include "core/id.h"
#include "protocol/websub/fleet.h"
#include "protocol/websub/hub_form.h"
#include "protocol/websub/intent.h"
#include "protocol/websub/websub.h"

enum { PROMPT_MS = 1000, TOKEN_MAX = 16 << 10 };

static bool takes(const cgw_http_request *http)
{
    const char *rest = cgw_http_path_below(http, http->config->websub.path);
    return rest && !*rest && http->config->websub.callbacks.count;
}

/* The request's body is the subscription's key, and then the form. */
static cgw_status read_request(const cgw_http_request *http, cgw_request *request, cgw_buf *scratch)
{
    cgw_hub_form form;
    cgw_status status =
        cgw_hub_form_read(http->config, http->method == CGW_HTTP_POST ? http->body : CGW_TEXT(""), &form);
    if (!status.code) {
        cgw_hub_key(form.channel, form.callback, cgw_buf_room(scratch, CGW_HUB_KEY_LEN));
        scratch->len += CGW_HUB_KEY_LEN;
        cgw_buf_add(scratch, http->body);
    }
    cgw_hub_form_free(&form);
    request->transport = CGW_TRANSPORT_LONG_POLLING;
    request->is_brief = true;
    request->body = cgw_buf_text(scratch);
    return status;
}

static cgw_text affinity(const cgw_request *request)
{
    return cgw_id_of_worker(cgw_hub_key_worker(request->body.at));
}

/* A full hub still has room for requests to renew or end what it has. */
static cgw_status check_room(cgw_hub *hub, const cgw_request *request, const cgw_hub_form *form)
{
    int64_t most = cgw_hub_config(hub)->websub.subscriptions;
    bool is_known = cgw_map_get(&hub->verified, (cgw_text){request->body.at, CGW_HUB_KEY_LEN});
    if (cgw_stats.websub_subscriptions >= (is_known ? 2 * most : most)) {
        cgw_log(CGW_LOG_WARN, "websub: a request was refused, as websub.subscriptions is reached");
        return (cgw_status){429, "over websub.subscriptions"};
    }
    if (cgw_stats.websub_unstored && !form->unsubscribes)
        return (cgw_status){503, "the hub cannot store a subscription"};
    return request->bearer.len > TOKEN_MAX ? (cgw_status){401, "the token is too long"} : CGW_OK;
}

/* A form can come from any page, so the user's cookie proves nothing. An unsubscribe needs no token, as its
 * callback confirms it. */
static cgw_hub_subscription *begin(cgw_hub *hub, const cgw_request *request, cgw_hub_form *form)
{
    bool has_token = request->bearer.len && !form->unsubscribes && cgw_hub_config(hub)->auth.jwt.enabled;
    CGW_AUTO_FREE char *token = cgw_text_dup(has_token ? request->bearer : CGW_TEXT(""));
    cgw_hub_terms fields = {(int64_t)cgw_random(),
                            cgw_buf_string(&form->topic),
                            form->channel,
                            form->callback,
                            cgw_buf_string(&form->secret),
                            token,
                            form->lease_ms,
                            request->address};
    cgw_hub_subscription *subscription = cgw_hub_subscription_new(hub, cgw_hub_terms_new(&fields));
    subscription->unsubscribes = form->unsubscribes;
    cgw_buf_add(&subscription->cursors, cgw_buf_text(&form->replay));
    return subscription;
}

static void take_request(cgw_transport_ref *ref, const cgw_request *request)
{
    cgw_hub *hub = cgw_hub_of(ref->host);
    cgw_hub_form form;
    cgw_text body = {request->body.at + CGW_HUB_KEY_LEN, request->body.len - CGW_HUB_KEY_LEN};
    cgw_status status = cgw_hub_form_read(cgw_hub_config(hub), body, &form);
    if (!status.code)
        status = check_room(hub, request, &form);
    cgw_hub_subscription *subscription = status.code ? NULL : begin(hub, request, &form);
    cgw_hub_form_free(&form);
    if (!subscription) {
        cgw_transport_ref_refuse(ref, status);
        return;
    }
    ((cgw_hub_asker *)ref)->subscription = subscription;
    subscription->asker = ref;
    cgw_hub_verify(subscription);
}

static void closed(cgw_transport_ref *ref)
{
    cgw_hub_subscription *subscription = ((cgw_hub_asker *)ref)->subscription;
    if (subscription)
        cgw_hub_subscription_end(subscription, CGW_END_DISCONNECTED);
}

static void restore(cgw_hub *hub, const cgw_hub_event *event)
{
    cgw_hub_subscription *subscription = cgw_hub_subscription_new(hub, cgw_hub_terms_ref(event->terms));
    subscription->is_saved = subscription->has_been_subscribed = true;
    subscription->verified_ms = event->progress.verified_ms;
    subscription->ends_ms = event->progress.ends_ms;
    subscription->is_first = event->progress.is_first;
    subscription->has_gap = event->progress.has_gap;
    cgw_buf_puts(&subscription->cursors, event->progress.cursors);
    if (subscription->verified_ms || subscription->ends_ms <= hub->host->now.wall_ms)
        cgw_hub_resume(subscription);
    else
        cgw_hub_verify(subscription);
}

static void read_answer(cgw_hub *hub, const cgw_hub_event *event)
{
    cgw_hub_subscription *subscription = cgw_map_get(&hub->waiting, CGW_KEY(event->ticket));
    if (!subscription)
        return;
    void (*answered)(cgw_hub_subscription *, const cgw_hub_answer *) = subscription->answered;
    subscription->answered = NULL; /* so there is no call to cancel */
    cgw_hub_subscription_stop_waiting(subscription);
    bool is_prompt = event->answer.status > 0 && event->answer.took_ms < PROMPT_MS;
    subscription->record = is_prompt ? CGW_CALLBACK_PROMPT : CGW_CALLBACK_SLOW;
    answered(subscription, &event->answer);
}

static void read_from_fleet(cgw_hub *hub, const cgw_fleet_event *event)
{
    cgw_hub_subscription *asker = cgw_map_get(&hub->waiting, CGW_KEY(event->id));
    if (event->kind == CGW_FLEET_HAND_OVER) {
        cgw_hub_hand_over(hub, event);
    } else if (asker) {
        cgw_hub_subscription_stop_waiting(asker);
        cgw_hub_finish_take_over(asker, cgw_text_of(event->text));
    }
}

static void read_event(cgw_host *host, cgw_event *event)
{
    const cgw_hub_event *own = (cgw_hub_event *)event;
    if (event->type == CGW_FLEET_EVENT)
        read_from_fleet(cgw_hub_of(host), (cgw_fleet_event *)event);
    else if (own->kind == CGW_HUB_RESTORE)
        restore(cgw_hub_of(host), own);
    else
        read_answer(cgw_hub_of(host), own);
}

/* For calls that are on their way, and for subscribers that are yet to be told that the hub stops. */
static bool is_busy(cgw_host *host)
{
    CGW_LIST_EACH (cgw_hub_subscription, each, &cgw_hub_of(host)->all, in_all)
        if (each->ticket ? each->record == CGW_CALLBACK_PROMPT || each->stage == CGW_HUB_DENYING
                         : each->pause.slot && each->pause.due_ms <= host->now.ms)
            return true;
    return false;
}

static void stop(cgw_host *host)
{
    cgw_hub_stop(cgw_hub_of(host));
}

const cgw_protocol cgw_websub_hub = {
    .takes = takes,
    .read_request = read_request,
    .affinity = affinity,
    .ref_size = sizeof(cgw_hub_asker),
    .request = take_request,
    .closed = closed,
    .read_event = read_event,
    .is_busy = is_busy,
    .stop = stop,
};
