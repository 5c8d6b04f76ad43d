#include "protocol/amf/client.h"

#include "base/alloc.h"
#include "core/subscribe.h"
#include "protocol/amf/subtopic.h"

static cgw_map *clients_of(cgw_host *host)
{
    return cgw_host_state(host, "amf", sizeof(cgw_map));
}

cgw_amf_client *cgw_amf_client_find(cgw_host *host, const cgw_amf_uid *id)
{
    return cgw_map_get(clients_of(host), CGW_KEY(*id));
}

static void wake_later(cgw_timer *timer)
{
    cgw_amf_client_wake(CGW_OWNER(timer, cgw_amf_client, timer));
}

cgw_amf_client *cgw_amf_client_new(cgw_host *host, const cgw_amf_uid *id)
{
    cgw_amf_client *client = CGW_NEW(cgw_amf_client);
    *client = (cgw_amf_client){host, .id = *id, .timer.fire = wake_later};
    cgw_map_put(clients_of(host), CGW_KEY(client->id), client);
    return client;
}

void cgw_amf_client_free(cgw_amf_client *client)
{
    cgw_map *clients = clients_of(client->host);
    cgw_map_remove(clients, CGW_KEY(client->id));
    if (!clients->count)
        cgw_map_free(clients);
    cgw_timer_cancel(client->host->timers, &client->timer);
    free(client->subscriptions);
    free(client);
}

void cgw_amf_client_attach(cgw_amf_client *client, unsigned slot, cgw_session *session)
{
    client->sessions[slot] = session;
    *(cgw_amf_client **)cgw_session_data(session) = client;
}

bool cgw_amf_client_detach(cgw_amf_client *client, const cgw_session *session)
{
    if (session == client->sessions[CGW_AMF_LOGGED_IN]) {
        free(client->token);
        client->token = NULL;
    }
    client->sessions[session == client->sessions[CGW_AMF_LOGGED_IN]] = NULL;
    uint32_t before = client->subscription_count;
    client->subscription_count = 0;
    for (uint32_t i = 0; i < before; i++) {
        if (client->subscriptions[i]->session == session)
            free(client->subscriptions[i]);
        else
            client->subscriptions[client->subscription_count++] = client->subscriptions[i];
    }
    return client->subscription_count < before;
}

cgw_amf_client *cgw_amf_client_of(cgw_session *session)
{
    return *(cgw_amf_client **)cgw_session_data(session);
}

cgw_session *cgw_amf_client_session(const cgw_amf_client *client)
{
    return client->sessions[client->sessions[CGW_AMF_LOGGED_IN] ? CGW_AMF_LOGGED_IN : CGW_AMF_BASE];
}

void cgw_amf_client_touch(cgw_amf_client *client)
{
    const cgw_config *config = cgw_session_manager_config(client->host->manager);
    for (unsigned slot = 0; slot < CGW_AMF_SESSIONS; slot++) {
        if (!client->sessions[slot])
            continue;
        cgw_session_set_pause(client->sessions[slot],
                              client->subscription_count ? 0 : config->blazeds.idle_ms);
        cgw_session_set_listening(client->sessions[slot], client->stream || client->poll);
    }
}

void cgw_amf_client_wake(cgw_amf_client *client)
{
    for (unsigned slot = 0; slot < CGW_AMF_SESSIONS; slot++)
        if (client->sessions[slot])
            cgw_session_wake(client->sessions[slot]);
}

/* The core counts each session apart, and no longer counts a subscription that it has revoked. */
cgw_amf_subscription *cgw_amf_subscription_add(cgw_amf_client *client, const char *agent,
                                               const char *selection)
{
    int64_t most = cgw_session_manager_config(client->host->manager)->limits.subscriptions;
    if ((most && client->subscription_count >= most) || client->last_tag == UINT32_MAX)
        return NULL;
    size_t agent_size = strlen(agent) + 1, selection_size = strlen(selection) + 1;
    cgw_amf_subscription *added = cgw_alloc(sizeof *added + agent_size + selection_size);
    added->tag = ++client->last_tag;
    added->session = cgw_amf_client_session(client);
    added->has_uid = cgw_amf_uid_read(cgw_text_of(agent), &added->uid);
    added->has_wildcard = strchr(selection, '*');
    added->selection = memcpy(mempcpy(added->agent, agent, agent_size), selection, selection_size);
    client->subscriptions =
        cgw_resize(client->subscriptions, client->subscription_count + 1, sizeof(cgw_amf_subscription *));
    return client->subscriptions[client->subscription_count++] = added;
}

static int compare_tag(const void *tag, const void *subscription)
{
    uint32_t wanted = *(const uint32_t *)tag, own = (*(cgw_amf_subscription *const *)subscription)->tag;
    return (wanted > own) - (wanted < own);
}

cgw_amf_subscription *cgw_amf_subscription_find(const cgw_amf_client *client, uint32_t tag)
{
    if (!client->subscription_count)
        return NULL;
    cgw_amf_subscription **found = bsearch(&tag, client->subscriptions, client->subscription_count,
                                           sizeof(cgw_amf_subscription *), compare_tag);
    return found ? *found : NULL;
}

void cgw_amf_subscription_remove(cgw_amf_client *client, uint32_t place)
{
    cgw_amf_subscription *subscription = client->subscriptions[place];
    memmove(client->subscriptions + place, client->subscriptions + place + 1,
            (--client->subscription_count - place) * sizeof(cgw_amf_subscription *));
    char name[CGW_CHANNEL_MAX + 2];
    cgw_amf_selection_name(subscription->selection, name);
    cgw_unsubscribe_tagged(subscription->session, name, subscription->tag);
    cgw_session_wake(subscription->session); /* others' deliveries may have waited behind its own */
    free(subscription);
}
