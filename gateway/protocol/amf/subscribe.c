/* subscribe.c: a Consumer's subscribe and unsubscribe, and a MultiTopicConsumer's changes. */
#include "core/subscribe.h"

#include "base/alloc.h"
#include "protocol/amf/commands.h"
#include "protocol/amf/delivery.h"
#include "protocol/amf/subtopic.h"

#define NO_SELECTOR ((cgw_status){400, "a client cannot have its own selector; put it in the route"})

/* Between the subtopic, the selector and the rate of a multi-topic consumer's entry. */
#define SEPARATOR "_;_"

enum { ENTRIES_MAX = 500 };

static bool is_of_agent(const cgw_amf_subscription *subscription, cgw_amf_call *call)
{
    return !subscription->starter && strcmp(subscription->agent, cgw_buf_string(&call->agent)) == 0;
}

/* Without a selection, all of the consumer's go, but for `kept`. */
static void remove_own(cgw_amf_client *client, cgw_amf_call *call, const char *selection, const char *kept)
{
    for (uint32_t i = client->subscription_count; i--;) {
        const cgw_amf_subscription *each = client->subscriptions[i];
        if (is_of_agent(each, call) && (!selection || strcmp(each->selection, selection) == 0) &&
            !(kept && strcmp(each->selection, kept) == 0))
            cgw_amf_subscription_remove(client, i);
    }
}

/* A consumer that subscribes again after a fault of its channel keeps what has come for it meanwhile. */
static bool keeps(cgw_amf_request *request, cgw_amf_client *client, const char *selection)
{
    for (uint32_t i = 0; i < client->subscription_count; i++) {
        cgw_amf_subscription *each = client->subscriptions[i];
        if (strcmp(each->agent, cgw_buf_string(&request->call->agent)) != 0 ||
            strcmp(each->selection, selection) != 0 || (each->starter && each->starter != request))
            continue;
        if (!each->starter && each->endpoint != request->opening.endpoint) {
            cgw_amf_subscription_remove(client, i);
            return false;
        }
        each->starter = request;
        return true;
    }
    return false;
}

static void fail(cgw_amf_request *request, cgw_status refusal)
{
    cgw_amf_client *client = cgw_amf_request_client(request);
    for (uint32_t i = client ? client->subscription_count : 0; i--;)
        if (client->subscriptions[i]->starter == request &&
            client->subscriptions[i]->tag >= request->call->first_tag)
            cgw_amf_subscription_remove(client, i);
    cgw_amf_refuse(request, NULL, refusal);
}

/* For a refusal that the core has not made, and so has not recorded. */
static void refuse(cgw_amf_request *request, cgw_amf_client *client, const char *name, cgw_status refusal)
{
    cgw_session_audit_refusal(cgw_amf_client_session(client), "subscribe", name, refusal);
    fail(request, refusal);
}

static bool can_confirm(const cgw_amf_request *request, const char *name)
{
    const cgw_config *config = cgw_session_manager_config(request->ref.host->manager);
    const cgw_route *route = strchr(name, '*') ? NULL : cgw_config_route_of(config, name);
    if (!route || route->kind != CGW_ROUTE_QUEUE || route->reply.enabled)
        return true;
    return !route->manual_confirm &&
           (request->opening.endpoint != CGW_AMF_STREAMING || route->persistence == CGW_PERSIST_NONE);
}

static void start(cgw_amf_request *request, cgw_amf_client *client, const char *selection,
                  void (*done)(cgw_completion *completion, const cgw_result *result))
{
    cgw_amf_call *call = request->call;
    char name[CGW_CHANNEL_MAX + 2];
    cgw_amf_selection_name(selection, name);
    if (!can_confirm(request, name)) {
        refuse(request, client, name, CGW_AMF_CANNOT_CONFIRM);
        return;
    }
    cgw_amf_subscription *added = cgw_amf_subscription_add(client, cgw_buf_string(&call->agent), selection);
    if (!added) {
        refuse(request, client, name, (cgw_status){429, "over limits.subscriptions"});
        return;
    }
    added->starter = request;
    added->endpoint = request->opening.endpoint;
    added->is_multi_topic = call->operation == CGW_AMF_MULTI_SUBSCRIBE;
    cgw_subscribe *subscribe = cgw_subscribe_new(added->session, cgw_amf_request_await(request, done), true);
    cgw_subscribe_set_terms(subscribe, (cgw_terms){added->tag});
    cgw_subscribe_add(subscribe, name);
    if (call->lent.len)
        cgw_subscribe_from(subscribe, name, cgw_buf_text(&call->lent));
    cgw_subscribe_run(subscribe);
}

/* Reads the position, which may be a number. */
static void prepare(cgw_amf_call *call, const cgw_amf_client *client)
{
    cgw_text position = cgw_json_member(call->headers, "cometgw.replay");
    if (!cgw_json_unquote(&call->lent, position) && !cgw_text_is(position, "null"))
        cgw_buf_add(&call->lent, position);
    call->first_tag = client->last_tag + 1;
}

