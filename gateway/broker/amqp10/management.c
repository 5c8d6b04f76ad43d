#include "broker/amqp10/management.h"

#include <stdio.h>

#include "broker/amqp10/diagnose.h"
#include "broker/amqp10/encode.h"

enum { ANSWER_WAIT_MS = 30000, TICK_MS = 500, ANSWER_MAX = 1 << 20 };

typedef struct cgw_management_request {
    cgw_list in_queue;  /* until it leaves */
    cgw_list in_untold; /* until its call has heard of an alarm */
    cgw_management_call *call;
    const char *verb;
    char *path, *body;
} request;

struct cgw_management {
    cgw_task task;
    cgw_link sender, receiver;
    char name[32];
    cgw_list queue, follow_ups, untold;
    request *current;
    cgw_buf answer;
    int waited_ms; /* for the current answer, while there was no alarm */
    bool sent, blocked, answering;
};

static void free_request(request *self)
{
    if (self->call)
        self->call->request = NULL;
    cgw_list_remove(&self->in_queue);
    cgw_list_remove(&self->in_untold);
    free(self->path);
    free(self->body);
    free(self);
}

void cgw_management_ask(cgw_management *management, cgw_management_call *call, const char *verb,
                        const char *path, const char *body)
{
    request *self = CGW_NEW(request);
    *self = (request){.call = call, .verb = verb, .path = cgw_strdup(path), .body = cgw_strdup(body)};
    if (call) {
        call->request = self;
        cgw_list_append(&management->untold, &self->in_untold);
    }
    cgw_list_append(management->answering ? &management->follow_ups : &management->queue, &self->in_queue);
    cgw_task_schedule(&management->task);
}

bool cgw_management_cancel(cgw_management_call *call)
{
    request *self = call->request;
    if (!self)
        return false;
    self->call = NULL;
    call->request = NULL;
    cgw_list_remove(&self->in_untold);
    bool waiting = cgw_list_is_linked(&self->in_queue);
    if (waiting)
        free_request(self);
    return waiting;
}

static void stop_waiting(cgw_management *self)
{
    self->current = NULL;
    self->waited_ms = 0;
    self->blocked = false;
    self->answer.len = 0;
    cgw_task_set_timer(&self->task, CGW_NEVER);
}

static void answer(cgw_management *self, const cgw_response *response)
{
    request *done = self->current;
    stop_waiting(self);
    cgw_task_schedule(&self->task);
    if (!done)
        return;
    cgw_management_call *call = done->call;
    free_request(done);
    self->answering = true;
    if (call)
        call->answered(call, response);
    self->answering = false;
}

static void end_links(cgw_management *self)
{
    cgw_link_end(&self->sender, false);
    cgw_link_end(&self->receiver, false);
}

static void give_up(cgw_management *self, cgw_fault fault)
{
    end_links(self);
    answer(self, &(cgw_response){.fault = fault});
}

static void lost(cgw_link *link, pn_condition_t *why)
{
    cgw_error text;
    give_up(link->owner, cgw_diagnose_link(why, "the broker ended the management session", &text));
}

static void take_answer(cgw_management *self)
{
    cgw_amqp_connection *connection = self->task.connection;
    cgw_decoder *decoder = &connection->loop->decoder;
    static const cgw_terminus terminus = {.kind = CGW_TERMINUS_REPLIES};
    cgw_inbound_message *inbound =
        cgw_decoder_load(decoder, cgw_buf_text(&self->answer), connection->dialect, &terminus, ANSWER_MAX);
    const char *status = inbound->decode(inbound) ? decoder->origin.subject : NULL;
    cgw_error fault;
    cgw_response response = {.status = status ? (int)strtol(status, NULL, 10) : 0, .fault.text = fault.text};
    cgw_fail(&fault, "%.*s (status %d)", (int)inbound->body.len, inbound->body.at, response.status);
    if (response.status == 404 || (response.status == 400 && strstr(fault.text, "no exchange '")))
        response.fault.refusal = 404;
    if (response.status && inbound->as == CGW_ARRIVED_VALUE)
        response.body = inbound->body;
    answer(self, &response);
}

static void moved(cgw_link *link, pn_delivery_t *delivery)
{
    cgw_management *self = link->owner;
    cgw_task_schedule(&self->task); /* the sender may have credit now */
    if (!delivery || !pn_delivery_readable(delivery))
        return;
    if (!cgw_link_read(link, &self->answer, ANSWER_MAX) || pn_delivery_aborted(delivery)) {
        give_up(self, (cgw_fault){"the broker's answer to a management request cannot be read"});
    } else if (!pn_delivery_partial(delivery)) {
        pn_delivery_settle(delivery);
        pn_link_flow(link->pn, 1);
        take_answer(self);
    }
}

