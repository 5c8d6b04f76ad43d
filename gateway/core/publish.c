#include "core/publish.h"

#include "base/json.h"
#include "core/fan_out.h"
#include "core/forward.h"
#include "core/permit.h"
#include "core/rate_limit.h"

/* A publish that waits for the webhook. */
typedef struct {
    cgw_operation operation;
    cgw_publication publication;
    char channel[];
} asking;

/* It is refused whole rather than skip a worker that is behind. */
static cgw_status broadcast(cgw_session_manager *manager, const cgw_route *route,
                            const cgw_publication *publication)
{
    cgw_ipc *ipc = manager->ipc;
    for (unsigned worker = 0; worker < ipc->worker_count; worker++)
        if (worker != manager->worker && !cgw_ipc_has_room(ipc, worker))
            return (cgw_status){503, "the gateway is overloaded"};
    cgw_buf data = {0};
    cgw_json_compact(&data, publication->data);
    cgw_message *message = cgw_message_new(&(cgw_draft){
        .channel = publication->channel,
        .data = cgw_buf_text(&data),
        .binary = publication->binary,
        .received_us = manager->now->us,
    });
    cgw_buf_free(&data);
    for (unsigned worker = 0; worker < ipc->worker_count; worker++)
        if (worker != manager->worker)
            cgw_ipc_post_weighed(ipc, worker,
                                 CGW_NEW_WORKER_EVENT(CGW_EVENT_BROADCAST, .id = route->id,
                                                      .message = cgw_message_ref(message)),
                                 sizeof *message + message->size);
    cgw_fan_out_local(manager, route->id, message);
    cgw_message_unref(message);
    return CGW_OK;
}

static void send_allowed(cgw_session *session, const cgw_route *route, const cgw_target *target,
                         const cgw_publication *publication, cgw_completion *completion)
{
    /* What one client sends to /service never reaches another. */
    bool is_service = cgw_channel_is_service(publication->channel);
    bool is_local = route->kind == CGW_ROUTE_LOCAL;
    if (!is_local || (route->has_history && !is_service)) {
        cgw_forward(session, route, is_local ? NULL : target->address, publication, completion);
        return;
    }
    cgw_status status = is_service ? CGW_OK : broadcast(session->manager, route, publication);
    cgw_route_stats *stats = session->manager->route_stats[route->index];
    cgw_count(status.code ? &stats->publish_failures : &stats->publishes, 1);
    cgw_complete(completion, status);
}

/* Applies the route's rule and expands its address. On success, `decision` says if the webhook decides.
 */
static cgw_status permit(const cgw_session *session, const cgw_route *route, const char *channel,
                         cgw_target *target, cgw_decision *decision)
{
    *decision = cgw_rules_decide(&route->publish, route, channel, session->identity);
    if (*decision == CGW_DENY || *decision == CGW_NEEDS_TOKEN)
        return cgw_status_of_decision(*decision);
    return cgw_permit_target(route, channel, session->identity, target);
}

/* A reload or a new token may have come meanwhile, so the route is permitted as it is now. */
static void read_webhook_answer(cgw_operation *operation)
{
    cgw_session *session = operation->session;
    cgw_completion *completion = operation->completion;
    cgw_publication publication = ((asking *)operation)->publication;
    char channel[CGW_CHANNEL_MAX + 1];
    publication.channel = memcpy(channel, publication.channel, strlen(publication.channel) + 1);
    cgw_status answer = operation->answer;
    cgw_operation_free(operation);

    const cgw_route *route = cgw_config_route_of(session->manager->config, channel);
    cgw_target target;
    cgw_decision decision = CGW_DENY;
    cgw_status status = route ? permit(session, route, channel, &target, &decision) : CGW_NO_ROUTE;
    if (!status.code && decision == CGW_ASK_WEBHOOK)
        status = answer;
    if (status.code)
        cgw_complete(completion, status);
    else
        send_allowed(session, route, &target, &publication, completion);
}

static void ask_webhook(cgw_session *session, const cgw_publication *publication, cgw_completion *completion)
{
    size_t size = strlen(publication->channel) + 1;
    asking *self = cgw_operation_new(sizeof *self + size, session->manager, session, completion);
    self->operation.resume = read_webhook_answer;
    self->publication = *publication;
    self->publication.channel = memcpy(self->channel, publication->channel, size);
    cgw_operation_ask_webhook(&self->operation, true, self->channel);
}

static cgw_status check_limits(cgw_session *session, const cgw_publication *publication)
{
    const cgw_session_manager *manager = session->manager;
    if (!publication->data.at)
        return (cgw_status){400, "a publish needs data"};
    if ((int64_t)(publication->data.len + publication->headers.len) > manager->config->limits.message_size)
        return (cgw_status){413, "over limits.message_size"};
    if (!cgw_rate_limit_allows(&session->publish_allowance, manager->config->limits.publish_rate,
                               manager->now))
        return (cgw_status){429, "over limits.publish_rate"};
    return CGW_OK;
}

void cgw_publish(cgw_session *session, const cgw_publication *publication, cgw_completion *completion)
{
    const cgw_route *route = cgw_config_route_of(session->manager->config, publication->channel);
    cgw_target target;
    cgw_decision decision = CGW_DENY;
    cgw_status status = route ? check_limits(session, publication) : CGW_NO_ROUTE;
    if (route && !status.code)
        status = permit(session, route, publication->channel, &target, &decision);
    if (status.code)
        cgw_complete(completion, status);
    else if (decision == CGW_ASK_WEBHOOK)
        ask_webhook(session, publication, completion);
    else
        send_allowed(session, route, &target, publication, completion);
}
