#include "broker/amqp10/transformer.h"

#include "broker/amqp10/diagnose.h"

#define CANNOT_TELL "cannot tell which transformer it uses"

enum { ECHO_MAX = 4096 };
/* Receivers wait this long at most for the first check, so that a gateway that is ready has only its routes'
 * links. */
enum { FIRST_CHECK_MS = 2000 };

static void let_receivers_start(cgw_amqp_connection *connection)
{
    if (!connection->receivers_wait)
        return;
    connection->receivers_wait = false;
    CGW_LIST_EACH (cgw_task, task, &connection->tasks, in_connection)
        cgw_task_schedule(task);
}

static void end_links(cgw_transformer_check *self)
{
    cgw_link_end(&self->sender, false);
    cgw_link_end(&self->receiver, false);
    cgw_buf_free(&self->echo);
    let_receivers_start(self->task.connection);
}

static void conclude(cgw_transformer_check *self, cgw_transformer found, const char *finding)
{
    cgw_amqp_connection *connection = self->task.connection;
    end_links(self);
    self->found = found;
    cgw_fail(&self->finding, "%s", finding);
    if (found != self->logged && found != CGW_TRANSFORMER_JMS && !connection->loop->quiet)
        cgw_log(found == CGW_TRANSFORMER_NATIVE ? CGW_LOG_WARN : CGW_LOG_INFO, "broker %s: %s",
                connection->broker->name, finding);
    self->logged = found;
}

static void refused(cgw_link *link, pn_condition_t *why)
{
    cgw_error finding;
    conclude(link->owner, CGW_TRANSFORMER_UNKNOWN, cgw_diagnose_link(why, CANNOT_TELL, &finding).text);
}

static void sender_moved(cgw_link *link, pn_delivery_t *delivery)
{
    cgw_transformer_check *self = link->owner;
    cgw_amqp_connection *connection = self->task.connection;
    if (delivery && pn_delivery_remote_state(delivery) == PN_REJECTED) {
        refused(link, pn_disposition_condition(pn_delivery_remote(delivery)));
    } else if (!self->sent && pn_link_credit(link->pn) > 0) {
        pn_message_clear(connection->loop->message);
        pn_data_fill(pn_message_body(connection->loop->message), "S", "cometgw");
        cgw_link_new_delivery(link);
        pn_message_send(connection->loop->message, link->pn, &connection->loop->encoded);
        self->sent = true;
    }
}

static void receiver_opened(cgw_link *link)
{
    cgw_transformer_check *self = link->owner;
    cgw_link_plan plan = {self, {.moved = sender_moved, .lost = refused}, .sends = true};
    plan.address = pn_terminus_get_address(pn_link_remote_source(link->pn));
    if (cgw_link_open(&self->sender, &self->task.connection->sessions, plan))
        pn_link_flow(link->pn, 1);
    else
        conclude(self, CGW_TRANSFORMER_UNKNOWN, CANNOT_TELL ": " CGW_NO_SESSION_LEFT);
}

static void receiver_moved(cgw_link *link, pn_delivery_t *delivery)
{
    cgw_transformer_check *self = link->owner;
    if (!delivery || !pn_delivery_readable(delivery))
        return;
    bool fits = cgw_link_read(link, &self->echo, ECHO_MAX);
    if (fits && pn_delivery_partial(delivery))
        return;
    pn_delivery_update(delivery, PN_ACCEPTED);
    pn_delivery_settle(delivery);
    pn_message_t *message = self->task.connection->loop->message;
    if (!self->echo.len || pn_message_decode(message, self->echo.at, self->echo.len) != 0)
        conclude(self, CGW_TRANSFORMER_UNKNOWN, CANNOT_TELL ": it garbled a message");
    else if (pn_message_get_id(message).type != PN_NULL)
        conclude(self, CGW_TRANSFORMER_JMS, "its connector turns AMQP messages into JMS messages");
    else
        conclude(
            self, CGW_TRANSFORMER_NATIVE,
            "its connector uses the native transformer, so JMS consumers get publishes as raw AMQP bytes, "
            "and messages from AMQP producers may name no topic; add transport.transformer=jms to the URI of "
            "the amqp:// connector in activemq.xml");
}

static void work(cgw_task *task)
{
    cgw_transformer_check *self = CGW_OWNER(task, cgw_transformer_check, task);
    cgw_amqp_connection *connection = task->connection;
    if (!connection->dialect || connection->detected->id != CGW_DIALECT_ACTIVEMQ)
        return;
    if (connection->retiring) {
        end_links(self);
    } else if (self->found == CGW_TRANSFORMER_UNCHECKED && !self->receiver.pn) {
        cgw_link_plan plan = {self, {receiver_opened, receiver_moved, refused}, .dynamic = true};
        connection->receivers_wait = !self->has_begun;
        self->has_begun = true;
        cgw_task_set_timer(task, FIRST_CHECK_MS);
        if (!cgw_link_open(&self->receiver, &connection->sessions, plan))
            conclude(self, CGW_TRANSFORMER_UNKNOWN, CANNOT_TELL ": " CGW_NO_SESSION_LEFT);
    } else if (task->timer_fired) {
        let_receivers_start(connection);
    }
}

static void disconnected(cgw_task *task, const cgw_fault *fault)
{
    (void)fault;
    cgw_transformer_check *self = CGW_OWNER(task, cgw_transformer_check, task);
    self->found = CGW_TRANSFORMER_UNCHECKED;
    self->sent = task->connection->receivers_wait = false;
    cgw_buf_free(&self->echo);
}

void cgw_transformer_check_init(cgw_transformer_check *check, cgw_amqp_connection *connection)
{
    *check = (cgw_transformer_check){.task = {work, disconnected}};
    cgw_task_join(&check->task, connection);
}
