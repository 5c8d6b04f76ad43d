#include "protocol/protocols.h"

#include "core/id.h"
#include "core/outbox.h"
#include "core/session.h"
#include "protocol/amf/amf.h"
#include "protocol/bayeux/bayeux.h"
#include "protocol/rest/rest.h"
#include "protocol/stomp/stomp.h"
#include "protocol/websub/websub.h"

/* The first row that matches a request gets it. */
static const struct {
    const cgw_protocol *protocol;
    const char *name; /* below the configured `path`; NULL matches all that is there */
    unsigned methods;
    bool has_own_path; /* so only its `takes` decides */
} table[] = {
    {&cgw_stomp, NULL, CGW_HTTP_ANY, true},
#ifndef COMETGW_NO_WEBSUB
    {&cgw_websub_hub, NULL, CGW_HTTP_ANY, true},
    {&cgw_websub_topic, NULL, CGW_HTTP_ANY, true},
    {&cgw_websub_callback, NULL, CGW_HTTP_ANY, true},
#endif
#ifndef COMETGW_NO_BLAZEDS
    {&cgw_amf, NULL, CGW_HTTP_ANY, true},
#endif
    {&cgw_rest_stream, "stream", CGW_HTTP_GET | CGW_HTTP_POST},
    {&cgw_rest_publish, "publish", CGW_HTTP_POST},
    {&cgw_rest_logout, "logout", CGW_HTTP_POST},
    {&cgw_bayeux, NULL, CGW_HTTP_ANY},
};

const cgw_protocol *cgw_protocol_for(const cgw_http_request *http)
{
    for (size_t i = 0; i < CGW_COUNT(table); i++)
        if ((http->name || table[i].has_own_path) && (table[i].methods & http->method) &&
            (!table[i].name || cgw_text_is(cgw_text_of(http->name), table[i].name)) &&
            (!table[i].protocol->takes || table[i].protocol->takes(http)))
            return table[i].protocol;
    return NULL;
}

unsigned cgw_request_owner(const cgw_request *request, unsigned here, unsigned worker_count)
{
    if (worker_count == 1 || !request->protocol->affinity)
        return here;
    return cgw_id_worker(request->protocol->affinity(request), here, worker_count);
}

void cgw_protocols_request(cgw_host *host, const cgw_request *request)
{
    cgw_transport_ref *ref = cgw_map_get(&host->refs, CGW_KEY(request->transport_id));
    if (!ref) {
        size_t size = request->protocol->ref_size;
        ref = memset(cgw_resize(NULL, 1, size), 0, size); /* not calloc, which bypasses the thread's cache */
        *ref = (cgw_transport_ref){host,
                                   request->transport_id,
                                   request->nearby,
                                   request->protocol,
                                   request->transport,
                                   cgw_request_is_stream(request),
                                   request->window_bits > 0};
        cgw_map_put(&host->refs, CGW_KEY(ref->id), ref);
    }
    request->protocol->request(ref, request);
}

void cgw_protocols_written(cgw_host *host, cgw_transport_id id)
{
    cgw_transport_ref *ref = cgw_map_get(&host->refs, CGW_KEY(id));
    if (!ref)
        return;
    ref->busy = false;
    if (ref->session && cgw_outbox_count(ref->session, CGW_WAITING))
        cgw_session_wake(ref->session);
}

void cgw_protocols_closed(cgw_host *host, cgw_transport_id id)
{
    cgw_transport_ref *ref = cgw_map_get(&host->refs, CGW_KEY(id));
    if (ref)
        cgw_transport_ref_drop(ref);
}

void cgw_protocols_read_event(cgw_host *host, cgw_event *event)
{
    for (size_t i = 0; i < CGW_COUNT(table); i++)
        if (table[i].protocol->read_event)
            table[i].protocol->read_event(host, event);
}

bool cgw_protocols_are_busy(cgw_host *host)
{
    for (size_t i = 0; i < CGW_COUNT(table); i++)
        if (table[i].protocol->is_busy && table[i].protocol->is_busy(host))
            return true;
    return false;
}

void cgw_protocols_stop(cgw_host *host)
{
    /* Connections on other workers may have closed without the news getting here. */
    for (cgw_transport_ref *ref; (ref = cgw_map_any(&host->refs));)
        cgw_transport_ref_drop(ref);
    for (size_t i = 0; i < CGW_COUNT(table); i++)
        if (table[i].protocol->stop)
            table[i].protocol->stop(host);
    cgw_session_manager_free(host->manager); /* before the rest, which its sessions still use */
    CGW_MAP_EACH (void, state, &host->states)
        free(state);
    cgw_map_free(&host->states);
    cgw_map_free(&host->refs);
    cgw_map_free(&host->browsers);
    cgw_output_free(&host->output);
}
