#include "core/exchange.h"

#include "core/connect.h"
#include "core/dispatch.h"
#include "core/plain.h"
#include "core/recheck.h"
#include "core/reply.h"

/* What one socket may have waiting besides its first request, on top of limits.queue_size. */
enum { SOCKET_BACKLOG_BYTES = 1 << 20 };

static void time_out(cgw_timer *timer)
{
    cgw_exchange *exchange = CGW_OWNER(timer, cgw_exchange, timer);
    if (cgw_list_is_linked(&exchange->in_wait))
        cgw_exchange_resume(exchange);
}

static size_t weight(const cgw_exchange *exchange)
{
    return sizeof *exchange + exchange->request->body.len;
}

void cgw_exchange_begin(cgw_hub *hub, const cgw_request *request)
{
    cgw_line *line = cgw_line_for(hub, request);
    bool is_first = cgw_list_is_empty(&line->running);
    if (!is_first && line->request_bytes > (size_t)hub->config->limits.queue_size + SOCKET_BACKLOG_BYTES) {
        cgw_reply_status(hub, &hub->output, (cgw_refusal){429, "too many requests are waiting"});
        cgw_line_send(line, &hub->output);
        return;
    }
    cgw_exchange *exchange = cgw_resize(NULL, 1, sizeof *exchange);
    *exchange = (cgw_exchange){
        .hub = hub,
        .line = line,
        .request = cgw_request_copy(request),
        .deadline_ms = cgw_hub_now(hub)->ms + CGW_BROKER_WAIT_MS,
        .timer = {.fire = time_out},
    };
    exchange->rest.rest = exchange->request->body;
    line->request_bytes += weight(exchange);
    cgw_list_append(&line->running, &exchange->in_line);
    if (is_first)
        cgw_exchange_resume(exchange);
}

void cgw_exchange_free(cgw_exchange *exchange)
{
    cgw_hub *hub = exchange->hub;
    if (exchange->ticket)
        cgw_map_remove(&hub->exchanges, CGW_KEY(exchange->ticket));
    exchange->line->request_bytes -= weight(exchange);
    cgw_list_remove(&exchange->in_line);
    cgw_list_remove(&exchange->in_wait);
    cgw_timer_cancel(&hub->timers, &exchange->timer);
    cgw_subscribing_free(&exchange->subscribing);
    cgw_identity_release(exchange->verdict.identity);
    cgw_output_free(&exchange->replies);
    free(exchange->connect.id);
    free(exchange->request);
    free(exchange);
}

static bool next_message(cgw_exchange *exchange)
{
    bool is_first = exchange->rest.rest.at == exchange->request->body.at;
    if (!cgw_json_next_element(&exchange->rest, &exchange->message))
        return false;
    cgw_json_walk ahead = exchange->rest;
    exchange->is_single = is_first && !cgw_json_next_element(&ahead, &(cgw_text){0});
    exchange->tokens_tried = 0;
    return true;
}

/* False while one of them waits. */
static bool run_messages(cgw_exchange *exchange)
{
    if (exchange->request->kind == CGW_REQUEST_EVENTS)
        return cgw_dispatch_event_stream(exchange);
    if (exchange->request->kind == CGW_REQUEST_PLAIN_STREAM)
        return cgw_plain_open(exchange);
    while (exchange->message.at || next_message(exchange)) {
        if (!cgw_dispatch(exchange))
            return false;
        exchange->message = CGW_NO_TEXT;
    }
    return true;
}

static void answer(cgw_exchange *exchange)
{
    cgw_line *line = exchange->line;
    bool is_array = exchange->request->kind == CGW_REQUEST_MESSAGES;
    cgw_connect_finish(exchange);
    bool speaks = !exchange->is_held && (exchange->replies.text.len || !line->is_stream);
    cgw_output output = cgw_output_take(&exchange->replies);
    cgw_exchange_free(exchange);

    if (speaks && is_array)
        cgw_array_close(&output);
    output.last |= line->closing && cgw_list_is_empty(&line->running) && cgw_list_is_empty(&line->settling);
    if (speaks || output.last)
        cgw_line_send(line, &output);
    cgw_output_free(&output);
}

static void run(cgw_exchange *exchange)
{
    cgw_line *line = exchange->line;
    if (line->running.next == &exchange->in_line) {
        if (!run_messages(exchange))
            return;
        cgw_list_remove(&exchange->in_line);
        cgw_list_append(&line->settling, &exchange->in_line);
        if (!cgw_list_is_empty(&line->running))
            cgw_exchange_resume(CGW_OWNER(line->running.next, cgw_exchange, in_line));
    }
    if (exchange->outcomes_due == 0)
        answer(exchange);
}

void cgw_exchanges_run(cgw_hub *hub)
{
    for (cgw_list *link; (link = cgw_list_shift(&hub->runnable));)
        run(CGW_OWNER(link, cgw_exchange, in_wait));
}

void cgw_exchanges_resume_all(cgw_hub *hub)
{
    CGW_MAP_EACH (cgw_exchange, exchange, &hub->exchanges)
        cgw_exchange_resume(exchange);
}

uint64_t cgw_exchange_ticket(cgw_exchange *exchange)
{
    if (!exchange->ticket) {
        exchange->ticket = ++exchange->hub->last_id;
        cgw_map_put(&exchange->hub->exchanges, CGW_KEY(exchange->ticket), exchange);
    }
    return exchange->ticket;
}

cgw_exchange *cgw_exchange_find(cgw_hub *hub, uint64_t ticket)
{
    return cgw_map_get(&hub->exchanges, CGW_KEY(ticket));
}

void cgw_exchange_resume(cgw_exchange *exchange)
{
    cgw_list_remove(&exchange->in_wait);
    cgw_list_append(&exchange->hub->runnable, &exchange->in_wait);
}

bool cgw_exchange_is_late(const cgw_exchange *exchange)
{
    return cgw_hub_now(exchange->hub)->ms >= exchange->deadline_ms;
}

void cgw_exchange_wait_in(cgw_exchange *exchange, cgw_list *waiters)
{
    cgw_exchange_ticket(exchange); /* so that a drain waits for it */
    cgw_list_append(waiters, &exchange->in_wait);
    cgw_timer_set(&exchange->hub->timers, &exchange->timer, exchange->deadline_ms);
}

void cgw_exchange_read_verdict(cgw_hub *hub, cgw_letter *letter)
{
    cgw_exchange *exchange = cgw_exchange_find(hub, letter->id);
    if (!exchange)
        return;
    cgw_identity_release(exchange->verdict.identity);
    exchange->verdict.arrived = true;
    exchange->verdict.refusal = letter->verdict.refusal;
    exchange->verdict.identity = cgw_identity_hold(letter->verdict.identity);
    cgw_exchange_resume(exchange);
}

bool cgw_exchange_ask_webhook(cgw_exchange *exchange, const cgw_session *session, bool publish,
                              const char *channel, cgw_refusal *answer)
{
    if (exchange->verdict.arrived) {
        exchange->verdict.arrived = false;
        *answer = exchange->verdict.refusal;
        return true;
    }
    if (cgw_exchange_is_late(exchange)) {
        *answer = (cgw_refusal){503, "the webhook is too slow for this batch"};
        return true;
    }
    cgw_session_ask_webhook(session, cgw_exchange_ticket(exchange), publish, channel);
    return false;
}
