#include "broker/amqp10/binding.h"

#include "base/json.h"

enum { LINGER_MS = 1000 }; /* for publishes that were routed before the unbinding */

static void spell(const cgw_terminus *terminus, cgw_spelling *out)
{
    cgw_dialect_source(cgw_dialect_get(CGW_DIALECT_RABBITMQ4), terminus, out);
}

void cgw_binding_add(cgw_management *management, cgw_management_call *call, const cgw_terminus *terminus)
{
    cgw_spelling source;
    spell(terminus, &source);
    cgw_buf body = {0};
    cgw_buf_puts(&body, "{\"arguments\":{},\"source\":");
    cgw_json_quote(&body, cgw_text_of(cgw_terminus_exchange(terminus)));
    cgw_buf_puts(&body, ",\"destination_queue\":");
    cgw_json_quote(&body, cgw_text_of(terminus->name));
    cgw_buf_puts(&body, ",\"binding_key\":");
    cgw_json_quote(&body, cgw_text_of(source.key));
    cgw_buf_putc(&body, '}');
    cgw_management_ask(management, call, "POST", "/bindings", cgw_buf_string(&body));
    cgw_buf_free(&body);
}

typedef struct {
    char exchange[CGW_SPELLING_MAX], queue[CGW_SPELLING_MAX], key[CGW_SPELLING_MAX];
} escaped;

static void escape(const cgw_terminus *terminus, escaped *out)
{
    cgw_spelling source;
    spell(terminus, &source);
    cgw_dialect_escape(cgw_terminus_exchange(terminus), out->exchange);
    cgw_dialect_escape(terminus->name, out->queue);
    cgw_dialect_escape(source.key, out->key);
}

void cgw_binding_remove(cgw_management *management, cgw_management_call *call, const cgw_terminus *terminus)
{
    escaped names;
    escape(terminus, &names);
    char *path = cgw_format("/bindings/src=%s;dstq=%s;key=%s;args=", names.exchange, names.queue, names.key);
    cgw_management_ask(management, call, "DELETE", path, NULL);
    free(path);
}

void cgw_binding_find(cgw_management *management, cgw_management_call *call, const cgw_terminus *terminus)
{
    escaped names;
    escape(terminus, &names);
    char *path = cgw_format("/bindings?src=%s&dstq=%s&key=%s", names.exchange, names.queue, names.key);
    cgw_management_ask(management, call, "GET", path, NULL);
    free(path);
}

bool cgw_binding_is_gone(const cgw_response *response)
{
    return cgw_response_is_success(response) && cgw_text_is(response->body, "[]");
}

/* A queue on its way out. It frees itself. */
typedef struct {
    cgw_task task;
    cgw_management *management;
    cgw_management_call call;
    char *path;
} removal;

static void free_removal(removal *self)
{
    cgw_management_cancel(&self->call);
    cgw_task_leave(&self->task);
    free(self->path);
    free(self);
}

static void unbound(cgw_management_call *call, const cgw_response *response)
{
    (void)response;
    cgw_task_set_timer(&CGW_OWNER(call, removal, call)->task, LINGER_MS);
}

static void delete_queue(cgw_task *task)
{
    removal *self = CGW_OWNER(task, removal, task);
    if (!task->timer_fired)
        return;
    cgw_management_ask(self->management, NULL, "DELETE", self->path, NULL);
    free_removal(self);
}

/* An exclusive queue goes with its connection. */
static void disconnected(cgw_task *task, const cgw_fault *fault)
{
    (void)fault;
    free_removal(CGW_OWNER(task, removal, task));
}

void cgw_binding_remove_with_queue(cgw_amqp_connection *connection, cgw_management *management,
                                   const cgw_terminus *terminus)
{
    cgw_spelling source;
    spell(terminus, &source);
    removal *self = CGW_NEW(removal);
    *self = (removal){{delete_queue, disconnected}, management, {unbound}, cgw_strdup(source.link)};
    cgw_task_join(&self->task, connection);
    cgw_binding_remove(management, &self->call, terminus);
}
