#include "websub/callbacks.h"

#include "base/map.h"
#include "config/url_prefix.h"
#include "websub/signature.h"

/* A challenge is shorter. A response that goes on is cut there, which costs its connection. */
enum { ANSWER_MAX = 4 << 10 };

struct cgw_callbacks {
    cgw_websub_loop *loop;
    cgw_map calls; /* by ticket */
};

typedef struct {
    cgw_queued_call queued;
    cgw_callbacks *all;
    cgw_hub_event *event;
    cgw_config *config;
    int64_t began_ms;
} call;

cgw_callbacks *cgw_callbacks_new(cgw_websub_loop *loop)
{
    cgw_callbacks *self = CGW_NEW(cgw_callbacks);
    self->loop = loop;
    return self;
}

static void free_call(call *self)
{
    cgw_map_remove(&self->all->calls, CGW_KEY(self->event->ticket));
    cgw_queued_call_end(&self->queued);
    cgw_config_unref(self->config);
    cgw_event_free(&self->event->head);
    free(self);
}

static void sign(call *self)
{
    cgw_hub_call *asked = &self->event->call;
    cgw_buf headers = {0};
    cgw_buf_printf(&headers, "%sX-Hub-Signature: ", asked->headers);
    cgw_websub_sign(&headers, cgw_text_of(self->event->terms->secret), self->queued.request.body);
    cgw_buf_putc(&headers, '\n');
    free(asked->headers);
    self->queued.request.headers = asked->headers = cgw_buf_take(&headers);
}

/* Its turn has come. Signing only now keeps a fan-out from holding up the thread. */
static bool begins(cgw_queued_call *queued, const char *url)
{
    call *self = (call *)queued;
    if (queued->request.headers && *self->event->terms->secret)
        sign(self);
    self->began_ms = cgw_clock_ms();
    return cgw_url_is_under(url, &self->all->loop->config->websub.callbacks);
}

static void answer(cgw_queued_call *queued, long status)
{
    call *self = (call *)queued;
    cgw_hub_answer result = {queued->was_refused ? CGW_HUB_NOT_LISTED : (int)status,
                             cgw_strdup(status ? cgw_buf_string(&queued->call.body) : queued->call.failure),
                             cgw_clock_ms() - self->began_ms};
    if (status && strlen(result.text) != queued->call.body.len) /* with a NUL, it is no challenge */
        result.text[0] = '\0';
    uint64_t ticket = self->event->ticket;
    cgw_mailbox_post(self->all->loop->ipc->workers[ticket & 0xff],
                     CGW_NEW_HUB_EVENT(CGW_HUB_ANSWER, ticket, .answer = result));
    free_call(self);
}

static void add_call(cgw_callbacks *all, cgw_hub_event *event)
{
    static const cgw_lane lanes[] = {[CGW_CALLBACK_PROMPT] = CGW_LANE_PROMPT,
                                     [CGW_CALLBACK_SLOW] = CGW_LANE_SLOW,
                                     [CGW_CALLBACK_UNPROVEN] = CGW_LANE_UNPROVEN};
    call *self = CGW_NEW(call);
    *self =
        (call){{begins, answer, lanes[event->call.record]}, all, event, cgw_config_ref(all->loop->config)};
    cgw_call_request *request = &self->queued.request;
    *request = cgw_websub_request(self->config, event->terms->callback);
    self->queued.suffix = event->call.query;
    request->body_max = ANSWER_MAX;
    request->cuts_body = true;
    request->headers = event->call.headers;
    struct iovec body = {"", 0};
    cgw_output_gather(&event->call.body, 0, &body, 1);
    if (request->headers)
        request->body = (cgw_text){body.iov_base, body.iov_len};
    cgw_map_put(&all->calls, CGW_KEY(event->ticket), self);
    cgw_caller_add(&all->loop->caller, &self->queued);
}

void cgw_callbacks_take(cgw_callbacks *callbacks, cgw_hub_event *event)
{
    if (event->kind == CGW_HUB_CALL) {
        add_call(callbacks, event);
        return;
    }
    call *cancelled = cgw_map_get(&callbacks->calls, CGW_KEY(event->ticket));
    if (cancelled)
        free_call(cancelled);
    cgw_event_free(&event->head);
}

void cgw_callbacks_free(cgw_callbacks *callbacks)
{
    for (call *each; (each = cgw_map_any(&callbacks->calls));)
        free_call(each);
    cgw_map_free(&callbacks->calls);
    free(callbacks);
}