static bool open_half(cgw_management *self, cgw_link *link, const cgw_link *beside)
{
    cgw_link_plan plan = {
        self, {.moved = moved, .lost = lost}, self->name, .sends = !beside, .beside = beside};
    if (!cgw_link_open(link, &self->task.connection->sessions, plan))
        return false;
    pn_terminus_set_address(pn_link_source(link->pn), "/management");
    pn_terminus_set_address(pn_link_target(link->pn), "/management");
    pn_link_set_snd_settle_mode(link->pn, PN_SND_SETTLED);
    pn_data_fill(pn_link_properties(link->pn), "{so}", "paired", true);
    if (beside)
        pn_link_flow(link->pn, 2); /* one to spare, as proton writes a request ahead of new credit */
    return true;
}

static void send_current(cgw_management *self)
{
    cgw_amqp_connection *connection = self->task.connection;
    pn_message_t *message = connection->loop->message;
    pn_message_clear(message);
    pn_message_set_id(message, (pn_msgid_t){.type = PN_ULONG, .u.as_ulong = 1});
    pn_message_set_reply_to(message, "$me");
    pn_message_set_subject(message, self->current->verb);
    pn_message_set_address(message, self->current->path);
    cgw_encode_json(pn_message_body(message),
                    cgw_text_of(self->current->body ? self->current->body : "null"));
    pn_delivery_t *delivery = cgw_link_new_delivery(&self->sender);
    pn_message_send(message, self->sender.pn, &connection->loop->encoded);
    pn_delivery_settle(delivery);
    self->sent = true;
}

/* Under an alarm the broker gives credit, but shuts the session's window, so proton keeps the request. */
static void tick(cgw_management *self)
{
    self->blocked = self->sent && self->sender.pn && pn_link_queued(self->sender.pn) > 0;
    self->waited_ms += self->blocked ? 0 : TICK_MS;
    if (self->waited_ms >= ANSWER_WAIT_MS)
        give_up(self, (cgw_fault){"the broker did not answer a management request"});
    else
        cgw_task_set_timer(&self->task, TICK_MS);
}

static void tell_of_alarm(cgw_management *self)
{
    for (cgw_list *link; (link = cgw_list_shift(&self->untold));) {
        cgw_management_call *call = CGW_OWNER(link, request, in_untold)->call;
        if (call->blocked)
            call->blocked(call);
    }
}

static void work(cgw_task *task)
{
    cgw_management *self = CGW_OWNER(task, cgw_management, task);
    if (!task->connection->dialect)
        return;
    if (task->timer_fired)
        tick(self);
    if (self->blocked)
        tell_of_alarm(self);
    cgw_list *queue = cgw_list_is_empty(&self->follow_ups) ? &self->queue : &self->follow_ups;
    if (!self->current && !cgw_list_is_empty(queue)) {
        self->current = CGW_OWNER(cgw_list_shift(queue), request, in_queue);
        self->sent = false;
        cgw_task_set_timer(task, TICK_MS);
    }
    if (!self->current && task->connection->retiring) /* not before, as the last requests unbind queues */
        end_links(self);
    if (!self->current || self->sent)
        return;
    if (!self->sender.pn &&
        !(open_half(self, &self->sender, NULL) && open_half(self, &self->receiver, &self->sender)))
        give_up(self, (cgw_fault){CGW_NO_SESSION_LEFT});
    else if (pn_link_credit(self->sender.pn) > 0)
        send_current(self);
}

static void disconnected(cgw_task *task, const cgw_fault *fault)
{
    (void)fault;
    cgw_management *self = CGW_OWNER(task, cgw_management, task);
    if (self->current)
        free_request(self->current);
    stop_waiting(self);
    CGW_LIST_EACH (request, each, &self->queue, in_queue)
        free_request(each);
    CGW_LIST_EACH (request, each, &self->follow_ups, in_queue)
        free_request(each);
}

cgw_management *cgw_management_new(cgw_amqp_connection *connection, unsigned number)
{
    cgw_management *self = CGW_NEW(cgw_management);
    self->task = (cgw_task){work, disconnected};
    (void)snprintf(self->name, sizeof self->name, "cometgw-management-%u", number);
    cgw_list_init(&self->queue);
    cgw_list_init(&self->follow_ups);
    cgw_list_init(&self->untold);
    cgw_task_join(&self->task, connection);
    return self;
}

void cgw_management_free(cgw_management *management)
{
    cgw_task_leave(&management->task);
    cgw_buf_free(&management->answer);
    free(management);
}