static void subscribed(cgw_completion *completion, const cgw_result *result)
{
    cgw_amf_request *request = CGW_OWNER(completion, cgw_amf_request, completion);
    if (result->status.code) {
        fail(request, result->status);
        return;
    }
    if (result->cursors.len) {
        cgw_buf_puts(&request->call->reply_headers, ",\"cometgw.cursor\":");
        cgw_json_quote(&request->call->reply_headers, result->cursors);
    }
    cgw_amf_acknowledge(request, NULL);
}

void cgw_amf_subscribe(cgw_amf_request *request, cgw_amf_client *client)
{
    cgw_amf_call *call = request->call;
    CGW_AUTO_BUF(subtopic);
    CGW_AUTO_BUF(selector);
    CGW_AUTO_BUF(selection);
    cgw_json_unquote(&subtopic, cgw_json_member(call->headers, "DSSubtopic"));
    cgw_json_unquote(&selector, cgw_json_member(call->headers, "DSSelector"));
    prepare(call, client);
    if (!cgw_amf_selection(&selection, cgw_buf_text(&call->destination), cgw_buf_text(&subtopic))) {
        refuse(request, client, NULL, CGW_AMF_BAD_SUBTOPIC);
        return;
    }
    const char *wanted = cgw_buf_string(&selection);
    remove_own(client, call, NULL, selector.len || call->lent.len ? NULL : wanted);
    if (selector.len)
        refuse(request, client, wanted, NO_SELECTOR);
    else if (keeps(request, client, wanted))
        cgw_amf_acknowledge(request, NULL);
    else
        start(request, client, wanted, subscribed);
}

void cgw_amf_unsubscribe(cgw_amf_request *request, cgw_amf_client *client)
{
    remove_own(client, request->call, NULL, NULL);
    cgw_amf_acknowledge(request, NULL);
}

/* An entry is SUBTOPIC_;_SELECTOR, and perhaps _;_RATE. */
static cgw_status read_entry(const cgw_amf_call *call, cgw_text value, cgw_buf *selection)
{
    CGW_AUTO_BUF(entry);
    if (!cgw_json_unquote(&entry, value))
        return CGW_AMF_BAD_SUBTOPIC;
    const char *text = cgw_buf_string(&entry), *end = strstr(text, SEPARATOR);
    if (!cgw_amf_selection(selection, cgw_buf_text(&call->destination),
                           (cgw_text){text, end ? (size_t)(end - text) : entry.len}))
        return CGW_AMF_BAD_SUBTOPIC;
    const char *selector = end ? end + strlen(SEPARATOR) : "";
    return *selector && !cgw_text_starts(cgw_text_of(selector), CGW_TEXT(SEPARATOR)) ? NO_SELECTOR : CGW_OK;
}

static cgw_json_walk entries_of(const cgw_amf_call *call, const char *header)
{
    cgw_text list = cgw_json_member(call->headers, header);
    return (cgw_json_walk){cgw_json_is_array(list) ? list : CGW_TEXT("[]")};
}

static void add_entries(cgw_amf_request *request);

static void entry_subscribed(cgw_completion *completion, const cgw_result *result)
{
    cgw_amf_request *request = CGW_OWNER(completion, cgw_amf_request, completion);
    if (result->status.code)
        fail(request, result->status);
    else
        add_entries(request);
}

static void remove_entries(cgw_amf_call *call, cgw_amf_client *client)
{
    cgw_text entry;
    for (cgw_json_walk entries = entries_of(call, "DSRemSub"); cgw_json_next_element(&entries, &entry);) {
        CGW_AUTO_BUF(selection);
        if (!read_entry(call, entry, &selection).code)
            remove_own(client, call, cgw_buf_string(&selection), NULL);
    }
}

/* It calls itself through each subscribe that completes at once, so ENTRIES_MAX bounds the stack too. */
static void add_entries(cgw_amf_request *request)
{
    cgw_amf_client *client = cgw_amf_request_client(request);
    for (cgw_text entry; cgw_json_next_element(&request->call->subtopics, &entry);) {
        CGW_AUTO_BUF(selection);
        cgw_status status = read_entry(request->call, entry, &selection);
        if (status.code) {
            refuse(request, client, NULL, status);
            return;
        }
        if (!keeps(request, client, cgw_buf_string(&selection))) {
            start(request, client, selection.at, entry_subscribed);
            return;
        }
    }
    remove_entries(request->call, client);
    cgw_amf_acknowledge(request, NULL);
}

static size_t count_entries(const cgw_amf_call *call, const char *header)
{
    size_t count = 0;
    cgw_text entry;
    for (cgw_json_walk entries = entries_of(call, header); cgw_json_next_element(&entries, &entry);)
        count++;
    return count;
}

/* It adds all of its entries or none. */
void cgw_amf_multi_subscribe(cgw_amf_request *request, cgw_amf_client *client)
{
    cgw_amf_call *call = request->call;
    prepare(call, client);
    call->subtopics = entries_of(call, "DSAddSub");
    if (count_entries(call, "DSAddSub") > ENTRIES_MAX || count_entries(call, "DSRemSub") > ENTRIES_MAX)
        refuse(request, client, NULL,
               (cgw_status){413, "one command may add or remove at most 500 subtopics"});
    else
        add_entries(request);
}
