#include "core/publish.h"

#include "base/json.h"
#include "core/audit.h"
#include "core/fan_out.h"
#include "core/forward.h"
#include "core/operation.h"
#include "core/permit.h"
#include "core/publish_key.h"
#include "core/quota.h"
#include "core/revocations.h"

/* Who publishes what. */
typedef struct {
    cgw_session_manager *manager;
    cgw_session *session;   /* or NULL */
    cgw_identity *identity; /* or NULL */
    struct in6_addr address;
    cgw_publication publication;
    cgw_publish_key key;
    const char *web_feed; /* or NULL */
} attempt;

/* One that waits for its token to be checked, or for the webhook. It has a reference to the identity. */
typedef struct {
    cgw_operation operation;
    attempt attempt;
    char channel[];
} waiting;

static void refuse(const attempt *self, cgw_status refusal, cgw_completion *completion)
{
    cgw_audit_refusal(self->manager, &(cgw_refusal){"publish", refusal, self->session, self->identity,
                                                    &self->address, self->publication.channel});
    cgw_complete(completion, refusal);
}

/* It is refused whole rather than skip a worker that is behind. */
static cgw_status broadcast(cgw_session_manager *manager, const cgw_route *route,
                            const cgw_publication *publication)
{
    cgw_ipc *ipc = manager->ipc;
    for (unsigned worker = 0; worker < ipc->worker_count; worker++)
        if (worker != manager->worker && !cgw_ipc_has_room(ipc, worker))
            return (cgw_status){503, "the gateway is overloaded"};
    CGW_AUTO_BUF(data);
    cgw_json_compact(&data, publication->data);
    cgw_message *message =
        cgw_message_new(&(cgw_draft){publication->channel, cgw_buf_text(&data), .binary = publication->binary,
                                     .received_us = manager->now->us, .original = publication->original});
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

static void send_allowed(const attempt *self, const cgw_route *route, const cgw_target *target,
                         cgw_completion *completion)
{
    /* What one client sends to /service never reaches another. */
    bool is_service = cgw_channel_is_service(self->publication.channel);
    bool is_local = route->kind == CGW_ROUTE_LOCAL;
    if (!is_local || ((route->has_history || self->key.is_given) && !is_service)) {
        cgw_forward(&(cgw_allowed_publish){self->manager, self->session, self->identity, &self->address,
                                           route, is_local ? NULL : target->address, &self->publication,
                                           self->key, self->web_feed},
                    completion);
        return;
    }
    cgw_status status = is_service ? CGW_OK : broadcast(self->manager, route, &self->publication);
    cgw_route_stats *stats = self->manager->route_stats[route->index];
    cgw_count(status.code ? &stats->publish_failures : &stats->publishes, 1);
    cgw_complete(completion, status);
}

/* Applies the route's rule and expands its address. On success, `asks` says if the webhook must agree. */
static cgw_status permit(const attempt *self, const cgw_route *route, cgw_target *target, bool *asks)
{
    const char *channel = self->publication.channel;
    cgw_decision decision = cgw_rules_decide(&route->publish, route, channel, self->identity);
    *asks = decision == CGW_ASK_WEBHOOK;
    if (decision == CGW_DENY || decision == CGW_NEEDS_TOKEN)
        return cgw_status_of_decision(decision);
    cgw_status status = cgw_status_of_mapping(
        cgw_identity_target(self->identity, route->mapping, channel, target), self->identity);
    return !status.code && cgw_config_is_cluster_topic(self->manager->config, target->address)
               ? CGW_NOT_THE_CLUSTER
               : status;
}

static void release(cgw_operation *operation)
{
    cgw_identity_unref(((waiting *)operation)->attempt.identity);
}

static cgw_operation *begin_waiting(const attempt *made, cgw_completion *completion,
                                    void (*resume)(cgw_operation *operation))
{
    size_t size = strlen(made->publication.channel) + 1;
    waiting *self = cgw_operation_new(sizeof *self + size, made->manager, made->session, completion);
    self->operation.resume = resume;
    self->operation.release = release;
    self->attempt = *made;
    self->attempt.publication.channel = memcpy(self->channel, made->publication.channel, size);
    cgw_identity_ref(made->identity);
    return &self->operation;
}

/* Frees the operation, and takes the next step with its answer. A session may have a new token by now. */
static void end_waiting(cgw_operation *operation, cgw_identity *identity,
                        void (*step)(attempt *self, cgw_status answer, cgw_completion *completion))
{
    attempt self = ((waiting *)operation)->attempt;
    CGW_AUTO_FREE char *channel = cgw_strdup(self.publication.channel);
    self.publication.channel = channel;
    self.identity = cgw_identity_ref(self.session ? self.session->identity : identity);
    cgw_status answer = operation->answer;
    cgw_completion *completion = operation->completion;
    cgw_operation_free(operation);
    step(&self, answer, completion);
    cgw_identity_unref(self.identity);
}

/* A reload or a revocation may have come meanwhile, so the route is permitted as it is now. */
static void send_if_agreed(attempt *self, cgw_status answer, cgw_completion *completion)
{
    const cgw_route *route = cgw_config_route_of(self->manager->config, self->publication.channel);
    cgw_target target;
    bool asks = false;
    cgw_status status = route ? permit(self, route, &target, &asks) : CGW_NO_ROUTE;
    if (!self->session && self->manager->drain.begun)
        status = CGW_STOPPING;
    if (cgw_revocations_refuse(self->manager, self->identity))
        status = CGW_TOKEN_REVOKED;
    if (!route || status.code || (asks && answer.code))
        refuse(self, status.code ? status : answer, completion);
    else
        send_allowed(self, route, &target, completion);
}

static void read_webhook_answer(cgw_operation *operation)
{
    end_waiting(operation, ((waiting *)operation)->attempt.identity, send_if_agreed);
}

/* Also reads the key. */
static cgw_status check_limits(attempt *self)
{
    const cgw_publication *publication = &self->publication;
    if (!publication->data.at)
        return (cgw_status){400, "a publish needs data"};
    if ((int64_t)(publication->data.len + publication->headers.len) >
        self->manager->config->limits.message_size)
        return (cgw_status){413, "over limits.message_size"};
    if (publication->key.at &&
        !cgw_publish_key_read(publication->key, self->identity, &self->address, &self->key))
        return (cgw_status){400, "a key must be a string of 1 to 255 bytes"};
    return self->session ? cgw_quota_check_publish(self->session)
                         : cgw_quota_check_sessionless(self->manager, self->identity, &self->address);
}

/* `status` is what became of its token, which has had its own event if it was refused. */
static void check_and_send(attempt *self, cgw_status status, cgw_completion *completion)
{
    if (status.code) {
        cgw_complete(completion, status);
        return;
    }
    const cgw_route *route = cgw_config_route_of(self->manager->config, self->publication.channel);
    cgw_target target;
    bool asks = false;
    status = route ? check_limits(self) : CGW_NO_ROUTE;
    if (route && !status.code)
        status = permit(self, route, &target, &asks);
    if (!route || status.code)
        refuse(self, status, completion);
    else if (asks)
        cgw_operation_ask_webhook(begin_waiting(self, completion, read_webhook_answer), self->identity,
                                  &self->address, true, self->publication.channel);
    else
        send_allowed(self, route, &target, completion);
}

void cgw_publish(cgw_session *session, const cgw_publication *publication, cgw_completion *completion)
{
    check_and_send(&(attempt){session->manager, session, session->identity, session->address, *publication},
                   CGW_OK, completion);
}

static void read_identity(cgw_operation *operation)
{
    if (operation->answer.code == 401)
        cgw_quota_check_token(operation->manager, &((waiting *)operation)->attempt.address, true);
    if (operation->manager->drain.begun)
        operation->answer = CGW_STOPPING;
    end_waiting(operation, operation->identity, check_and_send);
}

void cgw_publish_sessionless(cgw_session_manager *manager, const struct in6_addr *address,
                             const cgw_tokens *tokens, const cgw_publication *publication,
                             cgw_completion *completion)
{
    attempt self = {manager, .address = *address, .publication = *publication};
    cgw_text token = cgw_tokens_first(tokens);
    bool has_token = token.len && manager->config->auth.jwt.enabled;
    cgw_status status = has_token ? cgw_quota_check_token(manager, address, false) : CGW_OK;
    if (status.code)
        refuse(&self, status, completion);
    else if (has_token)
        cgw_operation_verify(begin_waiting(&self, completion, read_identity), address, token);
    else
        check_and_send(&self, manager->drain.begun ? CGW_STOPPING : CGW_OK, completion);
}

void cgw_publish_from_web_feed(cgw_session_manager *manager, const struct in6_addr *address, const char *url,
                               const cgw_publication *publication, cgw_completion *completion)
{
    const cgw_route *route = cgw_config_route_of(manager->config, publication->channel);
    cgw_target target;
    if (manager->drain.begun)
        cgw_complete(completion, CGW_STOPPING);
    else if (!route || !route->feeds.count ||
             cgw_mapping_to_target(route->mapping, publication->channel, NULL, &target) != CGW_MAPPED)
        cgw_complete(completion, (cgw_status){503, "the route has changed"});
    else if ((int64_t)publication->data.len > manager->config->limits.message_size)
        cgw_complete(completion, (cgw_status){413, "over limits.message_size"});
    else
        send_allowed(&(attempt){manager, .address = *address, .publication = *publication, .web_feed = url},
                     route, &target, completion);
}
